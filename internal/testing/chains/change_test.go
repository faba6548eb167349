package chains

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
)

const changeSources = `
sources:
  feed: {columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, x: DOUBLE}}
  names: {columns: {sym: SYMBOL, name: STRING}}
steps:
`

// steps writes a pipeline whose steps each read the one before, and the first one feed. The last is called out.
func steps(all ...string) string {
	text := changeSources
	for i, step := range all {
		name := fmt.Sprint("s", i)
		if i == len(all)-1 {
			name = "out"
		}
		if i == 0 && !strings.HasPrefix(step, "from:") {
			step = "from: feed, " + step
		}
		text += fmt.Sprintf("  - {name: %s, %s}\n", name, step)
	}
	return text
}

// withLot gives feed one more column, in the middle, and names one at the end.
var withLot = strings.NewReplacer("time: TIMESTAMP, x", "lot: LONG, time: TIMESTAMP, x", "name: STRING", "name: STRING, sector: SYMBOL").Replace

const tagged = "status: {key: id, deleteWhen: x == nil}"

func bars(settings, metrics string) string {
	return "timeseries: {time: time, key: sym, " + settings + ", metrics: {" + metrics + "}}"
}

func TestAChangedPipelineKeepsWhatItCan(t *testing.T) {
	for _, c := range []struct {
		name, old, changed string
		before, after      string // rows of feed
		want               string // what out sends after the change
	}{{
		name:    "a new aggregate is null in windows that were open",
		old:     steps(bars("size: 10s", "total: sum(x)")),
		changed: steps(bars("size: 10s", "n: count(), total: sum(x), mean: avg(x), mid: med(x)")),
		before:  "1 A 1 1", after: "2 A 2 2 \n 3 B 2 4 \n 4 A 11 8",
		want: "sym n total mean mid \n A - 3 - - \n B 1 4 4 4 \n A 1 8 8 8",
	}, {
		name:    "metrics are removed, renamed, respelled and made of aggregates that were there",
		old:     steps(bars("size: 10s", "o: first(x), h: max(x), l: min(x), c: last(x), v: sum(x*2), mid: med(x)")),
		changed: steps(bars("size: 10s", "range: max(x) - min(x), volume: sum( (x) * (1+1) )")),
		before:  "1 A 1 1 \n 2 A 2 8", after: "3 A 3 2",
		want: "range volume \n 7 22",
	}, {
		name:    "aggregates that come to share their state",
		old:     steps(bars("size: 10s", "h: max(x)")),
		changed: steps(bars("size: 10s", "o: first(x), h: max(x), l: min(x), c: last(x)")),
		before:  "1 A 1 8 \n 2 B 1 -", after: "3 A 3 2 \n 4 B 3 4 \n 5 A 11 1",
		want: "sym o h l c \n A - 8 - - \n B - 4 - - \n A 1 1 1 1",
	}, {
		name:    "a whole DOUBLE is not taken for a LONG",
		old:     steps(tagged, bars("size: 10s, retain: 1m", "a: max(id + 1), b: max(id + 1.0), c: 1, d: 1.0")),
		changed: steps(tagged, bars("size: 10s, retain: 1m", "b: max(id + 1.0), a: max(id + 1), d: 1.0, c: 1")),
		before:  "1 A 1 8", after: "0 A 3 2",
		want: "a b c d \n 2 2 1 1",
	}, {
		name:    "sliding windows",
		old:     steps(bars("size: 4s, step: 2s", "total: sum(x)")),
		changed: steps(bars("size: 4s, step: 2s", "total: sum(x), high: max(x)")),
		before:  "1 A 1 8", after: "2 A 3 1 \n 3 A 5 2",
		want: "window_start total high \n -2 8 - \n 0 9 - \n 2 3 2 \n 4 2 2",
	}, {
		name:    "a session that joins an older one",
		old:     steps(bars("gap: 3s, delay: 1m", "total: sum(x)")),
		changed: steps(bars("gap: 3s, delay: 1m", "total: sum(x), high: max(x)")),
		before:  "1 A 5 8", after: "2 A 1 1 \n 3 A 3 2 \n 4 A 20 4",
		want: "window_start total high \n 1 11 - \n 20 4 4",
	}, {
		name:    "a live aggregate",
		old:     steps(tagged, "timeseries: {key: sym, metrics: {total: sum(x)}}"),
		changed: steps(tagged, "timeseries: {key: sym, metrics: {total: sum(x), ids: sum(id)}}"),
		before:  "1 A 1 1 \n 2 A 1 2", after: "1 A 1 4 \n 3 B 1 8",
		want: "sym total ids status \n A 6 - UPDATE \n B 8 3 NEW",
	}, {
		name:    "corrections reach windows from before",
		old:     steps(tagged, bars("size: 10s, retain: 1m", "total: sum(x), mid: med(x)")),
		changed: steps(tagged, bars("size: 10s, retain: 1m", "total: sum(x), ids: nunique(id)")),
		before:  "1 A 1 1 \n 2 A 2 2 \n 3 A 11 4 \n 4 A 21 8", after: "1 A 1 16 \n 3 A 11 - \n 5 A 31 32",
		want: "window_start total ids status \n 0 18 - UPDATE \n 10 4 - DELETE \n 20 8 - NEW \n 30 32 1 NEW",
	}, {
		name:    "a name that means something else is a new metric",
		old:     steps(bars("size: 10s, fill: previous", "a: sum(x), b: sum(x), c: max(x)")),
		changed: steps(bars("size: 10s, fill: previous", "a: count(), b: min(x), high: max(x)")),
		before:  "1 A 1 1 \n 2 A 25 2 \n 3 A 39 4 \n 4 A 40 8", after: "5 A 61 16",
		want: "window_start a b high \n 40 - - 8 \n 50 - - 8 \n 60 1 16 16",
	}, {
		name:    "a new state function starts empty",
		old:     steps("reactive: {key: sym, metrics: {total: cumsum(x), m: 'mavg(x, 3)', gone: prev(x)}}"),
		changed: steps("reactive: {key: sym, metrics: {n: cumcount(x), total: cumsum(x), m: 'mavg(x, 3)', s: 'msum(x, 3)', e: 'ema(total, 1)'}}"),
		before:  "1 A 1 1 \n 2 A 2 2", after: "3 A 3 3 \n 4 A 4 4 \n 5 A 5 5",
		want: "n total m s e \n 1 6 2 - 6 \n 2 10 3 - 10 \n 3 15 4 12 15",
	}, {
		name:    "a state function's name is used again, for another type",
		old:     steps("reactive: {key: sym, metrics: {m: cumsum(x)}}"),
		changed: steps("reactive: {key: sym, metrics: {m: cumcount(x), total: cumsum(x)}}"),
		before:  "1 A 1 1", after: "2 A 2 2",
		want: "m total \n 1 3",
	}, {
		name:    "a new state function starts at the rows that can still change",
		old:     steps(tagged, "reactive: {key: sym, history: 2, metrics: {total: cumsum(x), m: cumcount(x)}}"),
		changed: steps(tagged, "reactive: {key: sym, history: 2, metrics: {total: cumsum(x), m: cummin(x)}}"),
		before:  "1 A 1 1 \n 2 A 2 2 \n 3 A 3 4", after: "2 A 2 8",
		want: "id total m status \n 2 9 8 UPDATE \n 3 13 4 UPDATE",
	}, {
		name:    "the steps after a new metric and a removed one",
		old:     steps(bars("size: 10s, emit: immediate", "total: sum(x), gone: min(x)"), "filter: total > 1", "reactive: {key: sym, metrics: {sofar: cumsum(total)}}"),
		changed: steps(bars("size: 10s, emit: immediate", "n: count(), total: sum(x)"), "filter: total > 1", "reactive: {key: sym, metrics: {sofar: cumsum(total)}}"),
		before:  "1 A 1 2 \n 2 A 11 4", after: "3 A 12 -8 \n 4 A 21 16",
		want: "window_start n sofar status \n 10 - 6 DELETE \n 20 1 18 NEW",
	}, {
		name:    "status, filter and changelog on an input that gained a column",
		old:     steps(tagged, "filter: x > 1", "changelog: {}"),
		changed: withLot(steps(tagged, "filter: x>1", "changelog: {}")),
		before:  "1 A 1 2 \n 2 A 2 4", after: "1 A 7 1 8 \n 2 A 7 2 0",
		want: "id lot x op \n 1 - 2 -U \n 1 7 8 +U \n 2 - 4 -D",
	}, {
		name:    "dedup and keyChange on an input that gained a column",
		old:     steps("dedup: {key: id}", "status: {key: sym, output: keyChange}"),
		changed: withLot(steps("dedup: {key: id}", "status: {key: sym, output: keyChange}")),
		before:  "1 A 1 2", after: "1 B 7 2 4 \n 2 B 7 3 8",
		want: "id lot x \n 1 - 2 \n 2 7 8",
	}, {
		name:    "windows and indicators on an input that gained a column",
		old:     steps(tagged, "reactive: {key: sym, history: 9, metrics: {c: cumsum(x)}}", bars("size: 10s", "top: max(c)")),
		changed: withLot(steps(tagged, "reactive: {key: sym, history: 9, metrics: {c: cumsum(x)}}", bars("size: 10s", "top: max(c), lots: sum(lot)"))),
		before:  "1 A 1 1 \n 2 A 2 2", after: "1 A 7 1 4 \n 3 A 5 11 8",
		want: "top lots \n 6 - \n 14 5",
	}, {
		name:    "a cross-section has the rows to compute any metric",
		old:     steps("crossSection: {time: time, retain: 1m, metrics: {a: rank(x), b: sum(x)}}"),
		changed: steps("crossSection: {time: time, retain: 1m, metrics: {b: count(), high: max(x)}}"),
		before:  "1 A 1 4 \n 2 A 2 1", after: "3 B 1 2",
		want: "id b high status \n 1 2 4 UPDATE \n 3 2 4 NEW \n 2 1 1 NEW",
	}, {
		name:    "a lookup whose inputs both gained a column",
		old:     steps("from: [feed, names], lookup: {key: sym}"),
		changed: withLot(steps("from: [feed, names], lookup: {key: sym}")),
		before:  "1 A 1 1", after: "2 A 7 2 2",
		want: "lot name sector \n 7 Alpha -",
	}, {
		name:    "a select that gained one column and lost another",
		old:     steps("select: [id, sym, x]", "reactive: {key: sym, metrics: {total: cumsum(x)}}"),
		changed: steps("select: [sym, time, x]", "reactive: {key: sym, metrics: {total: cumsum(x)}}"),
		before:  "1 A 1 1", after: "2 A 2 2",
		want: "time total \n 2 3",
	}} {
		t.Run(c.name, func(t *testing.T) {
			old := build(t, c.old, 1).start()
			old.send("names", "A Alpha")
			old.send("feed", c.before)
			for range 2 { // the changed pipeline's own checkpoint must remember what is new
				changed := build(t, c.changed, 1).start()
				require.NoError(t, changed.loadFrom(old))
				old = changed
			}
			out := old.node("out").Table()
			old.send("feed", c.after)
			require.NoError(t, old.run.Finish(t.Context()))
			require.Empty(t, old.rejected)
			optest.Equal(t, c.want, concat(t, out))
		})
	}
}

