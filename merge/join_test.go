package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var (
	onK      = []string{"k"}
	allKinds = []merge.Kind{merge.Inner, merge.Left, merge.Full, merge.Semi, merge.Anti}
)

func seconds(values ...int64) (durations []time.Duration) {
	for _, n := range values {
		durations = append(durations, time.Duration(n)*time.Second)
	}
	return durations
}

func drawJoin(random *rand.Rand, wild bool) (c merge.Join, histories [2]history) {
	c = merge.Join{Key: onK, Kind: allKinds[random.IntN(len(allKinds))]}
	reach := int64(100)
	if random.IntN(2) == 0 {
		least := random.Int64N(9) - 5
		reach = random.Int64N(3) * 4
		c.Time, c.Between, c.Delay = "time", seconds(least, least+random.Int64N(3)*3), seconds(reach)[0]
	}
	if random.IntN(3) == 0 {
		c.Where = "v <= b_v"
	}
	if random.IntN(8) == 0 && (c.Where != "" || c.Time != "") {
		c.Key = nil
	}
	plain := random.IntN(4) == 0
	for i := range histories {
		histories[i] = history{identity: identity(random.IntN(5)), rows: 24, reach: reach, wild: wild}
		if random.IntN(5) == 0 {
			histories[i].rows = 3 // so that its keys are often distinct
		}
		if plain {
			histories[i].identity = appendOnly
		}
	}
	return c, histories
}

func modelJoin(c merge.Join, left, right []model.Row) (rows [][]any) {
	for _, pair := range model.Join(string(c.Kind), left, right, func(l, r model.Row) bool {
		gap := seconds(secondsOf(r) - secondsOf(l))[0]
		return (c.Key == nil || l[keyAt] != nil && l[keyAt] == r[keyAt]) &&
			(c.Between == nil || c.Between[0] <= gap && gap <= c.Between[1]) &&
			(c.Where == "" || l[valueAt] != nil && r[valueAt] != nil && l[valueAt].(float64) <= r[valueAt].(float64))
	}) {
		row := make([]any, 7)
		copy(row, pair[0])
		if r := pair[1]; r != nil {
			copy(row[4:], []any{r[idAt], r[timeAt], r[valueAt]})
		}
		if pair[0] == nil && c.Key != nil {
			row[keyAt] = pair[1][keyAt]
		}
		if c.Kind == merge.Semi || c.Kind == merge.Anti {
			row = row[:4]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestJoinEqualsModelUnderEveryInterleaving(t *testing.T) {
	for seed := range uint64(*seeds * 10) {
		random := rand.New(rand.NewPCG(seed, 16))
		config, histories := drawJoin(random, false)
		l, leftRows := histories[a].generate(random)
		r, rightRows := histories[b].generate(random)
		s := newScript(t, histories[a].schema(t), histories[b].schema(t))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			run := optest.Once
			if seed%20 == 0 {
				run = optest.Run
			}
			events := s.interleave(random, [][]step{l, r}, 1+random.IntN(20))
			if first := random.IntN(5); first <= b { // one input ends before the other starts
				slices.SortStableFunc(events, func(x, y optest.Event) int { return (x.Input ^ first) - (y.Input ^ first) })
			}
			got := run(t, optest.Case{Config: config, Inputs: s.inputs, Events: events})
			require.Zero(t, got.Rejected.Len(), "%v", got.Rejected)
			names := []string{"id", "k", "time", "v", "b_id", "b_time", "b_v"}
			if config.Kind == merge.Semi || config.Kind == merge.Anti {
				names = names[:4]
			}
			sameRows(t, modelJoin(config, leftRows, rightRows), foldedColumns(t, got.Rows, names...), "%+v of %+v", config, histories)
			requireWatermarksHold(t, got)
		})
	}
}

// requireWatermarksHold checks that no append-only row follows a watermark that is past its time.
func requireWatermarksHold(t testing.TB, got optest.Result) {
	times := got.Rows.Column("time")
	for _, w := range got.Watermarks {
		for row := w.After; row < times.Len() && got.Rows.Schema().StatusIndex() < 0; row++ {
			require.True(t, times.IsNull(row) || times.Longs()[row] >= w.At || w.At > 1<<62, "row %d is behind %v", row, w)
		}
	}
}

func TestJoinStaysWellFormedOnWildInput(t *testing.T) {
	for seed := range uint64(*seeds / 2) {
		random := rand.New(rand.NewPCG(seed, 17))
		config, histories := drawJoin(random, true)
		l, _ := histories[a].generate(random)
		r, _ := histories[b].generate(random)
		s := newScript(t, histories[a].schema(t), histories[b].schema(t))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			optest.Run(t, optest.Case{Config: config, Inputs: s.inputs, Events: s.interleave(random, [][]step{l, r}, 8)})
		})
	}
}

func positionsAndMarks(t testing.TB) script {
	return newScript(t, optest.Revised(t, "account SYMBOL, k SYMBOL, qty LONG, status SYMBOL", "account", "k"),
		optest.Revised(t, "k SYMBOL, mark DOUBLE, status SYMBOL", "k"))
}

