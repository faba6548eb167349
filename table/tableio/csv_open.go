package tableio

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

func (t *textReader) openCSV(s *settings, in sample) error {
	l, err := findLayout(s, in)
	if err != nil {
		return err
	}
	names, err := l.names(s)
	if err != nil {
		return err
	}
	lower, err := l.lowerHeaders(s, in.whole)
	if err != nil {
		return err
	}
	header := l.rows[l.header]
	c := &csvSyntax{scanner: textscan.CSV{Dialect: l.Dialect}, headers: [][]string{names}, named: header.width()}
	start := header.end
	for _, row := range lower {
		c.headers, start = append(c.headers, row.cells), row.end
	}
	skipped := len(lower) + filledLines(bytes.TrimSuffix(in.text[:header.start], []byte(s.Comment)), l.Delimiter)
	if s.NoHeader {
		start, skipped, c.named = 0, 0, len(header.cells)
		err = c.locateByPlace(s, header.line)
	} else if err = c.locateByName(s); err != nil {
		err = fmt.Errorf("the header, on line %d, has %w", header.line, err)
	}
	if err != nil {
		return err
	}
	t.consume(start, textscan.CountLines(in.text[:start]))
	in.text = in.text[start:]
	if l.header > 0 {
		s.note("the header is taken to be line %d, and the text above it is skipped; set headerLine if that is wrong", header.line)
	}
	if len(lower) > 0 {
		s.note("the header is taken to go on to line %d, since no number or time comes before that; set headerLine if that is wrong", lower[len(lower)-1].line)
	}

	if err := c.start(s, in, t.line); err != nil {
		return err
	}
	c.skipped = skipped
	width := len(names)
	if first := l.header + 1 + len(lower); first < len(l.rows) && s.ExtraCells != "" {
		width = max(width, len(l.rows[first].cells))
	}
	c.preparePlain(width)
	t.rowBuilder, t.syntax = c.rowBuilder, c
	return nil
}

// locateByName finds the columns in the header. A name that its first row lacks may be in a lower one.
func (c *csvSyntax) locateByName(s *settings) error {
	if s.Schema == nil {
		c.locateAll()
		return nil
	}
	p, names := s.plan(s.Schema.Names()), slices.Clone(c.headers[0])
	wanted := map[string]bool{}
	for _, name := range p.cells {
		wanted[colname.Fold(name)] = true
	}
	missing := maps.Clone(wanted)
	for _, row := range c.headers {
		for i, name := range row[:min(len(row), len(names))] {
			if missing[colname.Fold(name)] && (name == names[i] || !wanted[colname.Fold(names[i])]) {
				names[i] = name
				delete(missing, colname.Fold(name))
			}
		}
	}
	for i, name := range colname.Distinct(c.headers[0]) { // as inference calls blank and repeated names
		if missing[colname.Fold(name)] {
			names[i] = name
		}
	}
	positions, err := colname.Bind(p.cells, names)
	if err == nil {
		c.parts = p.at(positions)
	}
	return err
}

func (c *csvSyntax) locateByPlace(s *settings, line int) error {
	if s.Schema == nil {
		c.locateAll()
		return nil
	}
	p := s.plan(s.Schema.Names())
	positions := make([]int, len(p.places))
	for i, place := range p.places {
		at, err := strconv.Atoi(place)
		if err != nil || at < 0 {
			return fmt.Errorf("from is %q, but under noHeader the cells are named column1, column2 and so on", place)
		}
		positions[i] = at
	}
	needed := slices.Max(positions) + 1
	if needed > c.named {
		return fmt.Errorf("line %d has %d cells, but the declared columns need %d", line, c.named, needed)
	}
	if s.ExtraCells != "" {
		c.named = needed
	}
	c.parts = p.at(positions)
	return nil
}

func (c *csvSyntax) locateAll() {
	for at := range c.headers[0] {
		c.parts = append(c.parts, []int{at})
	}
}

// start surveys the sample, and makes the builder.
func (c *csvSyntax) start(s *settings, in sample, line int) (err error) {
	c.rowBuilder = &rowBuilder{settings: s}
	surveys := c.survey(in, line)
	names := colname.Distinct(c.headers[0])
	if s.Schema == nil {
		kept := 0
		for at, name := range c.headers[0] {
			if name == "" && surveys[at].longest == 0 && !s.NoHeader {
				c.unnamed = append(c.unnamed, at)
				continue
			}
			names[kept], surveys[kept], c.parts[kept] = names[at], surveys[at], c.parts[at]
			kept++
		}
		surveys, c.parts = surveys[:kept], c.parts[:kept]
	}
	c.rowBuilder, err = newSurveyedRows(s, names, surveys, c.scanner.Delimiter != ';')
	return err
}

// survey looks at the sample's rows, except those that would turn every column
// into text: a repeated header, a row of units, and the label of a total.
func (c *csvSyntax) survey(in sample, line int) []*survey {
	s, surveys := c.settings, make([]*survey, len(c.parts))
	for i := range surveys {
		surveys[i] = newSurvey(s, 0)
		if s.Schema != nil {
			surveys[i] = newSurvey(s, s.Schema.Field(i).Type)
		}
	}
	mayHaveCommas := c.scanner.Delimiter != ',' || bytes.IndexByte(in.text, '"') >= 0
	for b, rows := in.text, 0; len(b) > 0; {
		n, err := c.scanner.Scan(b, in.whole)
		if n == 0 {
			break
		}
		if err == nil && !c.scanner.Blank() && c.checkWidth() == nil && !c.repeatsHeader() {
			units := rows == 0 && s.Schema == nil && isUnitsRow(s, c.scanner.Cells, b[n:], c.scanner.Dialect)
			cells := c.paddedCells()
			for i, parts := range c.parts {
				if !units && (parts[0] > 0 || !isTotalLabel(cells[0].Text)) {
					surveys[i].add(s.join(&c.joined, cells, parts).Text, line)
				}
			}
			rows++
			if rows%enoughRows == 0 && settled(s, surveys, mayHaveCommas) {
				break
			}
		}
		n += blankLines(b[n:])
		line += textscan.CountLines(b[:n])
		b = b[n:]
	}
	return surveys
}

// isUnitsRow reports whether a row has no numbers or times, and has words only
// where the next row has values.
func isUnitsRow(s *settings, cells []textscan.Cell, rest []byte, dialect textscan.Dialect) bool {
	next := textscan.CSV{Dialect: dialect}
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
