package expr_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// sample has two rows of values and one of nulls.
func sample(t testing.TB) table.Batch {
	b := table.NewBuilder(table.MustSchema(
		"sym SYMBOL, note STRING, time TIMESTAMP, price DOUBLE, count LONG, ok BOOL, Last Price DOUBLE, tags STRING"))
	require.NoError(t, b.AppendRow("AAPL", " Zoë ", time.Date(2026, 3, 8, 7, 30, 15, 5, time.UTC), 2.5, 4, true, 10.0, `["a","b,c"]`))
	require.NoError(t, b.AppendRow("MSFT", "12", time.Date(1969, 12, 31, 23, 59, 0, 0, time.UTC), -1.25, -7, false, 0.0, `["\u003c\"","ab"]`))
	require.NoError(t, b.AppendRow(make([]any, 8)...))
	batch, err := b.Batch()
	require.NoError(t, err)
	return batch
}

func show(v *column.Vector) string {
	cells := make([]string, v.Len())
	for i := range cells {
		cells[i] = v.Text(i)
		if v.IsNull(i) {
			cells[i] = "null"
		}
	}
	return v.Type().String() + " " + strings.Join(cells, "|")
}

var values = [][2]string{
	{`price * count + 1`, "DOUBLE 11|9.75|null"},
	{`count * 2 - 1`, "LONG 7|-15|null"},
	{`count / 8`, "DOUBLE 0.5|-0.875|null"},
	{`count % 3`, "LONG 1|-1|null"},
	{`div(count, 3)`, "LONG 1|-3|null"},
	{`div(count, -2)`, "LONG -2|3|null"},
	{`div(7, count - 4)`, "LONG null|-1|null"},
	{`div(-9223372036854775807 - 1, -1)`, "LONG null|null|null"},
	{`div(price, 2)`, "DOUBLE 1|-1|null"},
	{`count // in lots of 2`, "LONG 4|-7|null"},
	{`count // lots`, "LONG 4|-7|null"},
	{"// price\ncount /* // 2 */", "LONG 4|-7|null"},
	{`len("a\" // 2" + ' // 2')`, "LONG 12|12|12"},
	{`price % 1`, "DOUBLE 0.5|-0.25|null"},
	{`1 / col("Last Price")`, "DOUBLE 0.1|null|null"},
	{`5 % (count - 4)`, "LONG null|5|null"},
	{`count + 9223372036854775807`, "LONG null|9223372036854775800|null"},
	{`count - 9223372036854775807`, "LONG -9223372036854775803|null|null"},
	{`count * 2000000000000000000`, "LONG 8000000000000000000|null|null"},
	{`-count + +count`, "LONG 0|0|null"},
	{`-col("Last Price")`, "DOUBLE -10|-0|null"},
	{`abs(-9223372036854775807 - 1)`, "LONG null|null|null"},
	{`price + nil`, "DOUBLE null|null|null"},
	{`2 / (3 + 1)`, "DOUBLE 0.5|0.5|0.5"},
	{`abs(count) ** 2 + 2^3`, "DOUBLE 24|57|null"},
	{`sqrt(count)`, "DOUBLE 2|NaN|null"},
	{`isNaN(sqrt(count))`, "BOOL false|true|null"},
	{`log(col("Last Price") / 10) + exp(0)`, "DOUBLE 1|-Inf|null"},
	{`concat(floor(price), " ", ceil(price), " ", round(price), " ", round(price, 1))`, "STRING 2 3 3 2.5|-2 -1 -1 -1.3|null"},
	{`round(count, 2)`, "LONG 4|-7|null"},
	{`round(count, -1)`, "DOUBLE 0|-10|null"},
	{`round(1e300, 20)`, "DOUBLE 1e+300|1e+300|1e+300"},
	{`least(price, count, 3)`, "DOUBLE 2.5|-7|3"},
	{`greatest(sqrt(count), 1)`, "DOUBLE 2|NaN|1"},
	{`greatest(1, sqrt(count))`, "DOUBLE 2|NaN|1"},

	{`sign(price) + sign(col("Last Price"))`, "DOUBLE 2|-1|null"},
	{`sign(sqrt(count))`, "DOUBLE 1|NaN|null"},
	{`sign(count - 4)`, "LONG 0|-1|null"},
	{`let a = count + 1; (let a = a * 2; a) + a`, "LONG 15|-18|null"},

	{`price > count`, "BOOL false|true|null"},
	{`0 < price <= 2.5`, "BOOL true|false|null"},
	{`ok == false`, "BOOL false|true|null"},
	{`price == nil`, "BOOL false|false|true"},
	{`null != sym`, "BOOL true|true|false"},
	{`isNull(note)`, "BOOL false|false|true"},
	{`ok and false`, "BOOL false|false|false"},
	{`ok && true`, "BOOL true|false|null"},
	{`ok or true`, "BOOL true|true|true"},
	{`ok || nil`, "BOOL true|null|null"},
	{`not ok`, "BOOL false|true|null"},
	{`ok ? price : 0`, "DOUBLE 2.5|0|0"},
	{`ok ? nil : count`, "LONG null|-7|null"},
	{`ok ? "buy" : "sell"`, "STRING buy|sell|sell"},
	{`ok ? sym : note`, "STRING AAPL|12|null"},
	{`sym ?? "none"`, "SYMBOL AAPL|MSFT|none"},
	{`count ?? price ?? 0`, "DOUBLE 4|-7|0"},
	{`sym in ["AAPL", "IBM"]`, "BOOL true|false|null"},
	{`sym not in ["AAPL", nil]`, "BOOL false|true|false"},
	{`count in [1, 2, 3, 4.0, 5, 6, 7, 8, 9]`, "BOOL true|false|null"},
	{`count in [1, 2, 3, 4.5, 5, 6, -7, 8, 9]`, "BOOL false|true|null"},
	{`4 in [count, price]`, "BOOL true|false|null"},
	{`count in []`, "BOOL false|false|false"},

	{`"B" > sym`, "BOOL true|false|null"},
	{`sym == string(sym)`, "BOOL true|true|null"},
	{`sym contains "AP" or note startsWith "1"`, "BOOL true|true|null"},
	{`sym not endsWith "FT"`, "BOOL true|false|null"},
	{`note matches "^[0-9]+$"`, "BOOL false|true|null"},
	{`lower(sym) + "/" + upper(trim(note))`, "STRING aapl/ZOË|msft/12|null"},
	{`len(note)`, "LONG 5|2|null"},
	{`substring(note, 1, 3) + substring(sym, 3) + substring(sym, 9)`, "STRING ZoëL|2T|null"},
	{`splitPart(note, " ", 1)`, "STRING Zoë|null|null"},
	{`splitPart(sym, "A", 1) + "/" + splitPart(sym, "AA", 1)`, "STRING /PL|null|null"},
	{`splitPart(sym, "S", 0)`, "STRING AAPL|M|null"},
	{`regexpExtract(note, "[a-zë]+")`, "STRING oë|null|null"},
	{`regexpExtract(sym, "(^|A)P(.)|(M)", 2)`, "STRING L|null|null"},
	{`regexpExtract(sym, "(^|.)F(X*)", 2) == ""`, "BOOL null|true|null"},
	{`occurrences(sym, "A") + 10 * occurrences(sym + "AA", "AA")`, "LONG 22|10|null"},
	{`formatTime(time, "%F %T.%3f %9f")`, "STRING 2026-03-08 07:30:15.000 000000005|1969-12-31 23:59:00.000 000000000|null"},
	{`formatTime(time, "Mon 1%%: %a %e %b %y, %I%p %Z %:z", "America/New_York")`, "STRING Mon 1%: Sun  8 Mar 26, 03AM EDT -04:00|Mon 1%: Wed 31 Dec 69, 06PM EST -05:00|null"},
	{`formatTime(timestamp(count), "%S.%9f")`, "STRING 00.000000004|59.999999993|null"},
	{`formatTime(timestamp(count), "%Y")`, "STRING 1970|1969|null"},
	{`formatTime(timestamp(count + 10), "%j")`, "STRING 001|001|null"},
	{`concat(ok, nil)`, "STRING null|null|null"},
	{`hasTag(tags, "a")`, "BOOL true|false|null"},
	{`hasTag(tags, "b,c") and not hasTag(tags, ",")`, "BOOL true|false|null"},
	{`hasTag(tags, '<"')`, "BOOL false|true|null"},

	{`concat(year(time), "-", month(time), "-", day(time), " ", weekday(time), " ", week(time), " ", yearDay(time))`, "STRING 2026-3-8 7 10 67|1969-12-31 3 1 365|null"},
	{`concat(hour(time), ":", minute(time), ":", second(time), " ", nanosecond(time))`, "STRING 7:30:15 5|23:59:0 0|null"},
	{`hour(time, "America/New_York")`, "LONG 3|18|null"},
	{`truncate(time, "1h") + "1d30m"`, "TIMESTAMP 2026-03-09T07:30:00Z|1970-01-01T23:30:00Z|null"},
	{`truncate(time, "1d", "America/New_York")`, "TIMESTAMP 2026-03-08T05:00:00Z|1969-12-31T05:00:00Z|null"},
	{`truncate(time - "106751d", "2d")`, "TIMESTAMP 1733-11-27T00:00:00Z|null|null"},
	{`timeOfDay(time) / "1m"`, "DOUBLE 450.25000000008333|1439|null"},
	{`"3:30" <= timeOfDay(time, "America/New_York") < "03:30:15.5"`, "BOOL true|false|null"},
	{`timeOfDay(time) in ["23:59", "24:00"]`, "BOOL false|true|null"},
	{`"250d" + time - "250d" == time`, "BOOL true|true|null"},
	{`time + "100000d"`, "TIMESTAMP null|2243-10-16T23:59:00Z|null"},
	{`time >= "2026-03-08 07:30"`, "BOOL true|false|null"},
	{`time in ["1970-01-01T00:59:00+01:00"]`, "BOOL false|true|null"},
	{`time - truncate(time, "1m")`, "LONG 15000000005|0|null"},
	{`floor((time - "1970-01-01") / "1m")`, "DOUBLE 29549250|-1|null"},
	{`"2026-03-08" - time > "1d"`, "BOOL false|true|null"},

	{`long(price)`, "LONG 2|-1|null"},
	{`long(price * 5e18)`, "LONG null|-6250000000000000000|null"},
	{`long(note)`, "LONG null|12|null"},
	{`double(note)`, "DOUBLE null|12|null"},
	{`double(ok) + long(ok)`, "DOUBLE 2|0|null"},
	{`double(nil)`, "DOUBLE null|null|null"},
	{`bool(count - 4)`, "BOOL false|true|null"},
	{`bool(string(ok))`, "BOOL true|false|null"},
	{`symbol(price)`, "SYMBOL 2.5|-1.25|null"},
	{`timestamp(string(time)) == timestamp(long(time))`, "BOOL true|true|null"},
	{`timestamp(count, "ms")`, "TIMESTAMP 1970-01-01T00:00:00.004Z|1969-12-31T23:59:59.993Z|null"},
	{`timestamp(price + 1767225600, "s")`, "TIMESTAMP 2026-01-01T00:00:02.5Z|2025-12-31T23:59:58.75Z|null"},
	{`timestamp(count * 2000000000, "s")`, "TIMESTAMP 2223-07-06T14:13:20Z|null|null"},
}

