package keys

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

// A feed of mostly rising keys, which mostly go in order.
type feed struct {
	start                          int64
	gap                            int64   // the most that a key is above the last
	repeats, strays, kept, nullish float64 // shares of the rows
}

func TestRisingKeysAgainstAMap(t *testing.T) {
	for name, f := range map[string]feed{
		"serial":          {gap: 1, repeats: 0.1},
		"gaps":            {gap: 1000, repeats: 0.1},
		"often searched":  {gap: 9, repeats: 0.8},
		"strays":          {gap: 3, repeats: 0.1, strays: 0.004, nullish: 0.001},
		"many strays":     {gap: 3, repeats: 0.1, strays: 0.3},
		"stragglers":      {gap: 1, repeats: 0.1, kept: 0.01},
		"the whole range": {start: math.MinInt64, gap: math.MaxInt64 / 20_000, repeats: 0.1, strays: 0.001},
	} {
		t.Run(name, func(t *testing.T) { f.check(t, 40_000) })
	}
}

func (f feed) check(t *testing.T, rows int) {
	const held = 2000
	type key struct {
		value int64
		null  bool
	}
	random, x := rand.New(rand.NewPCG(3, 4)), New([]column.Type{column.Long})
	want, owners, sent, removed, top := map[key]int32{}, map[int32]key{}, []key{{value: f.start}}, 0, f.start
	vectorOf := func(keys []key) []*column.Vector {
		b := column.NewBuilder(column.Long)
		for i, k := range keys {
			if b.AppendLong(k.value); k.null {
				b.SetNull(i)
			}
		}
		return []*column.Vector{b.Vector()}
	}
	for inSeries := false; len(sent) < rows || !inSeries; {
		require.Less(t, len(sent), 2*rows, "no key joined the series")
		from := len(sent)
		for range 1 + random.IntN(1<<random.IntN(9)) {
			k := sent[max(len(sent)-1-random.IntN(2*held), 0)]
			switch p := random.Float64(); {
			case p < f.nullish:
				k = key{null: true}
			case p < f.nullish+f.strays:
				k = key{value: k.value ^ 1}
			case p >= f.nullish+f.strays+f.repeats:
				top += 1 + random.Int64N(f.gap)
				k = key{value: top}
			default:
				k = sent[max(len(sent)-1-random.IntN(held/2), 0)]
			}
			sent = append(sent, k)
		}
		for i, id := range x.Assign(vectorOf(sent[from:]), nil) {
			k := sent[from+i]
			if _, known := want[k]; !known {
				if _, taken := owners[id]; taken || removed == 0 && int(id) != len(want) {
					t.Fatalf("the new key %v got id %d, among %d keys", k, id, len(want))
				}
				want[k], owners[id] = id, k
			}
			require.Equal(t, want[k], id)
		}
		inSeries = inSeries || x.words.series.live > 0

		var gone []int32
		for ; removed < len(sent)-held; removed++ {
			if id, known := want[sent[removed]]; known && random.Float64() >= f.kept {
				gone = append(gone, id, id)
				delete(want, sent[removed])
				delete(owners, id)
			}
		}
		x.Remove(gone...)
		sought := sent[max(len(sent)-1-random.IntN(2*held), 0):]
		for i, id := range x.Find(vectorOf(sought[:min(len(sought), 5)]), nil) {
			if wanted, known := want[sought[i]]; known && id != wanted || !known && id != Absent {
				t.Fatalf("found %v under id %d; known is %v, as %d", sought[i], id, known, wanted)
			}
		}
		require.Equal(t, len(want), x.Len())
	}
	require.Less(t, x.Cap(), 3*len(want), "ids are used again")
	b, ids := column.NewBuilder(column.Long), x.IDs()
	require.Len(t, ids, len(want))
	x.AppendKeys([]*column.Builder{b}, ids)
	for i, id := range ids {
		require.Equal(t, owners[id], key{b.Vector().Longs()[i], b.Vector().IsNull(i)})
	}
}
