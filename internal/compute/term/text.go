package term

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/codemap"
)

// textAt returns row i of a text vector without copying it.
func textAt(v *column.Vector, i int) string {
	text := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func textTest(test func(a, b string) bool) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.Arity(2, 2, "x, text"); err != nil {
			return nil, err
		}
		for i := range c.Args {
			if err := c.Want(i, column.String, column.Symbol); err != nil {
				return nil, err
			}
		}
		return testText(c, c.Args[0], c.Args[1], test)
	}
}

func testText(c *Call, a, b *Term, test func(a, b string) bool) (*Term, error) {
	if fixed, ok := b.constantText(); ok {
		return c.strict(column.Bool, testEachText(func(text string) bool { return test(text, fixed) }), a)
	}
	return c.strict(column.Bool, func(f *frame) {
		f.fillBools(func(i int) bool { return test(textAt(f.args[0], i), textAt(f.args[1], i)) })
	}, a, b)
}

// testEachText returns a kernel that tests a symbol only when it first meets its
// code, so that its cost follows neither the rows nor the size of the dictionary.
func testEachText(test func(string) bool) kernel {
	return func(f *frame) {
		x := f.args[0]
		if x.Type() == column.String {
			f.fillBools(func(i int) bool { return test(textAt(x, i)) })
			return
		}
		out, codes, dict := f.out.FillBools(f.rows), x.Codes(), x.Dictionary()
		known := f.symbols.Bind(dict)
		for i := range out {
			var verdicts int32
			for bit, code := range codes[8*i : min(8*i+8, len(codes))] {
				if known[code] == codemap.Unknown {
					f.symbols.Set(code, int32(oneIf(test(dict.Value(code)))))
				}
				verdicts |= known[code] << (bit & 7)
			}
			out[i] = byte(verdicts)
		}
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func matches(c *Call) (*Term, error) {
	if err := c.Want(0, column.String, column.Symbol); err != nil {
		return nil, err
	}
	pattern, err := c.Text(1)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, c.Errorf(1, "%w", err)
	}
	return c.strict(column.Bool, testEachText(re.MatchString), c.Args[0])
}

// hasTag reports whether tag is one of the strings in a JSON array.
func hasTag(array, tag string) bool {
	if !strings.HasPrefix(strings.TrimSpace(array), "[") {
		return false
	}
	if strings.Contains(array, `\`) {
		var tags []string
		return json.Unmarshal([]byte(array), &tags) == nil && slices.Contains(tags, tag)
	}
	// With no escapes, every other stretch between quotes is a string.
	for {
		_, rest, _ := strings.Cut(array, `"`)
		item, rest, closed := strings.Cut(rest, `"`)
		if !closed || item == tag {
			return closed
		}
		array = rest
	}
}

func length(c *Call) (*Term, error) {
	if err := c.unary(column.String, column.Symbol); err != nil {
		return nil, err
	}
	return c.strict(column.Long, func(f *frame) {
		f.fillLongs(func(i int) (int64, bool) { return int64(utf8.RuneCount(f.args[0].Bytes(i))), true })
	}, c.Args...)
}

func textFunction(write func(out []byte, text string) []byte) builtin {
	return func(c *Call) (*Term, error) {
		if err := c.unary(column.String, column.Symbol); err != nil {
			return nil, err
		}
		return c.strict(column.String, mapText(write), c.Args...)
	}
}

func mapText(write func(out []byte, text string) []byte) kernel {
	return func(f *frame) {
		f.fillText(func(out []byte, i int) []byte { return write(out, textAt(f.args[0], i)) })
	}
}

func mapRunes(change func(rune) rune) func([]byte, string) []byte {
	return func(out []byte, text string) []byte {
		for _, r := range text {
			out = utf8.AppendRune(out, change(r))
		}
		return out
	}
}

func appendTrimmed(out []byte, text string) []byte { return append(out, strings.TrimSpace(text)...) }

func substring(c *Call) (*Term, error) {
	if err := c.Arity(2, 3, "x, start[, length]"); err != nil {
		return nil, err
	}
	if err := c.Want(0, column.String, column.Symbol); err != nil {
		return nil, err
	}
	start, err := c.Integer(1, 0, math.MaxInt32)
	count := int64(math.MaxInt32)
	if err == nil && len(c.Args) == 3 {
		count, err = c.Integer(2, 0, math.MaxInt32)
	}
	if err != nil {
		return nil, err
	}
	return c.strict(column.String, mapText(func(out []byte, text string) []byte {
		text = text[runeOffset(text, start):]
		return append(out, text[:runeOffset(text, count)]...)
	}), c.Args[0])
}

// runeOffset returns where text's first n characters end.
func runeOffset(text string, n int64) int {
	for offset := range text {
		n--
		if n < 0 {
			return offset
		}
	}
	return len(text)
}

func concat(c *Call) (*Term, error) {
	if err := c.Arity(1, math.MaxInt, "x, ..."); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(c.Args, (*Term).isNull) {
		return c.graph.null(column.String), nil
	}
	return c.strict(column.String, toText, c.Args...)
}
