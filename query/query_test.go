package query_test

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/query"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func from(t *testing.T, columns, rows string) query.Query {
	return query.From(optest.Rows(t, table.MustSchema(columns), rows))
}

func collect(t *testing.T, q query.Query) table.Batch {
	t.Helper()
	b, err := q.Collect()
	require.NoError(t, err)
	require.Zero(t, b.Schema().Revision())
	return b
}

// gives checks all of a query's columns and rows.
func gives(t *testing.T, q query.Query, columns, rows string) {
	t.Helper()
	got := collect(t, q)
	require.Equal(t, columns, got.Schema().String())
	optest.Near(t, optest.Rows(t, got.Schema(), rows), got)
}

func TestCorrectionsAreAppliedFirst(t *testing.T) {
	rows := optest.Rows(t, optest.Revised(t, "id LONG, v LONG, flag SYMBOL", "id"), "1 5 NEW\n 2 6 NEW\n 3 7 NEW\n 1 8 UPDATE\n 2 - DELETE")
	gives(t, query.From(rows).Select("v"), "v LONG", "8\n 7")
	unkeyed := optest.Rows(t, optest.Revised(t, "v LONG, flag SYMBOL"), "5 NEW\n 6 NEW\n 7 UPDATE")
	gives(t, query.From(unkeyed), "v LONG", "5\n 7")
}

func TestGroupBy(t *testing.T) {
	q := from(t, "k SYMBOL, v LONG", "B 1\n - 2\n A -\n B 4")
	gives(t, q.GroupBy("k").Aggregate("n = count()", "total = sum(v)", "newest = last(v)", "twice = 2 * total"),
		"k SYMBOL, n LONG, total LONG, newest LONG, twice LONG", "B 2 5 4 10\n - 1 2 2 4\n A 1 - - -")
	none := q.Filter("v > 9")
	gives(t, none.GroupBy().Aggregate("n = count()", "middle = med(v)", "least = min(k)"), "n LONG, middle DOUBLE, least SYMBOL", "0 - -")
	gives(t, none.GroupBy("k").Aggregate("n = count()"), "k SYMBOL, n LONG", "")
	gives(t, q.GroupBy("k").Aggregate("one = 1").Head(1), "k SYMBOL, one LONG", "B 1")
}

// The tables span several batches, and have more groups than one.
func TestLongTablesAgreeWithTheStepsAndTheModel(t *testing.T) {
	for seed, keys := range []int{5, 9000} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var rows []model.Row
		for i := range 10_000 {
			row := model.Row{int64(random.IntN(keys)), string(rune('a' + random.IntN(3))), float64(random.IntN(50)) / 7, int64(i), time.Unix(int64(i), 0)}
			if random.IntN(9) == 0 {
				row[random.IntN(3)] = nil
			}
			rows = append(rows, row)
		}
		schema := table.MustSchema("k LONG, name STRING, x DOUBLE, y LONG, time TIMESTAMP")
		q := query.From(optest.Batch(t, schema, rows))

		grouped := collect(t, q.GroupBy("k", "name").Aggregate(model.BarMetrics...))
		live := collect(t, q.Then(timeseries.Config{Key: []string{"k", "name"}, Metrics: expr.List(model.BarMetrics...)}))
		optest.Identical(t, live, grouped, "groups")
		optest.Identical(t, collect(t, query.From(grouped).Select("k", "name")), collect(t, q.Select("k", "name").Distinct()), "distinct")

		wide := collect(t, q.GroupBy("k").Pivot("name", "sum(y)"))
		total := func(q query.Query, sum string) any {
			return collect(t, q.GroupBy().Aggregate("total = "+sum)).Columns()[0].Value(0)
		}
		require.Equal(t, total(q.Filter(`name == "b"`), "sum(y * k)"), total(query.From(wide), "sum(b * k)"))

		slices.SortStableFunc(rows, func(a, b model.Row) int {
			return model.CompareRows([]model.SortKey{{Column: 2, Descending: true}, {Column: 1}}, a, b)
		})
		sorted, err := q.Sort("x desc", "name").Head(9000).Head(9500).Table()
		require.NoError(t, err)
		optest.Identical(t, optest.Batch(t, schema, rows[:9000]), collect(t, query.From(sorted)), "sorted")
	}
}

