package term

import (
	"cmp"
	"math"
	"strings"

	"github.com/weir/weir/column"
)

// textPart returns a function that gives a part of each text, or null where find has none.
func textPart(c *Call, find func(text string) (part string, ok bool)) (*Term, error) {
	return c.strict(column.String, func(f *frame) {
		f.fillText(func(out []byte, i int) []byte {
			part, ok := find(textAt(f.args[0], i))
			if !ok {
				f.setNull(i)
			}
			return append(out, part...)
		})
	}, c.Args[0])
}

// separator returns argument 1, which must be constant text that is not empty.
func (c *Call) separator() (string, error) {
	text, err := c.Text(1)
	if err == nil && text == "" {
		err = c.Errorf(1, "the text to look for is empty")
	}
	return text, cmp.Or(c.Want(0, column.String, column.Symbol), err)
}

func splitPart(c *Call) (*Term, error) {
	if err := c.Arity(3, 3, "x, separator, n"); err != nil {
		return nil, err
	}
	separator, err := c.separator()
	if err != nil {
		return nil, err
	}
	n, err := c.Integer(2, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return textPart(c, func(text string) (string, bool) {
		for range n {
			at := strings.Index(text, separator)
			if at < 0 {
				return "", false
			}
			text = text[at+len(separator):]
		}
		part, _, _ := strings.Cut(text, separator)
		return part, true
	})
}

func occurrences(c *Call) (*Term, error) {
	if err := c.Arity(2, 2, "x, text"); err != nil {
		return nil, err
	}
	wanted, err := c.separator()
	if err != nil {
		return nil, err
	}
	return c.strict(column.Long, func(f *frame) {
		f.fillLongs(func(i int) (int64, bool) { return int64(strings.Count(textAt(f.args[0], i), wanted)), true })
	}, c.Args[0])
}
