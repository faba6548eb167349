package merge_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func pair(t testing.TB, schema *table.Schema) script { return newScript(t, schema, schema) }

func plain(t testing.TB) script { return pair(t, table.MustSchema("time TIMESTAMP, v STRING")) }
func byGroup(t testing.TB) script {
	return pair(t, table.MustSchema("g SYMBOL, time TIMESTAMP, v STRING"))
}
func tagged(t testing.TB) script {
	return pair(t, optest.Revised(t, "id LONG, g SYMBOL, time TIMESTAMP, status SYMBOL", "id"))
}

var (
	onTime  = merge.Config{Using: "time"}
	inGroup = merge.Config{Using: "time", GroupBy: []string{"g"}}
)

func TestARowIsHeldUntilNothingCanPrecedeIt(t *testing.T) {
	s := plain(t)
	got := s.open(onTime, s.rows(b, "2 b1 \n 4 b2"), s.rows(a, "1 a1 \n 4 a2"))
	require.Equal(t, []string{"a1", "b1", "a2"}, texts(t, got.Rows, "v"))
	optest.Equal(t, "time v \n 4 b2", got.State)
	require.Equal(t, 1, got.Stats.Held)
	require.Equal(t, "a", got.Stats.WaitingFor)
}

func TestTies(t *testing.T) {
	s := newScript(t, plain(t).inputs[a].Schema, plain(t).inputs[a].Schema, plain(t).inputs[a].Schema)
	events := []optest.Event{s.rows(c, "5 c1"), watermark(c, 5), s.rows(a, "5 a1"), s.rows(c, "5 c2"), s.rows(b, "5 b1 \n 6 b2")}
	require.Equal(t, []string{"a1"}, texts(t, s.open(onTime, events...).Rows, "v"))
	require.Equal(t, []string{"a1", "b1", "c1", "c2", "b2"}, texts(t, s.run(merge.Config{Using: "time", Ties: merge.TiesInput}, events...).Rows, "v"))
	require.Equal(t, []string{"c1", "a1", "c2", "b1"}, texts(t, s.open(merge.Config{Using: "time", Ties: merge.TiesArrival}, events...).Rows, "v"))
}

func TestEveryTypeOfOrder(t *testing.T) {
	for typ, c := range map[string]struct{ a, b, want, rejected string }{
		"LONG":   {"-9223372036854775808 \n 3 \n 2", "-1 \n - \n 9223372036854775807", "-9223372036854775808 \n -1 \n 3 \n 9223372036854775807", "x goes backwards: its input had reached 3|x is null"},
		"DOUBLE": {"NaN \n -Inf \n -1.5 \n -2 \n 0", "-2.5 \n -0 \n 1e-300 \n +Inf", "-Inf \n -2.5 \n -1.5 \n 0 \n -0 \n 1e-300 \n +Inf", "x is NaN|x goes backwards: its input had reached -1.5"},
		"STRING": {"B \n a \n ab \n aa", "A \n a \n é", "A \n B \n a \n a \n ab \n é", "x goes backwards: its input had reached ab"},
	} {
		t.Run(typ, func(t *testing.T) {
			schema := table.MustSchema("x " + typ)
			s := pair(t, schema)
			got := s.run(merge.Config{Using: "x"}, s.rows(a, c.a), s.rows(b, c.b))
			optest.Identical(t, optest.Rows(t, schema, c.want), got.Rows, "rows")
			require.Equal(t, strings.Split(c.rejected, "|"), texts(t, got.Rejected, "reason"))
		})
	}
}

func TestColumnsAreMatchedByName(t *testing.T) {
	s := newScript(t, table.MustSchema("time TIMESTAMP, ok BOOL, g SYMBOL"), table.MustSchema("g SYMBOL, ok BOOL, time TIMESTAMP"))
	got := s.run(merge.Config{Using: "time", Label: "from"}, s.rows(a, "1 true - \n 3 - x"), s.rows(b, "y false 2"))
	optest.Equal(t, "time ok g from \n 1 true - a \n 2 false y b \n 3 - x a", got.Rows)
}

func TestCorrectionsKeepTheirPlace(t *testing.T) {
	s := tagged(t)
	got := s.run(onTime,
		s.rows(a, `
			1 x 1  NEW
			2 x 5  NEW
			1 x 99 UPDATE
			3 x 2  NEW
			2 - -  DELETE
			9 x 6  GONE
			4 x 7  NEW`),
		s.final(a, "1"),
		s.rows(b, "1 x 3 NEW \n 1 x 3 UPDATE \n 2 x 6 NEW"))
	optest.Equal(t, `
		input id time status
		a     1  1    NEW
		b     1  3    NEW
		b     1  3    UPDATE
		a     2  5    NEW
		a     1  99   UPDATE
		a     3  2    NEW
		a     2  -    DELETE
		b     2  6    NEW
		a     4  7    NEW`, got.Rows)
	require.Equal(t, []string{"id", "input"}, got.Rows.Schema().Revision().RowKey)
	optest.Equal(t, "id input \n 1 a", got.Finals)
	require.Equal(t, []string{`unknown status "GONE" (want NEW, UPDATE or DELETE)`}, texts(t, got.Rejected, "reason"))
}

