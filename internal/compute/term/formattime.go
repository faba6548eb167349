package term

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/column"
)

// timeFormat is a format in strftime's notation, as literal text and layouts of Go's by turns.
// They stay apart because Go would read a literal "1" or "Mon" as a field.
type timeFormat struct {
	parts       []timeFormatPart
	hasFraction bool
}

type timeFormatPart struct{ literal, layout string }

var timeVerb = regexp.MustCompile(`(?s)%([369]f|:z|.|$)`)

func parseTimeFormat(format string) (f timeFormat, err error) {
	layouts := map[string]string{
		"%Y": "2006", "%y": "06", "%m": "01", "%d": "02", "%e": "_2", "%j": "002", "%F": "2006-01-02",
		"%b": "Jan", "%B": "January", "%a": "Mon", "%A": "Monday",
		"%H": "15", "%I": "03", "%M": "04", "%S": "05", "%p": "PM", "%T": "15:04:05",
		"%f": ".000000", "%3f": ".000", "%6f": ".000000", "%9f": ".000000000",
		"%z": "-0700", "%:z": "-07:00", "%Z": "MST",
	}
	verbs := timeVerb.FindAllString(format, -1)
	if verbs == nil {
		return f, errors.New(`the format has no field; write it like "%Y-%m-%d %H:%M"`)
	}
	for i, literal := range timeVerb.Split(format, -1) {
		part := timeFormatPart{literal: literal}
		switch {
		case i == len(verbs):
		case verbs[i] == "%%":
			part.literal += "%"
		case layouts[verbs[i]] == "":
			return f, fmt.Errorf("%q is not a field of a time; write %%%% for a percent sign", verbs[i])
		default:
			part.layout = layouts[verbs[i]]
		}
		f.parts, f.hasFraction = append(f.parts, part), f.hasFraction || part.isFraction()
	}
	return f, nil
}

func (p timeFormatPart) isFraction() bool { return strings.HasPrefix(p.layout, ".") }

func (f timeFormat) append(out []byte, t time.Time) []byte {
	for _, part := range f.parts {
		out = append(out, part.literal...)
		start := len(out)
		out = t.AppendFormat(out, part.layout)
		if part.isFraction() { // Go writes its point too
			out = append(out[:start], out[start+1:]...)
		}
	}
	return out
}

func formatTime(c *Call) (*Term, error) {
	if err := c.Arity(2, 3, "time, format[, zone]"); err != nil {
		return nil, err
	}
	if err := c.Want(0, column.Timestamp); err != nil {
		return nil, err
	}
	text, err := c.Text(1)
	if err != nil {
		return nil, err
	}
	format, err := parseTimeFormat(text)
	if err != nil {
		return nil, c.Errorf(1, "%w", err)
	}
	zone, err := c.zone(2)
	if err != nil {
		return nil, err
	}
	return c.strict(column.String, func(f *frame) {
		// Neighbours are mostly in one second. fillText leaves the last row's text in its buffer.
		nanos, second, length := f.args[0].Longs(), int64(0), -1
		f.fillText(func(out []byte, i int) []byte {
			t := time.Unix(0, nanos[i])
			if length < 0 || format.hasFraction || t.Unix() != second {
				out = format.append(out, t.In(zone))
				second, length = t.Unix(), len(out)
			}
			return out[:length]
		})
	}, c.Args[0])
}
