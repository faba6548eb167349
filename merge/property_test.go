package merge_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

var seeds = flag.Int("seeds", 24, "random histories per property test")

// eachSeed runs many short histories and a few that are long enough to be
// compacted. Some go through all of the harness's replays.
func eachSeed(t *testing.T, test func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rows, run := 40, optest.Once
			if seed%4 == 0 {
				run = optest.Run
			} else if seed%60 == 1 {
				rows = 3000
			}
			test(t, rand.New(rand.NewPCG(seed, 5)), rows, run)
		})
	}
}

func coin(random *rand.Rand) bool { return random.IntN(2) == 0 }

func randomInputs(t *testing.T, random *rand.Rand, f feed) (script, [][]step) {
	s := newScript(t, slices.Repeat([]*table.Schema{f.schema(t)}, 2+random.IntN(4))...)
	var inputs [][]step
	for _, input := range s.inputs {
		inputs = append(inputs, f.generate(random, input.Name))
	}
	return s, inputs
}

func modelMerge(inputs [][]step, grouped bool) (merged map[string][]model.Row, rejected []string) {
	var sent [][]model.Sent
	for i, steps := range inputs {
		sent = append(sent, sentOf(steps))
		for j := 0; !grouped && j < len(sent[i]); j++ {
			sent[i][j].Key = ""
		}
	}
	merged, rows := model.Merge(sent)
	for _, group := range merged {
		for _, row := range group {
			row[len(row)-1] = nameOf(row[len(row)-1].(int))
		}
	}
	for _, row := range rows {
		rejected = append(rejected, row[3].(string))
	}
	return merged, rejected
}

func sameTexts(t *testing.T, want, got []string) {
	t.Helper()
	require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func countFinals(inputs [][]step) (n int) {
	for _, steps := range inputs {
		n += len(steps) - len(sentOf(steps))
	}
	return n
}

// checkPromises fails if a row follows a watermark that is past its time,
// unless it already followed such a watermark in its own input.
func checkPromises(t *testing.T, inputs [][]step, got optest.Result) {
	t.Helper()
	late := map[string]bool{}
	for _, steps := range inputs {
		var watermark int64
		for _, s := range sentOf(steps) {
			if s.Row == nil {
				watermark = max(watermark, s.Time.UnixNano())
			} else {
				late[s.Row[3].(string)] = s.Time == nil || s.Time.UnixNano() < watermark
			}
		}
	}
	notes, times, marks := texts(t, got.Rows, "note"), got.Rows.Column("time").Longs(), got.Watermarks
	var promised int64
	for row, note := range notes {
		for ; len(marks) > 0 && marks[0].After <= row; marks = marks[1:] {
			require.Greater(t, marks[0].At, promised)
			promised = marks[0].At
		}
		if times[row] < promised && !late[note] {
			t.Fatalf("row %s is behind the watermark %d", note, promised)
		}
	}
}

func TestMergeEqualsModelUnderEveryInterleaving(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows, 4, coin(random), true, coin(random), coin(random)})
		want, rejected := modelMerge(inputs, false)
		var first optest.Result
		for i, burst := range []int{rows / 8, 2 + rows/100, 10 * rows} {
			got := run(t, optest.Case{Config: merge.Config{Using: "time", Label: "from"}, Inputs: s.inputs, Events: s.interleave(random, inputs, burst)})
			if i == 0 {
				first, run = got, optest.Once
				require.Equal(t, want[""], optest.Values(got.Rows))
				checkPromises(t, inputs, got)
			}
			optest.Identical(t, first.Rows, got.Rows, "rows")
			require.Equal(t, first.Watermarks, got.Watermarks)
			sameTexts(t, rejected, texts(t, got.Rejected, "note"))
			require.Equal(t, countFinals(inputs), got.Finals.Len())
			require.Zero(t, got.Stats.Held)
		}
	})
}

func TestGroupedMergeEqualsModelUnderEveryInterleaving(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows, 2 + rows/10, coin(random), false, coin(random), coin(random)})
		want, rejected := modelMerge(inputs, true)
		for _, burst := range []int{rows / 8, 10 * rows} {
			config := merge.Config{Using: "time", GroupBy: []string{"key"}, Label: "from"}
			got := run(t, optest.Case{Config: config, Inputs: s.inputs, Events: s.interleave(random, inputs, burst)})
			run = optest.Once
			groups := map[string][]model.Row{}
			for _, row := range optest.Values(got.Rows) {
				key := model.Key(row, []int{1})
				groups[key] = append(groups[key], row)
			}
			require.Equal(t, want, groups)
			checkPromises(t, inputs, got)
			sameTexts(t, rejected, texts(t, got.Rejected, "note"))
			require.Equal(t, countFinals(inputs), got.Finals.Len())
		}
	})
}

// With one group the two engines must release the same rows at the same moment.
func TestOneGroupIsReleasedAsPromptlyAsNone(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, _ func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows, 1, coin(random), false, coin(random), coin(random)})
		events := s.interleave(random, inputs, rows/8)
		events = events[:random.IntN(len(events))]
		config := merge.Config{Using: "time", Label: "from"}
		plain := s.once(config, events...)
		config.GroupBy = []string{"key"}
		grouped := s.once(config, events...)
		optest.Identical(t, plain.Rows, grouped.Rows, "rows")
		optest.Identical(t, plain.State, grouped.State, "held rows")
		require.Equal(t, plain.Stats.WaitingFor, grouped.Stats.WaitingFor)
	})
}

