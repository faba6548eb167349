package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// ErrNotFound is wrapped by the error of an Update of an entry that is not there.
var ErrNotFound = errors.New("there is no such entry")

// Entry is one entry, for [Store.AppendEntry].
type Entry struct {
	Timestamp  time.Time // now, if it is zero
	Source     string
	SourceType string    // null, if it is empty
	Location   *Location // nulls, if it is nil
	Tags       []string
	Values     []any // one for each of the user's fields, as [table.Builder.AppendRow] takes them
}

// Location is where an entry was made.
type Location struct{ Latitude, Longitude, Elevation float64 }

// Append stores the rows of b, each in place of any entry with its timestamp and
// source. Columns are found by name, as by a [table.Binder]. The user's fields
// must all be there; the built-in columns may be missing or null. A row without
// a source has the empty one. A row without a timestamp gets the present time,
// made later by nanoseconds where two such rows would otherwise overwrite each other.
//
// If b has a status column, its row key must be the store's, and DELETE deletes.
func (s *Store) Append(ctx context.Context, b table.Batch) error {
	columns, err := s.bind(b, s.schema.Names()[builtIns:])
	if err != nil {
		return err
	}
	ops, err := readStatus(b, columns[timestampAt])
	if err != nil {
		return err
	}
	for c, v := range columns {
		if v == nil {
			columns[c] = nulls(s.schema.Field(c).Type, b.Len())
		}
	}
	if err := tidy(columns); err != nil {
		return err
	}
	var now int64
	if columns[timestampAt].Validity() != nil {
		if now, err = column.Nanos(s.now()); err != nil {
			return err
		}
	}
	return s.write(ctx, func(changes *table.Builder) error {
		columns[timestampAt] = s.stamp(columns[timestampAt], now)
		s.apply(columns, ops, changes)
		return nil
	})
}

// AppendArrow is Append for an Arrow record.
func (s *Store) AppendArrow(ctx context.Context, record arrow.Record) error {
	b, err := table.FromArrow(record)
	if err != nil {
		return err
	}
	return s.Append(ctx, b)
}

// AppendEntry is Append for one entry.
func (s *Store) AppendEntry(ctx context.Context, e Entry) error {
	if fields := s.schema.Len() - builtIns; len(e.Values) != fields {
		return fmt.Errorf("the entry has %d values, but the store has %d fields %v", len(e.Values), fields, s.schema.Names()[builtIns:])
	}
	values := append(make([]any, builtIns, s.schema.Len()), e.Values...)
	values[timestampAt], values[sourceAt], values[tagsAt] = e.Timestamp, e.Source, Tags(e.Tags...)
	if e.SourceType != "" {
		values[sourceTypeAt] = e.SourceType
	}
	if at := e.Location; at != nil {
		values[latitudeAt], values[longitudeAt], values[elevationAt] = at.Latitude, at.Longitude, at.Elevation
	}
	row := table.NewBuilder(s.schema)
	if err := row.AppendRow(values...); err != nil {
		return err
	}
	b, err := row.Batch()
	if err != nil {
		return err
	}
	return s.Append(ctx, b)
}

// Update changes some columns of entries that exist. b has timestamp and source,
// which say which entry is meant and so never change, and the columns to set;
// the others keep their values. If an entry is missing, nothing is changed and
// the error wraps [ErrNotFound].
func (s *Store) Update(ctx context.Context, b table.Batch) error {
	columns, err := s.bindKeyed(b)
	if err != nil {
		return err
	}
	for _, name := range b.Schema().Names() {
		if _, err := s.schema.Find(name); err != nil {
			return fmt.Errorf("the store has %w", err)
		}
	}
	if err := tidy(columns); err != nil {
		return err
	}
	return s.write(ctx, func(changes *table.Builder) error {
		old := table.NewBuilder(s.schema)
		for row, t := range columns[timestampAt].Longs() {
			source := columns[sourceAt].Text(row)
			p, at := s.find(t, source)
			if p == nil {
				return fmt.Errorf("row %d, source %q at %s: %w", row, source, columns[timestampAt].Text(row), ErrNotFound)
			}
			old.AppendRange(p.segments[at.segment], int(at.row), int(at.row)+1)
		}
		kept, err := old.Batch()
		if err != nil {
			return err
		}
		for c, v := range kept.Columns() {
			if columns[c] == nil {
				columns[c] = v
			}
		}
		s.apply(columns, nil, changes)
		return nil
	})
}

// Delete removes the entries that have the timestamp and source of a row of b,
// such as the result of a query, and returns how many there were.
func (s *Store) Delete(ctx context.Context, b table.Batch) (int, error) {
	columns, err := s.bindKeyed(b)
	if err != nil {
		return 0, err
	}
	deleted := 0
	err = s.write(ctx, func(changes *table.Builder) error {
		had := s.entries
		s.apply(columns, slices.Repeat([]int32{rowstate.Delete}, b.Len()), changes)
		deleted = had - s.entries
		return nil
	})
	return deleted, err
}

