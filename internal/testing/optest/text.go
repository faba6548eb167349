package optest

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Revised returns the schema of columns, the last of which is the status column.
func Revised(t testing.TB, columns string, rowKey ...string) *table.Schema {
	t.Helper()
	schema := table.MustSchema(columns)
	revised, err := schema.WithRevision(table.Revision{StatusColumn: schema.Field(schema.Len() - 1).Name, RowKey: rowKey})
	require.NoError(t, err)
	return revised
}

// Rows reads a batch from text: a row per line, cells apart by spaces, "-" for
// null, and a time in seconds since the epoch or in RFC 3339.
func Rows(t testing.TB, schema *table.Schema, text string) table.Batch {
	t.Helper()
	var rows [][]any
	for _, cells := range split(text) {
		require.Len(t, cells, schema.Len(), "cells for %v", schema)
		row := make([]any, len(cells))
		for c, cell := range cells {
			var err error
			row[c], err = parse(schema.Field(c).Type, cell)
			require.NoError(t, err)
		}
		rows = append(rows, row)
	}
	return Batch(t, schema, rows)
}

// Batch builds a batch from rows of the values that table.Builder.AppendRow takes.
func Batch[Row ~[]any](t testing.TB, schema *table.Schema, rows []Row) table.Batch {
	t.Helper()
	out := table.NewBuilder(schema)
	for _, row := range rows {
		require.NoError(t, out.AppendRow(row...))
	}
	b, err := out.Batch()
	require.NoError(t, err)
	return b
}

// Values returns b's rows as column.Vector.Value gives them, for the models.
func Values(b table.Batch) [][]any {
	var rows [][]any
	for i := range b.Len() {
		row := make([]any, len(b.Columns()))
		for c, v := range b.Columns() {
			row[c] = v.Value(i)
		}
		rows = append(rows, row)
	}
	return rows
}

func split(text string) (rows [][]string) {
	for line := range strings.Lines(text) {
		if cells := strings.Fields(line); len(cells) > 0 {
			rows = append(rows, cells)
		}
	}
	return rows
}

func parse(t column.Type, cell string) (any, error) {
	switch {
	case cell == "-":
		return nil, nil
	case t == column.Double:
		return strconv.ParseFloat(cell, 64)
	case t == column.Long:
		return strconv.ParseInt(cell, 10, 64)
	case t == column.Bool:
		return strconv.ParseBool(cell)
	case t != column.Timestamp:
		return cell, nil
	}
	if since, err := time.ParseDuration(cell + "s"); err == nil {
		return time.Unix(0, int64(since)), nil
	}
	return time.Parse(time.RFC3339Nano, cell)
}

// Equal checks b against text, whose first line names the columns to compare
// and whose other lines are as for Rows. Doubles may differ by one part in 10⁹.
func Equal(t testing.TB, text string, b table.Batch) {
	t.Helper()
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	schema, err := b.Schema().Select(strings.Fields(header)...)
	require.NoError(t, err)
	got, err := table.NewBinder(schema).Bind(b)
	require.NoError(t, err)
	Near(t, Rows(t, schema, body), got)
}

// Near checks that two batches have the same values, doubles to one part in 10⁹
// or within 10⁻¹².
func Near(t testing.TB, want, got table.Batch) {
	t.Helper()
	near := func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= max(1e-12, 1e-9*min(math.Abs(a), math.Abs(b)))
	}
	sameCell := func(a, b any) bool {
		x, isDouble := a.(float64)
		y, both := b.(float64)
		return a == b || isDouble && both && near(x, y)
	}
	wanted, found := Values(want), Values(got)
	if !slices.EqualFunc(wanted, found, func(a, b []any) bool { return slices.EqualFunc(a, b, sameCell) }) {
		t.Fatalf("want:\n%v\ngot:\n%v\ndifference (-want +got):\n%s", want, got, cmp.Diff(wanted, found, cmp.Comparer(near)))
	}
}

// Identical checks that two batches have the same values, to the bit.
func Identical(t testing.TB, want, got table.Batch, what string) {
	t.Helper()
	require.True(t, want.Schema().Equal(got.Schema()), "%s: schema is %v, want %v", what, got.Schema(), want.Schema())
	for row := range min(want.Len(), got.Len()) {
		for c, v := range want.Columns() {
			if !v.Same(row, got.Columns()[c], row) {
				t.Fatalf("%s: row %d differs\nwant:\n%v\ngot:\n%v", what, row, want.Slice(row, want.Len()), got.Slice(row, got.Len()))
			}
		}
	}
	if want.Len() != got.Len() {
		t.Fatalf("%s: got %d rows, want %d\nwant:\n%v\ngot:\n%v", what, got.Len(), want.Len(), want, got)
	}
}
