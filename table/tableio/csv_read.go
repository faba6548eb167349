package tableio

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// csvSyntax reads the rows below a CSV header.
type csvSyntax struct {
	*rowBuilder
	scanner textscan.CSV
	header  []string
	named   int      // cells up to the header's last name, which every row must have
	columns []*field // by position in the row; nil if ignored
	stops   [256]bool
}

func (t *textReader) openCSV(in sample) error {
	s := t.settings
	l, err := findLayout(s, in)
	if err != nil {
		return err
	}
	c := &csvSyntax{scanner: textscan.CSV{Delimiter: l.delimiter}}
	c.stops[l.delimiter], c.stops['\n'], c.stops['\r'] = true, true, true
	if c.header, err = l.names(s); err != nil {
		return err
	}
	header := l.rows[l.header]
	start := header.end
	if c.named = header.width(); s.NoHeader {
		start = 0
		if c.named = len(header.cells); s.Schema != nil && s.Schema.Len() > c.named {
			return fmt.Errorf("line %d has %d cells, but %d columns are declared", header.line, c.named, s.Schema.Len())
		}
	}
	t.consume(start, textscan.CountLines(in.text[:start]))
	in.text = in.text[start:]

	positions, err := c.locate(s)
	if err != nil {
		return fmt.Errorf("the header, on line %d, has %w", header.line, err)
	}
	if l.header > 0 {
		s.note("the header is taken to be line %d, and the text above it is skipped; set headerLine if that is wrong", header.line)
	}
	surveys := c.survey(s, positions, in, t.line)
	names := colname.Distinct(c.header)
	if s.Schema == nil {
		// A column with no name and no values is a stray delimiter.
		positions = slices.DeleteFunc(positions, func(at int) bool { return c.header[at] == "" && surveys[at].longest == 0 && !s.NoHeader })
		for i, at := range positions {
			names[i], surveys[i] = names[at], surveys[at]
		}
		surveys = surveys[:len(positions)]
	}
	if c.rowBuilder, err = newSurveyedRows(s, names, surveys, l.delimiter != ';'); err != nil {
		return err
	}
	c.columns = make([]*field, len(c.header))
	for i, at := range positions {
		c.columns[at] = &c.fields[i]
	}
	t.rowBuilder, t.syntax = c.rowBuilder, c
	return nil
}

// locate returns the position in a row of each column that is wanted.
func (c *csvSyntax) locate(s *settings) ([]int, error) {
	count := len(c.header)
	if s.Schema != nil {
		if count = s.Schema.Len(); !s.NoHeader {
			return colname.Bind(s.Schema.Names(), c.header)
		}
	}
	positions := make([]int, count)
	for i := range positions {
		positions[i] = i
	}
	return positions, nil
}

// survey looks at the sample's rows, except those that would turn every column
// into text: a repeated header, a row of units, and the label of a total.
func (c *csvSyntax) survey(s *settings, positions []int, in sample, line int) []*survey {
	surveys := make([]*survey, len(positions))
	for i := range surveys {
		if surveys[i] = newSurvey(s, 0); s.Schema != nil {
			surveys[i].declared = s.Schema.Field(i).Type
		}
	}
	for b, first := in.text, true; len(b) > 0; {
		n, err := c.scanner.Scan(b, in.whole)
		if n == 0 {
			break
		}
		if cells := c.scanner.Cells; err == nil && !c.scanner.Blank() && c.checkWidth() == nil && !c.repeatsHeader() {
			units := first && s.Schema == nil && isUnitsRow(s, cells, b[n:], c.scanner.Delimiter)
			for i, at := range positions {
				if at < len(cells) && !units && (at > 0 || !isTotalLabel(cells[0].Text)) {
					surveys[i].add(cells[at].Text, line)
				}
			}
			first = false
		}
		n += blankLines(b[n:])
		line += textscan.CountLines(b[:n])
		b = b[n:]
	}
	return surveys
}

