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
	prints  []fingerprint // of each code's text
	seed    maphash.Seed
	salt    fingerprint
	recoded codemap.Cache[*Dictionary]

	unknown, theirs []int32 // for Recode
}

// Len returns the number of distinct texts.
func (in *Interner) Len() int { return in.list.Len() }

// Size returns the bytes that the interner holds.
func (in *Interner) Size() int {
	return cap(in.list.text) + 4*(cap(in.list.offsets)+len(in.slots)) + 16*cap(in.prints) + in.recoded.Size()
}

// Grow makes room for so many more texts, of so many bytes in all.
func (in *Interner) Grow(texts, bytes int) {
	texts, bytes = min(max(texts, 1), math.MaxInt32/2), min(bytes, math.MaxInt32)
	in.reserve(texts)
	in.list.text, in.list.offsets, in.prints = grow.Room(in.list.text, bytes), grow.Room(in.list.offsets, texts), grow.Room(in.prints, texts)
}

// Code returns the code of s, adding a copy of s if it is new.
func (in *Interner) Code(s string) int32 {
	in.reserve(1)
	mark := fingerprintOf(s, in.seed)
	return in.find(s, mark, in.hash(mark), true)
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
	var c chunk
	for len(rows) > 0 {
		n := min(len(rows), chunkRows)
		in.reserve(n)
		c.read(v, rows[:n])
		in.markAll(&c)
		if len(in.slots) > cachedSlots {
			in.prefetch(&c)
		}
		for _, i := range in.findAtHome(codes, rows[:n], &c) {
			codes[rows[i]] = in.find(c.value(i), c.prints[i], c.hashes[i], add)
		}
		rows = rows[n:]
	}
}

// A chunk is texts that are looked up together.
type chunk struct {
	offsets []int32
	text    []byte
	n       int

	sources, at [chunkRows]int32 // each source is a position in offsets
	prints      [chunkRows]fingerprint
	hashes      [chunkRows]uint32
}

func (c *chunk) read(v *Vector, rows []int32) {
	c.offsets, c.text, c.n = v.ints, v.bytes, copy(c.sources[:], rows)
	if v.typ != Symbol {
		return
	}
	c.offsets, c.text = v.dict.offsets, v.dict.text
	for i, row := range rows {
		c.sources[i], c.at[i] = v.ints[row], c.offsets[v.ints[row]]
	}
	simd.Prefetch(c.text, c.at[:c.n])
}

func (c *chunk) value(i int32) string {
	return view(c.text[c.offsets[c.sources[i]]:c.offsets[c.sources[i]+1]])
}

// markAll sets the fingerprints and hashes. It reads a short text as two words where it can.
func (in *Interner) markAll(c *chunk) {
	offsets, text, prints, hashes := c.offsets, c.text, c.prints[:c.n], c.hashes[:c.n]
	for i, source := range c.sources[:c.n] {
		from := int(offsets[source])
		if n := uint(int(offsets[source+1]) - from); n < printBytes && from+printBytes <= len(text) {
			prints[i] = shortPrint((*[printBytes]byte)(text[from:]), n)
		} else {
			prints[i] = fingerprintOf(c.value(int32(i)), in.seed)
		}
		hashes[i] = in.hash(prints[i])
	}
}

// findAtHome sets the code of each text that its fingerprint identifies in its first slot,
// and lists the others.
func (in *Interner) findAtHome(codes, rows []int32, c *chunk) (others []int32) {
	slots, kept, mask, n := in.slots, in.prints, uint32(len(in.slots)-1), 0
	prints, hashes := c.prints[:len(rows)], c.hashes[:len(rows)]
	for i, row := range rows {
		code := (slots[hashes[i]&mask] ^ hashes[i]&^mask) - 1
		if uint(code) < uint(len(kept)) && kept[code] == prints[i] && prints[i].exact() {
			codes[row] = int32(code)
		} else {
			c.at[n] = int32(i)
			n++
		}
	}
	return c.at[:n]
}

// prefetch asks for what find is about to read, a level at a time.
func (in *Interner) prefetch(c *chunk) {
	mask, hashes, at := uint32(len(in.slots)-1), c.hashes[:c.n], c.at[:c.n]
	for i, h := range hashes {
		at[i] = int32(h & mask)
	}
	simd.Prefetch(in.slots, at)
	found := 0
	for _, h := range hashes {
		code := (in.slots[h&mask] ^ h&^mask) - 1
		at[found] = int32(code)
		if code < uint32(len(in.prints)) {
			found++
		}
	}
	simd.Prefetch(in.prints, at[:found])
	if !c.prints[0].exact() {
		simd.Prefetch(in.list.offsets, at[:found])
		for i, code := range at[:found] {
			at[i] = in.list.offsets[code]
		}
		simd.Prefetch(in.list.text, at[:found])
	}
}

func (in *Interner) find(s string, mark fingerprint, h uint32, add bool) int32 {
	mask := uint32(len(in.slots) - 1)
	at := h & mask
	for ; in.slots[at] != 0; at = (at + 1) & mask {
		code := (in.slots[at] ^ h&^mask) - 1
		if code < mask && in.prints[code] == mark && (mark.exact() || in.list.Value(int32(code)) == s) {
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

func (in *Interner) hash(mark fingerprint) uint32 {
	const odd = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(mark.low^in.salt.low, mark.high^in.salt.high)
	return uint32((high ^ low) * odd >> 32)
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
		in.salt = fingerprint{maphash.String(in.seed, "low"), maphash.String(in.seed, "high")}
	}
	in.slots = grow.Make[uint32](max(size, 2*len(in.slots)))
	mask := uint32(len(in.slots) - 1)
	var homes [chunkRows]int32
	var hashes [chunkRows]uint32
	for from := 0; from < len(in.prints); from += chunkRows {
		prints := in.prints[from:min(from+chunkRows, len(in.prints))]
		for i, mark := range prints {
			hashes[i] = in.hash(mark)
			homes[i] = int32(hashes[i] & mask)
		}
		simd.Prefetch(in.slots, homes[:len(prints)])
		for i, h := range hashes[:len(prints)] {
			at := h & mask
			for in.slots[at] != 0 {
				at = (at + 1) & mask
			}
			in.slots[at] = h&^mask | uint32(from+i+1)
		}
	}
}

// Recode replaces codes of dict, in place, by the interner's codes for the same texts.
func (in *Interner) Recode(codes []int32, dict *Dictionary) {
	known, missing := in.recoded.Bind(dict), false
	in.theirs = append(in.theirs[:0], codes...)
	for i, code := range in.theirs {
		codes[i], missing = known[code], missing || known[code] == codemap.Unknown
	}
	if !missing {
		return
	}
	in.unknown = in.recoded.AppendUnknown(in.unknown[:0], in.theirs, codes)
	in.AddRows(codes, &Vector{typ: Symbol, n: len(codes), ints: in.theirs, dict: dict}, in.unknown)
	for _, i := range in.unknown {
		in.recoded.Set(in.theirs[i], codes[i])
	}
	simd.Gather32(codes, known, in.theirs)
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
