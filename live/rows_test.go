package live

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

func TestQueries(t *testing.T) {
	s := serveTrades(t, Config{})
	assert.Empty(t, s.csv("/nodes/tagged/rows", "sort", "id"))
	for _, trade := range [][]any{{1, "A", 50}, {2, "B", 7}, {3, "A", 9}, {4, "B", nil}, {5, "C", 1}, {1, "A", 5}, {5, "C", 0}, {6, "C", 0}} {
		s.trade(trade...)
	}
	for _, part := range []string{"/nodes/tagged/rows", "/nodes/tagged/state"} {
		assert.Equal(t, "1,A,5 2,B,7 3,A,9 4,B,", s.csv(part))
		assert.Equal(t, "2,B,7 3,A,9", s.csv(part, "where", "price > 5"))
		assert.Equal(t, "2,B,7 4,B, 1,A,5", s.csv(part, "sort", "sym desc, price", "limit", "3"))
		assert.Empty(t, s.csv(part, "limit", "0"))
		assert.Equal(t, `{"id":3,"sym":"A","price":9}`+"\n", s.get(part, "where", "id == 3").text)

		arrows, err := tableio.NewReader(strings.NewReader(s.get(part, "format", "arrows").text), tableio.Options{Format: tableio.ArrowStream})
		require.NoError(t, err)
		all, err := table.ReadAll(arrows)
		require.NoError(t, err)
		assert.Equal(t, 4, all.Len())
	}
	assert.Equal(t, "3,A,9 4,B,", s.csv("/nodes/tagged/rows", "limit", "2"), "the newest")
	assert.Equal(t, "1,A,5 2,B,7", s.csv("/nodes/tagged/state", "limit", "2"), "the first")
	assert.Equal(t, "1,A,50 1,A,5", s.csv("/nodes/trades/rows", "where", "id == 1"))
	assert.Regexp(t, `^\{"id":6,.*"reason":".+"\}\n$`, s.get("/nodes/tagged.rejected/rows").text)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := serveTrades(t, Config{})
	for _, c := range []struct {
		request []string
		status  int
		says    string
	}{
		{[]string{"taged/rows"}, 404, `did you mean "tagged"`},
		{[]string{"tagged.late/changes"}, 404, "tagged.late"},
		{[]string{"trades/state"}, 404, "no state"},
		{[]string{"tagged.rejected/state"}, 404, "no state"},
		{[]string{"tagged/rows", "were", "id > 1"}, 400, `did you mean "where"`},
		{[]string{"tagged/rows", "where", "id > 1", "where", "id < 5"}, 400, "more than once"},
		{[]string{"tagged/rows", "where", "prise > 1"}, 400, `did you mean "price"`},
		{[]string{"tagged/changes", "where", "price"}, 400, "must be a condition"},
		{[]string{"tagged/state", "sort", "cost desc"}, 400, `"cost"`},
		{[]string{"tagged/rows", "limit", "-1"}, 400, "whole number"},
		{[]string{"tagged/rows", "format", "xml"}, 400, "jsonl, csv or arrows"},
		{[]string{"tagged/changes", "sort", "id"}, 400, `"sort"`},
		{[]string{"tagged/changes", "after", "7"}, 400, "not the id of an event"},
		{[]string{"tagged/rows", "where", strings.Repeat("x", 9000)}, 414, "8 KiB"},
	} {
		r := s.get("/nodes/"+c.request[0], c.request[1:]...)
		var body struct{ Error string }
		require.NoError(t, json.Unmarshal([]byte(r.text), &body), r.text)
		assert.Equal(t, c.status, r.status, c.says)
		assert.Contains(t, body.Error, c.says)
	}
	s.trade(1, "A", 5)
	s.run.Close()
	assert.Equal(t, http.StatusServiceUnavailable, s.get("/nodes/tagged/state").status)
	assert.Equal(t, "1,A,5", s.csv("/nodes/tagged/rows"), "rows outlast the run")
	s.Close()
	assert.Equal(t, http.StatusServiceUnavailable, s.get("/nodes").status)
}

