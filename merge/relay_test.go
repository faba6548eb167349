package merge_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/state/rowstate"
	steps "github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// tagCounter passes rows on, with their tags or without, and counts those that came with handles.
type tagCounter struct {
	Strips bool
	count  *int
}

func (c tagCounter) Build(inputs ...operator.Input) (operator.Operator, error) {
	return &countingOperator{tagCounter: c, schema: inputs[0].Schema}, nil
}

type countingOperator struct {
	steps.Link
	tagCounter
	schema *table.Schema
}

func (o *countingOperator) Schema() *table.Schema { return o.schema }
func (o *countingOperator) Save() ([]byte, error) { return nil, nil }
func (o *countingOperator) Restore([]byte) error  { return nil }

func (o *countingOperator) tags() *rowstate.Tags {
	if o.Strips {
		return nil
	}
	return o.In
}

func (o *countingOperator) Push(_ int, b table.Batch, out operator.Output) error {
	if o.In != nil && o.In.Keys != nil {
		*o.count += b.Len()
	}
	return o.Send(out, b, o.tags())
}

func (o *countingOperator) Signal(_ int, s operator.Signal, out operator.Output) error {
	if _, isFinal := s.(operator.Final); !isFinal {
		return nil
	}
	o.Out = o.tags()
	return out.Signal(s)
}

// Handles are reused all the time here, and a checkpoint asks for their keys while rows are held.
func TestHandlesChangeNoResult(t *testing.T) {
	schema := table.MustSchema("id LONG, time TIMESTAMP, v LONG")
	tag := status.Config{Key: []string{"id"}, Time: "time", TTL: 20 * time.Second, DeleteWhen: "v == 0"}
	for _, config := range []operator.Config{onTime, merge.AsOf{Time: "time", Retain: time.Hour}} {
		for seed := range uint64(6) {
			var withHandles int
			result := func(strips bool) table.Batch {
				var all *table.Table
				var sources [2]*dag.Source
				start := func() *dag.Run {
					g := dag.NewWith(dag.Config{Logger: slog.New(slog.DiscardHandler)})
					sources = [2]*dag.Source{g.Source("x", schema), g.Source("y", schema)}
					second := sources[b].Stream
					if _, isMerge := config.(merge.Config); isMerge {
						second = second.Then("b", tag).Stream
					}
					last := g.Add("both", config, sources[a].Then("a", tag), second).
						Then("count", tagCounter{strips, &withHandles}).Then("large", operator.Filter{Where: "v > 1"})
					if all == nil {
						all = table.New(last.Schema())
					}
					last.Each(func(_ context.Context, b table.Batch) error { return all.Append(b) })
					run, err := g.Start(t.Context())
					require.NoError(t, err)
					return run
				}
				run, random, now := start(), rand.New(rand.NewPCG(seed, 1)), [2]int64{}
				for n := range 300 {
					input := n / 13 % 2
					now[input] += random.Int64N(3)
					require.NoError(t, sources[input].AppendRow(t.Context(), random.IntN(15), time.Unix(now[input], 0), random.IntN(4)))
					if n == 100+int(seed)*17 {
						var state bytes.Buffer
						require.NoError(t, run.Save(t.Context(), &state))
						run.Close()
						run = start()
						require.NoError(t, run.Load(t.Context(), &state))
					}
				}
				require.NoError(t, run.Finish(t.Context()))
				run.Close()
				rows, err := table.Concat(all)
				require.NoError(t, err)
				return rows
			}
			optest.Identical(t, result(true), result(false), fmt.Sprintf("%T", config))
			require.Greater(t, withHandles, 40)
		}
	}
}

func TestARowThatAFilterLetsThroughKeepsItsPlaceBehindAsOf(t *testing.T) {
	ctx, g := t.Context(), dag.New()
	trades, quotes := g.Source("trades", table.MustSchema("id LONG, time TIMESTAMP, v LONG")), g.Source("quotes", table.MustSchema("time TIMESTAMP, bid LONG"))
	large := trades.Then("tagged", status.Config{Key: []string{"id"}}).Then("large", operator.Filter{Where: "v > 0"})
	out := g.Add("quoted", merge.AsOf{Time: "time"}, large, quotes).
		Then("bars", timeseries.Config{Time: "time", Size: time.Minute, Metrics: expr.List("opening = first(id)")}).Table()
	run, err := g.Start(ctx)
	require.NoError(t, err)
	defer run.Close()
	for _, row := range [][2]int{{1, 0}, {2, 5}, {1, 7}} {
		require.NoError(t, trades.AppendRow(ctx, row[0], time.Unix(1, 0), row[1]))
	}
	require.NoError(t, run.Finish(ctx))
	require.Equal(t, [][]any{{int64(1)}}, foldedColumns(t, out, "opening"))
}

// Row 1 is sent again too late. Once it is deleted, row 3 has its handle.
func TestARejectedResendDoesNotHideTheRowsDelete(t *testing.T) {
	schema := table.MustSchema("id LONG, time TIMESTAMP, flag SYMBOL")
	flagged := dag.SourceConfig{StatusColumn: "flag", RowKey: []string{"id"}, Time: "time", TTL: time.Hour}
	rows := [][]any{{1, 10, "NEW"}, {2, 20, "NEW"}, {1, 10, "NEW"}, {4, 10, "NEW"}, {1, 10, "DELETE"}, {4, 10, "DELETE"}, {3, 21, "NEW"}}
	joins := []operator.Config{
		merge.AsOf{Time: "time", Retain: time.Second},
		merge.WindowJoin{Time: "time", Between: []time.Duration{-time.Second, 0}, Metrics: expr.List("n = count()")},
	}
	for _, join := range joins {
		for restartAt := range 2 * len(rows) {
			var trades *dag.Source
			var ids, rejected []int64
			collect := func(all *[]int64) func(context.Context, table.Batch) error {
				return func(_ context.Context, b table.Batch) error {
					*all = append(*all, b.Columns()[0].Longs()...)
					return nil
				}
			}
			start := func() (*dag.Run, *dag.Source) {
				g := dag.NewWith(dag.Config{Logger: slog.New(slog.DiscardHandler)})
				trades = g.SourceWith("trades", schema, flagged)
				left, quotes := trades.Stream, g.Source("quotes", table.MustSchema("time TIMESTAMP, bid LONG"))
				if restartAt >= len(rows) {
					left = g.Add("both", merge.Union{}, trades, g.SourceWith("others", schema, flagged)).Stream
				}
				joined := g.Add("joined", join, left, quotes)
				joined.Rejected().Each(collect(&rejected))
				joined.Then("total", timeseries.Config{Metrics: expr.List("ids = sum(id)")}).Each(collect(&ids))
				run, err := g.Start(t.Context())
				require.NoError(t, err)
				t.Cleanup(run.Close)
				return run, quotes
			}
			run, quotes := start()
			for _, at := range []int64{9, 15, 17, 30} {
				require.NoError(t, quotes.AppendRow(t.Context(), time.Unix(at, 0), 1))
			}
			for i, row := range rows {
				if i == restartAt%len(rows) {
					var state bytes.Buffer
					require.NoError(t, run.Save(t.Context(), &state))
					run, _ = start()
					require.NoError(t, run.Load(t.Context(), &state))
				}
				require.NoError(t, trades.AppendRow(t.Context(), row[0], time.Unix(int64(row[1].(int)), 0), row[2]))
			}
			require.Equal(t, []int64{1, 3, 2, 5}, ids, "%T", join)
			require.Equal(t, []int64{1, 4, 4}, rejected, "%T", join)
		}
	}
}
