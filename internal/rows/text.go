package rows

import (
	"encoding/binary"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
)

// Overwritten texts are not tracked. Instead a column's texts are copied afresh
// once they have grown by enough to pay for a pass over the slots.
const slack = 1 << 12

func (s *Store) putSymbols(c int, slots []int32, v *column.Vector, rows []int32) {
	f := &s.columns[c]
	s.codes = grow.Scratch(s.codes, len(slots))
	codes := v.Codes()
	if rows == nil {
		copy(s.codes, codes)
	}
	for i, row := range rows {
		s.codes[i] = codes[row]
	}
	f.symbols.Recode(s.codes, v.Dictionary())
	scatter(s.cells[c:], len(s.columns), slots, s.codes, nil)
	s.tidySymbols(c)
}

func (s *Store) tidySymbols(c int) {
	f := &s.columns[c]
	if f.symbols.Len() <= 2*f.tidy+s.slots+slack {
		return
	}
	old := f.symbols.Dictionary()
	f.symbols = new(column.Interner)
	for at := c; at < len(s.cells); at += len(s.columns) {
		s.cells[at] = int64(f.symbols.Code(old.Value(int32(s.cells[at]))))
	}
	f.tidy = f.symbols.Len()
}

func (s *Store) appendSymbols(dst *column.Builder, c int, slots []int32) {
	f := &s.columns[c]
	codes := f.scratch.FillCodes(len(slots), f.symbols.Dictionary())
	for i, slot := range slots {
		if slot < 0 || s.IsNull(slot, c) {
			codes[i] = 0
			f.scratch.SetNull(i)
		} else {
			codes[i] = int32(s.Long(slot, c))
		}
	}
	dst.AppendRange(f.scratch.Vector(), 0, len(slots))
}

func (s *Store) putStrings(c int, slots []int32, v *column.Vector, rows []int32) {
	f := &s.columns[c]
	for i, slot := range slots {
		s.cells[int(slot)*len(s.columns)+c] = f.addString(v.Bytes(rowAt(rows, i)))
	}
	s.tidyStrings(c)
}

func (s *Store) tidyStrings(c int) {
	f := &s.columns[c]
	if len(f.arena) <= 2*f.tidy+8*s.slots+64*slack {
		return
	}
	old := *f
	f.arena = emptyArena(len(old.arena))
	for at := c; at < len(s.cells); at += len(s.columns) {
		s.cells[at] = f.addString(old.stringAt(s.cells[at]))
	}
	f.tidy = len(f.arena)
}

// emptyArena starts with the empty string, which a fresh cell refers to.
func emptyArena(capacity int) []byte { return make([]byte, 1, capacity+1) }

func (f *field) addString(text []byte) int64 {
	at := len(f.arena)
	f.arena = append(binary.AppendUvarint(f.arena, uint64(len(text))), text...)
	return int64(at)
}

func (f *field) stringAt(cell int64) []byte {
	length, n := binary.Uvarint(f.arena[cell:])
	return f.arena[int(cell)+n:][:length]
}
