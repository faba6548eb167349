package merge_test

import (
	"cmp"
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// dealt is made-up trades, dealt at random to inputs with dictionaries of their own.
type dealt struct {
	rows    int
	inputs  []operator.Input
	whole   []table.Batch
	batches []dealtBatch // in order of their first time
}

type dealtBatch struct {
	table.Batch
	input int
}

func deal(t testing.TB, rows, inputs, keys, batchRows int) dealt {
	schema, random := table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE"), rand.New(rand.NewPCG(1, 2))
	d, builders, symbols := dealt{rows: rows}, make([]*table.Builder, inputs), make([]string, keys)
	for i := range symbols {
		symbols[i] = fmt.Sprint("S", i)
	}
	for i := range builders {
		builders[i], d.inputs = table.NewBuilder(schema), append(d.inputs, operator.Input{Name: fmt.Sprint("in", i), Schema: schema})
	}
	var now int64
	for range rows {
		now += random.Int64N(5) * int64(time.Millisecond)
		columns := builders[random.IntN(inputs)].Columns()
		columns[0].AppendText(symbols[random.IntN(keys)])
		columns[1].AppendLong(now)
		columns[2].AppendDouble(random.Float64())
		columns[3].AppendDouble(random.Float64())
	}
	for input, builder := range builders {
		whole, err := builder.Batch()
		require.NoError(t, err)
		d.whole = append(d.whole, whole)
		for from := 0; from < whole.Len(); from += batchRows {
			d.batches = append(d.batches, dealtBatch{whole.Slice(from, min(from+batchRows, whole.Len())), input})
		}
	}
	slices.SortStableFunc(d.batches, func(x, y dealtBatch) int { return cmp.Compare(x.Columns()[1].Longs()[0], y.Columns()[1].Longs()[0]) })
	return d
}

type counter struct {
	operator.Discard
	rows int
}

func (c *counter) Emit(b table.Batch) error {
	c.rows += b.Len()
	return nil
}

// run returns the number of rows that came out.
func (d dealt) run(t testing.TB, config operator.Config) int {
	op, err := config.Build(d.inputs...)
	out := new(counter)
	for i := 0; i < len(d.batches) && err == nil; i++ {
		err = op.Push(d.batches[i].input, d.batches[i].Batch, out)
	}
	for i := 0; i < len(d.inputs) && err == nil; i++ {
		err = op.Signal(i, operator.End{}, out)
	}
	require.NoError(t, err)
	return out.rows
}

func (d dealt) measure(b *testing.B, want int, run func() int) {
	b.ReportAllocs()
	for b.Loop() {
		require.Equal(b, want, run())
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*d.rows), "ns/row")
}

const benchRows = 2_000_000

func BenchmarkMerge(b *testing.B) {
	for _, inputs := range []int{2, 10, 100} {
		b.Run(fmt.Sprint("inputs=", inputs), func(b *testing.B) {
			d := deal(b, 10_000_000, inputs, 1000, 4096)
			b.Run("weir", func(b *testing.B) { d.measure(b, d.rows, func() int { return d.run(b, merge.Config{Using: "time"}) }) })
			b.Run("heap", func(b *testing.B) { d.measure(b, d.rows, d.mergeByHeap) })
		})
	}
}

// heads is the baseline: a heap of the inputs' remaining times. It only finds
// the order, and copies no column.
type heads [][]int64

func (h heads) Len() int           { return len(h) }
func (h heads) Less(i, j int) bool { return h[i][0] < h[j][0] }
func (h heads) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(x any)        { *h = append(*h, x.([]int64)) }
func (h *heads) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func (d dealt) mergeByHeap() (rows int) {
	var h heads
	for _, whole := range d.whole {
		heap.Push(&h, whole.Column("time").Longs())
	}
	for ; len(h) > 0; rows++ {
		if h[0] = h[0][1:]; len(h[0]) == 0 {
			heap.Pop(&h)
		} else {
			heap.Fix(&h, 0)
		}
	}
	return rows
}

func BenchmarkGroups(b *testing.B) {
	for _, groups := range []int{1, 1000, 100_000} {
		b.Run(fmt.Sprint(groups), func(b *testing.B) {
			d := deal(b, benchRows, 2, groups, 4096)
			d.measure(b, d.rows, func() int { return d.run(b, merge.Config{Using: "time", GroupBy: []string{"sym"}}) })
		})
	}
}

