package tableio

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/table/tableio/internal/textscan"
)

var (
	errObjectCutShort = errors.New("invalid JSON: the object is cut short")
	errArrayCutShort  = errors.New("invalid JSON: the array is cut short")
	errArrayAsRow     = errors.New("invalid JSON: want an object, found an array; set noHeader to read arrays as rows")
)

// item is what a jsonFrame has taken.
type item uint8

const (
	itemNothing item = iota
	itemRow
	itemEmpty // a message that holds no row
)

// jsonFrame finds the rows in JSON text, and the cells of a plan in each.
//
// The text is messages, one after another or in a list. A message is a row, or a
// change event that holds one, or under the setting Rows it holds an array of them.
type jsonFrame struct {
	jsonCells
	settings *settings
	plan     plan
	// These lead from a row that is an object, from one that is an array, and from a message.
	// The last two are nil where no row can be an array, and where messages are rows.
	object, array, message *jsonPaths

	row     textscan.JSON // the members of the last row
	isArray bool          // the last row
	inList  bool
	rows    rowsArray
	changes *changeEvents // or nil
	made    textscan.Cell // by value
}

func newJSONFrame(s *settings, p plan) *jsonFrame {
	j := &jsonFrame{settings: s, plan: p}
	var inObject, inArray, inMessage []route
	for i, path := range p.cells {
		path, atMessage := strings.CutPrefix(path, "$.")
		switch {
		case atMessage && (s.Rows != "" || s.Format == Debezium):
			inMessage = append(inMessage, route{path: path, cell: i})
			continue
		case s.NoHeader:
			inArray = append(inArray, route{path: strings.TrimPrefix(p.places[i], "$."), cell: i})
		case startsWithIndex(path):
			inArray = append(inArray, route{path: path, cell: i})
		}
		inObject = append(inObject, route{path: path, cell: i})
	}
	j.object = newJSONPaths(inObject)
	if s.NoHeader || inArray != nil {
		j.array = newJSONPaths(inArray)
	}
	size := len(p.cells)
	switch {
	case s.Format == Debezium:
		j.changes = &changeEvents{first: size}
		j.message, size = newJSONPaths(j.changes.routes(inMessage)), size+eventCells
	case s.Rows != "":
		j.rows.context, j.rows.cell = inMessage, size
		j.message, size = newJSONPaths(append(slices.Clip(inMessage), route{path: strings.TrimPrefix(s.Rows, "$."), cell: size})), size+1
	}
	j.cells, j.costs = make([]textscan.Cell, size), make([]int, size)
	return j
}

func startsWithIndex(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return first != "" && strings.Trim(first, "0123456789") == ""
}

// next takes a row, or what lies between two, from the front of b.
func (j *jsonFrame) next(b []byte, atEOF bool) (n int, got item, err error) {
	if n = textscan.JSONSpaces(b); n > 0 {
		return n, itemNothing, nil
	}
	switch {
	case len(b) == 0 && atEOF && (j.inList || j.rows.open):
		return 0, itemNothing, errArrayCutShort
	case len(b) == 0:
		return 0, itemNothing, nothingLeft(atEOF)
	case b[0] == ',':
		return 1, itemNothing, nil
	case j.rows.open:
		return j.nextInRows(b, atEOF)
	case b[0] == '{':
	case b[0] == ']' && j.inList:
		j.inList = false
		return 1, itemNothing, nil
	case j.settings.dialect.IsComment(b):
		n, err = textscan.LineEnd(b, 0, atEOF)
		return n, itemEmpty, err
	case b[0] == '[' && !j.inList && !startsWithIndex(strings.TrimPrefix(j.settings.Rows, "$.")):
		if !atEOF && 1+textscan.JSONSpaces(b[1:]) == len(b) {
			return 0, itemNothing, textscan.ErrIncomplete
		}
		j.inList = opensList(b)
		if j.inList {
			return 1, itemNothing, nil
		}
	}
	return j.nextMessage(b, atEOF)
}

// opensList reports whether b, which starts with a bracket, is an array of objects or arrays.
func opensList(b []byte) bool {
	rest := b[1+textscan.JSONSpaces(b[1:]):]
	return len(rest) == 0 || rest[0] == '{' || rest[0] == '[' || rest[0] == ']'
}

// looksLikeJSON tells JSON from CSV, whose first cell may be in brackets.
func looksLikeJSON(b []byte) bool {
	b = b[textscan.JSONSpaces(b):]
	if len(b) == 0 || b[0] != '[' {
		return len(b) > 0 && b[0] == '{'
	}
	var first textscan.JSON
	n, err := first.Scan(b[:min(len(b), 64<<10)])
	return opensList(b) || err == nil && len(first.Members) > 1 && (n == len(b) || blankLines(b[n:]) > 0)
}

func (j *jsonFrame) nextMessage(b []byte, atEOF bool) (n int, got item, err error) {
	if j.changes != nil && isTombstone(b, atEOF) {
		return len("null"), itemEmpty, nil
	}
	isContainer := b[0] == '{' || b[0] == '['
	if !isContainer && !j.inList {
		return j.fault(b, atEOF, textscan.Unexpected(b, "an object, starting with {"))
	}
	n, err = j.row.Scan(b)
	if j.settings.Rows != "" && !atEOF && len(b) >= sampleBytes && errors.Is(err, textscan.ErrIncomplete) {
		return j.openLargeRows(b)
	}
	switch {
	case err != nil:
		return j.fault(b, atEOF, err)
	case j.message == nil || !isContainer:
		return n, itemRow, j.findCells(b)
	}
	j.message.find(j.row.Members, b[0] == '[', &j.jsonCells)
	if j.changes != nil {
		got, err = j.changeEvent()
		return n, got, err
	}
	return j.openRows(b, n)
}

// fault returns an error in the syntax of the value at the front of b. That costs its first
// line. In an array, the next line need not be the next row, so the fault ends the input.
func (j *jsonFrame) fault(b []byte, atEOF bool, err error) (int, item, error) {
	if errors.Is(err, textscan.ErrIncomplete) && atEOF {
		err = errObjectCutShort
	}
	if errors.Is(err, textscan.ErrTooWide) || j.inList || j.rows.open {
		return 0, itemNothing, err
	}
	n, err := textscan.Malformed(b, 0, atEOF, err)
	if n > 0 {
		err = &RowError{Reason: err.Error()}
	}
	return n, itemNothing, err
}

// findCells sets the cells from the row that starts b, whose members have been scanned.
func (j *jsonFrame) findCells(b []byte) error {
	j.stray, j.isArray = nil, b[0] == '['
	switch {
	case b[0] == '{':
		j.object.find(j.row.Members, false, &j.jsonCells)
	case !j.isArray:
		return &RowError{Reason: textscan.Unexpected(b, "an object, starting with {").Error()}
	case j.array == nil:
		return &RowError{Reason: errArrayAsRow.Error()}
	default:
		j.object.find(nil, false, &j.jsonCells)
		j.array.find(j.row.Members, true, &j.jsonCells)
	}
	return nil
}

// scanCells is findCells for a value that has been checked.
func (j *jsonFrame) scanCells(value []byte) error {
	if _, err := j.row.Scan(value); err != nil {
		return &RowError{Reason: err.Error()}
	}
	return j.findCells(value)
}