// bind returns b's columns in the order and types of an entry's, with nil for
// those that it lacks, which the required ones may not be.
func (s *Store) bind(b table.Batch, required []string) ([]*column.Vector, error) {
	if b.Schema() == nil {
		return nil, errors.New("the batch has no schema")
	}
	if b.Schema() == s.schema {
		return slices.Clone(b.Columns()), nil
	}
	columns := make([]*column.Vector, s.schema.Len())
	names := slices.DeleteFunc(s.schema.Names(), func(name string) bool { return b.Column(name) == nil && !slices.Contains(required, name) })
	if len(names) == 0 {
		return nil, fmt.Errorf("the batch has none of the store's columns (%v)", s.schema)
	}
	present, err := s.schema.Select(names...)
	if err != nil {
		return nil, err
	}
	if b, err = table.NewBinder(present).Bind(b); err != nil {
		return nil, err
	}
	for i, name := range names {
		columns[s.schema.Index(name)] = b.Columns()[i]
	}
	return columns, nil
}

func (s *Store) bindKeyed(b table.Batch) ([]*column.Vector, error) {
	columns, err := s.bind(b, keyColumns())
	if err != nil {
		return nil, err
	}
	return columns, checkTimestamps(columns[timestampAt])
}

func checkTimestamps(v *column.Vector) error {
	for row := 0; v.Validity() != nil && row < v.Len(); row++ {
		if v.IsNull(row) {
			return fmt.Errorf("row %d has no timestamp to say which entry is meant", row)
		}
	}
	return nil
}

// readStatus returns what each row of a revised batch does; nil if b is append-only.
func readStatus(b table.Batch, timestamps *column.Vector) ([]int32, error) {
	r := b.Schema().Revision()
	if r.StatusColumn == "" {
		return nil, nil
	}
	if key := keyColumns(); r.Changelog || timestamps == nil || len(r.RowKey) != len(key) || !slices.Contains(r.RowKey, key[0]) || !slices.Contains(r.RowKey, key[1]) {
		return nil, fmt.Errorf("a batch with a status column must hold NEW, UPDATE and DELETE for the row key %v, but its row key is %v", key, r.RowKey)
	}
	reader := rowstate.NewFlagReader(rowstate.Of(b.Schema()))
	ops := reader.Read(b.Columns())
	if row := slices.Index(ops, rowstate.Rejected); row >= 0 {
		return nil, fmt.Errorf("column %q, row %d: %s", r.StatusColumn, row, reader.Reason(b.Columns(), row, rowstate.Rejected))
	}
	return ops, checkTimestamps(timestamps)
}

func nulls(t column.Type, rows int) *column.Vector {
	b := column.NewBuilder(t)
	for range rows {
		b.AppendNull()
	}
	return b.Vector()
}

// tidy gives the source and the tags, if they are there, the one spelling that is stored.
func tidy(columns []*column.Vector) (err error) {
	if v := columns[sourceAt]; v.Validity() != nil {
		named := column.NewBuilder(column.Symbol)
		for row := range v.Len() {
			named.AppendText(v.Text(row))
		}
		columns[sourceAt] = named.Vector()
	}
	if v := columns[tagsAt]; v != nil {
		columns[tagsAt], err = sortTags(v)
	}
	return err
}

// stamp replaces null timestamps by distinct times from now on.
func (c *contents) stamp(v *column.Vector, now int64) *column.Vector {
	if v.Validity() == nil {
		return v
	}
	times := slices.Clone(v.Longs())
	for row := range times {
		if v.IsNull(row) {
			c.stamped = max(now, c.stamped+1)
			times[row] = c.stamped
		}
	}
	return column.Timestamps(times)
}

// apply stores or deletes each row, and appends what happened to changes, if that is not nil.
func (c *contents) apply(columns []*column.Vector, ops []int32, changes *table.Builder) {
	var touched []*period
	for row, t := range columns[timestampAt].Longs() {
		at, found := c.search(t)
		if !found {
			c.periods = slices.Insert(c.periods, at, newPeriod(c.layout, c.layout.periodOf(t)))
		}
		p := c.periods[at]
		if !p.dirty {
			p.dirty, touched = true, append(touched, p)
		}
		switch {
		case ops != nil && ops[row] == rowstate.Delete:
			if old, ok := p.remove(t, columns[sourceAt].Text(row)); ok {
				c.entries--
				p.refresh()
				record(changes, p.segments[old.segment].Columns(), int(old.row), table.StatusDelete)
			}
		case p.put(columns, row):
			c.entries++
			record(changes, columns, row, table.StatusNew)
		default:
			record(changes, columns, row, table.StatusUpdate)
		}
	}
	for _, p := range touched {
		c.compact(p)
	}
}

func record(changes *table.Builder, columns []*column.Vector, row int, status string) {
	if changes == nil {
		return
	}
	for c, v := range columns {
		changes.Columns()[c].AppendRow(v, row)
	}
	changes.Columns()[len(columns)].AppendText(status)
}