func TestRowKeysMayBeListedInAnyOrder(t *testing.T) {
	const columns = "id LONG, g SYMBOL, time TIMESTAMP, status SYMBOL"
	s := newScript(t, optest.Revised(t, columns, "id", "g"), optest.Revised(t, columns, "g", "id"))
	for _, config := range []merge.Config{onTime, inGroup} {
		optest.Equal(t, "id g input \n 1 x b", s.run(config, s.rows(b, "1 x 1 NEW"), s.final(b, "x 1")).Finals)
	}
}

func TestWithoutARowKeyTheLabelKeepsInputsApart(t *testing.T) {
	s := pair(t, withRevision(t, tagged(t).inputs[a].Schema, table.Revision{StatusColumn: "status", Group: []string{"g"}}))
	s.refuses(onTime, "no row key")
	got := s.run(merge.Config{Using: "time", Label: "from"}, s.rows(a, "1 x 1 NEW \n 2 y 3 NEW \n 4 x 1 UPDATE \n 0 x 1 DELETE"), s.rows(b, "3 x 2 NEW"))
	folded, err := table.Fold(got.Rows)
	require.NoError(t, err)
	optest.Equal(t, "id \n 4 \n 3 \n 2", folded)
	require.Contains(t, texts(t, got.Rejected, "reason")[0], "needs a row key")
}

func TestChangelogsMerge(t *testing.T) {
	s := pair(t, withRevision(t, tagged(t).inputs[a].Schema, table.Revision{StatusColumn: "status", RowKey: []string{"id"}, Changelog: true}))
	got := s.run(onTime, s.rows(a, "1 x 1 +I \n 1 x 1 -U \n 1 x 9 +U \n 1 x 9 NEW \n 2 x 3 +I"), s.rows(b, "1 x 2 +I"))
	optest.Equal(t, "input status \n a +I \n a -U \n a +U \n b +I \n a +I", got.Rows)
	require.Contains(t, texts(t, got.Rejected, "reason")[0], "want +I")
}

func TestTheRevisionHoldsWhatAllInputsAgreeOn(t *testing.T) {
	windows := table.Revision{StatusColumn: "status", RowKey: []string{"id"}, Time: "time", Windowed: true}
	other := tagged(t).inputs[a].Schema
	schema := withRevision(t, other, windows)
	windows.RowKey = []string{"id", "input"}
	require.Equal(t, windows, pair(t, schema).run(onTime).Rows.Schema().Revision())
	require.Equal(t, table.Revision{StatusColumn: "status", RowKey: windows.RowKey}, newScript(t, schema, other).run(onTime).Rows.Schema().Revision())
}

func TestAWatermarkReleasesRowsAndTravelsOn(t *testing.T) {
	s := byGroup(t)
	for _, config := range []merge.Config{onTime, inGroup} {
		got := s.open(config, s.rows(a, "x 1 a1 \n y 5 a2"), watermark(a, 5), s.rows(a, "x 9 a3"), watermark(b, 6), s.rows(b, "x 4 b1"))
		require.Equal(t, []string{"a1", "a2"}, texts(t, got.Rows, "v"))
		require.Equal(t, 2, got.Watermarks[0].After)
		require.GreaterOrEqual(t, got.Watermarks[0].At, at(5).At)
		require.Equal(t, []string{"time goes backwards: its input had reached 1970-01-01T00:00:06Z"}, texts(t, got.Rejected, "reason"))
	}
}

func TestTheSlowestRevisedInputSetsTheWatermark(t *testing.T) {
	s := tagged(t)
	for _, config := range []merge.Config{onTime, inGroup} {
		got := s.open(config, s.rows(a, "1 x 10 NEW"), watermark(a, 2), s.rows(a, "2 x 30 NEW"), s.rows(b, "1 x 20 NEW"), watermark(b, 20))
		require.Equal(t, at(2), got.Watermarks[len(got.Watermarks)-1].Watermark)
		got = s.open(config, watermark(a, 100), s.rows(b, "1 x 20 NEW"), watermark(b, 20))
		require.Equal(t, []optest.Watermark{{After: 1, Watermark: at(20)}}, got.Watermarks)
	}
}