// spelledTimes allocate, in the standard parser or for text that is no time.
var spelledTimes = [][2]string{
	{`timestamp(note, "s")`, "TIMESTAMP null|1970-01-01T00:00:12Z|null"},
	{`timestamp(note + "/1/26 0930", "%d/%m/%y %H%M", "America/New_York")`, "TIMESTAMP null|2026-01-12T14:30:00Z|null"},
	{`timestamp(note + "/1/2026", "monthFirst")`, "TIMESTAMP null|2026-12-01T00:00:00Z|null"},
	{`timestamp("2026-01-" + note, "", "+01:00")`, "TIMESTAMP null|2026-01-11T23:00:00Z|null"},
	{`timestamp(ok ? "13/01/2026" : "02/01/2026", "")`, "TIMESTAMP 2026-01-13T00:00:00Z|null|null"},
}

func TestValues(t *testing.T) {
	batch := sample(t)
	for _, c := range slices.Concat(values, spelledTimes) {
		p, err := expr.Compile(c[0], batch.Schema())
		require.NoError(t, err, c[0])
		for _, rows := range []table.Batch{batch.Slice(1, 2), batch.Slice(0, 0), batch.Slice(2, 3)} {
			_, err = p.Eval(rows)
			require.NoError(t, err)
		}
		got, err := p.Eval(batch)
		require.NoError(t, err)
		assert.Equal(t, c[1], show(got), c[0])
		assert.Equal(t, p.Type(), got.Type())
	}
}