func TestAnAggregateThatWasRemovedComesBackAsANewOne(t *testing.T) {
	with, without := steps(bars("size: 10s", "total: sum(x), high: max(x)")), steps(bars("size: 10s", "total: sum(x)"))
	g := build(t, with, 1).start()
	for i, next := range []string{without, with} {
		g.send("feed", fmt.Sprint("1 A 1 ", 1+i))
		old := g
		g = build(t, next, 1).start()
		require.NoError(t, g.loadFrom(old))
	}
	out := g.node("out").Table()
	require.NoError(t, g.run.Finish(t.Context()))
	optest.Equal(t, "total high \n 3 -", concat(t, out))
}

func TestAViewKeepsItsRowsWhenItsInputGainsAColumn(t *testing.T) {
	old, changed := build(t, steps(tagged), 1), build(t, withLot(steps(tagged)), 1)
	old.node("out").View("latest", "sym")
	view := changed.node("out").View("latest", "sym")
	old.start().send("feed", "1 A 1 1 \n 2 A 2 2")
	require.NoError(t, changed.start().loadFrom(old))
	changed.send("feed", "2 A 7 2 - \n 3 B 7 3 4")
	optest.Equal(t, "id lot x \n 1 - 1 \n 3 7 4", concat(t, view))
}

func TestAMismatchShowsJustTheDifference(t *testing.T) {
	window, retyped := bars("size: 10s, delay: 1s", "total: sum(x)"), strings.NewReplacer("x: DOUBLE", "x: LONG").Replace
	for want, pipelines := range map[string][2]string{
		"out has changed Size from 10s to 20s":  {steps(window), steps(bars("size: 20s, delay: 1s", "n: count()"))},
		"out has changed Delay from 1s to none": {steps(window), steps(bars("size: 10s", "total: sum(x)"))},
		"out has changed History from none to 5": {
			steps("reactive: {metrics: {c: cumsum(x)}}"), steps("reactive: {history: 5, metrics: {c: cummax(x)}}")},
		`out has changed Key from {"id"} to {"sym"}`:           {steps("status: {key: id}"), steps("status: {key: sym}")},
		"out has changed Where from isNull(x) to isNull(id)":   {steps("filter: isNull(x)"), steps("filter: isNull(id)")},
		"out has changed Columns.y from abs(x) to sqrt(x)":     {steps("select: [id, y = abs(x)]"), steps("select: [sym, y = sqrt(x)]")},
		"out has changed from status.Config to status.Dedup":   {steps("status: {key: id}"), steps("dedup: {key: id}")},
		"s0 is new; out has changed its input from feed to s0": {steps(window), steps("filter: x > 0", window)},
		"feed has changed its input feed, which has x LONG in place of x DOUBLE; " +
			"out has changed its input feed, which has x LONG in place of x DOUBLE": {steps(window), withLot(retyped(steps(window)))},
	} {
		err := build(t, pipelines[1], 1).start().loadFrom(build(t, pipelines[0], 1).start())
		require.ErrorAs(t, err, new(*dag.MismatchError), want)
		require.EqualError(t, err, "the checkpoint does not match the graph: "+want)
	}
}

