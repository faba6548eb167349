package chains

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// Past a horizon there is no folded feed to compare with. What is sent and rejected must still
// not depend on how the pipeline is run, and so on whether rows are known by handle or by key.
func TestRandomChainsReplayAlikePastTheirHorizons(t *testing.T) {
	search(t, generatePastHorizons, scenario.checkReplay)
}

var horizons = regexp.MustCompile(`(ttl|retain|delay): (` + horizon + `|1h)|history: \d+`)

// generatePastHorizons shortens a scenario's horizons, and sends some of its rows late or again.
func generatePastHorizons(seed uint64) scenario {
	s := generate(seed)
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	shorten := func(text string) string {
		return horizons.ReplaceAllStringFunc(text, func(setting string) string {
			name, value, _ := strings.Cut(setting, ": ")
			if name == "history" {
				return name + ": " + g.oneOf("1", "3", value)
			}
			return name + ": " + g.oneOf("1s", "4s", "9s", value)
		})
	}
	sym := "sym: " + g.oneOf("SYMBOL", "STRING")
	for i := range s.sources {
		s.sources[i] = strings.Replace(shorten(s.sources[i]), "sym: SYMBOL", sym, 1)
	}
	for i := range s.steps {
		text := strings.Replace(shorten(s.steps[i].text), "emit: batch", "emit: immediate", 1) // which no batch size changes
		if !strings.Contains(text, "emit: ") && !strings.Contains(text, "time: ") {
			text = strings.Replace(text, "crossSection: {", "crossSection: {emit: immediate, ", 1)
		}
		s.steps[i].text = text
	}
	s.vary(g)
	for i := range s.events {
		e := &s.events[i]
		if !strings.HasPrefix(e.source, "feed") {
			continue
		}
		if g.chance(8) {
			e.time -= time.Duration(g.IntN(15)) * time.Second
		}
		if g.chance(8) {
			e.id, e.flag = max(e.id-g.IntN(20), 0), g.oneOf("NEW", "UPDATE", "DELETE")
		}
		if before := s.events[max(i-1, 0)]; before.flag == "DELETE" && before.source == e.source && g.chance(50) {
			e.id, e.flag = before.id, "NEW"
		}
	}
	if g.chance(10) { // the first call after a restore finds no scratch memory ready
		for range 20 {
			s.restarts = append(s.restarts, g.IntN(len(s.events)))
		}
	}
	s.pastHorizons, s.workers = true, 1+g.IntN(3)
	return s
}

// variations are changes to a step that would keep it from equalling its run on the folded feed,
// or that only need trying here. Each replaces a text, and not every step can take it.
var variations = [][2]string{
	{"status: {", "status: {time: time, ttl: 6s, "},
	{"key: id,", "key: [sym, id],"},
	{"reactive: {", "reactive: {ttl: 5s, "},
	{"reactive: {", "reactive: {resetOn: 'n > 4', "},
	{"reactive: {", "reactive: {resetOn: 'truncate(time, \"10s\")', "},
	{"= cumsum(x)", "= kama(x, 3)"},
	{"= prev(x)", "= sar(x + 1, x, 0.02, 0.2)"},
	{"= cumcount(x)", "= mrank(x, 4)"},
	{"timeseries: {", "timeseries: {ttl: 6s, "},
	{"timeseries: {", "timeseries: {fill: previous, "},
	{"timeseries: {", "timeseries: {fill: 0, "},
	{"timeseries: {", "timeseries: {maxJump: 3s, recoverAfter: 2, "},
	{"timeseries: {", "timeseries: {closedColumn: done, "},
	{"timeseries: {", "timeseries: {days: [thu], hours: ['00:00-00:01', '00:02-00:03'], "},
	{"= sum(x)", "= twavg(time, x)"},
	{"= max(x)", "= argmax(x, x * n)"},
	{"windowJoin: {", "windowJoin: {clock: key, "},
	{"kind: left", "kind: full"},
	{"filter: 'true'", "events: {}"},
}

