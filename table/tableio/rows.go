package tableio

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// plan says which cells of the input make which columns.
type plan struct {
	cells  []string // each one's name or path, once
	places []string // the same under NoHeader, with a position from 0 for each name
	parts  [][]int  // by column, its cells
}

func (s *settings) plan(columns []string) plan {
	var p plan
	known, next := map[string]int{}, 0
	for _, name := range columns {
		from, moved := s.From[name]
		if !moved {
			from = []string{name}
		}
		var parts []int
		for _, path := range from {
			place := strconv.Itoa(next)
			if moved {
				place = placeOf(path)
			}
			if at, err := strconv.Atoi(place); err == nil {
				next = at + 1
			}
			at, seen := known[path]
			if !seen {
				at, known[path] = len(p.cells), len(p.cells)
				p.cells, p.places = append(p.cells, path), append(p.places, place)
			}
			parts = append(parts, at)
		}
		p.parts = append(p.parts, parts)
	}
	return p
}

// at returns the parts as positions, given that of each cell.
func (p plan) at(positions []int) [][]int {
	parts := make([][]int, len(p.parts))
	for i, cells := range p.parts {
		for _, c := range cells {
			parts[i] = append(parts[i], positions[c])
		}
	}
	return parts
}

// placeOf turns column3 into 2.
func placeOf(path string) string {
	number, named := strings.CutPrefix(path, "column")
	if n, err := strconv.Atoi(number); named && err == nil && n > 0 {
		return strconv.Itoa(n - 1)
	}
	return path
}

// rowBuilder gathers good rows into batches. Row number count is the one being read.
type rowBuilder struct {
	settings *settings
	target   *table.Schema
	fields   []field
	count    int
	skipped  int // lines
	inferred bool

	// toldOfKey is set once a JSON key has been noted as left out. It and the fields'
	// conventions are all that reading one line can change for the next; learned says so.
	toldOfKey, learned bool

	strings []*field
	joined  []byte
	vectors []*column.Vector
}

func newRowBuilder(s *settings, schema *table.Schema) *rowBuilder {
	b := &rowBuilder{settings: s, target: schema, inferred: s.Schema == nil, vectors: make([]*column.Vector, schema.Len())}
	for _, f := range schema.Fields() {
		b.fields = append(b.fields, field{typ: f.Type, name: f.Name})
	}
	for i, f := range schema.Fields() {
		if f.Type == column.String {
			b.strings = append(b.strings, &b.fields[i])
		}
	}
	b.forgetConventions()
	b.reset()
	b.makeRoom(1)
	return b
}

// fork returns an empty builder that reads as b does now.
func (b *rowBuilder) fork() *rowBuilder {
	quiet := *b.settings
	quiet.OnNote = nil
	fork := newRowBuilder(&quiet, b.target)
	for i := range b.fields {
		fork.fields[i].numbers.PreferPoint = b.fields[i].numbers.PreferPoint
	}
	fork.recall(b.knowledge())
	return fork
}

// knowledge is what the rows so far have shown.
type knowledge struct {
	conventions []convention
	toldOfKey   bool
}

func (b *rowBuilder) knowledge() *knowledge {
	k := &knowledge{toldOfKey: b.toldOfKey}
	for i := range b.fields {
		k.conventions = append(k.conventions, b.fields[i].convention())
	}
	return k
}

func (b *rowBuilder) recall(k *knowledge) {
	b.toldOfKey, b.learned = k.toldOfKey, false
	for i, c := range k.conventions {
		b.fields[i].setConvention(c)
	}
}

// forgetConventions leaves the fields knowing only what the settings say.
func (b *rowBuilder) forgetConventions() {
	for i := range b.fields {
		f := &b.fields[i]
		f.numbers.Mark, f.numbers.PreferPoint, f.numbers.Currency, f.times = b.settings.mark, true, !b.inferred, b.settings.times
	}
}

func (b *rowBuilder) schema() *table.Schema { return b.target }
func (b *rowBuilder) builder() *rowBuilder  { return b }
func (b *rowBuilder) skippedLines() int     { return b.skipped }

