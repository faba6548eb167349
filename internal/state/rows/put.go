package rows

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// Put copies row rows[i] of columns to slots[i], in order; row i if rows is nil.
func (s *Store) Put(slots []int32, columns []*column.Vector, rows []int32) {
	switch {
	case len(slots) == 0 || len(s.columns) == 0:
		return
	case len(slots) == 1:
		s.PutRow(slots[0], columns, rowAt(rows, 0))
		return
	}
	for c := range s.columns {
		s.putNulls(&s.columns[c], slots, columns[c].Validity(), rows)
	}
	if rows == nil {
		s.putAll(slots, nil, columns)
		return
	}
	for c := range s.columns {
		cells, stride, words := s.cells[c:], s.stride, wordsOf(columns[c])
		if words == nil {
			for i, word := range s.encode(c, columns[c], len(slots), rows) {
				cells[int(slots[i])*stride] = word
			}
			continue
		}
		for i, row := range rows[:len(slots)] {
			cells[int(slots[i])*stride] = words[row]
		}
	}
	s.tidy()
}

// PutByCode is a short cut for Put of every row, to slots[codes[i]]. It reports
// false if it does not apply or a slot is negative. The caller must then put the
// same rows in another way, since some may have been stored in part.
func (s *Store) PutByCode(codes, slots []int32, columns []*column.Vector) bool {
	for c := range s.columns {
		if f := &s.columns[c]; columns[c].Validity() != nil || f.nulls != nil && !f.cleared {
			return false
		}
	}
	return s.plain && len(s.columns) > 0 && s.putAll(codes, slots, columns)
}

func (s *Store) putAll(slots, through []int32, columns []*column.Vector) bool {
	for c := range s.words {
		if c == len(s.columns) {
			s.words[c] = s.words[0]
			continue
		}
		s.words[c] = wordsOf(columns[c])
		if s.words[c] == nil {
			s.words[c] = s.encode(c, columns[c], len(slots), nil)
		}
	}
	stored := simd.ScatterRows(s.cells, slots, through, s.words)
	clear(s.words)
	s.tidy()
	return stored
}

// wordsOf returns the values of v if they are cells as they stand, and nil if not.
func wordsOf(v *column.Vector) []int64 {
	if v.Type() == column.Double {
		return simd.Words(v.Doubles())
	}
	return v.Longs()
}

// encode returns the cells for n rows of a Bool or text column.
func (s *Store) encode(c int, v *column.Vector, n int, rows []int32) []int64 {
	f := &s.columns[c]
	f.encoded = grow.Scratch(f.encoded, n)
	switch words := f.encoded; f.typ {
	case column.Symbol:
		s.encodeSymbols(c, v, rows)
	case column.String:
		for i := range words {
			words[i] = f.addString(v.Bytes(rowAt(rows, i)))
		}
	default:
		for i := range words {
			words[i] = bit(v.Bools(), rowAt(rows, i))
		}
	}
	return f.encoded
}

func (s *Store) putNulls(f *field, slots []int32, valid column.Bitmap, rows []int32) {
	if valid != nil {
		f.nulls, f.cleared = grow.To(f.nulls, s.slots, false), false
		nulls := f.nulls
		for i, slot := range slots {
			row := uint(rowAt(rows, i))
			nulls[slot] = valid[row>>3]&(1<<(row&7)) == 0
		}
	} else if nulls := f.nulls; nulls != nil && !f.cleared {
		for _, slot := range slots {
			nulls[slot] = false
		}
		f.cleared = len(nulls) <= 2*len(slots) && !slices.Contains(nulls, true) // looks only where that costs little
	}
}

// PutRow is Put for one row.
func (s *Store) PutRow(slot int32, columns []*column.Vector, row int) {
	cells := s.cells[int(slot)*s.stride:][:len(s.columns)]
	for c := putPlain(cells, s.columns, columns, int(slot), row); c < len(cells); c++ {
		s.putCell(slot, c, columns[c], row)
	}
}

// putPlain stores the first values that need no more than copying, and returns how many.
//
//go:noinline
func putPlain(cells []int64, fields []field, columns []*column.Vector, slot, row int) int {
	fields = fields[:len(cells)]
	for c, v := range columns[:len(cells)] {
		if v.Validity() != nil {
			return c
		}
		if nulls := fields[c].nulls; uint(slot) < uint(len(nulls)) {
			nulls[slot] = false
		}
		if doubles := v.Doubles(); uint(row) < uint(len(doubles)) {
			cells[c] = int64(math.Float64bits(doubles[row]))
		} else if longs := v.Longs(); uint(row) < uint(len(longs)) {
			cells[c] = longs[row]
		} else if codes := v.Codes(); uint(row) < uint(len(codes)) && v.Dictionary() == fields[c].lent {
			cells[c] = int64(codes[row])
		} else {
			return c
		}
	}
	return len(cells)
}

func (s *Store) putCell(slot int32, c int, v *column.Vector, row int) {
	f, cell := &s.columns[c], &s.cells[int(slot)*s.stride+c]
	if null := v.IsNull(row); null || f.nulls != nil {
		f.nulls = grow.To(f.nulls, s.slots, false)
		f.nulls[slot], f.cleared = null, f.cleared && !null
	}
	switch f.typ {
	case column.Bool:
		*cell = bit(v.Bools(), row)
	case column.Symbol:
		code := [1]int32{v.Codes()[row]}
		if !s.borrows(c, v.Dictionary()) {
			f.symbols.Recode(code[:], v.Dictionary())
		}
		*cell = int64(code[0])
		s.tidySymbols(c)
	case column.String:
		*cell = f.addString(v.Bytes(row))
		s.tidyStrings(c)
	default:
		*cell = wordsOf(v)[row]
	}
}

// Copy copies the row in one slot to another.
func (s *Store) Copy(to, from int32) {
	for c := range s.columns {
		s.cells[int(to)*s.stride+c] = s.cells[int(from)*s.stride+c]
		if nulls := s.columns[c].nulls; nulls != nil {
			nulls[to] = nulls[from]
		}
	}
}

func bit(bits column.Bitmap, row int) int64 { return int64(bits[row>>3] >> (row & 7) & 1) }

func rowAt(rows []int32, i int) int {
	if rows == nil {
		return i
	}
	return int(rows[i])
}
