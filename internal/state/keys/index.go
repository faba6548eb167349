// Package keys turns keys into dense ids, so that operators can keep their
// state in flat slices. It serves group keys and row keys alike.
//
// Every key becomes a tuple of 64-bit words, in which a text stands as its code in
// an interner of the index's own. A table then maps the tuples to ids.
package keys

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/codemap"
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
type Index struct {
	types  []column.Type
	texts  []*textColumn // by column; nil if it is not text
	table  table
	inputs []*Input
	// codesAreIDs says that the key is one text, and each text's code is its id. It
	// holds until a key is removed or null.
	codesAreIDs bool
	*Input
}

// An Input looks up the keys of one stream. It remembers what the codes of that
// stream's dictionaries stand for, so streams that take turns should have one each.
type Input struct {
	index  *Index
	byCode []codemap.Cache[*column.Dictionary] // by column

	ids, codes, rows, every []int32
	words                   []int64
}

// New returns an empty index of keys of the given types.
func New(types []column.Type) *Index {
	x := &Index{types: types, texts: make([]*textColumn, len(types)), table: newTable(len(types))}
	for k, t := range types {
		if t.IsText() {
			x.texts[k] = newTextColumn()
		}
	}
	x.codesAreIDs = len(types) == 1 && types[0].IsText()
	x.Input = x.NewInput()
	return x
}

// NewInput returns another input of x.
func (x *Index) NewInput() *Input {
	in := &Input{index: x, byCode: make([]codemap.Cache[*column.Dictionary], len(x.types))}
	x.inputs = append(x.inputs, in)
	return in
}

// Assign returns the id of each row's key, adding those that are new. The key
// is columns[at[0]], columns[at[1]]..., or all of columns if at is nil. Symbol
// and String vectors are interchangeable. The result is valid until the next
// Assign or Find.
func (in *Input) Assign(columns []*column.Vector, at []int) []int32 {
	x := in.index
	for k, text := range x.texts {
		if text != nil && !x.codesAreIDs && text.wasteful(x.Len()) {
			x.compact(k)
		}
	}
	return in.resolve(columns, at, true)
}

// Find is like Assign, but gives Absent for a new key and does not add it.
func (in *Input) Find(columns []*column.Vector, at []int) []int32 {
	return in.resolve(columns, at, false)
}

func (in *Input) resolve(columns []*column.Vector, at []int, add bool) []int32 {
	x, n := in.index, columns[0].Len()
	in.ids = grow.Scratch(in.ids, n)
	if len(x.types) == 0 {
		if add && n > 0 && x.Len() == 0 {
			x.table.ids.Take()
		}
		for i := range in.ids {
			in.ids[i] = int32(x.Len() - 1)
		}
		return in.ids
	}
	if v := pick(columns, at, 0); x.codesAreIDs && (v.Validity() == nil || !add) {
		in.encodeTexts(in.ids, 0, v, add, Absent)
		if x.Len() < x.texts[0].interner.Len() {
			x.table.countTo(x.texts[0].interner.Len())
		}
		return in.ids
	}
	x.codesAreIDs = false
	words := in.encode(columns, at, add)
	x.table.resolve(in.ids, words, add)
	return in.ids
}

func pick(columns []*column.Vector, at []int, k int) *column.Vector {
	if at != nil {
		k = at[k]
	}
	return columns[k]
}

// ByCode returns the id that each code of a Symbol vector is known to stand for, and
// Absent for the others, until the next call of any method. The key is that one
// column. It returns nil once a key has been removed.
func (x *Index) ByCode(v *column.Vector) []int32 {
	if !x.codesAreIDs {
		return nil
	}
	return x.bind(0, v)[:v.Dictionary().Len()]
}

// Has reports whether id, which is below Cap, belongs to a key.
func (x *Index) Has(id int32) bool { return x.table.ids.Has(id) }

// Remove forgets the key of each id that has one, and frees the id for another. Until the
// next Assign, AppendKeys still knows it.
func (x *Index) Remove(ids ...int32) {
	if len(ids) == 0 {
		return
	}
	x.codesAreIDs = false
	x.table.remove(ids)
}

// Len returns the number of keys.
func (x *Index) Len() int { return x.table.ids.Len() }

// Cap returns a bound on the ids so far: the length for slices indexed by them.
func (x *Index) Cap() int { return x.table.ids.Cap() }

// IDs returns the ids that belong to a key, in rising order.
func (x *Index) IDs() []int32 { return x.table.ids.InUse() }

