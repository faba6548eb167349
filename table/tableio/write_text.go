package tableio

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// textEncoder writes CSV, TSV or JSON Lines.
type textEncoder struct {
	out       io.Writer
	zip       io.WriteCloser // out, if compressing
	pending   []byte
	appendRow func(dst []byte, columns []*column.Vector, row int) []byte
}

func newTextEncoder(w io.Writer, schema *table.Schema, o WriteOptions) (_ *textEncoder, err error) {
	e := &textEncoder{out: w}
	if e.zip, err = o.Compression.writer(w); err != nil {
		return nil, err
	}
	if e.zip != nil {
		e.out = e.zip
	}
	if o.Format == JSONLines {
		e.appendRow = newJSONRows(schema).appendRow
		return e, nil
	}
	rows := csvRows{delimiter: ',', guard: !o.NoFormulaGuard, status: schema.StatusIndex()}
	if o.Format == TSV {
		rows.delimiter = '\t'
	}
	for _, name := range schema.Names() {
		e.pending = append(rows.appendText(e.pending, []byte(name), rows.guard), rows.delimiter)
	}
	e.pending[len(e.pending)-1] = '\n'
	e.appendRow = rows.appendRow
	return e, nil
}

func (e *textEncoder) Encode(b table.Batch) error {
	const flushAt = 64 << 10
	for row := range b.Len() {
		if e.pending = e.appendRow(e.pending, b.Columns(), row); len(e.pending) >= flushAt {
			if err := e.flush(); err != nil {
				return err
			}
		}
	}
	return e.flush()
}

func (e *textEncoder) flush() (err error) {
	if len(e.pending) > 0 {
		_, err = e.out.Write(e.pending)
	}
	e.pending = e.pending[:0]
	return err
}

func (e *textEncoder) Finish() error {
	if err := e.flush(); err != nil || e.zip == nil {
		return err
	}
	return e.zip.Close()
}

// appendValue appends a value that is neither null nor text.
func appendValue(dst []byte, v *column.Vector, row int) []byte {
	switch v.Type() {
	case column.Double:
		return cell.AppendFloat(dst, v.Doubles()[row])
	case column.Long:
		return strconv.AppendInt(dst, v.Longs()[row], 10)
	case column.Timestamp:
		return cell.AppendTime(dst, v.Longs()[row])
	}
	return strconv.AppendBool(dst, v.Bools().Get(row))
}

type csvRows struct {
	delimiter byte
	guard     bool
	status    int
}

func (c csvRows) appendRow(dst []byte, columns []*column.Vector, row int) []byte {
	start := len(dst)
	for i, v := range columns {
		switch {
		case v.IsNull(row):
		case v.Type().IsText():
			text := v.Bytes(row)
			dst = c.appendText(dst, text, c.guard && (i != c.status || !isChangelogFlag(text)))
		default:
			dst = appendValue(dst, v, row)
		}
		dst = append(dst, c.delimiter)
	}
	if len(dst)-start == len(columns) { // all null: readers would skip it as a blank row
		dst = dst[:start]
		for range columns {
			dst = append(dst, '"', '"', c.delimiter)
		}
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// needsQuotes is 1 for the bytes that some reader would take to end a cell.
var needsQuotes = [256]uint8{',': 1, ';': 1, '"': 1, '\t': 1, '\n': 1, '\r': 1}

// appendText quotes every usual delimiter, since a spreadsheet that splits on
// another one would make a new, unguarded cell of what follows it.
func (c csvRows) appendText(dst, text []byte, guard bool) []byte {
	quoted := len(text) == 0 || len(textscan.Trim(text)) != len(text)
	var marks uint8
	for _, b := range text {
		marks |= needsQuotes[b]
	}
	quoted = quoted || marks != 0
	if quoted {
		dst = append(dst, '"')
	}
	if guard && isFormula(text) {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, text...)
	}
	for _, b := range text {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// isFormula reports whether a spreadsheet could run text. It would not run a
// sign on its own or before a number.
func isFormula(text []byte) bool {
	if len(text) > 0 && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	if text = bytes.TrimLeftFunc(text, unicode.IsSpace); len(text) < 2 {
		return false
	}
	switch first, _ := utf8.DecodeRune(text); first {
	case '+', '-':
		_, n := cell.ScanFloat(text[1:], '.')
		return n < len(text)-1 || text[1] == '-'
	case '=', '@', '＝', '＋', '－', '＠':
		return true
	}
	return false
}

func isChangelogFlag(text []byte) bool {
	switch string(text) {
	case "+I", "-U", "+U", "-D":
		return true
	}
	return false
}

// jsonRows holds what comes before each value: `{"sym":`, `,"time":` and so on.
type jsonRows [][]byte

func newJSONRows(schema *table.Schema) jsonRows {
	var keys jsonRows
	for _, name := range schema.Names() {
		keys = append(keys, append(appendJSONString([]byte{','}, []byte(name)), ':'))
	}
	keys[0][0] = '{'
	return keys
}

func (keys jsonRows) appendRow(dst []byte, columns []*column.Vector, row int) []byte {
	for i, v := range columns {
		dst = append(dst, keys[i]...)
		switch {
		case v.IsNull(row):
			dst = append(dst, "null"...)
		case v.Type().IsText():
			dst = appendJSONString(dst, v.Bytes(row))
		case v.Type() == column.Timestamp || v.Type() == column.Double && !isFinite(v.Doubles()[row]):
			dst = append(appendValue(append(dst, '"'), v, row), '"')
		default:
			dst = appendValue(dst, v, row)
		}
	}
	return append(dst, '}', '\n')
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// appendJSONString is json.Marshal for a string, without its allocations.
func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, r := range string(text) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r < ' ' || r == '\u2028' || r == '\u2029':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
