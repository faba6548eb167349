package dag_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func TestStartReportsEveryError(t *testing.T) {
	g := dag.New()
	feed := g.Source("feed", readings)
	broken := feed.Then("broken", operator.Filter{Where: "vv > 0"})
	broken.Then("after", byID).Table()
	feed.Then("feed", byID)
	feed.Then("2nd", byID)
	feed.Then("empty", nil)
	g.Add("foreign", byID, dag.New().Source("other", readings))
	g.Source("shapeless", nil)
	g.SourceWith("forgetful", readings, dag.SourceConfig{Time: "time", TTL: 1})
	feed.Side("duplicates").Each(ignore)
	feed.Keyed()
	feed.Into(table.New(table.MustSchema("w DOUBLE")))

	require.ErrorIs(t, feed.AppendRow(t.Context(), 1, nil, nil), dag.ErrNotStarted)
	_, err := g.Start(t.Context())
	for _, want := range []string{
		`broken: `, `no column "vv"`, "feed: another node has this name", "not a valid name", "empty: a step needs a config",
		"foreign: input 1 is not part of this graph", "shapeless: a source needs a schema", "needs statusColumn and rowKey",
		`no side output "duplicates"`, "needs a key", "do not fit the table",
	} {
		require.ErrorContains(t, err, want)
	}
	require.NotContains(t, err.Error(), "after", "a step after a broken one has nothing of its own to report")
	var nodeErr *dag.NodeError
	require.ErrorAs(t, err, &nodeErr)
	require.Equal(t, "broken", nodeErr.Node)
}

func TestFanOutStateAndStats(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		tagged := feed.Then("tagged", byID)
		bars, latest := tagged.Then("bars", totals), tagged.Keyed()
		out, late := bars.Table(), bars.Rejected().Then("reasons", operator.Select{Columns: expr.List("id", "reason")}).Table()
		run := start(t, g)
		send(t, feed, "1 1 1\n2 2 2\n1 1 5\n3 12 7\n4 3 9")
		require.NoError(t, run.Flush(t.Context()))
		optest.Equal(t, "total\n7", all(t, out))
		optest.Equal(t, "id\n4", all(t, late))
		optest.Equal(t, "v\n5\n2\n7\n9", all(t, latest))

		found, err := g.Node("tagged")
		require.NoError(t, err)
		state, err := found.State(t.Context())
		require.NoError(t, err)
		optest.Equal(t, "v\n5\n2\n7\n9", state)
		_, err = g.Node("taged")
		require.ErrorContains(t, err, `did you mean "tagged"`)

		require.NoError(t, run.Finish(t.Context()))
		optest.Equal(t, "total\n7\n7", all(t, out))
		run.Close()
		stats := bars.Stats()
		require.Equal(t, [3]int64{5, 2, 1}, [3]int64{stats.In, stats.Out, stats.Rejected})
		require.Equal(t, 4, tagged.Stats().Keys)
	})
}

func TestAddAndDropWhileRunning(t *testing.T) {
	eachWorkerCount(t, func(t *testing.T, g *dag.Graph) {
		feed := g.Source("feed", readings)
		tagged := feed.Then("tagged", byID)
		positive := tagged.Then("positive", operator.Filter{Where: "v > 0"})
		run := start(t, g)
		send(t, feed, "1 1 1")

		var bars *dag.Node
		var out *table.Table
		require.NoError(t, run.Edit(t.Context(), func() error {
			bars = positive.Then("bars", totals)
			out = bars.Table()
			return bars.Err()
		}))
		require.ErrorContains(t, tagged.Then("wrong", status.Config{}).Err(), "key is missing")
		send(t, feed, "2 2 2\n3 11 4")
		require.ErrorContains(t, positive.Drop(), "while bars reads it")
		require.NoError(t, run.Edit(t.Context(), bars.Drop))
		require.NoError(t, tagged.Then("bars", totals).Err(), "a dropped node's name is free")
		require.NoError(t, run.Finish(t.Context()))
		optest.Equal(t, "total\n2", all(t, out))
		require.ErrorIs(t, tagged.Then("tooLate", totals).Err(), dag.ErrEnded)
	})
}

func TestString(t *testing.T) {
	g := dag.New()
	g.Source("feed", table.MustSchema("id LONG")).Then("tagged", byID)
	require.Equal(t, []string{"feed = source: id LONG", "tagged = status.Config of feed: id LONG, status SYMBOL"}, strings.Split(g.String(), "\n"))
}

func TestCheckPartition(t *testing.T) {
	build := func(key string, steps ...operator.Config) error {
		g := dag.New()
		node := g.Add("tape", merge.Config{Using: "time"}, g.Source("a", readings), g.Source("b", readings))
		for i, step := range steps {
			node = node.Then("step"+string(rune('1'+i)), step)
		}
		return g.CheckPartition(key)
	}
	rename := operator.Select{Columns: expr.List("trade = id", "id = v")}
	require.NoError(t, build("id", rename, status.Config{Key: []string{"trade"}}))
	require.ErrorContains(t, build("id", rename, byID), `step2: key [id] does not include the partition column "trade"`)
	require.ErrorContains(t, build("id", totals), "step1: ")
	require.ErrorContains(t, build("id", custom{}), "not an operator.Partitioner")
	require.ErrorContains(t, build("sym"), `a: partition key: no column "sym"`)
}

func TestCheckPartitionWithAWholeTable(t *testing.T) {
	build := func(more func(joined, venues *dag.Node)) error {
		g := dag.New()
		trades := g.Source("trades", table.MustSchema("id LONG, venue SYMBOL"))
		venues := g.Source("venues", table.MustSchema("venue SYMBOL, fee DOUBLE")).Then("paid", operator.Filter{Where: "fee > 0"})
		more(g.Add("joined", merge.Lookup{Key: []string{"venue"}}, trades, venues), venues)
		return g.CheckPartition("id")
	}
	require.NoError(t, build(func(joined, _ *dag.Node) { joined.Then("latest", byID) }))
	require.ErrorContains(t, build(func(joined, _ *dag.Node) { joined.Then("latest", status.Config{Key: []string{"venue"}}) }),
		`latest: key [venue] does not include the partition column "id"`)
	require.ErrorContains(t, build(func(_, venues *dag.Node) { venues.Then("other", operator.Filter{Where: "fee > 1"}) }),
		`venues: partition key: no column "id"`)
}