// The harness checks that no correction or Final overtakes its row.
func TestCorrectionsThatChangeGroupStayInOrder(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows, 4, true, true, coin(random), coin(random)})
		got := run(t, optest.Case{Config: merge.Config{Using: "time", GroupBy: []string{"key"}}, Inputs: s.inputs, Events: s.interleave(random, inputs, rows/8)})
		versions := func(rows []model.Row) map[string][]string {
			notes := map[string][]string{}
			for _, row := range rows {
				key := model.Key(row, []int{0, 5})
				notes[key] = append(notes[key], row[3].(string))
			}
			return notes
		}
		want, _ := modelMerge(inputs, false)
		require.Equal(t, versions(want[""]), versions(optest.Values(got.Rows)))
		require.Equal(t, countFinals(inputs), got.Finals.Len())
		checkPromises(t, inputs, got)
	})
}

func TestIdleInputsNeverBreakTheOrderOrLoseARow(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows: rows, keys: 3, watermarks: coin(random)})
		var events []optest.Event
		for _, e := range s.interleave(random, inputs, rows/8) {
			if events = append(events, e); e.Rows.Len() > 0 && random.IntN(4) == 0 {
				events = append(events, idle(e.Input))
			}
		}
		config, group := merge.Config{Using: "time"}, []int{}
		if coin(random) {
			config.GroupBy, group = []string{"key"}, []int{1}
		}
		if coin(random) {
			config.Ties = merge.TiesArrival
		}
		got := run(t, optest.Case{Config: config, Inputs: s.inputs, Events: events})
		last := map[string]time.Time{}
		for _, row := range optest.Values(got.Rows) {
			require.False(t, row[2].(time.Time).Before(last[model.Key(row, group)]), "row %v", row)
			last[model.Key(row, group)] = row[2].(time.Time)
		}
		all, _ := modelMerge(inputs, false)
		var notes []string
		for _, row := range all[""] {
			notes = append(notes, row[3].(string))
		}
		sameTexts(t, notes, append(texts(t, got.Rows, "note"), texts(t, got.Rejected, "note")...))
		checkPromises(t, inputs, got)
	})
}

func TestAsOfEqualsModelUnderEveryInterleaving(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		keys := 2 + random.IntN(2+rows/20)
		l, r := feed{rows, keys, coin(random), true, coin(random), coin(random)}, feed{rows: rows, keys: keys, watermarks: coin(random)}
		s, inputs := newScript(t, l.schema(t), r.schema(t)), [][]step{l.generate(random, "l"), r.generate(random, "r")}
		for _, st := range inputs[b] {
			if st.Row != nil {
				st.Row[3] = fmt.Sprintf("%200s", st.Row[3]) // so that long histories are trimmed
			}
		}
		seconds := func(choices ...int) time.Duration {
			return time.Duration(choices[random.IntN(len(choices))]) * time.Second
		}
		config := merge.AsOf{Time: "time", Key: []string{"key"}, Within: seconds(0, 2, 30), Retain: seconds(0, 5, 300)}
		matches := model.AsOf(sentOf(inputs[a]), sentOf(inputs[b]), config.Within, config.Retain)

		var want []model.Row
		var rejected []string
		sent := map[any]bool{}
		for _, st := range inputs[a] {
			if st.final != nil {
				delete(sent, *st.final)
			}
			if st.Row == nil {
				continue
			}
			m, row := matches[0], slices.Clone(st.Row)
			matches = matches[1:]
			if st.Status == "DELETE" && !sent[row[0]] || st.Status != "DELETE" && m.Rejected {
				rejected = append(rejected, row[3].(string))
				continue
			}
			if l.revised && !sent[row[0]] {
				row[4] = "NEW"
			}
			if sent[row[0]] = st.Status != "DELETE"; m.Right == nil {
				m.Right = make(model.Row, 4)
			}
			want = append(want, append(row, m.Right[0], m.Right[3]))
		}

		var watermarks []optest.Watermark
		for i, burst := range []int{rows / 8, 2 + rows/100, 10 * rows} {
			got := run(t, optest.Case{Config: config, Inputs: s.inputs, Events: s.interleave(random, inputs, burst)})
			if i == 0 {
				watermarks, run = got.Watermarks, optest.Once
			}
			require.Equal(t, want, optest.Values(got.Rows))
			require.Equal(t, rejected, texts(t, got.Rejected, "note"))
			require.Equal(t, watermarks, got.Watermarks)
			require.Equal(t, countFinals(inputs), got.Finals.Len())
			require.Zero(t, got.Stats.Held)
		}
	})
}

func TestLookupEqualsModel(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		rows = min(rows, 500)
		l, r := feed{rows: rows, keys: 5, revised: coin(random)}, feed{rows: rows, keys: 4, revised: coin(random), roaming: true}
		s, inputs := newScript(t, l.schema(t), r.schema(t)), [][]step{l.generate(random, "l"), r.generate(random, "r")}
		events := s.interleave(random, inputs, 5)

		var current model.LookupTable
		var want []model.Row
		for _, e := range events {
			steps := inputs[e.Input]
			n := e.Rows.Len()
			if n == 0 && len(steps) > 0 {
				n = 1
			}
			inputs[e.Input] = steps[n:]
			for _, st := range steps[:n] {
				switch {
				case e.Input == b && st.final != nil:
					current.Finalize(fmt.Sprint(*st.final))
				case e.Input == b:
					require.True(t, current.Apply(fmt.Sprint(st.Row[0]), st.Sent))
				case st.Row != nil:
					found := current.Find(st.Key)
					if found == nil {
						found = make(model.Row, 4)
					}
					want = append(want, append(slices.Clone(st.Row), found[0], found[2], found[3]))
				}
			}
		}
		got := run(t, optest.Case{Config: merge.Lookup{Key: []string{"key"}}, Inputs: s.inputs, Events: events})
		require.Equal(t, want, optest.Values(got.Rows))
		require.Zero(t, got.Rejected.Len())
	})
}