func TestAUniqueRightRowUpdatesInPlace(t *testing.T) {
	s := positionsAndMarks(t)
	got := s.run(merge.Join{Key: onK, Kind: merge.Left},
		s.rows(a, "X p 1 NEW \n Y p 2 NEW"), s.rows(b, "p 10 NEW \n p 11 UPDATE"), s.rows(a, "X p - DELETE"), s.rows(b, "p - DELETE"))
	require.Equal(t, []string{"account", "k"}, got.Rows.Schema().Revision().RowKey)
	optest.Equal(t, `account qty mark status
		X 1 -  NEW
		Y 2 -  NEW
		X 1 10 UPDATE
		Y 2 10 UPDATE
		X 1 11 UPDATE
		Y 2 11 UPDATE
		X 1 11 DELETE
		Y 2 -  UPDATE`, got.Rows)
}

func TestAJoinsStateIsItsLeftRowsByKey(t *testing.T) {
	s := positionsAndMarks(t)
	got := s.run(merge.Join{Key: onK}, s.rows(a, "X q 1 NEW \n Y p 2 NEW \n Z q 3 NEW \n X p 4 NEW \n Y p 5 UPDATE \n Z q - DELETE"), s.rows(b, "p 10 NEW"))
	optest.Equal(t, "account k qty \n X p 4 \n Y p 5 \n X q 1", got.State)
}

func TestARowThatMatchesLateKeepsItsPlace(t *testing.T) {
	s := positionsAndMarks(t)
	for _, kind := range []merge.Kind{merge.Inner, merge.Semi} {
		got := optest.Run(t, optest.Case{
			Config: merge.Join{Key: onK, Kind: kind}, Then: []operator.Config{timeseries.Config{Metrics: expr.List("opening = first(qty)")}},
			Inputs: s.inputs, Events: []optest.Event{s.rows(a, "X p 1 NEW \n X q 2 NEW \n X p 3 UPDATE"), s.rows(b, "q 10 NEW \n p 20 NEW")},
		})
		require.Equal(t, [][]any{{int64(3)}}, foldedColumns(t, got.Rows, "opening"))
	}
}

func TestAFinalRowMatchesUntilItsKeyReturns(t *testing.T) {
	s := positionsAndMarks(t)
	got := s.open(merge.Join{Key: onK},
		s.rows(a, "X p 1 NEW"), s.final(a, "X p"), s.rows(b, "p 10 NEW \n p 11 UPDATE"), s.rows(a, "X p - DELETE \n X p 2 UPDATE"), s.rows(b, "p 12 UPDATE"))
	optest.Equal(t, "qty mark status \n 1 10 NEW \n 1 11 UPDATE \n 2 11 NEW \n 2 12 UPDATE", got.Rows)
	optest.Equal(t, "account k \n X p", got.Finals)
	require.Equal(t, 1, got.Rejected.Len())
}

func TestInputsWithoutRowKeysAreNumbered(t *testing.T) {
	s := newScript(t, table.MustSchema("k LONG, status STRING"), table.MustSchema("code LONG, name STRING"))
	got := s.open(merge.Join{Key: onK, RightKey: []string{"code"}, Kind: merge.Left},
		s.rows(a, "7 open"), s.rows(b, "6 six \n 7 seven"), end(b), s.rows(a, "6 shut \n 5 shut"))
	require.Equal(t, table.Revision{StatusColumn: "status_", RowKey: []string{"a_row", "b_row", "k"}}, got.Rows.Schema().Revision())
	optest.Equal(t, `k name a_row b_row status_
		7 -     0 - NEW
		7 -     0 - DELETE
		7 seven 0 1 NEW
		6 six   1 0 NEW
		5 -     2 - NEW`, got.Rows)
	require.Equal(t, 3, got.Finals.Len())
	require.Equal(t, 2, got.Stats.Held, "once the right input has ended, no left row is kept")
}

func TestAFullJoinTakesTheKeyFromEitherSide(t *testing.T) {
	s := newScript(t, optest.Revised(t, "k SYMBOL, x LONG, flag SYMBOL", "k"), optest.Revised(t, "k STRING, y LONG, flag SYMBOL", "k"))
	got := s.run(merge.Join{Key: onK, Kind: merge.Full, Where: "x < y"}, s.rows(a, "p 1 NEW \n - 2 NEW"), s.rows(b, "p 0 NEW \n - 3 NEW \n p 4 UPDATE"))
	optest.Equal(t, `k x y right_only flag
		p 1 - false NEW
		- 2 - false NEW
		p - 0 true  NEW
		- - 3 true  NEW
		p - 0 true  DELETE
		p 1 4 false UPDATE`, got.Rows)
}

func TestAnUnmatchedRightRowMayChangeItsKey(t *testing.T) {
	s := newScript(t, optest.Revised(t, "k SYMBOL, flag SYMBOL", "k"), optest.Revised(t, "id LONG, k SYMBOL, flag SYMBOL", "id"))
	got := s.run(merge.Join{Key: onK, Kind: merge.Full}, s.rows(b, "1 p NEW \n 1 q UPDATE"))
	optest.Equal(t, "k id flag \n p 1 NEW \n p 1 DELETE \n q 1 NEW", got.Rows)
}