var mistakes = [][2]string{
	{`1 + prise`, "no column \"prise\" (did you mean \"price\"?), at character 5 of `1 + prise`"},
	{`"é" + col("last price")`, `no column "last price" (did you mean "Last Price"?), at character 11`},
	{`Last Price > 1`, `(for the column "Last Price", write col("Last Price"))`},
	{`splitPart(sym, "", 1)`, "the text to look for is empty"},
	{`regexpExtract(sym, "(a)", 2)`, "from 0 to 1"},
	{`formatTime(time, "yyyy-MM-dd")`, "the format has no field"},
	{`formatTime(time, "%Y %")`, `"%" is not a field`},
	{`col(sym)`, "col needs one name in quotes"},
	{`sqr(price)`, `no function "sqr" (did you mean "sqrt"?), at character 1`},
	{`max(price, 1)`, "use greatest"},
	{`sum(price)`, `no function "sum"`},
	{` `, "the expression is empty"},
	{`price >`, "the expression ends too soon"},
	{`price = 1`, `unexpected "=" (compare with ==), at character 7`},
	{`ok AND ok`, `unexpected "AND" (write and)`},
	{`price is null`, "write isNull(x)"},
	{`sym in ("a", "b")`, "square brackets"},
	{`sym in "a"`, "in needs a list"},
	{`contains(sym, "a")`, `write x contains "a"`},
	{`not price > 1`, "write not (a > b)"},
	{`[1, 2]`, "a list can only follow in"},
	{`1..2`, "the operator .. is not supported"},
	{`sym.size`, "this syntax is not supported"},
	{`nil`, "nil alone has no type"},
	{`price < nil`, "nil can only be compared with == or !="},
	{`price * sym`, "* needs LONG or DOUBLE here, not SYMBOL, at character 9"},
	{`sym == 1`, "cannot compare SYMBOL with LONG"},
	{`count == "4"`, "cannot compare LONG with STRING"},
	{`sym in ["a", 1]`, "cannot compare SYMBOL with LONG: convert one with double, long, string or timestamp, at character 14"},
	{`ok ? 1 : "a"`, "?: cannot combine LONG with STRING"},
	{`price ? 1 : 2`, "?: needs BOOL here, not DOUBLE, at character 1"},
	{`ok and price`, "and needs BOOL here, not DOUBLE"},
	{`abs()`, "wrong number of arguments (0): write abs(x)"},
	{`round(price, count)`, "a constant whole number"},
	{`note matches "("`, "missing closing )"},
	{`note matches sym`, "constant text"},
	{`time > "09:30"`, "compare it with timeOfDay(time, zone)"},
	{`timeOfDay(time) > "09:60"`, "is not a time of day"},
	{`hour(time) > "09:30"`, "cannot compare LONG with STRING"},
	{`(let a = 1; a) + a`, `no column "a"`},
	{`abs(price).up`, "abs has only one result"},
	{`time > "soon"`, `"soon" is not a time`},
	{`time > "3000-01-01"`, `"3000-01-01" is not a time`},
	{`time + "5 minutes"`, `invalid duration "5 minutes"`},
	{`time + time`, "not by a TIMESTAMP"},
	{`time - 1.5`, "not by a DOUBLE"},
	{`1 - time`, "cannot combine LONG with TIMESTAMP"},
	{`hour(time, "Mars")`, `no time zone "Mars"`},
	{`hour(time, "Local")`, `no time zone "Local"`},
	{`timestamp(count, "h")`, `the unit "s", "ms", "us" or "ns"`},
	{`timestamp(note, "Asia/Tokyo")`, `for a zone alone, write timestamp(x, "", zone), at character 17`},
	{`timestamp(note, "", "Local")`, `no time zone "Local"`},
	{`timestamp(count, "s", "UTC")`, "write timestamp(number, unit)"},
	{`count // 2`, "write div(a, b), at character 7"},
	{"count // price + 1\n* 2", "write div(a, b)"},
	{`abs(count // 2)`, "write div(a, b)"},
	{`rank(price)`, `no function "rank" here (aggregates need a timeseries step, state functions a reactive one, and ranks a crossSection), at`},
	{`count(*)`, `unexpected "*" (write count()), at character 7`},
	{`price * 2 as twice`, "write name = expression"},
	{`timestamp(ok)`, "cannot convert BOOL to TIMESTAMP"},
	{`long("x")`, `"x" is not a LONG`},
}

