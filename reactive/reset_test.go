package reactive_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

func TestResetOn(t *testing.T) {
	schema := optest.Revised(t, "id LONG, day LONG, x LONG, status SYMBOL", "id")
	result := optest.Feed(t, reactive.Config{ResetOn: "day", History: 9, Metrics: total()}, optest.Rows(t, schema,
		"1 1 1 NEW\n2 1 2 NEW\n3 2 4 NEW\n4 - 8 NEW\n5 - 16 NEW\n1 1 0 UPDATE\n3 1 4 UPDATE\n3 0 0 DELETE\n4 1 8 UPDATE"))
	optest.Equal(t, `id status total
		1 NEW    1
		2 NEW    3
		3 NEW    4
		4 NEW    8
		5 NEW    24
		1 UPDATE 0
		2 UPDATE 2
		3 UPDATE 6
		3 DELETE 6
		4 UPDATE 10
		5 UPDATE 16`, result.Rows)

	result = optest.Feed(t, reactive.Config{ResetOn: "cumsum(x) > 2", Metrics: total()}, optest.Rows(t, table.MustSchema("x LONG"), "1\n1\n1\n1"))
	optest.Equal(t, "total\n1\n2\n1\n2", result.Rows)

	result = optest.Feed(t, reactive.Trigger{ResetOn: "day", When: "x > 0"}, optest.Rows(t, table.MustSchema("day LONG, x LONG"), "1 1\n1 2\n2 3"))
	optest.Equal(t, "x\n1\n3", result.Rows)

	_, err := reactive.Config{ResetOn: "total", Metrics: total()}.Build(operator.Input{Schema: schema})
	require.ErrorContains(t, err, `resetOn: no column "total"`)
}

// Each period must come out, to the bit, as a stream of its own would.
func TestResetOnAgainstModel(t *testing.T) {
	list := append(formulas(), formula{source: "cumnunique(n)"})
	for seed, list := range slices.Collect(slices.Chunk(list, 24)) {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 4)), keys: 2}
		seconds := int64(10 + 15*(seed%3))
		config := reactive.Config{
			Key: bySym, Time: "time", ResetOn: fmt.Sprintf(`truncate(time, "%ds")`, seconds), History: []int{2, 8, 100}[g.IntN(3)],
			TTL: time.Duration(seed%2) * 20 * time.Second, Metrics: metricsOf(list), Functions: ownFunctions(),
		}
		computed := map[string][]model.Row{}
		m := model.Reactive{Key: []int{symAt}, RowKey: []int{idAt}, Time: timeAt, History: config.History, TTL: config.TTL}
		m.Compute = func(rows []model.Row) (metrics []model.Row, passes []bool) {
			period := func(row int) int64 { return rows[row][timeAt].(time.Time).Unix() / seconds }
			for from, to := 0, 0; from < len(rows); from = to {
				for to < len(rows) && period(to) == period(from) {
					to++
				}
				key := fmt.Sprint(rows[from:to])
				if computed[key] == nil {
					computed[key] = fromScratch(t, config.Metrics, rows[from:to])
				}
				for _, row := range computed[key] {
					metrics, passes = append(metrics, row[tagAt+1:]), append(passes, true)
				}
			}
			return metrics, passes
		}
		feed := g.corrections(70)
		for _, row := range feed {
			m.Apply(row[:tagAt+1], row[tagAt+1].(string))
		}
		result := optest.Feed(t, config, optest.Batch(t, optest.Revised(t, randomColumns+", status SYMBOL", "id"), feed))
		for i, row := range m.Sent {
			m.Sent[i] = slices.Insert(row[:len(row)-1], tagAt+1, row[len(row)-1])
		}
		optest.Identical(t, optest.Batch(t, result.Rows.Schema(), m.Sent), result.Rows, fmt.Sprint("seed ", seed))

		rows := slices.MaxFunc(m.Lives(), func(a, b []model.Row) int { return len(a) - len(b) })
		want, _ := m.Compute(rows)
		for i := range want {
			want[i] = slices.Concat(rows[i], want[i])
		}
		config.TTL = 0
		appended := optest.Feed(t, config, optest.Batch(t, table.MustSchema(randomColumns), rows)).Rows
		optest.Identical(t, optest.Batch(t, appended.Schema(), want), appended, fmt.Sprint("appended, seed ", seed))
	}
}

func TestEndedPeriodsAreFreed(t *testing.T) {
	for _, rowKey := range [][]string{nil, {"id"}} {
		schema := table.MustSchema("id LONG")
		op := build(t, reactive.Config{ResetOn: "div(id, 7)", RowKey: rowKey, Metrics: expr.List("a = mavg(id, 5)", "b = mmed(id, 5)")}, schema)
		var sizes []int
		for batch := range int64(100) {
			ids := make([]int64, 140)
			for i := range ids {
				ids[i] = 140*batch + int64(i)
			}
			b, err := table.NewBatch(schema, column.Longs(ids))
			require.NoError(t, err)
			require.NoError(t, op.Push(0, b, operator.Discard{}))
			sizes = append(sizes, op.(operator.Reporter).Stats().Bytes)
		}
		require.Less(t, sizes[99], sizes[9]*5/4)
	}
}
