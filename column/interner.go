package column

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// Interner gives each distinct text a code, counting from 0. The zero value is
// ready to use. It only grows, to at most 2 GiB of text: replace it to forget.
type Interner struct {
	list     Dictionary  // appended to in place; snapshots never see past their own end
	snapshot *Dictionary // of list, if it has not grown since
	// slots is an open-addressed table. The bits of a slot that could index the table
	// hold a code plus one, and the others the same bits of its text's hash.
	slots   []uint32
	prints  []uint64 // the fingerprint of each code's text
	seed    maphash.Seed
	salt    uint64
	recoded codemap.Cache[*Dictionary]

	unknown, theirs []int32 // for Recode
}

// Len returns the number of distinct texts.
func (in *Interner) Len() int { return in.list.Len() }

// Size returns the bytes that the interner holds.
func (in *Interner) Size() int {
	return cap(in.list.text) + 4*(cap(in.list.offsets)+len(in.slots)) + 8*cap(in.prints) + in.recoded.Size()
}

// Code returns the code of s, adding a copy of s if it is new.
func (in *Interner) Code(s string) int32 {
	in.reserve(1)
	return in.find(s, in.fingerprint(s), true)
}

// AddRows sets codes[row] to the code of each listed row of a text vector, as by
// Code. It ignores nulls, and is faster than Code among many texts.
func (in *Interner) AddRows(codes []int32, v *Vector, rows []int32) {
	in.findRows(codes, v, rows, true)
}

// FindRows is like AddRows, but gives -1 for a new text and does not add it.
func (in *Interner) FindRows(codes []int32, v *Vector, rows []int32) {
	in.findRows(codes, v, rows, false)
}

// chunkRows is how many texts are looked up together, so that their cache misses overlap.
const chunkRows = 128

func (in *Interner) findRows(codes []int32, v *Vector, rows []int32, add bool) {
	const cachedSlots = 1 << 15
	var prints [chunkRows]uint64
	for len(rows) > 0 {
		chunk := rows[:min(len(rows), chunkRows)]
		rows = rows[len(chunk):]
		in.reserve(len(chunk))
		offsets, text, through := v.ints, v.bytes, []int32(nil)
		if v.typ == Symbol {
			offsets, text, through = v.dict.offsets, v.dict.text, v.ints
		}
		var texts [chunkRows]string
		var positions [chunkRows]int32
		for i, at := range chunk {
			if through != nil {
				at = through[at]
			}
			positions[i], texts[i] = offsets[at], view(text[offsets[at]:offsets[at+1]])
		}
		if through != nil {
			simd.Prefetch(text, positions[:len(chunk)])
		}
		for i, s := range texts[:len(chunk)] {
			prints[i] = in.fingerprint(s)
		}
		if len(in.slots) > cachedSlots {
			in.prefetch(prints[:len(chunk)], positions[:len(chunk)])
		}
		for i, row := range chunk {
			codes[row] = in.find(texts[i], prints[i], add)
		}
	}
}

// prefetch asks for what find is about to read, a level at a time. at is its scratch.
func (in *Interner) prefetch(prints []uint64, at []int32) {
	mask := uint32(len(in.slots) - 1)
	for i, mark := range prints {
		at[i] = int32(in.hash(mark) & mask)
	}
	simd.Prefetch(in.slots, at)
	found, long := 0, false
	for i, mark := range prints {
		code := (in.slots[at[i]] ^ in.hash(mark)&^mask) - 1
		at[found], long = int32(code), long || mark>>56 > maxShort
		if code < uint32(len(in.prints)) {
			found++
		}
	}
	simd.Prefetch(in.prints, at[:found])
	if long {
		simd.Prefetch(in.list.offsets, at[:found])
		for i, code := range at[:found] {
			at[i] = in.list.offsets[code]
		}
		simd.Prefetch(in.list.text, at[:found])
	}
}

func (in *Interner) find(s string, mark uint64, add bool) int32 {
	h, mask := in.hash(mark), uint32(len(in.slots)-1)
	at := h & mask
	for ; in.slots[at] != 0; at = (at + 1) & mask {
		code := (in.slots[at] ^ h&^mask) - 1
		if code < mask && in.prints[code] == mark && (len(s) <= maxShort || in.list.Value(int32(code)) == s) {
			return int32(code)
		}
	}
	if !add {
		return -1
	}
	if len(in.list.text)+len(s) > math.MaxInt32 {
		panic("the distinct texts of one column are more than the limit of 2 GiB")
	}
	in.list.text, in.list.offsets = grow.Room(in.list.text, len(s)), grow.Room(in.list.offsets, 1)
	in.list.add(s)
	in.prints, in.snapshot = append(grow.Room(in.prints, 1), mark), nil
	in.slots[at] = h&^mask | uint32(len(in.prints))
	return int32(len(in.prints) - 1)
}