func TestAWatermarkOnAnotherColumnWaitsForItsRows(t *testing.T) {
	s := pair(t, table.MustSchema("g SYMBOL, seq LONG, time TIMESTAMP"))
	for _, groupBy := range [][]string{nil, {"g"}} {
		got := s.open(merge.Config{Using: "seq", GroupBy: groupBy},
			s.rows(a, "x 1 10 \n x 4 20"), watermark(a, 20), s.rows(b, "x 2 30"), watermark(b, 30), s.rows(b, "x 3 30 \n x 5 30"))
		require.Equal(t, []optest.Watermark{{After: 4, Watermark: at(20)}}, got.Watermarks)
	}
}

func TestAGroupThatWaitsHoldsUpNoOther(t *testing.T) {
	s := byGroup(t)
	got := s.open(inGroup, s.rows(a, "x 10 a1 \n y 1 a2 \n - 1 a3 \n y 7 a4 \n x 9 a5"), s.rows(b, "y 3 b1 \n x 20 b2"))
	require.Equal(t, []string{"a2", "b1", "a1"}, texts(t, got.Rows, "v"))
	require.Equal(t, []string{"a3", "a4", "b2"}, texts(t, got.State, "v"))
	require.Equal(t, []string{"a5"}, texts(t, got.Rejected, "v"))
	require.Equal(t, "b", got.Stats.WaitingFor)
}

func TestADeleteWithoutItsGroupFollowsItsRow(t *testing.T) {
	s := tagged(t)
	got := s.open(inGroup, s.rows(b, "1 x 1 NEW \n 2 x 5 NEW \n 2 - - DELETE"), s.rows(a, "1 x 9 NEW"))
	optest.Equal(t, "id status \n 1 NEW \n 2 NEW \n 2 DELETE", got.Rows)
}

func TestAnIdleInputIsNotWaitedForUntilItsNextRow(t *testing.T) {
	s := byGroup(t)
	for _, config := range []merge.Config{onTime, inGroup} {
		got := s.open(config, s.rows(a, "x 1 a1 \n x 5 a2"), idle(b), s.rows(a, "x 6 a3"), s.rows(b, "x 4 b1 \n x 6 b2"), s.rows(a, "x 7 a4"))
		require.Equal(t, []string{"a1", "a2", "a3", "b2"}, texts(t, got.Rows, "v"))
		require.Equal(t, []string{"time is too late: while its input was idle, the output reached 1970-01-01T00:00:06Z"}, texts(t, got.Rejected, "reason"))
		require.Equal(t, "b", got.Stats.WaitingFor)
	}
}

func wait(seconds int) optest.Event { return optest.Event{Wait: time.Duration(seconds) * time.Second} }

func TestASilentInputGoesIdle(t *testing.T) {
	s, config := plain(t), merge.Config{Using: "time", IdleAfter: 10 * time.Second}
	sent := func(events ...optest.Event) int { return s.once(config, events...).Rows.Len() }
	require.Equal(t, 0, sent(wait(5), s.rows(a, "1 a1"), wait(4)))
	require.Equal(t, 1, sent(wait(5), s.rows(a, "1 a1"), wait(5)))
	require.Equal(t, 0, sent(wait(5), s.rows(a, "1 a1"), watermark(b, 0), wait(9)), "a watermark is not silence")
	require.Equal(t, 1, sent(wait(20), s.rows(b, "0 b1"), s.rows(a, "1 a1"), wait(9)), "waking starts the timer again")
	require.Equal(t, 2, sent(wait(20), s.rows(b, "0 b1"), s.rows(a, "1 a1"), wait(10)))
}

func TestAnInputThatIsRefusedDoesNotGoIdle(t *testing.T) {
	s := plain(t)
	got := s.once(merge.Config{Using: "time", IdleAfter: 10 * time.Second, MaxBuffered: 1},
		s.rows(a, "5 a1 \n 6 a2"), wait(8), s.rows(b, "1 b1"), wait(8), s.rows(b, "9 b2"), s.rows(a, "7 a3"))
	require.Equal(t, []string{"b1", "a1", "a2", "a3"}, texts(t, got.Rows, "v"))
}

func TestAFullInputIsRefusedUntilTheOtherCatchesUp(t *testing.T) {
	s := byGroup(t)
	for _, config := range []operator.Config{
		merge.Config{Using: "time", MaxBuffered: 2},
		merge.Config{Using: "time", MaxBuffered: 2, GroupBy: []string{"g"}},
		merge.AsOf{Time: "time", MaxBuffered: 2},
	} {
		for _, turn := range [][2]int{{a, b}, {b, a}} {
			r, err := operator.NewRunner(config, s.inputs[a].Schema, s.inputs[b].Schema)
			require.NoError(t, err)
			push := func(input int, text string) error {
				_, err := r.Push(input, s.rows(input, text).Rows)
				return err
			}
			ahead, behind := turn[0], turn[1]
			require.NoError(t, push(ahead, "x 1 v \n x 2 v"))
			require.NoError(t, push(ahead, "x 3 v"))
			require.ErrorIs(t, push(ahead, "x 4 v"), operator.ErrFull)
			stats := r.Operator().(operator.Reporter).Stats()
			require.Equal(t, 3, stats.Held)
			require.Equal(t, []string{"in0", "in1"}[behind], stats.WaitingFor)
			require.NoError(t, push(behind, "x 1.5 v"))
			require.NoError(t, push(ahead, "x 4 v"))
		}
	}
}

