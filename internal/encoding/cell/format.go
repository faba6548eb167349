package cell

import (
	"bytes"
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

// AppendDecimal appends a whole number, given as its digits, divided by 10^scale.
func AppendDecimal(dst, digits []byte, scale int) []byte {
	const widest = 100
	if scale < -widest || scale > widest {
		return strconv.AppendInt(append(append(dst, digits...), 'e'), -int64(scale), 10)
	}
	digits, negative := bytes.CutPrefix(digits, []byte("-"))
	if negative {
		dst = append(dst, '-')
	}
	whole := len(digits) - scale
	if whole <= 0 {
		dst = append(dst, '0')
	}
	for i := min(whole, 0); i < max(whole, len(digits)); i++ {
		if i == whole {
			dst = append(dst, '.')
		}
		if 0 <= i && i < len(digits) {
			dst = append(dst, digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst
}
