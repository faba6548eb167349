package merge_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

var countNear = merge.WindowJoin{Time: "time", Key: []string{"g"}, Between: seconds(-1, 1), Retain: time.Minute, Metrics: expr.List("n = count()")}

// timeJoinCase is random inputs for a join whose left rows get columns from the right rows around their time.
type timeJoinCase struct {
	script
	steps  [][]step
	retain time.Duration
	clock  merge.Clock
}

func drawTimeJoin(t *testing.T, random *rand.Rand, rows int) timeJoinCase {
	keys := 2 + random.IntN(2+rows/20)
	l, r := feed{rows, keys, coin(random), true, coin(random), coin(random)}, feed{rows: rows, keys: keys, watermarks: coin(random)}
	c := timeJoinCase{script: newScript(t, l.schema(t), r.schema(t)), retain: oneOf(random, seconds(0, 5, 300)...), clock: merge.ClockStream}
	c.steps = [][]step{l.generate(random, "l"), r.generate(random, "r")}
	if coin(random) {
		c.clock = merge.ClockKey
		if !r.watermarks {
			slices.SortStableFunc(c.steps[b], func(x, y step) int { return strings.Compare(x.Key, y.Key) })
		}
	}
	return c
}

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// check runs the case under several interleavings. added gives the columns that a left row gets.
func (c timeJoinCase) check(random *rand.Rand, config operator.Config, run func(testing.TB, optest.Case) optest.Result, added func(model.Sent) model.Row) {
	late, sent := model.TooLate(sentOf(c.steps[a]), c.retain, c.clock == merge.ClockKey), map[any]bool{}
	var want []model.Row
	var rejected []string
	for _, st := range c.steps[a] {
		if st.final != nil {
			delete(sent, *st.final)
		}
		if st.Row == nil {
			continue
		}
		row, isLate := slices.Clone(st.Row), late[0]
		late = late[1:]
		if st.Status == "DELETE" && !sent[row[0]] || st.Status != "DELETE" && isLate {
			rejected = append(rejected, row[3].(string))
			continue
		}
		if st.Status != "" && !sent[row[0]] {
			row[4] = "NEW"
		}
		sent[row[0]] = st.Status != "DELETE"
		if isLate {
			st.Key, st.Time = "no key", new(time.Time)
		}
		want = append(want, append(row, added(st.Sent)...))
	}
	for _, burst := range []int{len(c.steps[a]) / 8, 2, 10 * len(c.steps[a])} {
		got := run(c.t, optest.Case{Config: config, Inputs: c.inputs, Events: c.interleave(random, c.steps, burst)})
		require.Equal(c.t, want, optest.Values(got.Rows), "%+v", config)
		require.Equal(c.t, rejected, texts(c.t, got.Rejected, "note"))
		require.Equal(c.t, countFinals(c.steps), got.Finals.Len())
		require.Zero(c.t, got.Stats.Held)
		run = optest.Once
	}
}

func TestAsOfInEveryDirectionEqualsModel(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		c := drawTimeJoin(t, random, min(rows, 400))
		config := merge.AsOf{
			Time: "time", Key: []string{"key"}, Direction: oneOf(random, merge.Backward, merge.Forward, merge.Nearest), Clock: c.clock,
			Offset: oneOf(random, seconds(0, 3, -4)...), Within: oneOf(random, 0, merge.SameTime, 2*time.Second, 9*time.Second),
		}
		if config.Direction == merge.Backward && c.clock == merge.ClockStream {
			c.retain = time.Hour // it has other rules for rows that are later than that
		}
		config.Retain = c.retain
		c.check(random, config, run, func(l model.Sent) model.Row {
			within := max(cmp.Or(config.Within, 1000*time.Hour), 0)
			if r := model.Closest(sentOf(c.steps[b]), l.Key, l.Time.Add(config.Offset), string(config.Direction), within); r != nil {
				return model.Row{r[0], r[3]}
			}
			return model.Row{nil, nil}
		})
	})
}

func TestWindowJoinEqualsModel(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		c, least := drawTimeJoin(t, random, min(rows, 400)), random.Int64N(20)-15
		config := merge.WindowJoin{
			Time: "time", Key: []string{"key"}, Between: seconds(least, least+oneOf[int64](random, 0, 3, 20)), Retain: c.retain, Clock: c.clock,
			Metrics: expr.List("n = count()", "total = sum(id) - id", "opening = first(note)", "closing = last(note)", "middle = med(id)"),
		}
		c.check(random, config, run, func(l model.Sent) model.Row {
			found := model.InRange(sentOf(c.steps[b]), l.Key, l.Time.Add(config.Between[0]), l.Time.Add(config.Between[1]))
			n, total := len(found), -l.Row[0].(int64)
			if n == 0 {
				return model.Row{int64(0), nil, nil, nil, nil}
			}
			for _, r := range found {
				total += r.Row[0].(int64)
			}
			return model.Row{int64(n), total, found[0].Row[3], found[n-1].Row[3], float64(found[(n-1)/2].Row[0].(int64)+found[n/2].Row[0].(int64)) / 2}
		})
	})
}

