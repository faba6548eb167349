package tableio

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// headRows is how many rows are searched for the header.
const headRows = 100

// headRow is one of the first rows of a file, split at some delimiter.
type headRow struct {
	cells      []string
	line       int
	start, end int // in the sample
}

// layout is one way to read the start of a CSV file.
type layout struct {
	textscan.Dialect
	rows    []headRow // none is blank
	header  int       // in rows; with NoHeader, the first row of data
	matched int       // declared columns that the header has
	fitting int       // rows, from the header on, that are as wide as it
	fault   error     // in the first row, which is then left out
}

// findLayout tries each delimiter, and takes the one whose header has most of
// the declared columns, and then has most rows of its width below it. A
// delimiter that splits nothing is the last resort.
func findLayout(s *settings, in sample) (layout, error) {
	delimiters, start, line := []byte("\t;,|"), 0, 1
	if first, err := textscan.LineEnd(in.text, 0, in.whole); err == nil {
		// Excel's way to name the delimiter.
		hint := bytes.Trim(in.text[:first], "\"\r\n")
		if len(hint) == len("sep=;") && bytes.EqualFold(hint[:4], []byte("sep=")) {
			if d, err := parseDelimiter(string(hint[4:])); err == nil {
				delimiters, start, line = []byte{d}, first, 2
			}
		}
	}
	if s.dialect.Delimiter != 0 {
		delimiters = []byte{s.dialect.Delimiter}
	}
	for ; line < s.HeaderLine; line++ {
		end, err := textscan.LineEnd(in.text, start, in.whole)
		if err != nil {
			return layout{}, err
		}
		if start = end; start == len(in.text) && in.whole {
			return layout{}, fmt.Errorf("headerLine is %d, but there are only %d lines", s.HeaderLine, line)
		}
	}

	if s.HeaderLine > 0 && s.Comment != "" && bytes.HasPrefix(in.text[start:], []byte(s.Comment)) {
		start += len(s.Comment) // a header that is written as a comment
	}

	var best layout
	fault := errEmpty
	for _, delimiter := range delimiters {
		l := layout{Dialect: s.dialect}
		l.Delimiter = delimiter
		if err := l.split(in, start, line); err != nil {
			return layout{}, err
		}
		if l.fault != nil {
			fault = l.fault
		}
		if len(l.rows) == 0 {
			continue
		}
		l.chooseHeader(s)
		if best.rows == nil || slices.Compare(l.score(s), best.score(s)) > 0 {
			best = l
		}
	}
	if len(bytes.Trim(in.text[start:], " \r\n"+string(delimiters))) == 0 {
		best = layout{} // only empty rows, which a wrong delimiter takes for text
	}
	switch {
	case best.rows == nil && in.whole:
		return best, fault
	case best.rows == nil:
		return best, textscan.ErrIncomplete
	}
	// A pipe may not have sent the header, or the first row below it, yet.
	mayFollow := !in.whole && len(best.rows) < headRows && len(in.text) < maxRowBytes
	if s.Schema == nil && !s.NoHeader && best.header == len(best.rows)-1 && mayFollow ||
		s.Schema != nil && !s.NoHeader && best.matched == 0 && len(best.rows) < 10 && mayFollow {
		return best, textscan.ErrIncomplete
	}
	return best, nil
}

func (l *layout) split(in sample, at, line int) error {
	scanner := textscan.CSV{Dialect: l.Dialect}
	for faults := 0; at < len(in.text) && len(l.rows) < headRows && faults < headRows; {
		n, err := scanner.Scan(in.text[at:], in.whole)
		if errors.Is(err, textscan.ErrIncomplete) || errors.Is(err, textscan.ErrTooWide) && len(l.rows) > 0 {
			break
		} else if errors.Is(err, textscan.ErrTooWide) {
			return fmt.Errorf("line %d: %w", line, err)
		}
		switch {
		case err != nil:
			if l.rows == nil && faults == 0 {
				l.fault = fmt.Errorf("line %d: %w", line, err)
			}
			faults++
		case !scanner.Blank():
			row := headRow{cells: make([]string, len(scanner.Cells)), line: line, start: at, end: at + n}
			for i, c := range scanner.Cells {
				row.cells[i] = string(textscan.Trim(c.Text))
			}
			l.rows = append(l.rows, row)
		}
		n += blankLines(in.text[at+n:])
		line += textscan.CountLines(in.text[at : at+n])
		at += n
	}
	return nil
}

// blankLines returns the length of the line ends at the front of b.
func blankLines(b []byte) int { return len(b) - len(bytes.TrimLeft(b, "\r\n")) }

func (l *layout) score(s *settings) []int {
	usual, splits := byte(','), l.rows[l.header].width() > 1
	if s.Format == TSV {
		usual = '\t'
	}
	// Splitting a few rows of a one-column file is no sign of a delimiter.
	fitting := l.fitting
	if !splits || 2*fitting <= len(l.rows) && l.header > 0 && l.Delimiter != usual {
		fitting = 0
	}
	score := []int{l.matched, fitting, 0}
	if fitting == 0 && l.Delimiter == usual {
		score[2] = 1
	}
	return score
}

func (l *layout) chooseHeader(s *settings) {
	if s.Schema != nil && !s.NoHeader {
		l.matchHeader(s)
	} else if s.HeaderLine == 0 && !s.NoHeader {
		l.guessHeader(s)
	}
	header := l.rows[l.header]
	for _, row := range l.rows[l.header:] {
		if header.fits(s, row) {
			l.fitting++
		}
	}
}

