package chains

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
)

// The checkpoints under testdata are of this pipeline, after the first storedCut of
// storedFeed. So change none of them: give a new kind of state a pipeline of its own.
const (
	storedCut      = 90
	storedPipeline = `
sources:
  feed: {` + feedColumns + `, statusColumn: flag, rowKey: id, time: time, ttl: 40s}
  twin: {` + feedColumns + `, statusColumn: flag, rowKey: id}
  quotes: {` + feedColumns + `}
steps:
  - {name: marks, from: twin, timeseries: {time: time, key: sym, ttl: 1m, metrics: {mark: sum(x), shape: skew(x), at: "argmax(x, time)"}}}
  - {name: priced, from: [feed, marks], join: {key: sym, kind: left}}
  - {name: near, from: [feed, twin], join: {key: sym, time: time, between: [-2s, 2s], delay: 20s}}
  - {name: both, from: [feed, twin], union: {}}
  - {name: byGroup, from: [feed, twin], merge: {using: time, groupBy: sym}}
  - {name: next, from: [feed, quotes], asof: {time: time, key: sym, direction: forward, retain: 20s}}
  - {name: around, from: [feed, quotes], windowJoin: {time: time, key: sym, between: [-5s, 2s], retain: 20s, metrics: {mean: avg(x), mid: med(x)}}}
  - {name: best, from: feed, top: {key: sym, by: x desc, n: 2}}
  - {name: ticks, from: feed, timeseries: {time: time, key: sym, until: count() >= 3, retain: 20s, metrics: {total: sum(x)}}}
  - {name: bars, from: feed, timeseries: {time: time, key: sym, size: 5s, clock: stream, retain: 20s, maxJump: 1m, recoverAfter: 2, metrics: {close: last(x)}}}
  - {name: ranked, crossSection: {time: window_start, metrics: {place: rank(close)}}}
  - {name: versions, events: {}}
  - {name: running, from: feed, reactive: {key: sym, history: 8, metrics: {a: cummed(x), b: "mnunique(n, 3)", c: "wma(x, 3)", d: "mrank(x, 4)"}}}
`
)

func storedFeed() (events []event) {
	for i := range 150 {
		id, flag := i/3, "NEW"
		if source := i % 3; source < 2 && id > 4 && id%4 == source {
			id, flag = id-3, []string{"UPDATE", "UPDATE", "DELETE"}[id%3]
		}
		events = append(events, event{
			source: []string{"feed", "twin", "quotes"}[i%3], id: id, sym: string(rune('A' + i*i%7%3)), venue: "p",
			time: time.Duration(id) * time.Second, x: float64(i * 7 % 11), n: i % 5, flag: flag,
		})
	}
	return events
}

func (g *graph) feed(events []event) {
	g.t.Helper()
	for _, e := range events {
		require.NoError(g.t, g.node(e.source).Source().AppendRow(g.t.Context(), e.values()...))
	}
}

func launchStored(t *testing.T) *graph {
	t.Helper()
	g := build(t, storedPipeline, 1)
	g.node("feed").View("latest", "sym")
	return g.start()
}

// Never write a file under testdata again.
func TestStoredCheckpointsKeepOpening(t *testing.T) {
	paths, err := filepath.Glob("testdata/steps-v*.weir")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		unbroken, loaded := launchStored(t), launchStored(t)
		unbroken.feed(storedFeed()[:storedCut])
		require.NoError(t, loaded.run.LoadFile(t.Context(), path))
		var checks []func()
		for _, n := range unbroken.Nodes() {
			want, got := n.Table(), loaded.node(n.Name()).Table()
			checks = append(checks, func() {
				require.NotZero(t, want.Len(), n.Name())
				optest.Identical(t, concat(t, want), concat(t, got), n.Name())
			})
		}
		for _, g := range []*graph{unbroken, loaded} {
			g.feed(storedFeed()[storedCut:])
			require.NoError(t, g.run.Finish(t.Context()))
		}
		for _, check := range checks {
			check()
		}
	}
}