func (b *rowBuilder) reset() {
	b.count = 0
	for i := range b.fields {
		b.fields[i].reset()
	}
}

// textSize returns the bytes of the String values so far. A message's cell is
// repeated in each of its rows, so they can be many more than the input's.
func (b *rowBuilder) textSize() (size int) {
	for _, f := range b.strings {
		size += int(f.codes[b.count])
	}
	return size
}

// makeRoom allows for so many more rows to be set.
func (b *rowBuilder) makeRoom(rows int) {
	if b.count+rows > len(b.fields[0].null) {
		for i := range b.fields {
			b.fields[i].resize(2*b.count + rows)
		}
	}
}

// commit keeps the row that has been set.
func (b *rowBuilder) commit() {
	b.count++
	if b.count == len(b.fields[0].null) {
		b.makeRoom(1)
	}
}

// set sets a field from the text of a cell.
func (b *rowBuilder) set(f *field, text []byte) error {
	if len(b.settings.Nulls) > 0 && b.settings.isNull(textscan.Trim(text)) {
		f.setNull(b.count)
		return nil
	}
	if f.setPlain(b.count, text) {
		return nil
	}
	before := f.convention()
	err := f.parse(b.count, text)
	b.learned = b.learned || f.convention() != before
	return err
}

// setNumber is set for a value that a program wrote as a number, whatever mark the
// numbers in the input's text have.
func (b *rowBuilder) setNumber(f *field, text []byte) error {
	mark := f.numbers.Mark
	f.numbers.Mark = '.'
	err := b.set(f, text)
	f.numbers.Mark = mark
	return err
}

// setCell sets a field from a JSON value, or from text of the kind Quoted.
func (b *rowBuilder) setCell(f *field, value textscan.Cell) error {
	switch value.Kind {
	case textscan.Null:
		f.setNull(b.count)
		return nil
	case textscan.Bare:
		return b.setNumber(f, value.Text)
	}
	return b.set(f, value.Text)
}

// setWithoutLearning is setCell for a fast path. It refuses a cell that would settle its
// column's decimal mark or date order, since the row may yet turn out to be malformed.
func (b *rowBuilder) setWithoutLearning(f *field, value textscan.Cell) bool {
	before, learned := f.convention(), b.learned
	ok := b.setCell(f, value) == nil && f.convention() == before
	f.setConvention(before)
	b.learned = learned
	return ok
}

// join returns some of cells as one, with a space between those that are not null or empty.
func (s *settings) join(buffer *[]byte, cells []textscan.Cell, parts []int) textscan.Cell {
	if len(parts) == 1 {
		return cells[parts[0]]
	}
	text := (*buffer)[:0]
	for _, at := range parts {
		if part := cells[at].Text; len(part) > 0 && !s.isNull(part) {
			text = append(append(text, part...), ' ')
		}
	}
	*buffer = text
	if len(text) == 0 {
		return textscan.Cell{Kind: textscan.Null}
	}
	return textscan.Cell{Text: text[:len(text)-1], Kind: textscan.Quoted}
}

// batch returns the rows so far, with the error that ended them, if any.
func (b *rowBuilder) batch(ending error) (_ table.Batch, err error) {
	for i := range b.fields {
		if b.vectors[i], err = b.fields[i].vector(b.count); err != nil {
			return table.Batch{}, err
		}
	}
	batch, err := table.NewBatch(b.target, slices.Clip(b.vectors)...)
	if err != nil {
		return table.Batch{}, err
	}
	return batch, ending
}

// badCell words an error from set.
func (b *rowBuilder) badCell(f *field, text []byte, err error) *RowError {
	reason := quote(text) + " " + err.Error()
	switch {
	case f.typ.IsText() || errors.Is(err, cell.ErrAmbiguous):
	case b.inferred:
		reason += "; the column was inferred to be " + f.typ.String() + ", so declare the columns if that is wrong"
	case b.settings.Format == Debezium && f.typ != column.Timestamp && isBase64(text):
		reason += "; a decimal in base64 needs the message's schema for its scale, so include that, or set Debezium's decimal.handling.mode to string"
	}
	return &RowError{Column: f.name, Reason: reason}
}