func TestAnUnmatchedRowIsSentOnceItCannotMatch(t *testing.T) {
	s := newScript(t, table.MustSchema("k SYMBOL, time TIMESTAMP"), table.MustSchema("k SYMBOL, paid TIMESTAMP"))
	config := merge.Join{Key: onK, Kind: merge.Left, Time: "time", RightTime: "paid", Between: seconds(0, 5)}
	events := []optest.Event{s.rows(a, "p 1 \n q 2 \n r 9 \n s 8 \n t -"), s.rows(b, "p 6 \n x 7")}
	got := s.open(config, events...)
	require.Negative(t, got.Rows.Schema().StatusIndex())
	optest.Equal(t, "k time paid \n p 1 6", got.Rows)
	require.Equal(t, []string{"it is late: its input's clock has reached 1970-01-01T00:00:09Z, so raise delay (0s)", "time is null"}, texts(t, got.Rejected, "reason"))
	require.Equal(t, "b", got.Stats.WaitingFor)

	got = s.open(config, append(events, optest.Event{Input: b, Signal: operator.Watermark{Column: "paid", At: 8e9}})...)
	optest.Equal(t, "k time paid \n p 1 6 \n q 2 -", got.Rows)
	require.Equal(t, []optest.Watermark{{After: 2, Watermark: at(3)}}, got.Watermarks)
}

// Every row has a new key, and the filter after the join keeps each row until it is final.
func TestBetweenKeepsMemoryFlatHereAndDownstream(t *testing.T) {
	for _, kind := range allKinds {
		for _, h := range []history{{identity: appendOnly}, {identity: byID}} {
			s := newScript(t, h.schema(t), h.schema(t))
			after := func(batches int) optest.Result {
				var events []optest.Event
				for batch := range batches {
					var rows []model.Row
					for i := range 20 {
						n := int64(batch/2*20 + i)
						rows = append(rows, model.Row{n, fmt.Sprint("k", n, n%3*int64(batch%2)), time.Unix(n, 0), 1.0, "NEW"}[:s.inputs[a].Schema.Len()])
					}
					events = append(events, optest.Event{Input: batch % 2, Rows: optest.Batch(t, s.inputs[a].Schema, rows)})
				}
				return optest.Once(t, optest.Case{
					Config: merge.Join{Key: onK, Kind: kind, Time: "time", Between: seconds(-2, 2), Delay: time.Second},
					Then:   []operator.Config{operator.Filter{Where: "id >= 0"}}, Inputs: s.inputs, Events: events, KeepOpen: true,
				})
			}
			got := after(60)
			require.Greater(t, got.Rows.Len(), 150)
			require.Less(t, got.Earlier[0].Stats.Held+got.Earlier[0].Stats.Keys+got.Stats.Keys, 50, "%s of %v", kind, h)
		}
	}
}

func TestJoinBuildErrors(t *testing.T) {
	s := newScript(t, history{identity: byID}.schema(t), history{}.schema(t))
	for message, config := range map[string]merge.Join{
		"key is missing":                 {},
		"swap the inputs":                {Key: onK, Kind: "right"},
		"a column for each in key":       {Key: onK, RightKey: []string{"k", "id"}},
		`is SYMBOL in "a" and LONG`:      {Key: onK, RightKey: []string{"id"}},
		"need between":                   {Key: onK, Time: "time"},
		"between needs time":             {Key: onK, Between: seconds(0, 1)},
		"must be two durations":          {Key: onK, Time: "time", Between: seconds(1)},
		"the least must come first":      {Key: onK, Time: "time", Between: seconds(1, 0)},
		"must be TIMESTAMP":              {Key: onK, Time: "time", RightTime: "v", Between: seconds(0, 1)},
		"must not be negative":           {Key: onK, Time: "time", Between: seconds(0, 1), Delay: -1},
		`where reads the status column`:  {Key: onK, Where: `status == "NEW"`},
		`where: `:                        {Key: onK, Where: "b_w > 0"},
		"key includes the status column": {Key: []string{"status"}, RightKey: onK},
	} {
		s.refuses(config, message)
	}
	newScript(t, s.inputs[a].Schema).refuses(merge.Join{Key: onK}, "takes two inputs")
}

func TestJoinPartitionsByItsKey(t *testing.T) {
	s := newScript(t, table.MustSchema("k SYMBOL, j SYMBOL"), table.MustSchema("k SYMBOL, j SYMBOL"))
	partition := func(config operator.Config) ([]string, error) {
		op, err := config.Build(s.inputs...)
		require.NoError(t, err)
		return op.(operator.Partitioner).Partition(slices.Clone(onK))
	}
	by, err := partition(merge.Join{Key: onK})
	require.NoError(t, err)
	require.Equal(t, onK, by)
	_, err = partition(merge.Join{Key: []string{"j"}})
	require.ErrorContains(t, err, `partition column "k"`)
	_, err = partition(merge.Join{Key: onK, RightKey: []string{"j"}})
	require.ErrorContains(t, err, `is matched with "j"`)
}
