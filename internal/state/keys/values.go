package keys

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
)

// nullText is the word of a null in a text column.
const nullText = -2

// A textColumn gives the texts of one key column their words.
type textColumn struct {
	interner *column.Interner
	compact  int             // what its keys took when it was last compacted
	symbols  *column.Builder // hands texts over with their dictionary
}

func newTextColumn() *textColumn {
	return &textColumn{interner: new(column.Interner), symbols: column.NewBuilder(column.Symbol)}
}

// An interner is compacted once it has about textsPerKey for each key, and slackTexts more.
const textsPerKey, slackTexts = 3, 1 << 12

// wasteful reports whether so many texts belong to removed keys that a pass over the keys pays.
func (c *textColumn) wasteful(keys int) bool {
	const slackBytes = 16 << 20
	return c.interner.Len() > textsPerKey*keys+slackTexts || c.interner.Len() > keys && c.interner.Size() > 4*c.compact+slackBytes
}

// compact gives text column k a new interner, of just the texts of the keys. It has room
// for those that will come before the next time.
func (x *Index) compact(k int) {
	const spareTexts, bytesEach = 2 * slackTexts, 32
	text, ids := x.texts[k], x.IDs()
	old := x.textsOf(k, ids)
	for _, in := range x.inputs {
		in.byCode[k].Clear()
	}
	rows, bytes := make([]int32, 0, len(ids)), 0
	for row := range ids {
		if !old.IsNull(row) {
			rows, bytes = append(rows, int32(row)), bytes+len(old.Bytes(row))
		}
	}
	text.interner = new(column.Interner)
	text.interner.Grow(textsPerKey*len(rows)+spareTexts, textsPerKey*bytes+spareTexts*bytesEach)
	codes := make([]int32, len(ids))
	text.interner.AddRows(codes, old, rows)
	for _, row := range rows {
		x.table.key(ids[row])[k] = int64(codes[row])
	}
	text.compact = text.interner.Size() / textsPerKey
	x.table.dropSlots()
}

// textsOf returns text column k of the given keys as symbols, borrowed until the next call.
func (x *Index) textsOf(k int, ids []int32) *column.Vector {
	b := x.texts[k].symbols
	x.fillSymbols(b, k, ids)
	return b.Vector()
}

func (x *Index) fillSymbols(b *column.Builder, k int, ids []int32) {
	codes := b.FillCodes(len(ids), x.texts[k].interner.Dictionary())
	if x.codesAreIDs {
		copy(codes, ids)
		return
	}
	words, width := x.table.words, x.table.width
	for i, id := range ids {
		codes[i] = int32(words[int(id)*width+k])
	}
	for i, code := range codes {
		if code == nullText {
			codes[i] = 0
			b.SetNull(i)
		}
	}
}

// putWords writes the word for row i of v, which is not text, to dst[i*stride].
func putWords(dst []int64, stride int, v *column.Vector) {
	for i, x := range v.Longs() {
		dst[i*stride] = x
	}
	for i, x := range v.Doubles() {
		dst[i*stride] = int64(math.Float64bits(Canonical(x)))
	}
	for i := 0; v.Type() == column.Bool && i < v.Len(); i++ {
		dst[i*stride] = int64(v.Bools()[i>>3] >> (i & 7) & 1)
	}
}

// Canonical returns the one value that stands for x where values are told apart: all
// NaNs are the same, and so are 0 and -0.
func Canonical(x float64) float64 { return simd.Canonical(x + 0) }

// AppendKeys appends the keys of ids to dst, which has a builder per key column.
func (x *Index) AppendKeys(dst []*column.Builder, ids []int32) {
	for k := range x.types {
		x.AppendColumn(dst[k], k, ids)
	}
}

// AppendColumn is AppendKeys for column k alone.
func (x *Index) AppendColumn(b *column.Builder, k int, ids []int32) {
	words, width, nullable := x.table.words, x.table.width, x.table.width > len(x.types)
	switch t := b.Type(); {
	case t == column.Symbol && b.Len() == 0:
		x.fillSymbols(b, k, ids)
	case t == column.Symbol:
		b.AppendRange(x.textsOf(k, ids), 0, len(ids))
	case t == column.String:
		texts := x.textsOf(k, ids)
		for i := range ids {
			if texts.IsNull(i) {
				b.AppendNull()
			} else {
				b.AppendBytes(texts.Bytes(i))
			}
		}
	case (t == column.Long || t == column.Timestamp) && b.Len() == 0 && width == 1:
		simd.Gather64(b.FillLongs(len(ids)), words, ids)
	case (t == column.Long || t == column.Timestamp) && b.Len() == 0 && !nullable:
		longs := b.FillLongs(len(ids))
		for i, id := range ids {
			longs[i] = words[int(id)*width+k]
		}
	default:
		for _, id := range ids {
			switch key := x.table.key(id); {
			case nullable && key[len(x.types)+k/64]>>(k%64)&1 != 0:
				b.AppendNull()
			case t == column.Double:
				b.AppendDouble(math.Float64frombits(uint64(key[k])))
			case t == column.Bool:
				b.AppendBool(key[k] != 0)
			default:
				b.AppendLong(key[k])
			}
		}
	}
}

// Keys returns the keys of ids, in vectors that the caller owns.
func (x *Index) Keys(ids []int32) []*column.Vector {
	columns := make([]*column.Vector, len(x.types))
	for k, t := range x.types {
		b := column.NewBuilder(t)
		x.AppendColumn(b, k, ids)
		columns[k] = b.Vector()
	}
	return columns
}

// Types returns the types of the key's columns.
func (x *Index) Types() []column.Type { return x.types }

// Fill adds n keys to a new index, and reports whether they are distinct. The first
// then has id 0, the second 1, and so on.
func (x *Index) Fill(columns []*column.Vector, n int) bool {
	if len(x.types) == 0 {
		columns = []*column.Vector{column.Longs(make([]int64, min(n, 2)))}
	}
	x.Assign(columns, nil)
	x.ids, x.words, x.codes, x.rows, x.every = nil, nil, nil, nil, nil // far more than a batch needs
	return x.Len() == n
}

// Snapshot adds a table with the keys of ids, which it puts in the table's order.
func (x *Index) Snapshot(s *snapshot.Snapshot, table string, names []string, ids []int32) *snapshot.Table {
	order.Permute(ids, x.Keys(ids))
	return s.AddKeyed(table, len(ids), names, x.Keys(ids))
}

// Restore fills a new index from such a table, so that each key's id is its row.
func (x *Index) Restore(s *snapshot.Snapshot, table string, names []string) *snapshot.Table {
	t := s.Table(table)
	if !x.Fill(t.GetAll(snapshot.KeyPrefix, names, x.types), t.Len()) {
		s.Failf("has a key twice in %s", table)
	}
	return s.Table(table) // which is empty after an error
}

// Load reads keys from checkpoint format 1 into a new index as Fill does, and returns how many keys there are.
func (x *Index) Load(r *wire.Reader) int {
	if n := r.Int(); n < 0 || !x.Fill(r.Vectors(x.types), n) {
		r.Failf("saved state has %d distinct keys, not %d", x.Len(), n)
	}
	return x.Len()
}
