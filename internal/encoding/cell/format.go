package cell

import (
	"math"
	"strconv"
	"time"
)

// AppendFloat appends the shortest text that reads back as v. Only very large
// and very small numbers get an exponent; the rest are NaN, +Inf and -Inf.
func AppendFloat(dst []byte, v float64) []byte {
	if size := math.Abs(v); size != 0 && (size < 1e-9 || size >= 1e21) {
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, 64)
}

// AppendTime appends nanoseconds since the epoch as RFC 3339 in UTC, with no
// trailing zeros in the fraction.
func AppendTime(dst []byte, nanos int64) []byte {
	return time.Unix(0, nanos).UTC().AppendFormat(dst, time.RFC3339Nano)
}