func TestMistakes(t *testing.T) {
	schema := sample(t).Schema()
	for _, c := range mistakes {
		_, err := expr.Compile(c[0], schema)
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestLimits(t *testing.T) {
	schema := sample(t).Schema()
	for source, want := range map[string]string{
		strings.Repeat("1", 1<<16+1):                                  "the limit is 65536",
		strings.Repeat("price+", 1000) + "1":                          "nested more than 1000 deep",
		strings.Repeat("(", 20000) + "1" + strings.Repeat(")", 20000): "nesting depth",
	} {
		_, err := expr.Compile(source, schema)
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 300)
	}
	for _, source := range []string{
		strings.Repeat("price+", 999) + "1",
		"count in [" + strings.Repeat("12345,", 10000) + "]",
		strings.Repeat("false < (", 100) + "ok" + strings.Repeat(") < true", 100), // each middle is used twice
	} {
		_, err := expr.Compile(source, schema)
		require.NoError(t, err)
	}

	batch, err := table.FromSlices(table.MustSchema("s STRING"), []string{strings.Repeat("x", 9<<20)})
	require.NoError(t, err)
	p, err := expr.Compile("s + s", batch.Schema())
	require.NoError(t, err)
	_, err = p.Eval(batch)
	require.ErrorContains(t, err, "16 MiB a value")
}

func TestColumnsMayBeNamedLikeFunctions(t *testing.T) {
	for _, name := range strings.Fields("time date count first last size type duration len sum min year col if else null größe") {
		batch, err := table.FromSlices(table.MustSchema(name+" LONG"), []int64{-3})
		require.NoError(t, err)
		p, err := expr.Compile("abs("+name+") + "+name+" * 2", batch.Schema())
		require.NoError(t, err, name)
		got, err := p.Eval(batch)
		require.NoError(t, err)
		require.Equal(t, "LONG -3", show(got))
	}
}

func TestMisuse(t *testing.T) {
	_, err := expr.Compile("1", nil)
	require.Error(t, err)
	_, err = new(expr.Program).Eval(sample(t))
	require.Error(t, err)
	p, err := expr.Compile("x", table.MustSchema("x LONG"))
	require.NoError(t, err)
	for _, batch := range []table.Batch{sample(t), {}} {
		_, err = p.Eval(batch)
		require.ErrorContains(t, err, "the expression is for the columns (x LONG)")
	}
}

func TestEvalDoesNotCopyOrAllocate(t *testing.T) {
	batch := sample(t)
	p, err := expr.Compile("price", batch.Schema())
	require.NoError(t, err)
	got, err := p.Eval(batch)
	require.NoError(t, err)
	require.Same(t, batch.Column("price"), got)

	for _, c := range values {
		if strings.Contains(c[0], "hasTag") || strings.Contains(c[0], "matches") || strings.Contains(c[0], "regexpExtract") || strings.HasSuffix(c[0], "(note)") {
			continue // escaped tags, a pooled matcher, its groups and unreadable numbers may allocate
		}
		p, err := expr.Compile(c[0], batch.Schema())
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(5, func() { _, err = p.Eval(batch) }), c[0])
		require.NoError(t, err)
	}
}

