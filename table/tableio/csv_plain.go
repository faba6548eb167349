package tableio

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// plainCSV is the fast path. It reads a row in one pass, and where it can, it finds
// the end of a number or a time by parsing it. It takes only rows that csvSyntax.row
// would read the same way, and leaves it everything else: escaped quotes, line breaks
// in cells, spaces around them, odd widths and all errors.
type plainCSV struct {
	columns []plainColumn // by position in the row; nil if the fast path is off
	stops   [256]bool
}

type plainColumn struct {
	*field // nil if the cell is ignored
	// scan is the type whose commonest spelling is looked for, or 0. It is not where a
	// delimiter could pass for a part of that, or a word for null could have it.
	scan    column.Type
	unnamed bool // it must be empty
	skip    int  // at the first of several ignored cells, how many there are before the last of the row
}

func (c *csvSyntax) preparePlain(width int) {
	s, delimiter := c.settings, c.scanner.Delimiter
	if c.scanner.Runs || s.ClockChange == ClockInOrder {
		return
	}
	columns := make([]plainColumn, width)
	for i, parts := range c.parts {
		if len(parts) > 1 || columns[parts[0]].field != nil {
			return
		}
		f := &c.fields[i]
		columns[parts[0]] = plainColumn{field: f, scan: f.typ}
		if f.typ == column.Timestamp && (delimiter == ' ' || delimiter == ':') || slices.ContainsFunc(s.Nulls, startsAsNumber) ||
			f.typ == column.Symbol && len(s.Nulls) > 0 {
			columns[parts[0]].scan = 0
		}
	}
	for _, at := range c.unnamed {
		columns[at].unnamed = true
	}
	for at, run := width-2, 0; at >= 0; at-- {
		if columns[at].field != nil || columns[at].unnamed {
			run = 0
			continue
		}
		run++
		if run > 1 {
			columns[at].skip, columns[at+1].skip = run, 0
		}
	}
	c.plain.columns = columns
	c.plain.stops[delimiter], c.plain.stops['\n'], c.plain.stops['\r'] = true, true, true
}

func startsAsNumber(word string) bool { return cell.NumberLen([]byte(word)) > 0 }

func (c *csvSyntax) plainRow(b []byte) int {
	columns := c.plain.columns
	if len(columns) == 0 || c.scanner.Comment != "" && c.scanner.IsComment(b) {
		return 0
	}
	delimiter, row, at, filled := c.scanner.Delimiter, c.count, 0, false
	for i := 0; i < len(columns); i++ {
		if skip := columns[i].skip; skip > 0 {
			if end := textscan.SkipCells(b, at, delimiter, skip); end >= 0 {
				i, at = i+skip, end
			}
		}
		if uint(at) >= uint(len(b)) {
			return 0
		}
		col, rest, quote, stop := &columns[i], b[at:], 0, delimiter
		if rest[0] == '"' && !c.scanner.NoQuotes {
			rest, quote, stop = rest[1:], 1, '"'
		}
		f, n := col.field, 0
		switch col.scan {
		case column.Double:
			if mark := f.numbers.Mark; mark != delimiter || quote == 1 {
				f.doubles[row], n = cell.ScanFloat(rest, mark)
				if mark == '.' && cell.NeedsScientific(rest, n) {
					f.doubles[row], n = cell.ScanScientific(rest)
				}
			}
		case column.Long:
			f.longs[row], n = cell.ScanInt(rest)
		case column.Timestamp:
			f.longs[row], n = f.times.Scan(rest)
		case column.Symbol:
			n = f.scanSymbol(row, rest, stop)
		}
		var next byte // after the cell
		if end := n + quote; n > 0 && end < len(rest) && (quote == 0 || rest[n] == '"') {
			next = rest[end]
		}
		switch {
		case c.plain.stops[next]:
			f.null[row], filled = false, true
			at += n + 2*quote + 1
		case f == nil && !col.unnamed && b[at] > '"': // so neither a quote nor a space before one
			end, _ := textscan.Find(b, at, delimiter)
			if end == len(b) {
				return 0
			}
			at = end + 1
		default:
			end := c.plainCell(col, b, at)
			if end < 0 {
				return 0
			}
			filled, at = filled || end > at, end+1
		}
		if last := i == len(columns)-1; last == (b[at-1] == delimiter) {
			return 0
		}
	}
	if !filled { // it may be an empty row
		return 0
	}
	if b[at-1] == '\r' && at < len(b) && b[at] == '\n' {
		at++
	}
	c.commit()
	return at
}

// plainCell sets a column from the cell at b[at], in any spelling. It returns the index of
// the delimiter or line end that follows, or -1 if the cell is not plain.
func (c *csvSyntax) plainCell(col *plainColumn, b []byte, at int) (end int) {
	var text []byte
	var ascii bool
	if b[at] == '"' && !c.scanner.NoQuotes {
		end, ascii = textscan.Find(b, at+1, '"')
		if end == at+1 || end+1 >= len(b) || b[end] != '"' || !c.plain.stops[b[end+1]] {
			return -1
		}
		text, end = b[at+1:end], end+1
	} else {
		end, ascii = textscan.Find(b, at, c.scanner.Delimiter)
		text = b[at:end]
		if end == len(b) || end > at && hasSpaceAround(text, ascii) {
			return -1
		}
	}
	f := col.field
	switch {
	case f == nil && col.unnamed && end > at:
		return -1
	case f == nil:
		return end
	case end == at:
		f.setNull(c.count)
	case ascii && f.typ.IsText() && len(c.settings.Nulls) == 0:
		f.setText(c.count, text)
		return end
	case !c.setWithoutLearning(f, textscan.Cell{Text: text, Kind: textscan.Quoted}):
		return -1
	}
	if f.typ == column.Timestamp && f.null[c.count] {
		return -1 // it may be a row of totals
	}
	return end
}

func hasSpaceAround(text []byte, ascii bool) bool {
	if ascii {
		return text[0] <= ' ' || text[len(text)-1] <= ' '
	}
	return len(textscan.Trim(text)) != len(text)
}
