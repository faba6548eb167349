package operator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

var positive = operator.Filter{Where: "v > 0"}

func withRevision(t *testing.T, columns string, revision table.Revision) *table.Schema {
	t.Helper()
	schema, err := table.MustSchema(columns).WithRevision(revision)
	require.NoError(t, err)
	return schema
}

func buildOn(config operator.Config, schema *table.Schema) (operator.Operator, error) {
	return config.Build(operator.Input{Name: "in", Schema: schema})
}

func finalIDs(t *testing.T, ids string) optest.Event {
	return optest.Event{Signal: operator.Final{Keys: optest.Rows(t, table.MustSchema("id LONG"), ids)}}
}

func TestFilterKeepsTrueRowsAndWatermarks(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP, v DOUBLE, ok BOOL, status SYMBOL")
	watermark := operator.Watermark{Column: "time", At: 9}
	got := optest.Run(t, optest.Case{Config: positive, Events: []optest.Event{
		{Rows: optest.Rows(t, schema, `
			A a 1 1   true  DELETE
			B b 2 -1  true  NEW
			C c 3 -   true  NEW
			D d 4 NaN true  NEW
			- - - 2   -     -
			E e 5 0   false NEW`)},
		{Signal: watermark},
	}})
	optest.Equal(t, `
		sym note time v ok   status
		A   a    1    1 true DELETE
		-   -    -    2 -    -`, got.Rows)
	require.Equal(t, []optest.Watermark{{After: 2, Watermark: watermark}}, got.Watermarks)
}

func TestFilterKeepsEveryTypeInLongBatches(t *testing.T) {
	schema := table.MustSchema("v LONG, a DOUBLE, b DOUBLE, time TIMESTAMP, c LONG, sym SYMBOL, note STRING, ok BOOL")
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows, nullable := make([]model.Row, 130+r.IntN(70)), r.Uint()
		for i := range rows {
			rows[i] = model.Row{r.Int64N(3), r.Float64(), r.Float64(), time.Unix(int64(i), 0).UTC(), r.Int64(), fmt.Sprint(i % 7), fmt.Sprint(i), i%3 == 0}
			if c := r.IntN(schema.Len()); nullable>>c&1 == 1 {
				rows[i][c] = nil
			}
		}
		got := optest.Feed(t, positive, optest.Batch(t, schema, rows)).Rows
		want := slices.DeleteFunc(rows, func(row model.Row) bool { return row[0] == nil || row[0] == int64(0) })
		require.Equal(t, want, optest.Values(got), "seed %d", seed)
	}
}

// Batches of several pieces follow one another, in which all rows, some or none pass.
func TestFilterInPieces(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, x DOUBLE, y DOUBLE, n LONG, id LONG, z DOUBLE, note STRING")
	for where, passes := range map[string]func(x, y, n float64) bool{
		"x > 2":                                  func(x, _, _ float64) bool { return x > 2 },
		"x * y > 4":                              func(x, y, _ float64) bool { return x*y > 4 },
		"y <= x - n":                             func(x, y, n float64) bool { return y <= x-n },
		"(x + 1) * (y - 2) != x + n":             func(x, y, n float64) bool { return (x+1)*(y-2) != x+n },
		"x > 1 and not (n == 2 or y >= x)":       func(x, y, n float64) bool { return x > 1 && n != 2 && y < x },
		"abs(x - y) > 1 and sym != 'b' or n > 3": func(x, y, n float64) bool { return math.Abs(x-y) > 1 || n > 3 },
		"x + y > 3 and (x + y) / 2 < 3":          func(x, y, _ float64) bool { return x+y > 3 && x+y < 6 },
	} {
		r := rand.New(rand.NewPCG(1, 2))
		var events []optest.Event
		var want []model.Row
		for _, size := range []int{600, 512, 257, 777, 300, 1, 513, 1030, 256, 700, 520, 640} {
			rows, spread, least, nullable := make([]model.Row, size), []int64{5, 5, 5, 1}[r.IntN(4)], 4*r.Int64N(2), r.IntN(12)
			for i := range rows {
				x, y, n := float64((least+r.Int64N(spread))%5), float64((least+r.Int64N(spread))%5), r.Int64N(spread)
				rows[i] = model.Row{"a", x, y, n, r.Int64(), r.Float64(), fmt.Sprint(i)}
				if nullable >= 4 && nullable < schema.Len() && i%9 == 0 {
					rows[i][nullable] = nil
				}
				if nullable < 2 && i%9 == 0 {
					rows[i][1], rows[i][2], rows[i][3] = nil, nil, nil
				} else if passes(x, y, float64(n)) {
					want = append(want, rows[i])
				}
			}
			events = append(events, optest.Event{Rows: optest.Batch(t, schema, rows)})
		}
		got := optest.Once(t, optest.Case{Config: operator.Filter{Where: where}, Events: events}).Rows
		require.Equal(t, want, optest.Values(got), where)
	}
}