// The keys' ranges grow, jump and overflow from batch to batch, and dictionaries change.
func TestGroupsAreTheSameWithoutFastPaths(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, k LONG")
	for seed, firsts := range [][]int64{{100, 90, 0, -50, 300}, {math.MaxInt64 - 9, math.MaxInt64 - 30, math.MinInt64}, {1, 1 << 40, 1}} {
		random, rows := rand.New(rand.NewPCG(uint64(seed), 2)), table.New(schema)
		for _, first := range slices.Repeat(firsts, 3) {
			var batch []model.Row
			for range 1100 {
				batch = append(batch, model.Row{string(rune('a' + random.IntN(4))), first + random.Int64N(10)})
			}
			require.NoError(t, rows.Append(optest.Batch(t, schema, batch)))
		}
		for _, key := range [][]string{{"k"}, {"sym"}, {"k", "sym"}} {
			for _, q := range []query.Query{query.From(rows), query.From(collect(t, query.From(rows)))} {
				counts := q.GroupBy(key...).Aggregate("n = count()")
				restore := tuning.Set(false, false)
				want := collect(t, counts)
				restore()
				optest.Identical(t, want, collect(t, counts), "counts")
			}
		}
	}
}

func TestJoins(t *testing.T) {
	left, right := from(t, "k LONG, v LONG", "1 10\n 2 20\n - 30"), from(t, "k LONG, v LONG", "1 1\n 3 3\n 1 2")
	join := func(kind merge.Kind) query.Query { return left.Join(right, merge.Join{Key: []string{"k"}, Kind: kind}) }
	const pairs = "k LONG, v LONG, right_v LONG"
	gives(t, join(merge.Inner), pairs, "1 10 1\n 1 10 2")
	gives(t, join(merge.Left), pairs, "1 10 1\n 1 10 2\n 2 20 -\n - 30 -")
	gives(t, join(merge.Full).Sort("k", "right_v"), pairs, "1 10 1\n 1 10 2\n 2 20 -\n 3 - 3\n - 30 -")
	gives(t, join(merge.Semi), "k LONG, v LONG", "1 10")
	gives(t, join(merge.Anti), "k LONG, v LONG", "2 20\n - 30")
	gives(t, left.Join(left, merge.Join{Key: []string{"k"}}).Head(1), pairs, "1 10 10")
}

func TestAnyStep(t *testing.T) {
	const columns = "time TIMESTAMP, k SYMBOL, v LONG"
	q, key := from(t, columns, "1 A 5\n 2 B 7\n 30 A 6"), []string{"k"}
	gives(t, q.Then(rank.Top{Key: key, By: []string{"v desc"}, N: 1}), columns+", rank LONG", "30 A 6 1\n 2 B 7 1")
	gives(t, q.Then(rank.CrossSection{Metrics: expr.List("r = rank(v)")}), columns+", r LONG", "1 A 5 1\n 2 B 7 3\n 30 A 6 2")
	gives(t, q.Then(reactive.Config{Key: key, Metrics: expr.List("s = cumsum(v)")}).Select("s"), "s LONG", "5\n 7\n 11")
	gives(t, q.Then(status.Config{Key: key}).Select("v"), "v LONG", "6\n 7")
	gives(t, q.Then(status.Config{Key: key, Time: "time", TTL: 10 * time.Second}).Select("v"), "v LONG", "5\n 7\n 6")
	gives(t, q.Then(merge.AsOf{Time: "time", Key: key}, from(t, "time TIMESTAMP, k SYMBOL, bid LONG", "2 A 4")).Select("bid"), "bid LONG", "-\n -\n 4")
	gives(t, q.Distinct("k"), columns, "1 A 5\n 2 B 7")
}

func TestPivot(t *testing.T) {
	q := from(t, "day LONG, sym SYMBOL, v LONG", "2 B 1\n 1 A 2\n 2 - 3\n 2 B 4")
	gives(t, q.GroupBy("day").Pivot("sym", "sum(v)"), "day LONG, A LONG, B LONG, (null) LONG", "2 - 5 3\n 1 2 - -")
	gives(t, q.GroupBy().Pivot("day", "count()"), "1 LONG, 2 LONG", "1 3")
	gives(t, q.Head(0).GroupBy("day").Pivot("sym", "sum(v)"), "day LONG", "")
}

