package tableio

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// This file is the fast path. It reads a row in one pass, and where it can, it
// finds the end of a number or a time by parsing it. It takes only rows that
// csvSyntax.row would read the same way, and leaves it everything else: escaped
// quotes, line breaks in cells, spaces around them, odd widths and all errors.

func (c *csvSyntax) plainRows(b []byte, limit int) int {
	taken := 0
	for c.count < limit {
		n := c.plainRow(b[taken:])
		if n == 0 {
			break
		}
		c.commit()
		taken += n
	}
	return taken
}

// plainRow sets the fields from the row at the front of b and returns its
// length, or 0 if it is not plain or not whole.
func (c *csvSyntax) plainRow(b []byte) int {
	delimiter, at, filled := c.scanner.Delimiter, 0, false
	for i, f := range c.columns {
		if at >= len(b) {
			return 0
		}
		rest := b[at:]
		n := 0
		if f != nil {
			switch f.typ {
			case column.Double:
				if f.numbers.Mark != delimiter {
					f.double, n = cell.ScanFloat(rest, f.numbers.Mark)
				}
			case column.Long:
				f.long, n = cell.ScanInt(rest)
			case column.Timestamp:
				if delimiter != ' ' && delimiter != ':' {
					f.long, n = f.times.Scan(rest)
				}
			}
		}
		if n > 0 && n < len(rest) && c.stops[rest[n]] {
			f.null = false
		} else if n = c.plainCell(f, rest); n < 0 {
			return 0
		}
		filled = filled || n > 0
		if last := i == len(c.columns)-1; last == (rest[n] == delimiter) {
			return 0
		}
		at += n + 1
	}
	if !filled {
		return 0
	}
	if b[at-1] == '\r' && at < len(b) && b[at] == '\n' {
		at++
	}
	return at
}

// plainCell sets f, unless it is nil, from the cell at the front of b. It
// returns the index of the delimiter or line end that follows, or -1.
func (c *csvSyntax) plainCell(f *field, b []byte) int {
	var text []byte
	var n int
	var bits byte // of all bytes, to tell ASCII
	if b[0] == '"' {
		for n = 1; n < len(b) && b[n] != '"' && b[n] != '\n' && b[n] != '\r'; n++ {
			bits |= b[n]
		}
		if n == 1 || n+1 >= len(b) || b[n] != '"' || !c.stops[b[n+1]] {
			return -1
		}
		text, n = b[1:n], n+1
	} else {
		for ; n < len(b) && !c.stops[b[n]]; n++ {
			bits |= b[n]
		}
		if text = b[:n]; n == len(b) || n > 0 && hasSpaceAround(text, bits) {
			return -1
		}
	}
	switch {
	case f == nil:
		if c.inferred && n > 0 {
			return -1
		}
		return n
	case n == 0:
		f.null = true
	case f.typ.IsText() && bits < 0x80:
		f.null, f.text = false, text
	case !parseWithoutLearning(f, text):
		return -1
	}
	if f.null && f.typ == column.Timestamp {
		return -1 // it may be a row of totals
	}
	return n
}

// parseWithoutLearning refuses a cell that would settle its column's decimal mark
// or date order, since the row may yet turn out to be misaligned.
func parseWithoutLearning(f *field, text []byte) bool {
	mark, order := f.numbers.Mark, f.times.Order
	ok := f.parse(text) == nil && f.numbers.Mark == mark && f.times.Order == order
	f.numbers.Mark, f.times.Order = mark, order
	return ok
}

func hasSpaceAround(text []byte, bits byte) bool {
	if bits < 0x80 {
		return text[0] <= ' ' || text[len(text)-1] <= ' '
	}
	return len(textscan.Trim(text)) != len(text)
}