func TestFilterRetracts(t *testing.T) {
	got := optest.Feed(t, positive, optest.Rows(t, optest.Revised(t, "id LONG, sym SYMBOL, v DOUBLE, status SYMBOL", "id"), `
		1 A 5  NEW
		2 B -1 NEW
		1 A 6  NEW
		1 Z -6 UPDATE
		2 B 7  UPDATE
		2 - -  DELETE
		1 - -  DELETE
		1 - -  DELETE
		3 C 8  UPDATE
		3 C 9  AMEND
		3 C -  UPDATE`))
	optest.Equal(t, `
		id sym v status
		1  A   5 NEW
		1  A   6 UPDATE
		1  A   6 DELETE
		2  B   7 NEW
		2  B   7 DELETE
		3  C   8 NEW
		3  C   8 DELETE`, got.Rows)
	optest.Equal(t, "id status\n 1 DELETE\n 3 AMEND", got.Rejected)
	require.Contains(t, got.Rejected.Column("reason").Text(1), `unknown status "AMEND"`)
	require.Equal(t, 1, got.Stats.Keys)
}

func TestFilterForgetsFinalRows(t *testing.T) {
	schema := optest.Revised(t, "id LONG, v DOUBLE, status SYMBOL", "id")
	got := optest.Run(t, optest.Case{Config: positive, Events: []optest.Event{
		{Rows: optest.Rows(t, schema, "1 5 NEW\n 2 -1 NEW\n 3 1 NEW")},
		finalIDs(t, "1\n 2\n 3\n 99"),
		{Rows: optest.Rows(t, schema, "1 6 NEW\n 3 -1 NEW")},
	}})
	optest.Equal(t, "id v status\n 1 5 NEW\n 3 1 NEW\n 1 6 NEW", got.Rows)
	require.Equal(t, 4, got.Finals.Len())
	require.Equal(t, 2, got.Stats.Keys)
}

func TestFilterMemoryIsFlatWhenRowsBecomeFinal(t *testing.T) {
	schema := optest.Revised(t, "id LONG, v LONG, note STRING, status SYMBOL", "id")
	run, err := operator.NewRunner(positive, schema)
	require.NoError(t, err)
	var bytes []int
	for round := range 100 {
		var rows []model.Row
		for i := range 1000 {
			rows = append(rows, model.Row{1000*round + i, i % 2, fmt.Sprint("note ", round, i), "NEW"})
		}
		b := optest.Batch(t, schema, rows)
		_, err = run.Push(0, b)
		require.NoError(t, err)
		ids, err := table.NewBatch(table.MustSchema("id LONG"), b.Column("id"))
		require.NoError(t, err)
		_, err = run.Signal(0, operator.Final{Keys: ids})
		require.NoError(t, err)
		bytes = append(bytes, run.Operator().(operator.Reporter).Stats().Bytes)
	}
	require.LessOrEqual(t, slices.Max(bytes[50:]), slices.Max(bytes[:50])*5/4)
}

func TestFilterOnAChangelog(t *testing.T) {
	schema := withRevision(t, "id LONG, v DOUBLE, op SYMBOL", table.Revision{StatusColumn: "op", RowKey: []string{"id"}, Changelog: true})
	rows := optest.Rows(t, schema, `
		1 5  +I
		2 -1 +I
		1 5  -U
		1 6  +U
		1 6  -U
		1 -6 +U
		2 -1 -U
		2 7  +U
		1 -6 -D
		2 7  NEW
		2 7  -U`)
	got := optest.Feed(t, positive, rows)
	optest.Equal(t, `
		id v op
		1  5 +I
		1  5 -U
		1  6 +U
		1  6 -D
		2  7 +I
		2  7 -U`, got.Rows)
	optest.Equal(t, "id op\n 2 NEW", got.Rejected)
	require.Equal(t, 1, got.Stats.Held)

	got = optest.Feed(t, operator.Filter{Where: `op == "+U"`}, rows)
	optest.Equal(t, "v op\n 6 +U\n -6 +U\n 7 +U", got.Rows)
}

func TestFilterWithoutARowKeyCanPickGroups(t *testing.T) {
	schema := withRevision(t, "sym SYMBOL, v DOUBLE, status SYMBOL", table.Revision{StatusColumn: "status", Group: []string{"sym"}})
	got := optest.Feed(t, operator.Filter{Where: `sym == "A"`}, optest.Rows(t, schema, `
		A 1 NEW
		B 2 NEW
		A 3 UPDATE
		A 3 DELETE
		B 4 -`))
	optest.Equal(t, "v status\n 1 NEW\n 3 UPDATE", got.Rows)
	optest.Equal(t, "v status\n 3 DELETE\n 4 -", got.Rejected)

	_, err := buildOn(positive, schema)
	require.ErrorContains(t, err, "no row key")
}

