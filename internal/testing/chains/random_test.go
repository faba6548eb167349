package chains

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
)

var seeds = flag.Uint64("seeds", 150, "how many random chains to test")

func TestRandomChainsAreExactUnderCorrections(t *testing.T) {
	search(t, generate, scenario.checkFolded)
}

// A property returns an error if a scenario violates it.
type property func(scenario, *testing.T) error

// search tries a property on the scenario of each seed, and reports those that fail, shrunk.
func search(t *testing.T, draw func(seed uint64) scenario, check property) {
	t.Helper()
	const maxFailures = 4 // shrinking is slow, and one fault fails many seeds
	for seed, failures := uint64(0), 0; seed < *seeds && failures < maxFailures; seed++ {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := draw(seed)
			if check(s, t) == nil {
				return
			}
			s = s.shrink(t, check)
			t.Errorf("%v\n%s%sbatches of %d, %d workers, restarts before %v, fast paths %v, small thresholds %v",
				check(s, t), s.yaml(), describe(s.feed()), s.batchRows, s.workers, s.restarts, s.fastPaths, s.shrunk)
		})
		if !passed {
			failures++
		}
	}
}

// feed returns the rows that the sources get.
func (s scenario) feed() []event {
	if s.pastHorizons {
		return s.events
	}
	corrected, _ := wellFormed(s.events)
	return corrected
}

// checkFolded compares every step's folded output on the corrected feed, run in the scenario's
// way, with that on the folded feed, run plainly.
func (s scenario) checkFolded(t *testing.T) error {
	t.Helper()
	corrected, folded := wellFormed(s.events)
	plain := s
	plain.batchRows, plain.workers, plain.restarts, plain.fastPaths, plain.shrunk = 1000, 1, nil, true, false
	want, err := plain.run(t, folded)
	if err != nil {
		return fmt.Errorf("on the folded feed: %w", err)
	}
	got, err := s.run(t, corrected)
	if err != nil {
		return err
	}
	for _, step := range s.steps {
		if row := got[step.name].illFormed; row != "" && !s.resends {
			return fmt.Errorf("%s is ill-formed at %s", step.name, row)
		}
		if err := compare(want[step.name].sorted(), got[step.name].sorted(), step.exact); err != nil {
			return fmt.Errorf("%s %v: %w", step.name, got[step.name].schema.Names(), err)
		}
	}
	return nil
}

// run fails if a row is rejected though the scenario keeps within every horizon.
func (s scenario) run(t *testing.T, events []event) (map[string]*fold, error) {
	t.Helper()
	defer tuning.Set(s.fastPaths, s.shrunk)()
	g := build(t, s.yaml(), s.workers).start()
	defer func() { g.run.Close() }()
	for at := 0; at < len(events); {
		if slices.Contains(s.restarts, at) {
			old, next := g, s
			if s.change != nil {
				next = s.change(s)
			}
			g = build(t, next.yaml(), s.workers)
			g.outputs = old.outputs
			if err := g.start().loadFrom(old); err != nil {
				return nil, err
			}
		}
		source, rows := g.node(events[at].source).Source(), [][]any{events[at].values()}
		for at++; at < len(events) && len(rows) < s.batchRows && events[at].source == source.Name() && !slices.Contains(s.restarts, at); at++ {
			rows = append(rows, events[at].values())
		}
		if err := source.Append(t.Context(), optest.Batch(t, source.Schema(), rows)); err != nil {
			return nil, err
		}
	}
	if err := g.run.Finish(t.Context()); err != nil {
		return nil, err
	}
	for _, rejection := range g.rejected {
		if name, _, _ := strings.Cut(rejection, ":"); s.pastHorizons {
			g.outputs[name].rejected = append(g.outputs[name].rejected, rejection)
			continue
		}
		hops := func(step step) bool {
			return strings.HasPrefix(rejection, step.name+":") && strings.Contains(step.text, hopping)
		}
		if !slices.ContainsFunc(s.steps, hops) || !strings.Contains(rejection, "no row to DELETE") {
			return nil, fmt.Errorf("rejected by %s", rejection)
		}
	}
	return g.outputs, nil
}

func compare(want, got [][]any, exact bool) error {
	same := func(a, b any) bool {
		x, isDouble := a.(float64)
		y, both := b.(float64)
		return a == b || isDouble && both && (math.IsNaN(x) && math.IsNaN(y) || !exact && math.Abs(x-y) <= 1e-9*max(1, math.Abs(x)))
	}
	for i := range min(len(want), len(got)) {
		if !slices.EqualFunc(want[i], got[i], same) {
			return fmt.Errorf("a row differs\nwant %v\ngot  %v", want[i], got[i])
		}
	}
	if len(want) != len(got) {
		return fmt.Errorf("%d rows, but should be %d", len(got), len(want))
	}
	return nil
}