func TestList(t *testing.T) {
	require.Equal(t, []expr.Named{
		{Name: "up", Expr: "close >= open"},
		{Name: "Last Price", Expr: "p"},
		{Name: "price", Expr: "price"},
		{Name: "empty"},
		{Expr: "a == b"},
		{Expr: "a <= b"},
		{Expr: `s contains "="`},
		{Expr: "1"},
	}, expr.List("up=close >= open", " Last Price = p ", "price", "empty =", "a == b", "a <= b", `s contains "="`, "= 1"))
}

// FuzzCompile checks that whatever compiles gives one value of its type for
// each row, and the same one whether the row comes alone or in a batch.
func FuzzCompile(f *testing.F) {
	for _, c := range append(values, mistakes...) {
		f.Add(c[0])
	}
	batch := sample(f)
	f.Fuzz(func(t *testing.T, source string) {
		p, err := expr.Compile(source, batch.Schema())
		if err != nil {
			return
		}
		whole, err := p.Eval(batch)
		require.NoError(t, err)
		require.Equal(t, p.Type(), whole.Type())
		require.Equal(t, batch.Len(), whole.Len())
		whole = whole.Clone()
		for i := range batch.Len() {
			alone, err := p.Eval(batch.Slice(i, i+1))
			require.NoError(t, err)
			require.True(t, whole.Same(i, alone, 0), "row %d: %s alone, in %s", i, show(alone), show(whole))
		}
	})
}

func BenchmarkEval(b *testing.B) {
	rows := table.NewBuilder(table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE, id LONG"))
	for i := range 4096 {
		require.NoError(b, rows.AppendRow(string(rune('A'+i*i%26)), time.Unix(int64(i), 0), 100+math.Sin(float64(i)), i*i%499, i))
	}
	batch, err := rows.Batch()
	require.NoError(b, err)
	for _, c := range [][2]string{
		{"product", "price * size > 25000"},
		{"ratio", "price / size - 1"},
		{"longs", "id * 2 + 1"},
		{"symbol", `sym in ["A", "Q"]`},
		{"choice", "size > 250 ? price : 0"},
		{"log", "log(price)"},
		{"hour", "hour(time)"},
	} {
		for name, batch := range map[string]table.Batch{"batch": batch, "row": batch.Slice(1, 2)} {
			b.Run(c[0]+"/"+name, func(b *testing.B) {
				p, err := expr.Compile(c[1], batch.Schema())
				for err == nil && b.Loop() {
					_, err = p.Eval(batch)
				}
				require.NoError(b, err)
				b.ReportMetric(float64(b.N*batch.Len())/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