// vary makes some of the variations with which the pipeline still builds.
func (s *scenario) vary(g *generator) {
	for i := range s.steps {
		for _, v := range variations {
			before := s.steps[i].text
			if !strings.Contains(before, v[0]) || !g.chance(20) {
				continue
			}
			s.steps[i].text = strings.Replace(before, v[0], v[1], 1)
			p, err := pipeline.Parse([]byte(s.yaml()))
			if err == nil {
				_, err = p.Build(dag.Config{})
			}
			if err != nil {
				s.steps[i].text = before
			}
		}
	}
}

// checkReplay compares the scenario's way of running with a plain one.
func (s scenario) checkReplay(t *testing.T) error {
	t.Helper()
	plain := s
	plain.batchRows, plain.workers, plain.restarts, plain.fastPaths, plain.shrunk = 1, 1, nil, true, false
	want, err := plain.run(t, s.events)
	if err != nil {
		return fmt.Errorf("run plainly: %w", err)
	}
	got, err := s.run(t, s.events)
	if err != nil {
		return err
	}
	for _, step := range s.steps {
		if row := got[step.name].illFormed; row != "" && step.holdsRows() {
			return fmt.Errorf("%s is ill-formed at %s", step.name, row)
		}
		if err := compareLines(want[step.name].sent, got[step.name].sent); err != nil {
			return fmt.Errorf("%s %v: %w", step.name, got[step.name].schema.Names(), err)
		}
		if err := compare(want[step.name].current(), got[step.name].current(), true); err != nil {
			return fmt.Errorf("%s, folded with its Finals: %w", step.name, err)
		}
		if err := compareLines(want[step.name].rejected, got[step.name].rejected); err != nil {
			return fmt.Errorf("%s.rejected: %w", step.name, err)
		}
	}
	return nil
}

var holdingKinds = regexp.MustCompile(`\], (status|filter|timeseries|reactive|join|top|crossSection|changelog): `)

// holdsRows reports whether a step mends the flags of its input. The others pass them on.
func (s step) holdsRows() bool {
	return holdingKinds.MatchString(s.text) && !strings.HasPrefix(s.name, "user")
}

func compareLines(want, got []string) error {
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	if at == len(want) && at == len(got) {
		return nil
	}
	return fmt.Errorf("row %d differs\nwant %v\ngot  %v", at, want[at:min(at+3, len(want))], got[at:min(at+3, len(got))])
}

// Row 1 expires at row 2, but in one batch its Final comes only after row 3.
func TestAnUnknownUpdateIsAddedWheneverAnotherRowsFinalComes(t *testing.T) {
	r := rule{rows: "1 A 1 1 NEW \n 2 A 30 2 NEW \n 3 A 31 4 UPDATE \n 1 A 32 8 UPDATE"}
	const steps = "steps: [{name: out, from: feed, reactive: {key: sym, history: 100, metrics: {n: cumcount(x)}}}]"
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.Len(t, g.outputs["out"].current(), 3)
		require.Len(t, g.rejected, 1)
		require.Contains(t, g.rejected[0], " 8 UPDATE")
	})
}

// The reactive step forgets row 1 with its key, and then takes its UPDATE for another row with the same place.
func TestTopOrdersTwoCopiesOfARowByTheirValues(t *testing.T) {
	const steps = `steps:
  - {name: counted, from: feed, reactive: {time: time, key: sym, ttl: 2s, history: 9, metrics: {n: cumcount(x) * 0}}}
  - {name: out, top: {by: n, n: 1}}`
	r := rule{rows: "1 B 1 1 NEW \n 2 C 5 2 NEW \n 1 A 6 4 UPDATE"}
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		out := g.outputs["out"]
		require.Equal(t, "A", out.current()[0][out.schema.Index("sym")])
	})
}

