// Package rows keeps rows that an operator may overwrite or send again.
package rows

import (
	"bytes"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// Store holds one row in each numbered slot. The caller picks the slots, often
// the ids of a keys.Index, and frees one simply by using it again: memory
// follows the number of slots, however many texts have passed through them.
//
// A row's cells lie side by side, since slots are visited at random and so
// cost one cache miss each, not one per column.
type Store struct {
	columns []field
	cells   []int64
	stride  int // cells to a slot: the columns', and perhaps a spare one
	slots   int
	plain   bool      // no column is a String
	words   [][]int64 // by cell: the values that are being put
	codes   []int32
	valid   column.Bitmap
	last    lastRows
}

// field is what a column needs beside its cells.
type field struct {
	typ     column.Type
	nulls   []bool // by slot; nil until the first null
	cleared bool   // nulls is known to be all false again
	encoded []int64
	lent    *column.Dictionary // what a symbol's cell is a code of, for as long as all came from one
	symbols *column.Interner   // and after that
	scratch *column.Builder    // hands symbols over with their dictionary
	arena   []byte             // strings, each after its length; a cell is an offset
	tidy    int                // when last compacted, the number of symbols or the bytes of arena for each slot
}

// New returns a store without slots, for rows of the given types.
func New(types []column.Type) *Store {
	s := &Store{columns: make([]field, len(types)), stride: len(types), plain: !slices.Contains(types, column.String)}
	if s.stride == simd.ScatterWidth-1 {
		s.stride++
	}
	s.words = make([][]int64, s.stride)
	for c, t := range types {
		s.columns[c].typ = t
		switch t {
		case column.Symbol:
			s.columns[c].scratch = column.NewBuilder(t)
		case column.String:
			s.columns[c].arena = emptyArena(0)
		}
	}
	return s
}

// Grow makes sure that there are at least n slots.
func (s *Store) Grow(n int) {
	if n > s.slots {
		s.grow(n)
	}
}

func (s *Store) grow(n int) {
	s.slots, s.cells = n, grow.To(s.cells, n*s.stride, 0)
	for c := range s.columns {
		if f := &s.columns[c]; f.nulls != nil {
			f.nulls = grow.To(f.nulls, n, false)
		}
	}
}

// Append appends the rows in slots to dst, which has a builder per column, and
// nulls for a negative slot.
func (s *Store) Append(dst []*column.Builder, slots []int32) {
	for c := range s.columns {
		s.AppendColumn(dst[c], c, slots)
	}
}

// AppendRow is Append for one slot.
func (s *Store) AppendRow(dst []*column.Builder, slot int32) { s.Append(dst, []int32{slot}) }

// AppendColumn is Append for column c alone.
func (s *Store) AppendColumn(dst *column.Builder, c int, slots []int32) {
	f := &s.columns[c]
	if f.typ == column.Symbol {
		s.appendSymbols(dst, c, slots)
		return
	}
	if dst.Len() == 0 && s.fillWords(dst, c, slots) {
		return
	}
	simd.PrefetchRuns(s.cells, s.stride, slots)
	const textsAhead = 16
	fetchesTexts := f.typ == column.String && !simd.Cached(len(f.arena))
	for i, slot := range slots {
		if fetchesTexts && i+textsAhead < len(slots) && slots[i+textsAhead] >= 0 {
			simd.PrefetchAt(&f.arena[s.Long(slots[i+textsAhead], c)])
		}
		switch {
		case slot < 0 || s.IsNull(slot, c):
			dst.AppendNull()
		case f.typ == column.Double:
			dst.AppendDouble(s.Double(slot, c))
		case f.typ == column.Bool:
			dst.AppendBool(s.Long(slot, c) != 0)
		case f.typ == column.String:
			dst.AppendBytes(f.stringAt(s.Long(slot, c)))
		default:
			dst.AppendLong(s.Long(slot, c))
		}
	}
}

// fillWords is AppendColumn for an empty builder, if the column's cells are its values.
func (s *Store) fillWords(dst *column.Builder, c int, slots []int32) bool {
	var words []int64
	switch s.columns[c].typ {
	case column.Double:
		words = simd.Words(dst.FillDoubles(len(slots)))
	case column.Long, column.Timestamp:
		words = dst.FillLongs(len(slots))
	default:
		return false
	}
	gather(s, words, dst, c, slots)
	return true
}

// gather copies a column's cells to the values of a builder, and gives it their nulls.
// It has no branch that a row decides, so that its cache misses overlap.
func gather[T int32 | int64](s *Store, values []T, dst *column.Builder, c int, slots []int32) {
	if s.slots == 0 {
		clear(values)
	} else if gatherCells(values, s.cells[c:], slots, s.stride) && s.columns[c].nulls == nil {
		return
	}
	s.valid = grow.Scratch(s.valid, (len(slots)+7)/8)
	valid, nulls := s.valid, s.columns[c].nulls
	clear(valid)
	for i, slot := range slots {
		bit := byte(uint32(^slot) >> 31)
		if nulls != nil && nulls[max(slot, 0)] {
			bit = 0
		}
		valid[i>>3] |= bit << (i & 7)
		values[i] &= -T(bit)
	}
	dst.SetValidity(valid)
}

// gatherCells takes slot 0 for a negative one, and reports whether there was none.
//
//go:noinline
func gatherCells[T int32 | int64](values []T, cells []int64, slots []int32, stride int) bool {
	values = values[:len(slots)]
	var signs int32
	for i, slot := range slots {
		values[i], signs = T(cells[int(slot&^(slot>>31))*stride]), signs|slot
	}
	return signs >= 0
}

// IsNull reports whether column c of a slot is null.
func (s *Store) IsNull(slot int32, c int) bool {
	return s.columns[c].nulls != nil && s.columns[c].nulls[slot]
}

// Long returns column c of a slot, a Long or a Timestamp.
func (s *Store) Long(slot int32, c int) int64 { return s.cells[int(slot)*s.stride+c] }

// Double returns column c of a slot, a Double.
func (s *Store) Double(slot int32, c int) float64 {
	return math.Float64frombits(uint64(s.Long(slot, c)))
}

// Same is column.Vector.Same between column c of a slot and a row of v.
func (s *Store) Same(slot int32, c int, v *column.Vector, row int) bool {
	if a, b := s.IsNull(slot, c), v.IsNull(row); a || b {
		return a == b
	}
	f, cell := &s.columns[c], s.Long(slot, c)
	switch f.typ {
	case column.Symbol:
		return f.dictionary().Value(int32(cell)) == string(v.Bytes(row))
	case column.String:
		return bytes.Equal(f.stringAt(cell), v.Bytes(row))
	case column.Double:
		x := v.Doubles()[row]
		return uint64(cell) == math.Float64bits(x) || math.IsNaN(x) && math.IsNaN(s.Double(slot, c))
	case column.Bool:
		return (cell != 0) == v.Bools().Get(row)
	}
	return cell == v.Longs()[row]
}

// Size returns the bytes that the store holds.
func (s *Store) Size() int {
	size := 8 * cap(s.cells)
	for _, f := range s.columns {
		size += cap(f.nulls) + cap(f.arena)
		if f.symbols != nil {
			size += f.symbols.Size()
		}
	}
	return size
}

// Save writes the rows in slots, in that order.
func (s *Store) Save(w *wire.Writer, slots []int32) {
	for c, f := range s.columns {
		b := column.NewBuilder(f.typ)
		s.AppendColumn(b, c, slots)
		w.Vector(b.Vector())
	}
}

// Load reads the n rows that Save wrote into slots 0 to n-1.
func (s *Store) Load(r *wire.Reader, n int) {
	types := make([]column.Type, len(s.columns))
	for c, f := range s.columns {
		types[c] = f.typ
	}
	columns := r.Vectors(types)
	if len(columns) > 0 && columns[0].Len() != n {
		r.Failf("saved state has %d rows, not %d", columns[0].Len(), n)
	}
	if r.Err() == nil {
		s.Fill(columns, n)
	}
}