func TestManyInputsMergeInOrder(t *testing.T) {
	for _, inputs := range []int{2, 7, 100} {
		d := deal(t, 60_000, inputs, 50, 1+4095*2/inputs)
		var events []optest.Event
		for _, batch := range d.batches {
			events = append(events, optest.Event{Input: batch.input, Rows: batch.Batch})
		}
		all := table.New(d.inputs[0].Schema)
		for _, whole := range d.whole {
			require.NoError(t, all.Append(whole))
		}
		unsorted, err := table.Concat(all)
		require.NoError(t, err)
		order, times := make([]int32, d.rows), unsorted.Column("time").Longs()
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortStableFunc(order, func(x, y int32) int { return cmp.Compare(times[x], times[y]) })
		sorted := table.NewBuilder(all.Schema())
		sorted.AppendRows(unsorted, order)
		want, err := sorted.Batch()
		require.NoError(t, err)
		optest.Identical(t, want, optest.Once(t, optest.Case{Config: onTime, Inputs: d.inputs, Events: events}).Rows, "rows")
	}
}

// One early row that stays held keeps the pool from dropping only its oldest rows.
func TestHeldRowsSurviveCompaction(t *testing.T) {
	s := plain(t)
	for _, ties := range []merge.Ties{merge.TiesInput, merge.TiesArrival} {
		events, want := []optest.Event{s.rows(b, "1000 held"), watermark(b, 1000)}, []string{}
		for i := range 40 {
			want = append(want, fmt.Sprint(strings.Repeat("x", 10_000), i))
			events = append(events, s.rows(a, fmt.Sprint(i, " ", want[i])))
		}
		got := s.once(merge.Config{Using: "time", Ties: ties}, append(events, end(a))...)
		require.Equal(t, append(want, "held"), texts(t, got.Rows, "v"))
		require.Equal(t, []optest.Watermark{{After: 41, Watermark: at(1000)}}, got.Watermarks)
	}
}

func TestMergeBuildErrors(t *testing.T) {
	s, revised := byGroup(t), tagged(t).inputs[a].Schema
	newScript(t, revised).refuses(onTime, "two or more inputs, but has 1")
	newScript(t, revised, nil).refuses(onTime, `input "b" has no schema`)
	s.refuses(merge.Config{}, "using is missing")
	s.refuses(merge.Config{Using: "tme"}, `did you mean "time"`)
	s.refuses(merge.Config{Using: "g"}, "is SYMBOL, but must be TIMESTAMP or LONG or DOUBLE or STRING")
	s.refuses(merge.Config{Using: "time", GroupBy: []string{"time"}}, `groupBy includes "time"`)
	s.refuses(merge.Config{Using: "time", Ties: "first"}, "must be input or arrival")
	s.refuses(merge.Config{Using: "time", Label: "v"}, `already have a column "v"`)
	s.refuses(merge.Config{Using: "time", MaxBuffered: -1}, "maxBuffered is -1")
	s.refuses(merge.Config{Using: "time", IdleAfter: math.MinInt64}, "idleAfter is -")
	tagged(t).refuses(merge.Config{Using: "time", GroupBy: []string{"status"}}, "status column")
	for other, message := range map[string]string{
		"g SYMBOL, time TIMESTAMP":                   `"a" has the column "v" and "b" does not; bring them to one with a select step`,
		"g SYMBOL, time TIMESTAMP, v STRING, w LONG": `"b" has the column "w" and "a" does not`,
		"g SYMBOL, time TIMESTAMP, v LONG":           `column "v" is STRING in "a" and LONG in "b"`,
	} {
		newScript(t, s.inputs[a].Schema, table.MustSchema(other)).refuses(onTime, message)
	}
	newScript(t, revised, table.MustSchema(revised.String())).refuses(onTime, `"b" is append-only`)
	newScript(t, revised, optest.Revised(t, revised.String(), "g")).refuses(onTime, `the row key is [id] in "a" and [g] in "b"`)
	s.inputs[b].Name = "a"
	s.refuses(merge.Config{Using: "time", Label: "from"}, `two inputs are called "a"`)
}
