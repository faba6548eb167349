package tableio

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// jsonSyntax reads JSON rows.
type jsonSyntax struct {
	*rowBuilder
	frame *jsonFrame
	in    *feed.Buffer // nil if the text is all in memory
	// mayLackAll allows a row with none of the columns, since a missing path is null.
	mayLackAll bool
	shape      jsonShape
}

func newJSONSyntax(rows *rowBuilder, in *feed.Buffer) *jsonSyntax {
	s := rows.settings
	j := &jsonSyntax{rowBuilder: rows, frame: newJSONFrame(s, s.plan(rows.target.Names())), in: in, mayLackAll: s.Flatten}
	for _, from := range s.From {
		j.mayLackAll = j.mayLackAll || slices.ContainsFunc(from, isPath)
	}
	if j.frame.changes != nil {
		j.frame.changes.bind(rows.target.Types(), rows.target.StatusIndex())
	}
	j.prepareShape()
	return j
}

func isPath(name string) bool { return strings.Contains(name, ".") }

func (j *jsonSyntax) fork() syntax { return newJSONSyntax(j.rowBuilder.fork(), nil) }

func (j *jsonSyntax) plainRow([]byte) int { return 0 }

func (j *jsonSyntax) lineRow(line []byte) bool {
	line = line[textscan.JSONSpaces(line):]
	if len(line) == 0 || line[0] != '{' && (line[0] != '[' || opensList(line)) {
		return false
	}
	before := j.count
	n, err := j.row(line, false)
	if j.learned {
		j.shape.end = "" // it may hide a key that has not been told of
	}
	return err == nil && n == len(line) && j.count > before
}

func (j *jsonSyntax) row(b []byte, atEOF bool) (int, error) {
	if j.frame.rows.incomplete {
		return 0, j.lookAhead()
	}
	startsRow := !j.shape.off && (j.frame.message == nil || j.frame.rows.open)
	if startsRow {
		if n := j.shapedRow(b[:min(len(b), maxRowBytes)]); n > 0 {
			j.commit()
			return n + separatorLen(b[n:]), nil
		}
	}
	n, got, err := j.frame.next(b, atEOF)
	if err == nil && got == itemEmpty {
		j.skipped++
	}
	if err != nil || got != itemRow || n > maxRowBytes {
		return n, err
	}
	if err := j.setCells(); err != nil {
		return n, err
	}
	j.commit()
	if startsRow {
		j.learnShape(b[:n])
	}
	return n + separatorLen(b[n:]), nil
}

// separatorLen returns the length of a comma and a line end, or either, at the front of b.
func separatorLen(b []byte) (n int) {
	if len(b) > 0 && b[0] == '\n' {
		return 1
	}
	for _, c := range []byte{',', '\r', '\n'} {
		if n < len(b) && b[n] == c {
			n++
		}
	}
	return n
}

func (j *jsonSyntax) setCells() error {
	frame := j.frame
	if frame.stray != nil && j.inferred && !j.toldOfKey {
		j.toldOfKey, j.learned = true, true
		j.settings.note("key %s is ignored, as is any other that is not in the first rows; declare the columns to read it", quote(frame.stray))
	}
	if !j.mayLackAll && len(frame.row.Members) > 0 && slices.Min(frame.costs[:len(frame.plan.cells)]) == absent {
		return &RowError{Reason: fmt.Sprintf("the object has none of the columns, such as %q", frame.plan.cells[0])}
	}
	for i, parts := range frame.plan.parts {
		f, value := &j.fields[i], &frame.cells[parts[0]]
		if len(parts) > 1 || frame.changes != nil {
			value = frame.value(i, &j.joined)
		}
		if err := j.setCell(f, *value); err != nil {
			return j.badCell(f, value.Text, err)
		}
	}
	return nil
}

// lookAhead reads to the end of a large message, for the cells that come after its
// rows, and then puts the rows back by way of a temporary file.
func (j *jsonSyntax) lookAhead() error {
	spool, err := feed.NewSpool()
	if err != nil {
		return err
	}
	passed := bufio.NewWriter(spool)
	for err == nil && j.frame.rows.open {
		b := j.in.Bytes()
		var n int
		n, _, err = j.frame.next(b, j.in.AtEOF())
		if _, bad := errors.AsType[*RowError](err); bad || err == nil {
			_, err = passed.Write(b[:n])
			j.in.Consume(n)
		} else if errors.Is(err, textscan.ErrIncomplete) {
			err = errRowTooLong
			if patience := feed.Forever; len(b) <= maxRowBytes && j.in.Fill(&patience) {
				err = nil
			} else if len(b) <= maxRowBytes {
				err = inputError(j.in)
			}
		}
	}
	j.frame.rows.open, j.frame.rows.incomplete = true, false
	if err := errors.Join(err, passed.Flush()); err != nil {
		return errors.Join(fmt.Errorf("further on in this message: %w", err), spool.Close())
	}
	return j.in.Unread(spool)
}
