package keys

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/wire"
)

// AppendKeys appends the keys of ids to dst, which has a builder per key column.
func (x *Index) AppendKeys(dst []*column.Builder, ids []int32) {
	for k, t := range x.types {
		b, texts := dst[k], x.texts[k]
		if x.words == nil && t == column.Symbol && b.Len() == 0 {
			texts.fillCodes(b, ids)
			continue
		}
		if len(x.types) == 1 && t == column.Long && b.Len() == 0 && x.words.null == Absent {
			simd.Gather64(b.FillLongs(len(ids)), x.words.keys, ids)
			continue
		}
		for _, id := range ids {
			if x.words == nil {
				texts.appendTo(b, id)
				continue
			}
			key := x.words.key(id)
			switch {
			case texts != nil:
				texts.appendTo(b, int32(key[k]))
			case id == x.words.null || len(key) > 1 && key[len(x.types)+k/64]>>(k%64)&1 != 0:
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

// IDs returns the ids that belong to a key, in rising order.
func (x *Index) IDs() []int32 {
	ids := make([]int32, 0, x.Len())
	for id := range int32(x.Cap()) {
		if x.Has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Save writes the keys of ids, which are distinct, in that order.
func (x *Index) Save(w *wire.Writer, ids []int32) {
	builders := make([]*column.Builder, len(x.types))
	for k, t := range x.types {
		builders[k] = column.NewBuilder(t)
	}
	x.AppendKeys(builders, ids)
	w.Int(len(ids))
	for _, b := range builders {
		w.Vector(b.Vector())
	}
}

// Load reads what Save wrote into a new index, and returns how many keys there
// are. The first key saved gets id 0, the second 1, and so on.
func (x *Index) Load(r *wire.Reader) int {
	n := r.Int()
	if len(x.types) > 0 {
		x.Assign(r.Vectors(x.types), nil)
	} else if n > 0 {
		x.words.find(nil, true)
	}
	if x.Len() != n {
		r.Failf("saved state has %d distinct keys, not %d", x.Len(), n)
	}
	return x.Len()
}
