// Package rows keeps rows that an operator may overwrite or send again.
package rows

import (
	"bytes"
	"math"
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/simd"
	"github.com/weir/weir/internal/wire"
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
	slots   int
	codes   []int32
}

// field is what a column needs beside its cells.
type field struct {
	typ     column.Type
	nulls   []bool // by slot; nil until the first null
	cleared bool   // nulls is known to be all false again
	symbols *column.Interner
	scratch *column.Builder // hands symbols over with their dictionary
	arena   []byte          // strings, each after its length; a cell is an offset
	tidy    int             // the size of the symbols or the arena when last compacted
}

// New returns a store without slots, for rows of the given types.
func New(types []column.Type) *Store {
	s := &Store{columns: make([]field, len(types))}
	for c, t := range types {
		s.columns[c].typ = t
		switch t {
		case column.Symbol:
			s.columns[c].symbols, s.columns[c].scratch = new(column.Interner), column.NewBuilder(t)
		case column.String:
			s.columns[c].arena = emptyArena(0)
		}
	}
	return s
}

// Grow makes sure that there are at least n slots.
func (s *Store) Grow(n int) {
	if n <= s.slots {
		return
	}
	s.slots, s.cells = n, grow.To(s.cells, n*len(s.columns), 0)
	for c := range s.columns {
		if f := &s.columns[c]; f.nulls != nil {
			f.nulls = grow.To(f.nulls, n, false)
		}
	}
}

// Put copies row rows[i] of columns to slots[i], in order; row i if rows is nil.
func (s *Store) Put(slots []int32, columns []*column.Vector, rows []int32) {
	switch len(slots) {
	case 0:
		return
	case 1:
		s.PutRow(slots[0], columns, rowAt(rows, 0))
		return
	}
	stride := len(s.columns)
	var words wordColumns
	for c := range s.columns {
		f, v, cells := &s.columns[c], columns[c], s.cells[c:]
		if valid := v.Validity(); valid != nil {
			f.nulls, f.cleared = grow.To(f.nulls, s.slots, false), false
			for i, slot := range slots {
				f.nulls[slot] = !valid.Get(rowAt(rows, i))
			}
		} else if nulls := f.nulls; nulls != nil && !f.cleared {
			for _, slot := range slots {
				nulls[slot] = false
			}
			f.cleared = len(nulls) <= 2*len(slots) && !slices.Contains(nulls, true) // looks only where that costs little
		}
		switch f.typ {
		case column.Long, column.Timestamp:
			words.add(c, v.Longs())
		case column.Double:
			words.add(c, simd.Words(v.Doubles()))
		case column.Bool:
			for i, slot := range slots {
				row := rowAt(rows, i)
				cells[int(slot)*stride] = int64(v.Bools()[row>>3] >> (row & 7) & 1)
			}
		case column.Symbol:
			s.putSymbols(c, slots, v, rows)
		case column.String:
			s.putStrings(c, slots, v, rows)
		}
		if words.n == len(words.at) {
			words.scatter(s.cells, stride, slots, rows)
		}
	}
	for k := range words.n {
		scatter(s.cells[words.at[k]:], stride, slots, words.values[k], rows)
	}
}

// wordColumns is columns that are copied together. That visits each slot once,
// and overlaps the waits for columns that are not in the cache.
type wordColumns struct {
	n      int
	at     [3]int
	values [3][]int64
}

func (w *wordColumns) add(at int, values []int64) {
	w.at[w.n], w.values[w.n] = at, values
	w.n++
}

func (w *wordColumns) scatter(cells []int64, stride int, slots, rows []int32) {
	a, b, c := w.values[0], w.values[1], w.values[2]
	b, c, w.n = b[:len(a)], c[:len(a)], 0
	atB, atC, cells := w.at[1]-w.at[0], w.at[2]-w.at[0], cells[w.at[0]:]
	if rows == nil || !simd.InRange32(rows, int32(len(a))) || !simd.InRange32(slots, int32((len(cells)-atC+stride-1)/stride)) {
		for i, slot := range slots {
			row, at := rowAt(rows, i), int(slot)*stride
			cells[at], cells[at+atB], cells[at+atC] = a[row], b[row], c[row]
		}
		return
	}
	// Scattered rows miss the cache. With their bounds checked beforehand, more are under way at once.
	first, fromA, fromB, fromC := &cells[0], &a[0], &b[0], &c[0]
	for i, row := range rows[:len(slots)] {
		cell := offset(first, int(slots[i])*stride)
		*cell, *offset(cell, atB), *offset(cell, atC) = *offset(fromA, int(row)), *offset(fromB, int(row)), *offset(fromC, int(row))
	}
}

func offset(p *int64, i int) *int64 { return (*int64)(unsafe.Add(unsafe.Pointer(p), 8*i)) }

// PutRow is Put for one row.
func (s *Store) PutRow(slot int32, columns []*column.Vector, row int) {
	cells := s.cells[int(slot)*len(s.columns):][:len(s.columns)]
	for c := range s.columns {
		f, v := &s.columns[c], columns[c]
		if null := v.IsNull(row); null || f.nulls != nil {
			f.nulls = grow.To(f.nulls, s.slots, false)
			f.nulls[slot], f.cleared = null, f.cleared && !null
		}
		switch f.typ {
		case column.Long, column.Timestamp:
			cells[c] = v.Longs()[row]
		case column.Double:
			cells[c] = int64(math.Float64bits(v.Doubles()[row]))
		case column.Bool:
			cells[c] = int64(v.Bools()[row>>3] >> (row & 7) & 1)
		case column.Symbol:
			code := [1]int32{v.Codes()[row]}
			f.symbols.Recode(code[:], v.Dictionary())
			cells[c] = int64(code[0])
			s.tidySymbols(c)
		case column.String:
			cells[c] = f.addString(v.Bytes(row))
			s.tidyStrings(c)
		}
	}
}

func rowAt(rows []int32, i int) int {
	if rows == nil {
		return i
	}
	return int(rows[i])
}

func scatter[T int32 | int64](cells []int64, stride int, slots []int32, values []T, rows []int32) {
	if rows == nil {
		values = values[:len(slots)]
		for i, slot := range slots {
			cells[int(slot)*stride] = int64(values[i])
		}
		return
	}
	rows = rows[:len(slots)]
	for i, slot := range slots {
		cells[int(slot)*stride] = int64(values[rows[i]])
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
	if f.nulls == nil && dst.Len() == 0 && s.fillWords(dst, c, slots) {
		return
	}
	for _, slot := range slots {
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

// fillWords is AppendColumn for an empty builder and no nulls, if it can be.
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
	cells, stride := s.cells, len(s.columns)
	for i, slot := range slots[:len(words)] {
		if slot < 0 {
			dst.Reset()
			return false
		}
		words[i] = cells[int(slot)*stride+c]
	}
	return true
}

// IsNull reports whether column c of a slot is null.
func (s *Store) IsNull(slot int32, c int) bool {
	return s.columns[c].nulls != nil && s.columns[c].nulls[slot]
}

// Long returns column c of a slot, a Long or a Timestamp.
func (s *Store) Long(slot int32, c int) int64 { return s.cells[int(slot)*len(s.columns)+c] }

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
		return f.symbols.Dictionary().Value(int32(cell)) == string(v.Bytes(row))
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
	if r.Err() != nil {
		return
	}
	slots := make([]int32, n)
	for i := range slots {
		slots[i] = int32(i)
	}
	s.Grow(n)
	s.Put(slots, columns, nil)
}