// shrink drops the restarts, steps from the end, and then ever shorter runs of rows, while the scenario still fails.
func (s scenario) shrink(t *testing.T, check property) scenario {
	t.Helper()
	try := func(change func(*scenario)) bool {
		smaller := s
		change(&smaller)
		fails := check(smaller, t) != nil
		if fails {
			s = smaller
		}
		return fails
	}
	try(func(s *scenario) { s.restarts = nil })
	try(func(s *scenario) { s.workers, s.fastPaths, s.shrunk = 1, true, false })
	for more := true; more && len(s.steps) > 1; {
		more = try(func(s *scenario) { s.steps = s.steps[:len(s.steps)-1] })
	}
	for size := len(s.events); size > 0; size /= 2 {
		for to := len(s.events); to > 0; to -= size {
			try(func(s *scenario) { s.cut(max(to-size, 0), to) })
		}
	}
	s.sources = slices.DeleteFunc(slices.Clone(s.sources), func(source string) bool {
		name, _, _ := strings.Cut(source, ":")
		return !slices.ContainsFunc(s.events, func(e event) bool { return e.source == name }) &&
			!slices.ContainsFunc(s.steps, func(step step) bool { return strings.Contains(step.text, name) })
	})
	return s
}

func (s *scenario) cut(from, to int) {
	s.events, s.restarts = slices.Delete(slices.Clone(s.events), from, to), slices.Clone(s.restarts)
	for i, at := range s.restarts {
		s.restarts[i] -= min(max(at-from, 0), to-from)
	}
}

// The asof sends the DELETE of row 5 and the NEW of row 22, which has its handle, in one batch.
// The windows' copies take that for a move, and are joined before the batch is applied.
func TestAHandleThatPassesToAnotherRowWithinABatch(t *testing.T) {
	defer tuning.Set(false, true)()
	const feed = "columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, flag: SYMBOL}, statusColumn: flag, rowKey: id, time: time, ttl: 1m"
	for _, other := range strings.Fields("B C D E F") { // one of them belongs to another copy than A
		g := build(t, `
sources:
  feed: {`+feed+`}
  quotes: {columns: {time: TIMESTAMP, bid: DOUBLE}}
steps:
  - {name: quoted, from: [feed, quotes], asof: {time: time, retain: 1m}}
  - {name: out, timeseries: {time: time, key: sym, size: 1m, metrics: {ids: sum(id)}}}`, 2)
		out := g.node("out").Table()
		g.start().send("quotes", "5 1")
		g.send("feed", "5 A 1 NEW \n 1 A 1 NEW \n 2 "+other+" 1 NEW \n 4 "+other+" 1 NEW")
		g.send("feed", "8 A 6 NEW \n 5 A 1 DELETE")
		g.send("feed", "22 "+other+" 7 NEW")
		g.send("quotes", "9 1")
		require.NoError(t, g.run.Finish(t.Context()))
		require.Empty(t, g.rejected)
		optest.Equal(t, "ids \n 9 \n 28", concat(t, out))
	}
}

// Row 1 moves to a group that is opened after row 2's, and must still go out first.
func TestCrossSectionsThatAreSentOnceKeepTheOrderOfTheirRows(t *testing.T) {
	r := rule{rows: "1 B 1 1 NEW \n 2 B 1 2 NEW \n 1 C 1 4 UPDATE"}
	const steps = `steps:
  - {name: ranked, from: feed, crossSection: {time: time, key: sym, delay: 1m, metrics: {place: rank(x)}}}
  - {name: out, timeseries: {time: time, size: 1m, metrics: {x: first(x)}}}`
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.NoError(t, g.run.Finish(t.Context()))
		out := g.outputs["out"]
		require.InDelta(t, 4, out.current()[0][out.schema.Index("x")], 0)
	})
}

// The rows that follow row 1's move seal its old time before the batch ends.
func TestARowThatChangesItsTimeDoesNotWaitForTheEndOfTheBatch(t *testing.T) {
	r := rule{rows: "1 A 1 1 NEW \n 2 A 5 2 NEW \n 1 A 4.5 4 UPDATE \n 3 A 8 8 NEW \n 4 A 9 16 NEW"}
	const steps = `steps:
  - {name: ranked, from: feed, crossSection: {time: time, key: id, retain: 5s, emit: batch, metrics: {place: rank(x)}}}
  - {name: out, timeseries: {time: time, size: 1s, metrics: {x: sum(x)}}}`
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		subject{sums: true}.check(t, rule{stand: []float64{2, 4, 8, 16}}, g)
	})
}