// With room for all, the rows are the folded output. With little, they are a part of it that has the last change.
func TestRowsAreTheFoldedOutput(t *testing.T) {
	for seed := range uint64(12) {
		random, keep := rand.New(rand.NewPCG(seed, 1)), []int{1, 7, 10_000, 10_000}[seed%4]
		g := dag.New()
		trades := g.Source("trades", table.MustSchema("id LONG, sym SYMBOL, price LONG"))
		tagged := trades.Then("tagged", status.Config{Key: []string{"id"}, DeleteWhen: "price == 0"})
		tagged.Then("totals", timeseries.Config{Key: []string{"sym"}, Metrics: expr.List("total = sum(price)")})
		tagged.Then("total", timeseries.Config{Metrics: expr.List("total = sum(price)")})
		tagged.Then("log", status.Changelog{})
		outputs := map[string]*table.Table{}
		for _, n := range g.Nodes() {
			outputs[n.Name()] = n.Table()
		}
		s := serve(t, g, Config{Rows: keep})
		for range 8 {
			batch := table.NewBuilder(trades.Schema())
			for range 1 + random.IntN([]int{3, 50, 1200}[seed%3]) {
				require.NoError(t, batch.AppendRow(random.IntN(40), fmt.Sprint("s", random.IntN(12)), random.IntN(5)))
			}
			b, err := batch.Batch()
			require.NoError(t, err)
			require.NoError(t, trades.Append(t.Context(), b))
		}
		for name, output := range outputs {
			all, err := table.Fold(output)
			require.NoError(t, err)
			var text strings.Builder
			require.NoError(t, write(&text, all, tableio.CSV))
			want, got := strings.Fields(text.String())[1:], strings.Fields(s.csv("/nodes/"+name+"/rows"))
			if keep > 1000 || name == "trades" {
				require.Equal(t, want[max(len(want)-keep, 0):], got, "%s, seed %d", name, seed)
			}
			require.Subset(t, want, got, "%s, seed %d", name, seed)
			require.LessOrEqual(t, len(got), keep)
		}
	}
}

func TestTheLeastRecentlyChangedRowGoes(t *testing.T) {
	s := serveTrades(t, Config{Rows: 2})
	for _, trade := range [][]any{{1, "A", 1}, {2, "A", 2}, {1, "A", 10}, {3, "A", 3}} {
		s.trade(trade...)
	}
	assert.Equal(t, "1,A,10 3,A,3", s.csv("/nodes/tagged/rows"))
	s.trade(2, "A", 20)
	assert.Equal(t, "3,A,3 2,A,20", s.csv("/nodes/tagged/rows"))
}

func TestAKeyThatReturnsIsAnotherRow(t *testing.T) {
	g := dag.New()
	g.Source("trades", table.MustSchema("id LONG, time TIMESTAMP")).
		Then("tagged", status.Config{Key: []string{"id"}, Time: "time", TTL: time.Second})
	s := serve(t, g, Config{})
	for i, id := range []int{1, 2, 1} {
		s.trade(id, time.Unix(int64(60*i), 0))
	}
	assert.Equal(t, "1,1970-01-01T00:00:00Z 1,1970-01-01T00:02:00Z", s.csv("/nodes/tagged/rows", "where", "id == 1"))
}

func TestNodesFollowTheGraph(t *testing.T) {
	g, schema := dag.New(), table.MustSchema("time TIMESTAMP")
	trades := g.Source("trades", schema)
	g.Add("tape", merge.Config{Using: "time"}, trades.Then("firsts", status.Dedup{Key: []string{"time"}}), g.Source("other", schema))
	s := serve(t, g, Config{Title: "test", Problems: func() []string { return []string{"a sink fails"} }})
	nodes := func() []nodeReport {
		var report graphReport
		require.NoError(t, json.Unmarshal([]byte(s.get("/nodes").text), &report))
		require.Equal(t, []string{"a sink fails"}, report.Problems)
		return report.Nodes
	}
	s.trade(time.Unix(1, 0))
	s.trade(time.Unix(1, 0))
	firsts, tape := nodes()[1], nodes()[3]
	assert.Equal(t, []any{"dedup", int64(2), int64(1), []string{"firsts.duplicates"}}, []any{firsts.Kind, firsts.In, firsts.Out, firsts.Sides})
	assert.Equal(t, []any{"merge", []string{"firsts", "other"}, 1, "other"}, []any{tape.Kind, tape.Inputs, tape.Held, tape.WaitingFor})
	assert.Equal(t, "1970-01-01T00:00:01Z", s.csv("/nodes/firsts.duplicates/rows"))

	late := trades.Then("late", operator.Filter{Where: "true"})
	changes := s.listen("late", nil)
	s.trade(time.Unix(2, 0))
	assert.JSONEq(t, `{"time":"1970-01-01T00:00:02Z"}`, changes().data)
	require.NoError(t, late.Drop())
	assert.False(t, slices.ContainsFunc(nodes(), func(n nodeReport) bool { return n.Name == "late" }))
	assert.Zero(t, changes(), "the stream ends")
}

func TestMemoryIsFlatOnEndlessKeys(t *testing.T) {
	schema, err := table.MustSchema("id STRING, sym SYMBOL, status SYMBOL").WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"id"}})
	require.NoError(t, err)
	kept := &tap{log: &changeLog{schema: schema, keep: 100}, folded: newFolded(schema, 100)}
	heapAfter := func(from, to int) int64 {
		for i := from; i < to; i++ {
			ids := make([]string, 50)
			for j := range ids {
				ids[j] = fmt.Sprint("a rather long text ", i, " ", j)
			}
			b, err := table.FromSlices(schema, ids, ids, slices.Repeat([]string{"NEW"}, len(ids)))
			require.NoError(t, err)
			require.NoError(t, kept.take(t.Context(), b))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	early := heapAfter(0, 1000)
	assert.Less(t, heapAfter(1000, 10_000)-early, int64(4<<20), "the texts alone are 12 MiB")
	runtime.KeepAlive(kept)
}
