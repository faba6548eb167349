package column

import (
	"math/bits"

	"github.com/weir/weir/internal/compute/simd"
)

// This file copies rows from a vector to a builder of the same type. Symbols
// keep their codes for as long as all rows come from one dictionary.

// AppendRow appends row i of src.
func (b *Builder) AppendRow(src *Vector, i int) {
	if src.IsNull(i) {
		b.AppendNull()
		return
	}
	switch b.v.typ {
	case Symbol:
		b.v.ints = append(b.v.ints, src.ints[i])
		b.adopt(len(b.v.ints)-1, src.dict)
	case String:
		b.AppendBytes(src.Bytes(i))
	case Double:
		b.AppendDouble(src.doubles[i])
	case Bool:
		b.AppendBool(src.Bools().Get(i))
	default:
		b.AppendLong(src.longs[i])
	}
}

// AppendRange appends rows [from, to) of src.
func (b *Builder) AppendRange(src *Vector, from, to int) {
	at := b.Len()
	switch b.v.typ {
	case Symbol:
		b.v.ints = append(b.v.ints, src.ints[from:to]...)
		b.adopt(at, src.dict)
	case String:
		shift := int32(len(b.v.bytes)) - src.ints[from]
		b.v.bytes = append(b.v.bytes, src.bytes[src.ints[from]:src.ints[to]]...)
		for _, end := range src.ints[from+1 : to+1] {
			b.v.ints = append(b.v.ints, end+shift)
		}
	case Double:
		b.v.doubles = append(b.v.doubles, src.doubles[from:to]...)
	case Bool:
		for i := from; i < to; i++ {
			b.AppendBool(src.Bools().Get(i))
		}
	default:
		b.v.longs = append(b.v.longs, src.longs[from:to]...)
	}
	if src.valid != nil {
		b.rows = simd.AppendClear(b.rows[:0], src.valid, from, to)
		for _, row := range b.rows {
			b.SetNull(at + int(row) - from)
		}
	}
}

// AppendRows appends the given rows of src, and a null for each negative one.
func (b *Builder) AppendRows(src *Vector, rows []int32) {
	const fewRows = 4
	many := len(rows) >= fewRows && b.v.typ != Bool
	switch {
	case many && simd.InRange32(rows, int32(src.n)):
		b.gather(src, rows)
	case many && src.n > 0 && b.v.typ != String:
		b.gatherOrNull(src, rows)
	default:
		for _, row := range rows {
			if row < 0 {
				b.AppendNull()
			} else {
				b.AppendRow(src, int(row))
			}
		}
	}
}

// gatherOrNull takes row 0 for a negative one, and then makes it null.
func (b *Builder) gatherOrNull(src *Vector, rows []int32) {
	at := b.Len()
	b.rows = extend(b.rows[:0], len(rows))
	clamped := b.rows[:len(rows)]
	for i, row := range rows {
		clamped[i] = row &^ (row >> 31)
	}
	b.gather(src, clamped)
	b.cover(at + len(rows))
	valid := b.valid
	for i, row := range rows {
		valid[(at+i)>>3] &^= byte(uint32(row)>>31) << ((at + i) & 7)
	}
}

func (b *Builder) gather(src *Vector, rows []int32) {
	at := b.Len()
	switch b.v.typ {
	case Symbol:
		b.v.ints = extend(b.v.ints, len(rows))
		simd.Gather32(b.v.ints[at:], src.ints, rows)
		b.adopt(at, src.dict)
	case String:
		b.appendStrings(src, rows)
	case Double:
		b.v.doubles = extend(b.v.doubles, len(rows))
		simd.Gather64(b.v.doubles[at:], src.doubles, rows)
	default:
		b.v.longs = extend(b.v.longs, len(rows))
		simd.Gather64(b.v.longs[at:], src.longs, rows)
	}
	if src.valid != nil {
		b.cover(at + len(rows))
		valid, theirs := b.valid, src.valid
		for i, row := range rows {
			if theirs[row>>3]&(1<<(row&7)) == 0 {
				valid[(at+i)>>3] &^= 1 << ((at + i) & 7)
			}
		}
	}
}

// appendStrings appends the texts of some rows. It finds all their lengths first, so that
// the cache misses overlap and the text grows once.
func (b *Builder) appendStrings(src *Vector, rows []int32) {
	const shortText = 16
	at, end := len(b.v.ints), len(b.v.bytes)
	b.v.ints = extend(b.v.ints, len(rows))
	ends, from := b.v.ints[at:], end
	for i, row := range rows {
		end += int(src.ints[row+1] - src.ints[row])
		ends[i] = int32(end)
	}
	text := extend(b.v.bytes, end-from+shortText)
	for _, row := range rows {
		start, n := int(src.ints[row]), int(src.ints[row+1]-src.ints[row])
		if n <= shortText && start+shortText <= len(src.bytes) { // one move, whose excess the next text covers
			*(*[shortText]byte)(text[from:]) = [shortText]byte(src.bytes[start:])
		} else {
			copy(text[from:], src.bytes[start:start+n])
		}
		from += n
	}
	b.v.bytes = text[:end]
}

// AppendWhere appends the rows of src whose bit in mask is set.
func (b *Builder) AppendWhere(src *Vector, mask Bitmap) {
	if b.v.typ == String || b.v.typ == Bool {
		b.rows = mask.appendSet(b.rows[:0], src.n)
		b.AppendRows(src, b.rows)
		return
	}
	at := b.Len()
	switch b.v.typ {
	case Symbol:
		b.v.ints = extend(b.v.ints, src.n)
		b.v.ints = b.v.ints[:at+simd.Compact32(b.v.ints[at:], src.ints, mask)]
		b.adopt(at, src.dict)
	case Double:
		b.v.doubles = extend(b.v.doubles, src.n)
		b.v.doubles = b.v.doubles[:at+simd.Compact64(b.v.doubles[at:], src.doubles, mask)]
	default:
		b.v.longs = extend(b.v.longs, src.n)
		b.v.longs = b.v.longs[:at+simd.Compact64(b.v.longs[at:], src.longs, mask)]
	}
	for i := 0; src.valid != nil && i < src.n; i += 64 {
		kept := mask.word(i, src.n)
		for nulls := kept &^ src.valid.word(i, src.n); nulls != 0; nulls &= nulls - 1 {
			b.SetNull(at + bits.OnesCount64(kept&(nulls&-nulls-1)))
		}
		at += bits.OnesCount64(kept)
	}
}

// adopt reconciles the codes from row at on, which are dict's, with those before.
func (b *Builder) adopt(at int, dict *Dictionary) {
	if at == len(b.v.ints) || dict == b.v.dict && !b.interning {
		return
	}
	if !b.interning {
		held := b.v.dict
		if at == 0 || held == nil {
			b.v.dict = dict
			return
		}
		if dict.SharesCodes(held) {
			if dict.Len() > held.Len() {
				b.v.dict = dict
			}
			return
		}
		b.intern(b.v.ints[:at])
	}
	b.symbols.Recode(b.v.ints[at:], dict)
}