// matchHeader takes the first of the rows that name most of the declared columns.
func (l *layout) matchHeader(s *settings) {
	wanted := s.plan(s.Schema.Names()).cells
	for i, name := range wanted {
		wanted[i] = colname.Fold(name)
	}
	for i, row := range l.rows {
		has := make(map[string]bool, len(row.cells))
		for _, name := range row.cells {
			has[colname.Fold(name)] = true
		}
		matched := 0
		for _, name := range wanted {
			if has[name] {
				matched++
			}
		}
		if matched > l.matched {
			l.header, l.matched = i, matched
		}
		if matched == len(wanted) || s.HeaderLine > 0 {
			return
		}
	}
}

// guessHeader takes the first row that most of the rows fit under, other than a
// title, which fills only its first cell.
func (l *layout) guessHeader(s *settings) {
	best := 0
	for i, row := range l.rows {
		fitting := 0
		for _, below := range l.rows[i:] {
			if row.fits(s, below) {
				fitting++
			}
		}
		if row.filled() > 1 || row.width() == len(row.cells) || row.cells[0] == "" {
			// A line that nothing splits is a title, if enough rows below it agree.
			if len(row.cells) > 1 && i+1 < len(l.rows) {
				fitting *= 2
			}
			if fitting > best {
				l.header, best = i, fitting
			}
		}
	}
	l.keepRaggedHeader(s)
	l.skipUpperHeaders(s)
}

// skipUpperHeaders passes over a comment, or a row with gaps such as one of group
// names, for a fuller row of words below it. That must be much fuller, or have
// numbers or times under it: otherwise it may be the first row of a table of text.
func (l *layout) skipUpperHeaders(s *settings) {
	for i := l.header + 1; i+1 < len(l.rows); i++ {
		upper, row := l.rows[l.header], l.rows[i]
		comment := strings.HasPrefix(upper.cells[0], "#")
		switch {
		case row.filled() <= upper.filled() && upper.width() < len(upper.cells): // more of a title
		case row.filled() < upper.filled():
			return
		case !comment && !upper.hasGaps(row) || row.values(s) > 0:
			return
		case l.rows[i+1].values(s) > 0 || row.filled() >= 2*upper.filled():
			l.header = i
		default:
			return
		}
	}
}

// keepRaggedHeader undoes the choice of a row of data, below a real header that
// it does not fit: that is a bad row, to be reported as one.
func (l *layout) keepRaggedHeader(s *settings) {
	if l.header > 0 && l.rows[l.header].looksLikeData(s, l.rows[l.header+1:]) {
		for l.header > 0 && l.rows[l.header].values(s) > 0 {
			l.header--
		}
	}
}

// width is the number of cells up to the last that is filled.
func (r headRow) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r headRow) filled() int {
	n := 0
	for _, c := range r.cells {
		if c != "" {
			n++
		}
	}
	return n
}

// hasGaps reports whether the row leaves unnamed a column, other than the first,
// that below fills.
func (r headRow) hasGaps(below headRow) bool {
	for i := 1; i < below.width(); i++ {
		if below.cells[i] != "" && (i >= len(r.cells) || r.cells[i] == "") {
			return true
		}
	}
	return false
}

// fits reports whether below can be a row of the table that r heads.
func (r headRow) fits(s *settings, below headRow) bool {
	return len(below.cells) >= r.width() && (s.ExtraCells != "" || len(below.cells) <= len(r.cells) || below.width() <= r.width())
}

// values counts the cells that are not words.
func (r headRow) values(s *settings) int {
	return r.count(s, kindCode, kindNumber, kindTime, kindBool)
}

func (r headRow) count(s *settings, kinds ...kind) (n int) {
	for _, c := range r.cells {
		if slices.Contains(kinds, newSurvey(s, 0).classify([]byte(c))) {
			n++
		}
	}
	return n
}

// looksLikeData reports whether the row has values of the same kinds as the next
// one. Years as column names, beside a word, do not count.
func (r headRow) looksLikeData(s *settings, below []headRow) bool {
	var sure, words bool
	for i, c := range r.cells {
		k, under := newSurvey(s, 0).classify([]byte(c)), kindNull
		if len(below) > 0 && i < len(below[0].cells) {
			under = newSurvey(s, 0).classify([]byte(below[0].cells[i]))
		}
		if k != under && k != kindNull && under != kindNull && k != kindCode && under != kindCode {
			return false
		}
		words = words || k == kindText
		sure = sure || k == kindTime || k == kindNumber && len(c) != len("2026")
	}
	return sure || !words && r.values(s) > 0
}

// names returns the header's cells, or an error if they cannot be names.
func (l *layout) names(s *settings) ([]string, error) {
	header := l.rows[l.header]
	if s.NoHeader {
		return make([]string, len(header.cells)), nil
	}
	if s.Schema != nil && l.matched == len(s.plan(s.Schema.Names()).cells) {
		return header.cells, nil
	}
	if l.fault != nil && l.matched == 0 {
		return nil, l.fault
	}
	for _, name := range header.cells {
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("line %d: %s %w", header.line, quote(name), errNotUTF8)
		}
	}
	if l.matched == 0 && s.HeaderLine == 0 && header.looksLikeData(s, l.rows[l.header+1:]) {
		return nil, fmt.Errorf("line %d looks like data, not column names: set noHeader if there are none, or headerLine to their line", header.line)
	}
	return header.cells, nil
}
