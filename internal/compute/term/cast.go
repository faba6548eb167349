package term

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
)

func castName(t column.Type) string { return strings.ToLower(t.String()) }

// cast returns a conversion. A value that has no counterpart becomes null, but
// in a literal that is a mistake.
func cast(to column.Type, convert kernel) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.Arity(1, 1, "x"); err != nil {
			return nil, err
		}
		x := c.Args[0]
		switch {
		case x.Type == to:
			return x, nil
		case x.Type == untyped:
			return c.graph.null(to), nil
		case x.Type == column.Bool && to == column.Timestamp, x.Type == column.Timestamp && to == column.Bool:
			return nil, c.Errorf(0, "cannot convert %s to %s", x.Type, to)
		}
		t, err := c.strict(to, convert, x)
		if text, isLiteral := x.constantText(); err == nil && isLiteral && t.isNull() {
			if to == column.Timestamp {
				return nil, c.Errorf(0, `%q is not a time from 1678 to 2262 such as "2026-01-02" or "2026-01-02T15:04:05Z"`, text)
			}
			return nil, c.Errorf(0, "%q is not a %s", text, to)
		}
		if err == nil && t.kind == operation {
			t.lossless, t.readsText = keepsApart(x.Type, to), x.Type.IsText() && !to.IsText()
		}
		return t, err
	}
}

// keepsApart reports whether a cast leaves equal values equal and different ones different.
func keepsApart(from, to column.Type) bool {
	if to.IsText() {
		return from != column.Double // 0 equals -0
	}
	return !from.IsText() && from != column.Double && (to == column.Long || to == column.Timestamp)
}

// parseRows calls parse, which reports success, with each row of text that is not null.
func parseRows(f *frame, parse func(row int, text string) bool) {
	for i := range f.rows {
		if !f.isNull(i) && !parse(i, strings.TrimSpace(textAt(f.args[0], i))) {
			f.castToNull(i)
		}
	}
}

func toDouble(f *frame) {
	out, x := f.out.FillDoubles(f.rows), f.args[0]
	switch x.Type() {
	case column.Symbol, column.String:
		parseRows(f, func(i int, text string) (ok bool) {
			out[i], ok = cell.ParseFloat(text)
			return ok
		})
	case column.Bool:
		for i := range out {
			out[i] = float64(oneIf(x.Bools().Get(i)))
		}
	default:
		for i, v := range x.Longs() {
			out[i] = float64(v)
		}
	}
}

func toLong(f *frame) {
	switch x := f.args[0]; x.Type() {
	case column.Symbol, column.String:
		out := f.out.FillLongs(f.rows)
		parseRows(f, func(i int, text string) bool {
			var err error
			out[i], err = strconv.ParseInt(text, 10, 64)
			return err == nil
		})
	case column.Bool:
		f.fillLongs(func(i int) (int64, bool) { return oneIf(x.Bools().Get(i)), true })
	case column.Double:
		f.fillLongs(func(i int) (int64, bool) { return truncate(x.Doubles()[i]) })
	default:
		copy(f.out.FillLongs(f.rows), x.Longs())
	}
}

// truncate drops the fraction, and reports whether the rest fits.
func truncate(x float64) (int64, bool) {
	if x >= math.MinInt64 && x < -math.MinInt64 {
		return int64(x), true
	}
	return 0, false
}

func toBool(f *frame) {
	switch x := f.args[0]; x.Type() {
	case column.Double:
		f.fillBools(func(i int) bool { return x.Doubles()[i] != 0 })
	case column.Long:
		f.fillBools(func(i int) bool { return x.Longs()[i] != 0 })
	default:
		out := f.out.FillBools(f.rows)
		parseRows(f, func(i int, text string) bool {
			value, err := strconv.ParseBool(text)
			out.Set(i, value)
			return err == nil
		})
	}
}

func toTimestamp(f *frame) {
	if !f.args[0].Type().IsText() {
		fromEpoch(f, 1)
		return
	}
	parseTimes(f, cell.Times{})
}

// parseTimes reads each row on its own: none settles the order of day and month for another.
func parseTimes(f *frame, times cell.Times) {
	out, order := f.out.FillLongs(f.rows), times.Order
	parseRows(f, func(i int, _ string) bool {
		var err error
		out[i], err = times.Parse(bytes.TrimSpace(f.args[0].Bytes(i)))
		times.Order = order
		return err == nil
	})
}

// fromEpoch converts counts of a unit, given in nanoseconds, since 1970.
func fromEpoch(f *frame, unit int64) {
	x := f.args[0]
	if x.Type() == column.Long {
		f.fillLongs(func(i int) (int64, bool) { return multiply(x.Longs()[i], unit) })
		return
	}
	// Scaling the whole part as an integer keeps it exact.
	f.fillLongs(func(i int) (int64, bool) {
		whole, fraction := math.Modf(x.Doubles()[i])
		count, counted := truncate(whole)
		nanos, scaled := multiply(count, unit)
		rest := int64(math.Round(fraction * float64(unit)))
		return nanos + rest, counted && scaled && (nanos+rest < nanos) == (rest < 0)
	})
}

// toText writes the arguments one after another.
func toText(f *frame) {
	f.fillText(func(text []byte, i int) []byte {
		for _, arg := range f.args {
			if len(text) <= maxText {
				text = appendValue(text, arg, i)
			}
		}
		return text
	})
}

// appendValue is [column.Vector.Text] without its allocation.
func appendValue(text []byte, v *column.Vector, i int) []byte {
	switch v.Type() {
	case column.Timestamp:
		return cell.AppendTime(text, v.Longs()[i])
	case column.Double:
		return cell.AppendFloat(text, v.Doubles()[i])
	case column.Long:
		return strconv.AppendInt(text, v.Longs()[i], 10)
	case column.Bool:
		return strconv.AppendBool(text, v.Bools().Get(i))
	}
	return append(text, v.Bytes(i)...)
}
