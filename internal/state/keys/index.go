// Package keys turns keys into dense ids, so that operators can keep their
// state in flat slices. It serves group keys and row keys alike.
package keys

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
)

// Absent is what Find gives for a key that has no id.
const Absent = -1

// Index gives each distinct key an id in [0, Cap()). Keys are compared whole.
// Null is a value like any other, all NaNs are one value, and so are 0 and -0.
// With no key columns, every row has the same key.
//
// Ids are handed out for a whole batch before its rows are applied, and removed
// ones are reused. So an operator keeps its own "live" mark per id, removes ids
// only when it has finished with the batch, and never lets their numbers
// decide the order of its output: they depend on the batch size.
//
// Each text column has a table of its own. A key that is one text column is
// that table; any other is a tuple of words in which a text stands as its id.
type Index struct {
	types []column.Type
	texts []*textTable // by column; nil if it is not text
	words *wordTable   // nil if the key is one text column
	ids   []int32
	one   [1]int32
	parts []int32
	tuple []int64
}

// New returns an empty index of keys of the given types.
func New(types []column.Type) *Index {
	x := &Index{types: types, texts: make([]*textTable, len(types))}
	serial := 0
	for k, t := range types {
		if t.IsText() {
			x.texts[k] = newTextTable()
		} else if t == column.Long {
			serial = k
		}
	}
	switch {
	case len(types) != 1:
		x.words = newWordTable(len(types)+(len(types)+63)/64, serial) // then a null bit per column
	case x.texts[0] == nil:
		x.words = newWordTable(1, serial)
	}
	return x
}

// Assign returns the id of each row's key, adding those that are new. The key
// is columns[at[0]], columns[at[1]]..., or all of columns if at is nil. Symbol
// and String vectors are interchangeable. The result is valid until the next
// Assign or Find.
func (x *Index) Assign(columns []*column.Vector, at []int) []int32 {
	return x.resolve(columns, at, true)
}

// Find is like Assign, but gives Absent for a new key and does not add it.
func (x *Index) Find(columns []*column.Vector, at []int) []int32 {
	return x.resolve(columns, at, false)
}

func (x *Index) resolve(columns []*column.Vector, at []int, add bool) []int32 {
	if len(x.types) != 1 || columns[0].Len() != 1 {
		return x.resolveAll(columns, at, add)
	}
	switch v := pick(columns, at, 0); { // short cuts for a single row
	case v.Validity() != nil:
	case v.Type() == column.Symbol:
		if x.one[0] = x.texts[0].byCode.Bind(v.Dictionary())[v.Codes()[0]]; x.one[0] != Absent {
			return x.one[:]
		}
	case len(v.Longs()) > 0 && add:
		x.one[0] = x.words.assignSingle(v.Longs()[0])
		return x.one[:]
	}
	return x.resolveAll(columns, at, add)
}

func (x *Index) resolveAll(columns []*column.Vector, at []int, add bool) []int32 {
	x.ids = grow.Scratch(x.ids, columns[0].Len())
	switch {
	case len(x.types) == 0:
		id := x.words.find(nil, add)
		for i := range x.ids {
			x.ids[i] = id
		}
	case x.words == nil:
		x.texts[0].resolve(x.ids, pick(columns, at, 0), add)
	case len(x.types) == 1:
		v := pick(columns, at, 0)
		values := v.Longs()
		if values == nil {
			x.tuple = grow.Scratch(x.tuple, v.Len())
			values = x.tuple
			putWords(values, 1, v)
		}
		x.words.resolveSingles(x.ids, values, v.Validity(), add)
	default:
		x.resolveTuples(columns, at, add)
	}
	return x.ids
}

func (x *Index) resolveTuples(columns []*column.Vector, at []int, add bool) {
	n, width := len(x.ids), x.words.width
	if n == 0 {
		return
	}
	x.tuple = grow.Scratch(x.tuple, n*width)
	clear(x.tuple)
	for k, texts := range x.texts {
		v := pick(columns, at, k)
		if texts != nil {
			x.parts = grow.Scratch(x.parts, n)
			texts.resolve(x.parts, v, add)
			for i, id := range x.parts {
				x.tuple[i*width+k] = int64(id)
			}
			continue
		}
		putWords(x.tuple[k:], width, v)
		for i := 0; v.Validity() != nil && i < n; i++ {
			if v.IsNull(i) {
				x.tuple[i*width+k] = 0
				x.tuple[i*width+len(x.types)+k/64] |= 1 << (k % 64)
			}
		}
	}
	for i := range x.ids {
		tuple, before := x.tuple[i*width:][:width], x.words.live
		x.ids[i] = x.words.find(tuple, add)
		if x.words.live == before {
			continue
		}
		for k, texts := range x.texts {
			if texts != nil {
				texts.entries[tuple[k]].uses++
			}
		}
	}
}

func pick(columns []*column.Vector, at []int, k int) *column.Vector {
	if at != nil {
		k = at[k]
	}
	return columns[k]
}

// putWords writes the word for row i of v, which is not text, to dst[i*stride].
func putWords(dst []int64, stride int, v *column.Vector) {
	for i, x := range v.Longs() {
		dst[i*stride] = x
	}
	for i, x := range v.Doubles() {
		switch {
		case x == 0:
			x = 0 // not -0
		case math.IsNaN(x):
			x = math.NaN()
		}
		dst[i*stride] = int64(math.Float64bits(x))
	}
	for i := 0; v.Type() == column.Bool && i < v.Len(); i++ {
		dst[i*stride] = int64(v.Bools()[i>>3] >> (i & 7) & 1)
	}
}

// ByCode returns the id that each code of a Symbol vector is known to stand for, and Absent
// for the others, until the next call of any method. The key is that one column.
func (x *Index) ByCode(v *column.Vector) []int32 {
	return x.texts[0].bind(v.Dictionary(), v.Len())[:v.Dictionary().Len()]
}

// Has reports whether id, which is below Cap, belongs to a key.
func (x *Index) Has(id int32) bool {
	if x.words == nil {
		return x.texts[0].entries[id].next != vacant
	}
	return x.words.links[id] != vacant
}

// Remove forgets the key of each id that has one, and frees the id for another.
func (x *Index) Remove(ids ...int32) {
	if t := x.words; t != nil && t.width == 1 {
		t.removeSingles(ids)
		return
	}
	for _, id := range ids {
		x.remove(id)
	}
}

func (x *Index) remove(id int32) {
	if !x.Has(id) {
		return
	}
	if x.words == nil {
		x.texts[0].remove(id)
		return
	}
	for k, texts := range x.texts {
		if texts != nil {
			texts.release(int32(x.words.key(id)[k]))
		}
	}
	x.words.remove(id, x.words.bucket(x.words.key(id)))
}

// Len returns the number of keys.
func (x *Index) Len() int {
	if x.words == nil {
		return x.texts[0].live
	}
	return x.words.live
}

// Cap returns a bound on the ids so far: the length for slices indexed by them.
func (x *Index) Cap() int {
	if x.words == nil {
		return len(x.texts[0].entries)
	}
	return x.words.made
}

// Size returns the bytes that the index holds.
func (x *Index) Size() int {
	size := 4*(cap(x.ids)+cap(x.parts)) + 8*cap(x.tuple)
	if x.words != nil {
		size += x.words.size()
	}
	for _, texts := range x.texts {
		if texts != nil {
			size += texts.size()
		}
	}
	return size
}
