package reactive_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

// The files hold this config's state after the first rows, in version 1 of the
// format. Neither they nor the config may change.
func TestVersion1StateOpens(t *testing.T) {
	config := reactive.Trigger{
		Key: bySym, Time: "time", TTL: time.Hour, History: 2, Functions: ownFunctions(),
		When: "id % 3 != 0", Cooldown: 4 * time.Second,
	}
	for i, source := range []string{
		"prev(sym)", "move(x, 2)", "ffill(x, 2)", "changed(x)", "rising(x > 2)", "ema(x, 2)", "ewmMean(x, 0.5)", "rsi(x, 2)",
		"cumsum(id)", "cumavg(x)", "cumcount(x)", "cummax(x)", "cumvar(x)", "cumwavg(x, id)", "cumcorr(x, id)",
		"mstd(x, 4)", "mmax(x, 4)", "mmin(x, 4)", "mmed(x, 3)", "mcovar(x, id, 4)", `tmsum(time, x, "5s")`, "lastThree(x)",
	} {
		config.Metrics = append(config.Metrics, expr.Named{Name: fmt.Sprint("m", i), Expr: source})
	}
	var rows [][]any
	for id := range 20 {
		rows = append(rows, []any{id, "ab"[id/2%2:][:1], time.Unix(int64(id), 0), []any{0.1, 7.0, nil, 3.3, 2.0}[id%5], "NEW"})
	}
	const columns = "id LONG, sym SYMBOL, time TIMESTAMP, x DOUBLE, status SYMBOL"
	for name, schema := range map[string]*table.Schema{"appended": table.MustSchema(columns), "revised": optest.Revised(t, columns, "id")} {
		feed := optest.Batch(t, schema, rows)
		unbroken, restored := build(t, config, schema), build(t, config, schema)
		require.NoError(t, unbroken.Push(0, feed.Slice(0, 14), operator.Discard{}))
		state, err := os.ReadFile("testdata/" + name + "-1.state")
		require.NoError(t, err)
		require.NoError(t, restored.(operator.Saver).Restore(state))
		for row := 14; row < feed.Len(); row++ {
			var sent, states [2]table.Batch
			for i, op := range []operator.Operator{unbroken, restored} {
				out := &collector{rows: table.NewBuilder(op.Schema())}
				require.NoError(t, op.Push(0, feed.Slice(row, row+1), out))
				sent[i], err = out.rows.Batch()
				require.NoError(t, err)
				states[i], err = op.(operator.Stateful).State()
				require.NoError(t, err)
			}
			optest.Identical(t, sent[0], sent[1], name)
			optest.Identical(t, states[0], states[1], name)
		}
	}
}

// collector keeps the rows that an operator emits.
type collector struct {
	operator.Discard
	rows *table.Builder
}

func (c *collector) Emit(b table.Batch) error {
	c.rows.AppendRange(b, 0, b.Len())
	return nil
}
