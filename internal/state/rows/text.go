package rows

import (
	"encoding/binary"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// Overwritten texts are not tracked. Instead a column's texts are copied afresh
// once they have grown by enough to pay for a pass over the slots.
const slack = 1 << 12

func (s *Store) tidy() {
	for c := range s.columns {
		switch s.columns[c].typ {
		case column.Symbol:
			s.tidySymbols(c)
		case column.String:
			s.tidyStrings(c)
		}
	}
}

// dictionary returns what the cells of a Symbol column are codes of.
func (f *field) dictionary() *column.Dictionary {
	switch {
	case f.symbols != nil:
		return f.symbols.Dictionary()
	case f.lent != nil:
		return f.lent
	}
	return new(column.Interner).Dictionary()
}

// borrows reports whether codes of dict can be cells of column c as they stand.
func (s *Store) borrows(c int, dict *column.Dictionary) bool {
	switch f := &s.columns[c]; {
	case f.symbols != nil:
		return false
	case f.lent != nil && !dict.SharesCodes(f.lent):
		s.intern(c)
		return false
	case f.lent == nil || dict.Len() > f.lent.Len():
		f.lent = dict
	}
	return true
}

// encodeSymbols fills the column's encoded.
func (s *Store) encodeSymbols(c int, v *column.Vector, rows []int32) {
	f, codes := &s.columns[c], v.Codes()
	s.codes = grow.Scratch(s.codes, len(f.encoded))
	if rows != nil {
		simd.Gather32(s.codes, codes, rows[:len(s.codes)])
		codes = s.codes
	}
	if !s.borrows(c, v.Dictionary()) {
		codes = s.codes[:copy(s.codes, codes)]
		f.symbols.Recode(codes, v.Dictionary())
	}
	words := f.encoded
	for i, code := range codes[:len(words)] {
		words[i] = int64(code)
	}
}

func (s *Store) tidySymbols(c int) {
	if f := &s.columns[c]; f.symbols != nil && f.symbols.Len() > 2*f.tidy+s.slots+slack {
		s.intern(c)
	}
}

// intern gives a column a new interner, of just the texts in its cells.
func (s *Store) intern(c int) {
	f := &s.columns[c]
	old := f.dictionary()
	f.lent, f.symbols = nil, new(column.Interner)
	for at := c; at < len(s.cells); at += s.stride {
		s.cells[at] = int64(f.symbols.Code(old.Value(int32(s.cells[at]))))
	}
	f.tidy = f.symbols.Len()
}

func (s *Store) appendSymbols(dst *column.Builder, c int, slots []int32) {
	f := &s.columns[c]
	if dst.Len() == 0 {
		gather(s, dst.FillCodes(len(slots), f.dictionary()), dst, c, slots)
		return
	}
	gather(s, f.scratch.FillCodes(len(slots), f.dictionary()), f.scratch, c, slots)
	dst.AppendRange(f.scratch.Vector(), 0, len(slots))
}

func (s *Store) tidyStrings(c int) {
	f := &s.columns[c]
	if len(f.arena) <= (2*f.tidy+8)*s.slots+64*slack {
		return
	}
	old := *f
	f.arena = emptyArena(len(old.arena))
	for at := c; at < len(s.cells); at += s.stride {
		s.cells[at] = f.addString(old.stringAt(s.cells[at]))
	}
	f.tidy = len(f.arena)/max(s.slots, 1) + 1
}

// emptyArena starts with the empty string, which a fresh cell refers to.
func emptyArena(capacity int) []byte { return make([]byte, 1, capacity+1) }

func (f *field) addString(text []byte) int64 {
	at := len(f.arena)
	f.arena = append(binary.AppendUvarint(grow.Room(f.arena, binary.MaxVarintLen32+len(text)), uint64(len(text))), text...)
	return int64(at)
}

func (f *field) stringAt(cell int64) []byte {
	length, n := binary.Uvarint(f.arena[cell:])
	return f.arena[int(cell)+n:][:length]
}
