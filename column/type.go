package column

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Type is the type of a column's values. The zero Type is not a valid one.
type Type uint8

// The six types.
const (
	Symbol    Type = iota + 1 // text that repeats: int32 codes into a Dictionary
	String                    // text
	Timestamp                 // int64 nanoseconds since the Unix epoch, in UTC
	Double                    // float64
	Long                      // int64
	Bool                      // one bit
)

// String returns the name that a pipeline file uses, such as "DOUBLE".
func (t Type) String() string {
	if t < Symbol || t > Bool {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return [...]string{"SYMBOL", "STRING", "TIMESTAMP", "DOUBLE", "LONG", "BOOL"}[t-Symbol]
}

// IsText reports whether t is Symbol or String.
func (t Type) IsText() bool { return t == Symbol || t == String }

// ParseType is the inverse of [Type.String]. It ignores letter case.
func ParseType(name string) (Type, error) {
	for t := Symbol; t <= Bool; t++ {
		if strings.EqualFold(name, t.String()) {
			return t, nil
		}
	}
	return 0, fmt.Errorf("no type %q (want SYMBOL, STRING, TIMESTAMP, DOUBLE, LONG or BOOL)", name)
}

// Nanos returns t as a Timestamp column holds it. Unlike [time.Time.UnixNano],
// it refuses a time that does not fit.
func Nanos(t time.Time) (int64, error) {
	const surelyFits = math.MaxInt64 / int64(time.Second)
	if s := t.Unix(); s <= -surelyFits || s >= surelyFits {
		if t.Before(time.Unix(0, math.MinInt64)) || t.After(time.Unix(0, math.MaxInt64)) {
			return 0, fmt.Errorf("time %s is outside the range of a TIMESTAMP (1678 to 2262)", t.Format(time.RFC3339))
		}
	}
	return t.UnixNano(), nil
}