func TestAnUpdateOfARowThatWasForgottenWithItsKeyIsRejected(t *testing.T) {
	r := rule{rows: "1 A 1 1 NEW \n 2 A 5 2 NEW \n 1 A 1 4 UPDATE"}
	const steps = "steps: [{name: out, from: feed, reactive: {time: time, key: sym, ttl: 2s, history: 9, metrics: {n: cumcount(x)}}}]"
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.Len(t, g.outputs["out"].current(), 2)
		require.Len(t, g.rejected, 1)
		require.Contains(t, g.rejected[0], "raise ttl")
	})
}

// Row 1 has left the history when it is deleted. It comes again in the same batch, with another handle.
func TestAFinalGoesOutBeforeItsKeyReturnsAfterADelete(t *testing.T) {
	r := rule{rows: "1 A 1 1 NEW \n 2 A 2 2 NEW \n 1 - - - DELETE \n 1 A 3 4 NEW"}
	const steps = `steps:
  - {name: first, from: feed, reactive: {history: 9, metrics: {y: x}}}
  - {name: out, reactive: {history: 1, metrics: {n: cumcount(x)}}}`
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.Empty(t, g.outputs["out"].illFormed)
		require.Len(t, g.outputs["out"].current(), 3)
	})
}

// Row 1 is final in the first step when its key comes again, and the second has yet to send it.
func TestAKeyReturnsThroughTwoCrossSections(t *testing.T) {
	r := rule{rows: "1 A 1 1 NEW \n 1 A 7 2 UPDATE \n 2 A 9 4 NEW"}
	const steps = `steps:
  - {name: first, from: feed, crossSection: {time: time, delay: 1s, emit: immediate, metrics: {y: sum(x)}}}
  - {name: out, crossSection: {time: time, retain: 4s, metrics: {z: sum(y)}}}`
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.NoError(t, g.run.Finish(t.Context()))
		require.Empty(t, g.outputs["out"].illFormed)
		require.Len(t, g.outputs["out"].current(), 3)
	})
}

// Key A has no rows for a while, so its ttl starts again from the time of row 2.
func TestAKeyThatWasEmptyDoesNotKeepItsOldTime(t *testing.T) {
	r := rule{rows: "1 A 3 1 NEW \n 1 - - - DELETE \n 2 A 1 2 NEW \n 3 B 7 4 NEW \n 4 A 7 8 NEW"}
	const steps = "steps: [{name: out, from: feed, timeseries: {time: time, key: sym, ttl: 6s, metrics: {x: sum(x)}}}]"
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.Len(t, g.outputs["out"].current(), 3)
	})
}

// After the restart the window has only final rows left, so it is sent with no row to fold.
func TestADeleteIsTheFirstChangeAfterARestart(t *testing.T) {
	var rows strings.Builder
	for id := range 64 {
		fmt.Fprintf(&rows, "%d A 1 1 NEW \n", id)
	}
	r := rule{rows: rows.String() + "64 B 30 2 NEW \n 65 A 30 4 NEW \n 65 - - - DELETE"}
	const steps = "steps: [{name: out, from: feed, timeseries: {key: sym, metrics: {x: sum(x)}}}]"
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		subject{sums: true}.check(t, rule{stand: []float64{64, 2}}, g)
	})
}

// Row 1 has left the history of A when it is deleted. It comes again under B, which another worker has.
func TestAFinalGoesOutBeforeItsKeyReturnsToAnotherWorker(t *testing.T) {
	r := rule{rows: "1 A 2 1 NEW \n 2 A 1 2 NEW \n 1 - - - DELETE \n 1 B 3 4 NEW"}
	const steps = `steps:
  - {name: first, from: feed, reactive: {time: time, history: 9, metrics: {y: cumcount(x)}}}
  - {name: out, reactive: {key: sym, history: 1, metrics: {n: cumcount(x)}}}`
	eachWay(t, r, steps, func(*graph) {}, func(t *testing.T, g *graph) {
		require.Empty(t, g.outputs["out"].illFormed)
		require.Len(t, g.outputs["out"].current(), 3)
	})
}
