package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// queueRows adds the statements that apply a batch. They delete every key that has a DELETE
// or a null, since a null conflicts with nothing, and then upsert what stands.
func (l *layout) queueRows(statements *pgx.Batch, b table.Batch) error {
	all, stands := make([]int, b.Len()), make([]bool, b.Len())
	deleted, nulls := map[string][]int{}, make([]byte, l.keys) // by which of the key's fields are null
	for row := range all {
		all[row], stands[row] = row, l.stands(b, row)
		clear(nulls)
		for i, f := range l.fields[:l.keys] {
			if f.at >= 0 && b.Columns()[f.at].IsNull(row) {
				nulls[i] = 1
			}
		}
		if !stands[row] || slices.Contains(nulls, 1) {
			deleted[string(nulls)] = append(deleted[string(nulls)], row)
		}
	}
	if l.keys == 0 {
		statements.Queue(l.insert, parameters(l.fields, b, all)...)
		return nil
	}
	if err := l.checkKeyTimes(b); err != nil {
		return err
	}
	for nulls, rows := range deleted {
		statements.Queue(l.composeDelete(nulls), parameters(l.fields[:l.keys], b, rows)...)
	}
	statements.Queue(l.insert, append(parameters(l.fields, b, all), stands)...)
	return nil
}

// stands reports whether a row is a version to store, and not the removal of one. A changelog's
// -U holds the version that is stored already, so it changes nothing.
func (l *layout) stands(b table.Batch, row int) bool {
	if l.status < 0 {
		return true
	}
	switch string(b.Columns()[l.status].Bytes(row)) {
	case table.StatusDelete, "-D":
		return false
	}
	return true
}

// checkKeyTimes refuses a key that the table would round, and so might take for another.
func (l *layout) checkKeyTimes(b table.Batch) error {
	for _, f := range l.fields[:l.keys] {
		if f.Type != column.Timestamp || f.inNanos() {
			continue
		}
		v := b.Columns()[f.at]
		for row, nanos := range v.Longs() {
			if nanos%int64(time.Microsecond) != 0 && !v.IsNull(row) {
				return fmt.Errorf("the key %s is %s, and PostgreSQL's times have only microseconds; make that column a bigint, to hold nanoseconds", f.Name, v.Text(row))
			}
		}
	}
	return nil
}

// parameters returns an array for each field, of some rows.
func parameters(fields []field, b table.Batch, rows []int) []any {
	values := make([]any, len(fields))
	for i, f := range fields {
		if f.at < 0 {
			values[i] = slices.Repeat([]bool{true}, len(rows))
			continue
		}
		switch v := b.Columns()[f.at]; {
		case f.Type.IsText():
			values[i] = array(v, rows, func(row int) pgtype.Text { return pgtype.Text{String: storable(v.Text(row)), Valid: true} })
		case f.Type == column.Long, f.inNanos():
			values[i] = array(v, rows, func(row int) pgtype.Int8 { return pgtype.Int8{Int64: v.Longs()[row], Valid: true} })
		case f.Type == column.Timestamp:
			values[i] = array(v, rows, func(row int) pgtype.Timestamptz { return pgtype.Timestamptz{Time: v.Time(row), Valid: true} })
		case f.Type == column.Double:
			values[i] = array(v, rows, func(row int) pgtype.Float8 { return pgtype.Float8{Float64: v.Doubles()[row], Valid: true} })
		default:
			values[i] = array(v, rows, func(row int) pgtype.Bool { return pgtype.Bool{Bool: v.Bools().Get(row), Valid: true} })
		}
	}
	return values
}

// array leaves the zero T, which is null, for null rows.
func array[T any](v *column.Vector, rows []int, value func(row int) T) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		if !v.IsNull(row) {
			values[i] = value(row)
		}
	}
	return values
}

// storable replaces what PostgreSQL refuses in text, which would stop the sink for good.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
