package tableio

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/table/tableio/internal/textscan"
)

// rowsArray is the state of the array that the setting Rows names.
//
// A message that fits in memory is checked whole, so a fault costs only that message.
// Of a larger one, the text before the array is kept, and is checked with the text after it.
type rowsArray struct {
	cell    int     // that holds the array
	context []route // of the cells that come from the message
	open    bool    // the next bytes are inside it
	tail    int     // the length of the message after it, if that fits
	head    []byte  // the message up to its bracket, if not
	// incomplete says that a cell of the message may come after an array that does not fit.
	incomplete bool
}

// openRows takes the message at the front of b, of length n, up to its first row.
func (j *jsonFrame) openRows(b []byte, n int) (int, item, error) {
	switch array := j.cells[j.rows.cell]; {
	case array.Kind == textscan.Null:
		return n, itemEmpty, nil
	case array.Kind < textscan.Nested:
		return n, itemNothing, &RowError{Reason: fmt.Sprintf("rows is %q, which here is %s and not an array", j.settings.Rows, quote(array.Text))}
	case array.Text[0] == '{':
		return n, itemRow, j.scanCells(array.Text)
	default:
		start := cap(b) - cap(array.Text)
		j.keepContext()
		j.rows.open, j.rows.head, j.rows.tail = true, nil, n-start-len(array.Text)
		return start + 1, itemNothing, nil
	}
}

// openLargeRows is openRows for a message that goes on past b.
func (j *jsonFrame) openLargeRows(b []byte) (int, item, error) {
	j.message.find(j.row.Members, b[0] == '[', &j.jsonCells)
	array := j.cells[j.rows.cell]
	if array.Kind < textscan.Nested || array.Text[0] != '[' {
		return 0, itemNothing, textscan.ErrIncomplete
	}
	start := cap(b) - cap(array.Text)
	j.rows.open, j.rows.head = true, bytes.Clone(b[:start+1])
	_, _ = j.row.Scan(j.rows.head) // which ends too soon
	j.message.find(j.row.Members, b[0] == '[', &j.jsonCells)
	j.rows.incomplete = slices.ContainsFunc(j.rows.context, func(r route) bool { return j.costs[r.cell] == absent })
	return start + 1, itemNothing, nil
}

// keepContext copies the message's cells, since its bytes will not stay.
func (j *jsonFrame) keepContext() {
	for _, r := range j.rows.context {
		j.cells[r.cell].Text = bytes.Clone(j.cells[r.cell].Text)
	}
}

func (j *jsonFrame) nextInRows(b []byte, atEOF bool) (int, item, error) {
	if b[0] != ']' {
		n, err := j.row.Scan(b)
		if err != nil {
			return j.fault(b, atEOF, err)
		}
		return n, itemRow, j.findCells(b)
	}
	if j.rows.head != nil {
		rest := slices.Concat(j.rows.head, b)
		n, err := j.row.Scan(rest)
		if err != nil {
			return j.fault(b, atEOF, err)
		}
		j.message.find(j.row.Members, rest[0] == '[', &j.jsonCells)
		j.rows.tail = n - len(j.rows.head) - 1
	}
	j.rows.open = false
	return 1 + j.rows.tail, itemNothing, nil
}

// isContext reports whether a cell comes from the message, and not from each row.
func (j *jsonFrame) isContext(cell int) bool {
	return slices.ContainsFunc(j.rows.context, func(r route) bool { return r.cell == cell })
}