// isUnitsRow reports whether a row has no numbers or times, and has words only
// where the next row has values.
func isUnitsRow(s *settings, cells []textscan.Cell, rest []byte, delimiter byte) bool {
	next := textscan.CSV{Delimiter: delimiter}
	if _, err := next.Scan(rest, false); err != nil || len(next.Cells) != len(cells) || len(cells) == 1 {
		return false
	}
	words := false
	for i, c := range cells {
		k := newSurvey(s, 0).classify(c.Text)
		if k > kindText || k == kindText && newSurvey(s, 0).classify(next.Cells[i].Text) < kindNumber {
			return false
		}
		words = words || k == kindText
	}
	return words
}

func (c *csvSyntax) row(b []byte, atEOF bool) (int, error) {
	if len(b) == 0 {
		return 0, nothingLeft(atEOF)
	}
	if n := blankLines(b[:min(len(b), maxRowBytes)]); n > 0 {
		return n, nil
	}
	n, err := c.scanner.Scan(b, atEOF)
	switch {
	case n == 0 || n > maxRowBytes:
		return n, err
	case err != nil:
		return n, &RowError{Reason: err.Error()}
	case c.scanner.Blank():
		return n, nil
	}
	if err := c.checkWidth(); err != nil {
		return n, &RowError{Reason: err.Error()}
	}
	if bad := c.parseCells(); bad == nil {
		c.commit()
	} else if !c.repeatsHeader() { // as it does where files were joined end to end
		return n, bad
	}
	return n, nil
}

// checkWidth allows empty cells to be missing from the end of the header or the row.
func (c *csvSyntax) checkWidth() error {
	cells := c.scanner.Cells
	switch {
	case len(cells) < c.named:
		return fmt.Errorf("the row has %d of the table's %d cells, and ends with %s", len(cells), c.named, quote(cells[len(cells)-1].Text))
	case len(cells) > len(c.header) && slices.ContainsFunc(cells[c.named:], func(c textscan.Cell) bool { return len(c.Text) > 0 }):
		return fmt.Errorf("the row has %d cells, but the table has %d; a cell with %q in it needs quotes, or delimiter needs setting",
			len(cells), len(c.header), c.scanner.Delimiter)
	}
	return nil
}

func (c *csvSyntax) parseCells() *RowError {
	cells := c.scanner.Cells
	// "" is empty text, except from a writer that quotes everything, nulls too.
	allQuoted := !slices.ContainsFunc(cells, func(c textscan.Cell) bool { return c.Kind != textscan.Quoted })
	timeless := false
	for i, f := range c.columns {
		var current textscan.Cell
		if i < len(cells) {
			current = cells[i]
		}
		switch empty := len(current.Text) == 0; {
		case f == nil && c.inferred && !empty:
			return &RowError{Reason: fmt.Sprintf("cell %d has %s, but no name in the header", i+1, quote(current.Text))}
		case f == nil:
			continue
		case empty && (allQuoted || current.Kind == textscan.Bare):
			f.null = true
		default:
			if err := f.parse(current.Text); err != nil {
				return c.badCell(f, current.Text, err)
			}
		}
		timeless = timeless || f.null && f.typ == column.Timestamp
	}
	if timeless && isTotalLabel(cells[0].Text) {
		return &RowError{Reason: fmt.Sprintf("the row starts with %s and has no time, so it looks like a total and not data; remove it", quote(cells[0].Text))}
	}
	return nil
}

func (c *csvSyntax) repeatsHeader() bool {
	for i, name := range c.header[:c.named] {
		if name != string(bytes.TrimPrefix(c.scanner.Cells[i].Text, []byte("\ufeff"))) {
			return false
		}
	}
	return c.named > 0
}

func isTotalLabel(text []byte) bool {
	text = bytes.TrimSuffix(text, []byte(":"))
	for _, label := range [...]string{"total", "totals", "subtotal", "grand total", "sum"} {
		if len(text) == len(label) && bytes.EqualFold(text, []byte(label)) {
			return true
		}
	}
	return false
}