// Size returns the bytes that the index holds.
func (x *Index) Size() int {
	size := x.table.size()
	for k, text := range x.texts {
		if text != nil {
			size += text.interner.Size()
		}
		for _, in := range x.inputs {
			size += in.byCode[k].Size()
		}
	}
	return size
}

// encode returns the words of each row's key, one row after the other.
func (in *Input) encode(columns []*column.Vector, at []int, add bool) []int64 {
	x, n := in.index, len(in.ids)
	for k, text := range x.texts {
		if text == nil && pick(columns, at, k).Validity() != nil && x.table.width == len(x.types) {
			x.table.widen(len(x.types) + (len(x.types)+63)/64)
		}
	}
	width := x.table.width
	if longs := pick(columns, at, 0).Longs(); width == 1 && longs != nil {
		return longs
	}
	in.words = grow.Scratch(in.words, n*width)
	if width > len(x.types) {
		clear(in.words)
	}
	for k, text := range x.texts {
		v, words := pick(columns, at, k), in.words[min(k, len(in.words)):]
		if text != nil {
			in.codes = grow.Scratch(in.codes, n)
			in.encodeTexts(in.codes, k, v, add, nullText)
			for i, code := range in.codes {
				words[i*width] = int64(code)
			}
			continue
		}
		putWords(words, width, v)
		for i := 0; v.Validity() != nil && i < n; i++ {
			if v.IsNull(i) {
				words[i*width] = 0
				in.words[i*width+len(x.types)+k/64] |= 1 << (k % 64)
			}
		}
	}
	return in.words
}

// encodeTexts sets the code of each row of text column k: Absent if its text is new
// and is not to be added, and null for a null.
func (in *Input) encodeTexts(codes []int32, k int, v *column.Vector, add bool, null int32) {
	switch {
	case v.Type() == column.Symbol:
		if known := in.bind(k, v); !translate(codes, known, v.Codes()) {
			in.learn(codes, k, v, add)
			translate(codes, known, v.Codes())
		}
	case v.Validity() == nil:
		in.every = grow.Count(in.every, len(codes))
		in.lookUp(codes, k, v, in.every, add)
	default:
		in.every, in.rows = grow.Count(in.every, len(codes)), grow.Scratch(in.rows, len(codes))
		in.lookUp(codes, k, v, in.rows[:simd.Compact32(in.rows, in.every, v.Validity())], add)
	}
	in.rows = simd.AppendClear(in.rows[:0], v.Validity(), 0, len(codes))
	for _, row := range in.rows {
		codes[row] = null
	}
}

func (in *Input) lookUp(codes []int32, k int, v *column.Vector, rows []int32, add bool) {
	if interner := in.index.texts[k].interner; add {
		interner.AddRows(codes, v, rows)
	} else {
		interner.FindRows(codes, v, rows)
	}
}

// bind returns what the codes of v's dictionary are known to stand for. A new
// dictionary that is small beside the batch is looked up whole.
func (in *Input) bind(k int, v *column.Vector) []int32 {
	dict, last := v.Dictionary(), in.byCode[k].Dictionary()
	known := in.byCode[k].Bind(dict)
	if dict != last && dict.Len() < v.Len() && !dict.SharesCodes(last) {
		in.every = grow.Count(in.every, dict.Len())
		in.index.texts[k].interner.FindRows(known, dict.Values(), in.every)
		for code, own := range known[:dict.Len()] {
			in.byCode[k].Set(int32(code), own)
		}
	}
	return known
}

// learn looks up, once each, the symbols of the rows whose codes are Unknown.
func (in *Input) learn(codes []int32, k int, v *column.Vector, add bool) {
	in.rows = simd.AppendClear(in.rows[:0], v.Validity(), 0, len(codes))
	for _, row := range in.rows {
		codes[row] = 0 // so that the text which a null happens to have is not added
	}
	in.rows = in.byCode[k].AppendUnknown(in.rows[:0], v.Codes(), codes)
	in.lookUp(codes, k, v, in.rows, add)
	for _, row := range in.rows {
		if codes[row] != Absent {
			in.byCode[k].Set(v.Codes()[row], codes[row])
		}
	}
}

// translate sets dst[i] to known[codes[i]], and reports whether all were known.
func translate(dst, known, codes []int32) bool {
	const worthAKernel = 64
	if len(codes) >= worthAKernel {
		simd.Gather32(dst, known, codes)
		return simd.InRange32(dst, 1<<31-1)
	}
	for i, code := range codes {
		dst[i] = known[code]
	}
	return !slices.Contains(dst, codemap.Unknown)
}
