package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// tables are a suite's inputs, by name.
type tables map[string]table.Batch

// must is for what can fail only by a mistake in this package.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// draw returns n whole numbers from 1 to most.
func draw(r *rand.Rand, n, most int) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = 1 + r.Int64N(int64(most))
	}
	return numbers
}

// measures returns n numbers below 100, with six decimals.
func measures(r *rand.Rand, n int) *column.Vector {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(r.IntN(100e6)) / 1e6
	}
	return column.Doubles(values)
}

// symbols spells numbers that are 1 or more.
func symbols(format string, numbers []int64) *column.Vector {
	names, codes := make([]string, slices.Max(numbers)), make([]int32, len(numbers))
	for i := range names {
		names[i] = fmt.Sprintf(format, i+1)
	}
	for i, number := range numbers {
		codes[i] = int32(number - 1)
	}
	return must(column.FromCodes(codes, column.NewDictionary(column.Strings(names))))
}

func groupTables(n int) tables {
	const k = 100
	r, many := rand.New(rand.NewPCG(1, 1)), n/k
	schema := table.MustSchema("id1 SYMBOL, id2 SYMBOL, id3 SYMBOL, id4 LONG, id5 LONG, id6 LONG, v1 LONG, v2 LONG, v3 DOUBLE")
	return tables{"x": must(table.NewBatch(schema,
		symbols("id%03d", draw(r, n, k)), symbols("id%03d", draw(r, n, k)), symbols("id%010d", draw(r, n, many)),
		column.Longs(draw(r, n, k)), column.Longs(draw(r, n, k)), column.Longs(draw(r, n, many)),
		column.Longs(draw(r, n, 5)), column.Longs(draw(r, n, 15)), measures(r, n)))}
}

// joinTables makes a left table x, and right ones that each have one row for every value of
// their last id. Each side has a tenth of an id's values to itself.
func joinTables(n int) tables {
	r, sizes := rand.New(rand.NewPCG(2, 2)), []int{max(n/1_000_000, 10), max(n/1000, 10), n}
	var left, right [][]int64 // the values of each id
	for _, size := range sizes {
		all := make([]int64, size+size/10)
		for i, value := range r.Perm(len(all)) {
			all[i] = int64(value + 1)
		}
		left, right = append(left, all[:size]), append(right, all[size/10:])
	}
	return tables{
		"x":     joinTable(r, n, left, "v1"),
		"small": joinTable(r, sizes[0], right[:1], "v2"), "medium": joinTable(r, sizes[1], right[:2], "v2"), "big": joinTable(r, n, right, "v2"),
	}
}

// joinTable has up to three ids, in which each value occurs; the same as text, from id4 on; and a measure.
func joinTable(r *rand.Rand, n int, values [][]int64, measure string) table.Batch {
	var fields []table.Field
	var columns []*column.Vector
	add := func(name string, v *column.Vector) {
		fields, columns = append(fields, table.Field{Name: name, Type: v.Type()}), append(columns, v)
	}
	for i, among := range values {
		ids := make([]int64, n)
		for row := copy(ids, among); row < n; row++ {
			ids[row] = among[r.IntN(len(among))]
		}
		r.Shuffle(n, func(a, b int) { ids[a], ids[b] = ids[b], ids[a] })
		add(fmt.Sprint("id", i+1), column.Longs(ids))
	}
	for i := range min(len(values), 2) {
		add(fmt.Sprint("id", i+4), symbols("id%d", columns[i].Longs()))
	}
	if len(values) == 3 {
		texts, text := column.NewBuilder(column.String), []byte("id")
		for _, id := range columns[2].Longs() {
			text = strconv.AppendInt(text[:2], id, 10)
			texts.AppendBytes(text)
		}
		add("id6", texts.Vector())
	}
	add(measure, measures(r, n))
	return must(table.NewBatch(must(table.NewSchema(fields...)), columns...))
}