func TestAWindowHasTheSameBitsWhateverCameBeforeIt(t *testing.T) {
	s, random := pair(t, table.MustSchema("time TIMESTAMP, v DOUBLE")), rand.New(rand.NewPCG(1, 2))
	var rows []model.Row
	for n := range int64(60) {
		rows = append(rows, model.Row{time.Unix(n-30, 0), random.NormFloat64()})
	}
	config := merge.WindowJoin{Time: "time", Between: seconds(-9, 2), Retain: time.Hour, Metrics: expr.List("s = sum(v)", "spread = std(v)")}
	all := optest.Batch(t, s.inputs[a].Schema, rows)
	inOrder := s.run(config, optest.Event{Input: b, Rows: all}, optest.Event{Input: a, Rows: all})
	slices.Reverse(rows)
	reversed := optest.Values(s.run(config, optest.Event{Input: a, Rows: optest.Batch(t, s.inputs[a].Schema, rows)}, optest.Event{Input: b, Rows: all}).Rows)
	slices.Reverse(reversed)
	require.Equal(t, optest.Values(inOrder.Rows), reversed)
}

func TestALeftRowWaitsNoLongerThanItMust(t *testing.T) {
	s := quoted(t)
	sent := func(config operator.Config, rightRows string) int {
		return s.open(config, s.rows(a, "x 10 t"), s.rows(b, rightRows)).Rows.Len()
	}
	with := func(change func(*merge.AsOf)) merge.AsOf {
		config := byG
		change(&config)
		return config
	}
	for _, c := range []struct {
		config       operator.Config
		waits, frees string
	}{
		{with(func(c *merge.AsOf) { c.Offset = 2 * time.Second }), "12 y q", "13 y q"},
		{with(func(c *merge.AsOf) { c.Clock = merge.ClockKey }), "10 x q \n 50 y q", "11 x q"},
		{with(func(c *merge.AsOf) { c.Direction = merge.Forward }), "9 x q \n 50 y q", "10 x q"},
		{with(func(c *merge.AsOf) { c.Direction, c.Within = merge.Forward, 3*time.Second }), "13 y q", "14 y q"},
		{with(func(c *merge.AsOf) { c.Direction = merge.Nearest }), "7 x q \n 12 y q", "7 x q \n 13 y q"},
		{countNear, "11 y q", "12 y q"},
	} {
		require.Zero(t, sent(c.config, c.waits), "%+v", c.config)
		require.Equal(t, 1, sent(c.config, c.frees), "%+v", c.config)
	}
}

func TestAClockForEachKeyRejectsOnlyWithinTheKey(t *testing.T) {
	s := quoted(t)
	got := s.run(merge.AsOf{Time: "time", Key: []string{"g"}, Clock: merge.ClockKey},
		s.rows(b, "5 x q1 \n 1 y q2 \n 4 x q3 \n 2 y q4"), s.rows(a, "x 6 t1 \n y 1 t2 \n x 5 t3"), idle(b), s.rows(b, "6 x q5 \n 3 y q6"), s.rows(a, "y 3 t4"))
	optest.Equal(t, "v b_v \n t1 q1 \n t2 q2 \n t4 q6", got.Rows)
	optest.Equal(t, "v \n q3 \n t3 \n q5", got.Rejected)
	require.Equal(t, "time goes backwards: its key had reached 1970-01-01T00:00:05Z", texts(t, got.Rejected, "reason")[0])
}

func TestARightInputThatWakesCannotChangeAWindow(t *testing.T) {
	s := quoted(t)
	got := s.run(countNear, s.rows(a, "x 10 t1"), s.rows(b, "9 x q1"), idle(b), s.rows(b, "11 x q2 \n 12 x q3"), s.rows(a, "x 11 t2"))
	optest.Equal(t, "v n \n t1 1 \n t2 1", got.Rows)
	optest.Equal(t, "v \n q2", got.Rejected)
}

func TestTimeJoinBuildErrors(t *testing.T) {
	s, n := quoted(t), expr.List("n = count()")
	for message, config := range map[string]operator.Config{
		"must be backward, forward or nearest": merge.AsOf{Time: "time", Direction: "up"},
		"must be stream or key":                merge.AsOf{Time: "time", Clock: "wall"},
		"must be two durations":                merge.WindowJoin{Time: "time", Metrics: n},
		"metrics is missing":                   merge.WindowJoin{Time: "time", Between: seconds(0, 1)},
		`has the name of a column of "a"`:      merge.WindowJoin{Time: "time", Between: seconds(0, 1), Metrics: expr.List("v = count()")},
		`metric "m": `:                         merge.WindowJoin{Time: "time", Between: seconds(0, 1), Metrics: expr.List("m = sum(w)")},
	} {
		s.refuses(config, message)
	}
}
