package tableio

import (
	"bytes"
	"errors"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// This file finds the lines below a header that are not rows.

const (
	maxLowerHeaders = 3
	maxNotesBytes   = 1 << 20
)

// lowerHeaders returns the rows straight under the header that belong to it: those with
// no number or time, above rows with a column of times. A pipe may not have shown that yet.
func (l *layout) lowerHeaders(s *settings, whole bool) (rows []headRow, err error) {
	if s.HeaderLine > 0 || s.NoHeader {
		return nil, nil
	}
	below := l.rows[l.header+1:]
	n := slices.IndexFunc(below, func(r headRow) bool { return r.count(s, kindCode, kindNumber, kindTime) > 0 })
	expectsTimes := s.Schema != nil && slices.Contains(s.Schema.Types(), column.Timestamp)
	if n < 0 && !whole && expectsTimes && 0 < len(below) && len(below) <= maxLowerHeaders {
		return nil, textscan.ErrIncomplete
	}
	if n <= 0 || n > maxLowerHeaders {
		return nil, nil
	}
	// Rows that could be data, with nulls for their numbers and times, stay data.
	hasTimes, misfits := s.joinsTimes(), false
	for i := range below[n].cells {
		times, numbers, words := tally(s, below[n:], i, expectsTimes)
		hasTimes = hasTimes || times > numbers+words
		if _, _, upperWords := tally(s, below[:n], i, false); upperWords > 0 && times+numbers > words {
			misfits = true
		}
	}
	if hasTimes && misfits {
		return below[:n], nil
	}
	return nil, nil
}

// joinsTimes reports whether a declared column of times is made of several cells, none of which need be a time.
func (s *settings) joinsTimes() bool {
	return s.Schema != nil && slices.ContainsFunc(s.Schema.Fields(), func(f table.Field) bool {
		return f.Type == column.Timestamp && len(s.From[f.Name]) > 1
	})
}

// tally counts the kinds of cell at one position of some rows, but not of those narrower than the first, such as notes.
func tally(s *settings, rows []headRow, at int, numbersMayBeTimes bool) (times, numbers, words int) {
	for _, row := range rows {
		if at >= len(row.cells) || len(row.cells) < rows[0].width() {
			continue
		}
		v, text := newSurvey(s, 0), []byte(row.cells[at])
		switch k := v.classify(text); {
		case k == kindText:
			words++
		case k == kindNull || k == kindBool:
		case k == kindTime || numbersMayBeTimes && v.isTime(text):
			times++
		default:
			numbers++
		}
	}
	return times, numbers, words
}

// filledLines counts the lines of b that have more than delimiters and spaces.
func filledLines(b []byte, delimiter byte) (n int) {
	for line := range bytes.FieldsFuncSeq(b, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(bytes.Trim(line, " \t"+string(delimiter))) > 0 {
			n++
		}
	}
	return n
}

// skipEmpty takes the empty line at the front of b, which is n bytes long. If no line
// after it has the table's number of cells, those are notes, and it takes them too.
func (c *csvSyntax) skipEmpty(b []byte, n int, atEOF bool) (int, error) {
	if c.notNotes > 0 {
		return n, nil
	}
	steps, whole := 0, atEOF && len(b) <= maxNotesBytes
	window := b[:max(n, min(len(b), maxNotesBytes))]
	for at := n; at < len(window) || !whole; steps++ {
		size := blankLines(window[at:])
		if size == 0 {
			var err error
			size, err = c.scanner.Scan(window[at:], whole)
			if errors.Is(err, textscan.ErrIncomplete) && len(b) <= maxNotesBytes {
				return 0, err
			}
			if size == 0 || err == nil && !c.scanner.Blank() && c.checkWidth() == nil {
				c.notNotes = steps + 1
				return n, nil
			}
		}
		at += size
	}
	if lines := filledLines(b[n:], c.scanner.Delimiter); lines > 0 {
		c.skipped += lines
		first := bytes.TrimLeft(b[n:], " \t\r\n"+string(c.scanner.Delimiter))
		end, _ := textscan.Find(first, 0, '\n')
		c.settings.note("the text after the last row and an empty line is taken for notes, and is skipped; it starts with %s", quote(first[:end]))
	}
	return len(b), nil
}
