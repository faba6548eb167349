package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// longBatches mostly feeds the input that is furthest behind. Every batch has its
// own dictionary, and symbols keep changing, so the shared one gets trimmed.
func longBatches(t *testing.T, random *rand.Rand, schema *table.Schema, inputs int) (events []optest.Event) {
	reached, id := make([]int64, inputs), 0
	for range 40 {
		input := slices.Index(reached, slices.Min(reached))
		if random.IntN(6) == 0 {
			input = random.IntN(inputs)
		}
		rows, nulls, spread := table.NewBuilder(schema), random.IntN(15) == 0, 2+random.Int64N(3)
		for range 256 + random.IntN(1<<(8+random.IntN(5))) {
			reached[input], id = reached[input]+random.Int64N(spread), id+1
			var price any = float64(id) / 2
			if nulls && id%7 == 0 {
				price = nil
			}
			require.NoError(t, rows.AppendRow(fmt.Sprint("s", id), reached[input], price, id, -id))
		}
		batch, err := rows.Batch()
		require.NoError(t, err)
		events = append(events, optest.Event{Input: input, Rows: batch})
		switch random.IntN(15) {
		case 0:
			events = append(events, idle(input))
		case 1:
			reached[input] += 100
			events = append(events, optest.Event{Input: input, Signal: operator.Watermark{Column: "n", At: reached[input]}})
		}
	}
	return events
}

// Only long batches are merged where they lie, without a copy in the pool.
func TestLongBatchesMergeAsShortOnesDo(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, n LONG, price DOUBLE, id LONG, other LONG")
	for seed := range uint64(6) {
		s := newScript(t, slices.Repeat([]*table.Schema{schema}, 2+int(seed%2))...)
		long := longBatches(t, rand.New(rand.NewPCG(seed, 9)), schema, len(s.inputs))
		var short []optest.Event
		for _, e := range long {
			if e.Signal != nil {
				short = append(short, e)
			}
			for from := 0; from < e.Rows.Len(); from += 200 {
				short = append(short, optest.Event{Input: e.Input, Rows: e.Rows.Slice(from, min(from+200, e.Rows.Len()))})
			}
		}
		config := merge.Config{Using: "n", Label: "from"}
		want, got := s.once(config, short...), s.once(config, long...)
		optest.Identical(t, want.Rows, got.Rows, "rows")
		optest.Identical(t, want.State, got.State, "held rows")
		require.Equal(t, want.Watermarks, got.Watermarks)
		require.Equal(t, want.Rejected.Len(), got.Rejected.Len())
		require.Equal(t, want.Stats.Held, got.Stats.Held)
	}
}