func BenchmarkAsOf(b *testing.B) {
	for _, keys := range []int{1, 1000, 100_000} {
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			d := deal(b, benchRows, 2, keys, 4096)
			d.measure(b, d.whole[0].Len(), func() int { return d.run(b, merge.AsOf{Time: "time", Key: []string{"sym"}}) })
		})
	}
}

func BenchmarkLookup(b *testing.B) {
	d := deal(b, benchRows, 2, 1000, 4096)
	d.measure(b, d.whole[0].Len(), func() int { return d.run(b, merge.Lookup{Key: []string{"sym"}}) })
}

var windowOfTrades = merge.WindowJoin{
	Time: "time", Key: []string{"sym"}, Between: seconds(-10, 0), Metrics: expr.List("n = count()", "mean = avg(price)", "high = max(price)"),
}

func BenchmarkBatches(b *testing.B) {
	d := deal(b, benchRows, 2, 1000, 4096)
	for name, config := range everyOperator() {
		b.Run(name, func(b *testing.B) { d.measure(b, d.run(b, config), func() int { return d.run(b, config) }) })
	}
}

// The right input is a table of distinct keys, which comes first. Nine left rows in ten match.
func BenchmarkJoin(b *testing.B) {
	schema, random := table.MustSchema("id LONG, x DOUBLE, y LONG"), rand.New(rand.NewPCG(1, 2))
	batches := func(ids []int) (all []table.Batch) {
		for chunk := range slices.Chunk(ids, 4096) {
			longs := make([]int64, len(chunk))
			for i, id := range chunk {
				longs[i] = int64(id)
			}
			batch, err := table.NewBatch(schema, column.Longs(longs), column.Doubles(make([]float64, len(chunk))), column.Longs(longs))
			require.NoError(b, err)
			all = append(all, batch)
		}
		return all
	}
	for _, keys := range []int{10, 10_000, benchRows} {
		ids := random.Perm(benchRows)
		for i := range ids {
			ids[i] = ids[i]%keys + keys/10
		}
		facts, rows := batches(random.Perm(keys)), batches(ids)
		for _, kind := range []merge.Kind{merge.Inner, merge.Left, merge.Semi} {
			b.Run(fmt.Sprintf("%s/keys=%d", kind, keys), func(b *testing.B) {
				want := benchRows * 9 / 10
				if kind == merge.Left {
					want = benchRows
				}
				dealt{rows: benchRows}.measure(b, want, func() int {
					out := new(counter)
					op, err := merge.Join{Key: []string{"id"}, Kind: kind}.Build(operator.Input{Name: "rows", Schema: schema}, operator.Input{Name: "facts", Schema: schema})
					for input, all := range slices.Backward([][]table.Batch{rows, facts}) {
						for _, batch := range all {
							err = cmp.Or(err, op.Push(input, batch, out))
						}
						err = cmp.Or(err, op.Signal(input, operator.End{}, out))
					}
					require.NoError(b, err)
					return out.rows
				})
			})
		}
	}
}

func everyOperator() map[string]operator.Config {
	return map[string]operator.Config{
		"merge":   merge.Config{Using: "time", Label: "from"},
		"arrival": merge.Config{Using: "time", Ties: merge.TiesArrival},
		"groups":  merge.Config{Using: "time", GroupBy: []string{"sym"}},
		"asof":    merge.AsOf{Time: "time", Key: []string{"sym"}},
		"union":   merge.Union{Label: "from"},
		"nearest": merge.AsOf{Time: "time", Key: []string{"sym"}, Direction: merge.Nearest, Within: time.Second},
		"window":  windowOfTrades,
		"between": merge.Join{Key: []string{"sym"}, Kind: merge.Left, Time: "time", Between: seconds(0, 1)},
		"lookup":  merge.Lookup{Key: []string{"sym"}},
	}
}

func BenchmarkOneRow(b *testing.B) {
	d := deal(b, benchRows/20, 2, 1000, 1)
	for name, config := range everyOperator() {
		b.Run(name, func(b *testing.B) { d.measure(b, d.run(b, config), func() int { return d.run(b, config) }) })
	}
}
