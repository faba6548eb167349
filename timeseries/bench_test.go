package timeseries_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// A tape is an endless made-up feed of trades in 1,000 symbols, 500 a second.
// It repeats one stretch at later times and with later ids.
type tape struct {
	batches    []table.Batch
	times, ids []int64
	at         int
}

const stretch = 1 << 17

func newTape(tb testing.TB, batchRows int, corrections bool) *tape {
	schema := table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE, id LONG, flag SYMBOL")
	if corrections {
		schema = optest.Revised(tb, schema.String(), "id")
	}
	random, names := rand.New(rand.NewPCG(1, 1)), make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprintf("S%03d", i)
	}
	t := &tape{times: make([]int64, stretch), ids: make([]int64, stretch)}
	syms, ops, prices, sizes := make([]int32, stretch), make([]int32, stretch), make([]float64, stretch), make([]float64, stretch)
	for i, price := 0, 100.0; i < stretch; i++ {
		price += random.NormFloat64() / 1000
		syms[i], t.times[i], t.ids[i] = random.Int32N(1000), int64(i)*2e6, int64(i)
		prices[i], sizes[i] = price, float64(1+random.IntN(499))
		if old := i - 1 - random.IntN(1000); corrections && old >= 0 && random.IntN(10) == 0 {
			syms[i], t.times[i], t.ids[i], ops[i] = syms[old], t.times[old], t.ids[old], rowstate.Update
		}
	}
	sym, err := column.FromCodes(syms, column.NewDictionary(column.Strings(names)))
	require.NoError(tb, err)
	flag := column.NewBuilder(column.Symbol)
	rowstate.FillStatus(flag, ops)
	all, err := table.NewBatch(schema, sym, column.Timestamps(t.times), column.Doubles(prices), column.Doubles(sizes), column.Longs(t.ids), flag.Vector())
	require.NoError(tb, err)
	for from := 0; from < stretch; from += batchRows {
		t.batches = append(t.batches, all.Slice(from, from+batchRows))
	}
	return t
}

func (t *tape) next() table.Batch {
	b := t.batches[t.at%len(t.batches)]
	times, ids := b.Columns()[1].Longs(), b.Columns()[4].Longs()
	for i := range times {
		times[i] += stretch * 2e6
	}
	for i := 0; i < len(ids) && b.Schema().StatusIndex() >= 0; i++ {
		ids[i] += stretch
	}
	t.at++
	return b
}

func bars() timeseries.Config {
	return timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Metrics: expr.List(
		"open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)",
		"volume = sum(size)", "vwap = wavg(price, size)")}
}

// warm returns a function that pushes a batch, once the operator has reached its steady state.
func warm(tb testing.TB, config timeseries.Config, feed *tape) func() {
	op, err := config.Build(operator.Input{Schema: feed.batches[0].Schema()})
	require.NoError(tb, err)
	push := func() {
		if err := op.Push(0, feed.next(), operator.Discard{}); err != nil {
			tb.Fatal(err)
		}
	}
	for range len(feed.batches) * int(2+2*config.Size/(stretch*2e6)) {
		push()
	}
	return push
}

func measure(b *testing.B, config timeseries.Config, batchRows int, corrections bool) {
	push := warm(b, config, newTape(b, batchRows, corrections))
	b.ReportAllocs()
	for b.Loop() {
		push()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*batchRows), "ns/row")
}

// BenchmarkSliding keeps the step, and so the number of windows sent, the same.
func BenchmarkSliding(b *testing.B) {
	for _, ratio := range []int{1, 2, 100} {
		config := bars()
		config.Size, config.Step = time.Duration(ratio)*time.Minute, time.Minute
		b.Run(fmt.Sprintf("ratio=%d", ratio), func(b *testing.B) { measure(b, config, 4096, false) })
	}
}

func BenchmarkStreamClock(b *testing.B) {
	config := bars()
	config.Clock = timeseries.ClockStream
	measure(b, config, 4096, false)
}

func BenchmarkSessions(b *testing.B) {
	config := bars()
	config.Size, config.Gap = 0, 7*time.Second
	measure(b, config, 4096, false)
}

func BenchmarkCorrections(b *testing.B) {
	config := bars()
	config.Delay = 5 * time.Second
	b.Run("close", func(b *testing.B) { measure(b, config, 4096, true) })
	config.Emit = timeseries.EmitImmediate
	b.Run("immediate", func(b *testing.B) { measure(b, config, 4096, true) })
	b.Run("one row", func(b *testing.B) { measure(b, config, 1, true) })
}