func TestDescribe(t *testing.T) {
	optest.Equal(t, `
		column type   count nulls distinct avg std min p25 med p75 max
		sym    SYMBOL 4     0     2        -   -   -   -   -   -   -
		v      LONG   3     1     3        3   2   1   2   3   4   5`, collect(t, from(t, "sym SYMBOL, v LONG", "A 1\n A 5\n B -\n B 3").Describe()))
}

func TestMatrices(t *testing.T) {
	q := from(t, "sym SYMBOL, x DOUBLE, n LONG, up BOOL", "A 1.5 - true\n B 2 3 false")
	m, err := q.Matrix()
	require.NoError(t, err)
	require.True(t, math.IsNaN(m.At(0, 1)))
	gives(t, query.FromMatrix(m, "a", "b"), "a DOUBLE, b DOUBLE", "1.5 -\n 2 3")

	m, err = q.Matrix("up", "x")
	require.NoError(t, err)
	require.Equal(t, []float64{1, 1.5, 0, 2}, m.RawMatrix().Data)

	m, err = q.Head(0).Matrix()
	require.NoError(t, err)
	gives(t, query.FromMatrix(m, "a"), "a DOUBLE", "")

	_, err = q.Matrix("sym")
	require.ErrorContains(t, err, "SYMBOL")
}

func TestAStateIsReadEachTime(t *testing.T) {
	g := dag.New()
	prices := g.Source("prices", table.MustSchema("sym SYMBOL, price LONG"))
	latest := g.Add("latest", status.Config{Key: []string{"sym"}}, prices)
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	defer run.Close()
	total := query.FromState(t.Context(), latest).GroupBy().Aggregate("total = sum(price)")
	require.NoError(t, prices.AppendRow(t.Context(), "A", 1))
	gives(t, total, "total LONG", "1")
	require.NoError(t, prices.AppendRow(t.Context(), "A", 5))
	gives(t, total, "total LONG", "5")
}

// failing is a reader whose second Read fails.
type failing struct {
	table.Reader
	reads int
}

func (f *failing) Read() (table.Batch, error) {
	f.reads++
	if f.reads > 1 {
		return table.Batch{}, io.ErrUnexpectedEOF
	}
	return f.Reader.Read()
}

func TestReaders(t *testing.T) {
	first := query.FromReader(&failing{Reader: table.NewReader(trades)}).Filter("day > 1").Select("size").Head(1)
	gives(t, first, "size LONG", "30")
	_, err := first.Collect()
	require.ErrorContains(t, err, "the reader has been used")
	_, err = query.FromReader(&failing{Reader: table.NewReader(trades)}).Sort("day").Collect()
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

type panicking struct{}

func (panicking) Build(...operator.Input) (operator.Operator, error) { panic(errors.New("broken")) }

func TestErrorsComeAtTheEnd(t *testing.T) {
	q := from(t, "time TIMESTAMP, k SYMBOL, price LONG", "90 A 1\n 1 A 2")
	bars := timeseries.Config{Time: "time", Size: time.Minute, Metrics: expr.List("n = count()")}
	many := query.FromMatrix(mat.NewVecDense(10_001, nil), "x").Then(reactive.Config{Metrics: expr.List("n = cumcount(x)")})
	for want, wrong := range map[string]query.Query{
		"the query has no input":                                {},
		"there are no rows to query":                            query.From((*table.Table)(nil)),
		"the node is nil":                                       query.FromState(t.Context(), nil),
		"has 2 columns, but there are 1":                        query.FromMatrix(mat.NewDense(1, 2, nil), "a"),
		`filter: no column "prise" (did you mean "price"?)`:     q.Filter("prise > 1"),
		`sort: no column "prise"`:                               q.Sort("prise desc"),
		"sort: name the columns":                                q.Sort(),
		"head: n is -1":                                         q.Head(-1),
		`group by: metric "price"`:                              q.GroupBy("k").Aggregate("price"),
		"group by: there are no metrics":                        q.GroupBy("k").Aggregate(),
		`join: right input: select: `:                           q.Join(q.Select("x"), merge.Join{}),
		`pivot: "n" has 10001 values`:                           many.GroupBy().Pivot("n", "count()"),
		"the config is nil":                                     q.Then(nil),
		"panic: broken":                                         q.Then(panicking{}),
		"(time=1970-01-01T00:00:01Z, k=A, price=2): it is late": q.Then(bars),
	} {
		_, err := wrong.Describe().Collect()
		require.ErrorContains(t, err, want)
	}
}