// Each step of a random chain gains a metric in mid-run. The others must come out as if nothing had happened.
func TestRandomChainsTakeNewMetrics(t *testing.T) {
	for seed := range *seeds / 3 {
		s := generate(seed)
		s.steps = slices.DeleteFunc(s.steps, func(step step) bool { return strings.Contains(step.text, "changelog") })
		if !s.takesColumns() {
			continue
		}
		corrected, _ := wellFormed(s.events)
		s.restarts = []int{len(corrected) / 2}
		want, err := s.run(t, corrected)
		require.NoError(t, err)
		s.change = addMetrics
		got, err := s.run(t, corrected)
		require.NoError(t, err, "seed %d\n%s", seed, s.yaml())
		for _, step := range s.steps {
			require.NoError(t, compare(want[step.name].sorted(), got[step.name].sorted(), true), "seed %d, %s\n%s", seed, step.name, s.yaml())
		}
	}
}

// takesColumns reports whether every step's state fits an input that has gained columns.
func (s scenario) takesColumns() bool {
	return !slices.ContainsFunc(s.steps, func(step step) bool {
		return strings.HasPrefix(step.name, "user")
	})
}

func addMetrics(s scenario) scenario {
	s.steps = slices.Clone(s.steps)
	for i, step := range s.steps {
		if strings.Contains(step.text, "windowJoin:") || strings.Contains(step.text, "until:") { // their metrics cannot change
			continue
		}
		call := "med(1.5)"
		if strings.Contains(step.text, "reactive:") {
			call = "msum(1.5, 3)"
		}
		s.steps[i].text = strings.Replace(step.text, "metrics: [", fmt.Sprintf("metrics: ['new%d = %s', ", i, call), 1)
	}
	return s
}
