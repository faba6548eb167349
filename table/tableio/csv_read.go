package tableio

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// csvSyntax reads the rows below a CSV header.
type csvSyntax struct {
	*rowBuilder
	scanner textscan.CSV
	headers [][]string // the names, then any rows below them that belong to the header
	named   int        // cells up to the header's last name, which every row must have
	parts   [][]int    // by field, the positions of its cells
	unnamed []int      // positions that were inferred to be stray delimiters

	plain    plainCSV
	notNotes int // lines ahead that are known not to be notes below the table
}

func (c *csvSyntax) fork() syntax {
	fork := &csvSyntax{
		rowBuilder: c.rowBuilder.fork(), scanner: textscan.CSV{Dialect: c.scanner.Dialect},
		headers: c.headers, named: c.named, parts: c.parts, unnamed: c.unnamed,
	}
	fork.preparePlain(len(c.plain.columns))
	return fork
}

func (c *csvSyntax) row(b []byte, atEOF bool) (int, error) {
	if len(b) == 0 {
		return 0, nothingLeft(atEOF)
	}
	c.notNotes = max(c.notNotes-1, 0)
	if n := blankLines(b[:min(len(b), maxRowBytes)]); n > 0 {
		return c.skipEmpty(b, n, atEOF)
	}
	n, err := c.scanner.Scan(b, atEOF)
	switch {
	case n == 0 || n > maxRowBytes:
		return n, err
	case err != nil:
		return n, &RowError{Reason: err.Error()}
	case len(c.scanner.Cells) == 0: // a comment
		c.skipped++
		return n, nil
	case c.scanner.Blank():
		return c.skipEmpty(b, n, atEOF)
	}
	if err := c.checkWidth(); err != nil {
		return n, &RowError{Reason: err.Error()}
	}
	switch bad := c.parseCells(); {
	case bad == nil:
		c.commit()
	case c.repeatsHeader(): // as it does where files were joined end to end
		c.skipped++
	default:
		return n, bad
	}
	return n, nil
}

func (c *csvSyntax) lineRow(line []byte) bool {
	n, err := c.scanner.Scan(line, false)
	if err != nil || n < len(line) || c.scanner.Blank() || c.checkWidth() != nil || c.parseCells() != nil {
		return false
	}
	c.commit()
	return true
}

// checkWidth allows empty cells to be missing from the end of the header or the row.
func (c *csvSyntax) checkWidth() error {
	cells := c.scanner.Cells
	switch {
	case len(cells) < c.named:
		return fmt.Errorf("the row has %d of the table's %d cells, and ends with %s", len(cells), c.named, quote(cells[len(cells)-1].Text))
	case len(cells) > len(c.headers[0]) && c.settings.ExtraCells == "" && slices.ContainsFunc(cells[c.named:], func(c textscan.Cell) bool { return len(c.Text) > 0 }):
		return fmt.Errorf("the row has %d cells, but the table has %d; a cell with %q in it needs quotes, or delimiter needs setting, "+
			"or extraCells: ignore if the spare ones are the last", len(cells), len(c.headers[0]), c.scanner.Delimiter)
	}
	return nil
}

func (c *csvSyntax) parseCells() *RowError {
	// "" is empty text, except from a writer that quotes everything, nulls too.
	allQuoted := !slices.ContainsFunc(c.scanner.Cells, func(c textscan.Cell) bool { return c.Kind != textscan.Quoted })
	cells, timeless := c.paddedCells(), false
	for _, at := range c.unnamed {
		if len(cells[at].Text) > 0 {
			return &RowError{Reason: fmt.Sprintf("cell %d has %s, but no name in the header", at+1, quote(cells[at].Text))}
		}
	}
	for i, parts := range c.parts {
		f, current := &c.fields[i], c.settings.join(&c.joined, cells, parts)
		if len(current.Text) == 0 && (allQuoted || current.Kind != textscan.Quoted) {
			f.setNull(c.count)
		} else if err := c.set(f, current.Text); err != nil {
			return c.badCell(f, current.Text, err)
		}
		timeless = timeless || f.null[c.count] && f.typ == column.Timestamp
	}
	if timeless && isTotalLabel(cells[0].Text) {
		return &RowError{Reason: fmt.Sprintf("the row starts with %s and has no time, so it looks like a total and not data; remove it", quote(cells[0].Text))}
	}
	return nil
}

func (c *csvSyntax) repeatsHeader() bool {
	return !c.settings.NoHeader && slices.ContainsFunc(c.headers, func(names []string) bool {
		n := min(c.named, len(names))
		return slices.EqualFunc(names[:n], c.scanner.Cells[:n], func(name string, c textscan.Cell) bool {
			return name == string(bytes.TrimPrefix(c.Text, []byte("\ufeff")))
		})
	})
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

// paddedCells returns the row's cells, and empty ones for those missing from its end.
func (c *csvSyntax) paddedCells() []textscan.Cell {
	for len(c.scanner.Cells) < len(c.headers[0]) {
		c.scanner.Cells = append(c.scanner.Cells, textscan.Cell{})
	}
	return c.scanner.Cells
}
