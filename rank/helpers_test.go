package rank_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func oneOf(random *rand.Rand, values ...any) any { return values[random.IntN(len(values))] }

// awkwardNumber is often a tie, and sometimes null, NaN or a zero of either sign.
func awkwardNumber(random *rand.Rand) any {
	if random.IntN(5) == 0 {
		return oneOf(random, nil, math.NaN(), 0.0, math.Copysign(0, -1), math.Inf(1))
	}
	return float64(random.IntN(12)-4) / 4
}

func flag(random *rand.Rand) any {
	return oneOf(random, "NEW", "NEW", "NEW", "UPDATE", "UPDATE", "UPDATE", "UPDATE", "DELETE", "DELETE", "AMEND")
}

func finalID(t *testing.T, id any) optest.Event {
	return optest.Event{Signal: operator.Final{Keys: optest.Batch(t, table.MustSchema("id LONG"), [][]any{{id}})}}
}

func build(config operator.Config, schema *table.Schema) (operator.Operator, error) {
	return config.Build(operator.Input{Name: "in", Schema: schema})
}

// mustBeFlat feeds a chain of steps the batches that next makes, and checks that the last
// step holds no more at the end than a tenth of the way.
func mustBeFlat(t *testing.T, next func(i int) table.Batch, configs ...operator.Config) {
	t.Helper()
	bytesAfter := func(batches int) int {
		c := optest.Case{Config: configs[0], Then: configs[1:], KeepOpen: true}
		for i := range batches {
			c.Events = append(c.Events, optest.Event{Rows: next(i)})
		}
		got := optest.Once(t, c)
		require.Zero(t, got.Rejected.Len())
		require.NotZero(t, got.Rows.Len())
		return got.Stats.Bytes
	}
	early, late := bytesAfter(40), bytesAfter(400)
	require.Positive(t, early)
	require.LessOrEqual(t, late, early*3/2)
}

// endlessTrades returns what makes batch i of a stream with a trade a second.
func endlessTrades(t *testing.T) func(i int) table.Batch {
	schema := table.MustSchema(tradeColumns)
	return func(i int) table.Batch {
		var rows [][]any
		for id := 50 * i; id < 50*i+50; id++ {
			rows = append(rows, []any{id, time.Unix(int64(id), 0), string(rune('A' + id%7)), id * 7919 % 1000})
		}
		return optest.Batch(t, schema, rows)
	}
}
