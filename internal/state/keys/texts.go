package keys

import (
	"bytes"
	"hash/maphash"
	"math"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// textTable maps texts to ids. A symbol is hashed once per dictionary.
type textTable struct {
	entries []textEntry
	buckets []int32
	arena   []byte
	garbage int // bytes of the arena that removed texts left
	free    []int32
	null    int32 // the id of null, which is in no bucket
	live    int
	seed    maphash.Seed
	byCode  codemap.Cache[*column.Dictionary]
	symbols column.Interner // of the texts that have been given out as symbols
	coded   []int32         // their ids
}

type textEntry struct {
	start  int
	length int32
	hash   uint32
	next   int32
	uses   int32 // by the tuples of a composite key
	code   int32 // one more than its code in symbols, if it has one
	given  int32 // the code that it last came in as
}

func newTextTable() *textTable {
	return &textTable{null: Absent, seed: maphash.MakeSeed(), buckets: grow.To[int32](nil, minBuckets, chainEnd)}
}

func (t *textTable) text(e *textEntry) []byte { return t.arena[e.start:][:e.length] }

func (t *textTable) bucket(hash uint32) *int32 { return &t.buckets[int(hash)&(len(t.buckets)-1)] }

func (t *textTable) size() int {
	return int(unsafe.Sizeof(textEntry{}))*cap(t.entries) + 4*(cap(t.buckets)+cap(t.free)) + cap(t.arena) +
		t.byCode.Size() + t.symbols.Size() + 4*cap(t.coded)
}

func (t *textTable) resolve(ids []int32, v *column.Vector, add bool) {
	if v.Type() == column.String {
		for i := range ids {
			if v.IsNull(i) {
				ids[i] = t.findNull(add)
			} else {
				ids[i] = t.find(v.Bytes(i), add)
			}
		}
		return
	}
	known, codes := t.bind(v.Dictionary(), len(ids)), v.Codes()
	ids = ids[:len(codes)]
	if v.Validity() == nil && lookUp(ids, known, codes) {
		return
	}
	for i, code := range codes {
		switch {
		case v.IsNull(i):
			ids[i] = t.findNull(add)
		case known[code] != codemap.Unknown:
			ids[i] = known[code]
		default:
			if ids[i] = t.find(v.Bytes(i), add); ids[i] != Absent {
				t.learn(code, ids[i])
			}
		}
	}
}

// bind returns the ids of dict's codes, as far as they are known. If it is a new
// dictionary with fewer codes than there are rows, it looks up all of them.
func (t *textTable) bind(dict *column.Dictionary, rows int) []int32 {
	last := t.byCode.Dictionary()
	known := t.byCode.Bind(dict)
	if dict != last && dict.Len() < rows && !dict.SharesCodes(last) {
		for code, texts := int32(0), dict.Values(); int(code) < dict.Len(); code++ {
			if id := t.find(texts.Bytes(int(code)), false); id != Absent {
				t.learn(code, id)
			}
		}
	}
	return known
}

func (t *textTable) learn(code, id int32) {
	t.byCode.Set(code, id)
	t.entries[id].given = code
}

// lookUp translates codes, and reports whether all were known.
func lookUp(ids, known, codes []int32) bool {
	const worthAKernel = 64
	if len(codes) >= worthAKernel {
		simd.Gather32(ids, known, codes)
		return simd.InRange32(ids, math.MaxInt32)
	}
	var all int32
	for i, code := range codes {
		id := known[code]
		ids[i] = id
		all |= id
	}
	return all >= 0
}

func (t *textTable) findNull(add bool) int32 {
	if t.null == Absent && add {
		t.null = t.take(textEntry{next: chainEnd})
	}
	return t.null
}

func (t *textTable) find(text []byte, add bool) int32 {
	hash := uint32(maphash.Bytes(t.seed, text))
	bucket := t.bucket(hash)
	for id := *bucket; id != chainEnd; id = t.entries[id].next {
		if e := &t.entries[id]; e.hash == hash && bytes.Equal(t.text(e), text) {
			return id
		}
	}
	if !add {
		return Absent
	}
	id := t.take(textEntry{start: len(t.arena), length: int32(len(text)), hash: hash, next: *bucket})
	t.arena = append(t.arena, text...)
	*bucket = id
	if 2*t.live > len(t.buckets) {
		t.rehash()
	}
	return id
}

func (t *textTable) take(e textEntry) int32 {
	t.live++
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.free, t.entries[id] = t.free[:last], e
		return id
	}
	t.entries = append(t.entries, e)
	return int32(t.live - 1)
}

func (t *textTable) rehash() {
	t.buckets = grow.To[int32](nil, 2*len(t.buckets), chainEnd)
	for id := range int32(len(t.entries)) {
		if e := &t.entries[id]; id != t.null && e.next != vacant {
			bucket := t.bucket(e.hash)
			e.next, *bucket = *bucket, id
		}
	}
}

func (t *textTable) release(id int32) {
	if t.entries[id].uses--; t.entries[id].uses == 0 {
		t.remove(id)
	}
}

func (t *textTable) remove(id int32) {
	e := &t.entries[id]
	if id == t.null {
		t.null = Absent
	} else {
		link := t.bucket(e.hash)
		for *link != id {
			link = &t.entries[*link].next
		}
		*link = e.next
	}
	t.garbage += int(e.length)
	*e = textEntry{next: vacant}
	t.free = append(t.free, id)
	t.live--
	t.byCode.Clear()
	const slack = 1 << 16
	if t.garbage > len(t.arena)/2+len(t.entries)+slack {
		t.compact()
	}
}

func (t *textTable) compact() {
	arena := make([]byte, 0, len(t.arena))
	for id := range t.entries {
		e := &t.entries[id]
		text := t.text(e)
		e.start, arena = len(arena), append(arena, text...)
	}
	t.arena, t.garbage = arena, 0
}

// fillGiven sets a Symbol builder to the codes that ids came in as, and reports
// whether all have one in the input's present dictionary.
func (t *textTable) fillGiven(b *column.Builder, ids []int32) bool {
	dict := t.byCode.Dictionary()
	if dict == nil {
		return false
	}
	known, codes := t.byCode.Bind(dict)[:dict.Len()], b.FillCodes(len(ids), dict)
	for i, id := range ids {
		if codes[i] = t.entries[id].given; int(codes[i]) >= len(known) || known[codes[i]] != id {
			return false
		}
	}
	return true
}

// fillCodes sets a Symbol builder to the texts of ids, hashing each at most once
// for as long as there are few.
func (t *textTable) fillCodes(b *column.Builder, ids []int32) {
	if t.fillGiven(b, ids) {
		return
	}
	const maxSymbols, maxBytes = 1 << 16, 16 << 20
	if len(t.coded) > maxSymbols || t.symbols.Size() > maxBytes {
		for _, id := range t.coded {
			t.entries[id].code = 0
		}
		t.symbols, t.coded = column.Interner{}, t.coded[:0]
	}
	for _, id := range ids {
		if e := &t.entries[id]; e.code == 0 {
			text := t.text(e)
			e.code, t.coded = t.symbols.Code(unsafe.String(unsafe.SliceData(text), len(text)))+1, append(t.coded, id)
		}
	}
	codes := b.FillCodes(len(ids), t.symbols.Dictionary())
	for i, id := range ids {
		if codes[i] = t.entries[id].code - 1; id == t.null {
			b.SetNull(i)
		}
	}
}

func (t *textTable) appendTo(b *column.Builder, id int32) {
	if id == t.null {
		b.AppendNull()
	} else {
		b.AppendBytes(t.text(&t.entries[id]))
	}
}