func TestFilterBuildErrors(t *testing.T) {
	schema := optest.Revised(t, "id LONG, price DOUBLE, status SYMBOL", "id")
	for where, want := range map[string]string{
		"":                "the expression is empty",
		"prise > 0":       `no column "prise" (did you mean "price"?)`,
		"price":           "`price` is DOUBLE, but a condition must be BOOL",
		`status == "NEW"`: "put a changelog step first",
	} {
		_, err := buildOn(operator.Filter{Where: where}, schema)
		require.ErrorContains(t, err, want)
	}
	_, err := positive.Build()
	require.ErrorContains(t, err, "one input")
}

func TestFilterPartition(t *testing.T) {
	partition := func(schema *table.Schema, by string) error {
		op, err := buildOn(positive, schema)
		require.NoError(t, err)
		_, err = op.(operator.Partitioner).Partition([]string{by})
		return err
	}
	revised := optest.Revised(t, "sym SYMBOL, id LONG, v DOUBLE, status SYMBOL", "sym", "id")
	require.NoError(t, partition(table.MustSchema("v DOUBLE"), "v"))
	require.NoError(t, partition(revised, "sym"))
	require.ErrorContains(t, partition(revised, "v"), "does not include the partition column")
}

func TestFilterRefusesDamagedState(t *testing.T) {
	schema := optest.Revised(t, "id LONG, v DOUBLE, status SYMBOL", "id")
	run, err := operator.NewRunner(positive, schema)
	require.NoError(t, err)
	_, err = run.Push(0, optest.Rows(t, schema, "1 5 NEW\n 2 -1 NEW"))
	require.NoError(t, err)
	state, err := run.Operator().(operator.Saver).Save()
	require.NoError(t, err)
	for n := range state {
		op, err := buildOn(positive, schema)
		require.NoError(t, err)
		require.Error(t, op.(operator.Saver).Restore(state[:n]))
	}
}

func TestFilterMatchesTheModel(t *testing.T) {
	schema := optest.Revised(t, "sym SYMBOL, id LONG, v LONG, note STRING, time TIMESTAMP, ok BOOL, status SYMBOL", "sym", "id")
	passes := func(row model.Row) bool { return row[2] != nil && row[2].(int64) > 0 }
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := make([]model.Row, 120)
		for i := range rows {
			rows[i] = model.Row{
				oneOf[any](r, "A", "B", nil), r.Int64N(4), oneOf[any](r, r.Int64N(9), -r.Int64N(9), r.Int64N(9), nil),
				oneOf[any](r, "x", "", nil), time.Unix(int64(i), 0).UTC(), oneOf[any](r, true, false, nil),
				oneOf[any](r, "NEW", "NEW", "NEW", "UPDATE", "UPDATE", "UPDATE", "DELETE", "DELETE", "new", nil),
			}
		}
		sent, rejected := model.Filter(rows, []int{0, 1}, passes)
		got := optest.Feed(t, positive, optest.Batch(t, schema, rows))
		require.Equal(t, sent, optest.Values(got.Rows), "seed %d", seed)
		withoutReason, err := table.NewBinder(schema).Bind(got.Rejected)
		require.NoError(t, err)
		require.Equal(t, rejected, optest.Values(withoutReason), "seed %d", seed)

		fold := func(rows []model.Row) []model.Row {
			folded, err := table.Fold(optest.Batch(t, schema, rows))
			require.NoError(t, err)
			return optest.Values(folded)
		}
		applied := slices.DeleteFunc(rows, func(row model.Row) bool { return row[6] == nil || row[6] == "new" })
		want := slices.DeleteFunc(fold(applied), func(row model.Row) bool { return !passes(row) })
		require.ElementsMatch(t, want, fold(sent), "filtering and folding commute; seed %d", seed)
	}
}

func BenchmarkFilter(b *testing.B) {
	const rows = 4096
	random := rand.New(rand.NewPCG(1, 2))
	const columns = "sym SYMBOL, id LONG, price DOUBLE, size DOUBLE, status SYMBOL"
	for name, schema := range map[string]*table.Schema{"appendOnly": table.MustSchema(columns), "revised": optest.Revised(b, columns, "id")} {
		values := make([]model.Row, rows)
		for i := range values {
			values[i] = model.Row{fmt.Sprint("S", random.IntN(1000)), i, 100 + random.Float64(), 1 + random.IntN(499), "NEW"}
		}
		batch := optest.Batch(b, schema, values)
		for size, batch := range map[string]table.Batch{"batch": batch, "row": batch.Slice(0, 1)} {
			b.Run(name+"/"+size, func(b *testing.B) {
				op, err := buildOn(operator.Filter{Where: "price * size > 25000"}, schema)
				for err == nil && b.Loop() {
					err = op.Push(0, batch, operator.Discard{})
				}
				require.NoError(b, err)
				b.ReportMetric(float64(b.N*batch.Len())/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