// maxShort is the longest text that its fingerprint identifies, as most symbols are.
const maxShort = 7

// fingerprint is a short text's bytes under its length, or a long one's hash under 0xff.
func (in *Interner) fingerprint(s string) uint64 {
	n := uint(len(s))
	switch {
	case n > 16:
		return maphash.String(in.seed, s) | 0xff<<56
	case n > maxShort:
		return mix(firstEight(s)^in.salt, firstEight(s[n-8:])^bits.RotateLeft64(in.salt, 29)) + uint64(n) | 0xff<<56
	case n >= 4:
		return uint64(n)<<56 | firstFour(s[n-4:])<<(8*(n-4)) | firstFour(s)
	case n > 0:
		return uint64(n)<<56 | uint64(s[n-1])<<16 | uint64(s[n/2])<<8 | uint64(s[0])
	}
	return 0
}

func firstFour(s string) uint64 {
	return uint64(s[3])<<24 | uint64(s[2])<<16 | uint64(s[1])<<8 | uint64(s[0])
}

func firstEight(s string) uint64 { return firstFour(s[4:8])<<32 | firstFour(s) }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func (in *Interner) hash(mark uint64) uint32 {
	const odd = 0x9e3779b97f4a7c15
	return uint32(mix(mark^in.salt, odd) * odd >> 32)
}

// reserve makes room for n more texts. A table that fits the cache is kept sparse,
// so that few texts are off their first slot.
func (in *Interner) reserve(n int) {
	const sparseSlots = 1 << 15
	if needed := len(in.prints) + n; 2*needed > len(in.slots) || 8*needed > len(in.slots) && len(in.slots) < sparseSlots {
		in.rehash(2 << bits.Len(uint(needed-1)))
	}
}

func (in *Interner) rehash(size int) {
	if in.slots == nil {
		in.list = Dictionary{offsets: []int32{0}, lineage: new(lineage)}
		in.seed = maphash.MakeSeed()
		in.salt = maphash.String(in.seed, "salt")
	}
	in.slots = grow.Make[uint32](max(size, 2*len(in.slots)))
	mask := uint32(len(in.slots) - 1)
	var homes [chunkRows]int32
	for from := 0; from < len(in.prints); from += chunkRows {
		prints := in.prints[from:min(from+chunkRows, len(in.prints))]
		for i, mark := range prints {
			homes[i] = int32(in.hash(mark) & mask)
		}
		simd.Prefetch(in.slots, homes[:len(prints)])
		for i, mark := range prints {
			at := uint32(homes[i])
			for in.slots[at] != 0 {
				at = (at + 1) & mask
			}
			in.slots[at] = in.hash(mark)&^mask | uint32(from+i+1)
		}
	}
}

// Recode replaces codes of dict, in place, by the interner's codes for the same texts.
func (in *Interner) Recode(codes []int32, dict *Dictionary) {
	known := in.recoded.Bind(dict)
	in.unknown = in.unknown[:0]
	for i, code := range codes {
		if own := known[code]; own != codemap.Unknown {
			codes[i] = own
		} else {
			in.unknown = append(in.unknown, int32(i))
		}
	}
	if len(in.unknown) == 0 {
		return
	}
	in.theirs = append(in.theirs[:0], codes...)
	in.AddRows(codes, &Vector{typ: Symbol, n: len(codes), ints: in.theirs, dict: dict}, in.unknown)
	for _, i := range in.unknown {
		if known[in.theirs[i]] == codemap.Unknown {
			in.recoded.Set(in.theirs[i], codes[i])
		}
	}
}

// Dictionary returns the texts so far; one empty text if there are none. The
// dictionaries of one interner share their codes.
func (in *Interner) Dictionary() *Dictionary {
	if in.Len() == 0 {
		return blank
	}
	if in.snapshot == nil {
		snapshot := in.list
		in.snapshot = &snapshot
	}
	return in.snapshot
}
