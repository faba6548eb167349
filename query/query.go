package query

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync/atomic"

	"github.com/weir/weir/table"
)

// A Query is a table that has yet to be computed. Each method returns a new one and leaves
// its receiver as it was, so a query can be continued in several ways, and run many times.
//
// The table is always a plain one: corrections have been applied, and it has no status
// column and no row key.
type Query struct {
	// plan checks the query, and returns its rows.
	plan func() (stream, error)
}

// A stream is rows of a known schema.
type stream struct {
	schema *table.Schema
	// each passes on the rows. They are borrowed, and no batch is empty. It is called at most once.
	each func(sink) error
}

type sink func(table.Batch) error

// batchRows is how many rows go through the steps at a time, so that they stay in the cache.
const batchRows = 4096

// From starts a query on rows as they are when it runs. If they have a status column,
// their corrections are applied first, as by [table.Fold].
func From(rows table.Rows) Query {
	return Query{func() (stream, error) {
		if isNil(rows) || rows.Schema() == nil {
			return stream{}, errors.New("there are no rows to query, not even a schema")
		}
		return fromReader(table.NewReader(rows))
	}}
}

// FromReader starts a query on what a reader has left, such as a file. It can run only
// once, and does not close the reader.
func FromReader(r table.Reader) Query {
	var used atomic.Bool
	return Query{func() (stream, error) {
		switch {
		case isNil(r) || r.Schema() == nil:
			return stream{}, errors.New("the reader is nil, or has no schema")
		case used.Swap(true):
			return stream{}, errors.New("the reader has been used: to query it twice, keep its rows with table.ReadAll")
		}
		return fromReader(r)
	}}
}

// Node is a part of a running graph whose state can be read: a *dag.Node.
type Node interface {
	State(context.Context) (table.Batch, error)
}

// FromState starts a query on a node's state, which it reads each time that it runs.
func FromState(ctx context.Context, node Node) Query {
	return Query{func() (stream, error) {
		if isNil(node) {
			return stream{}, errors.New("the node is nil")
		}
		state, err := node.State(ctx)
		if err != nil {
			return stream{}, err
		}
		return From(state).plan()
	}}
}

func isNil(x any) bool {
	v := reflect.ValueOf(x)
	return x == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

func fromReader(r table.Reader) (stream, error) {
	read := func(to sink) error {
		for {
			b, err := r.Read()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = inPieces(b, to)
			}
			if err != nil {
				return err
			}
		}
	}
	if r.Schema().StatusIndex() < 0 {
		return stream{r.Schema(), read}.keep(r.Schema().Names())
	}
	f, err := newFolder(r.Schema())
	if err != nil {
		return stream{}, err
	}
	return stream{f.schema, func(to sink) error {
		if err := read(f.append); err != nil {
			return err
		}
		return f.each(to)
	}}.keep(f.schema.Names())
}

func inPieces(b table.Batch, to sink) error {
	if b.Len() > 0 && b.Len() < 2*batchRows {
		return to(b)
	}
	for from := 0; from < b.Len(); from += batchRows {
		if err := to(b.Slice(from, min(from+batchRows, b.Len()))); err != nil {
			return err
		}
	}
	return nil
}

// keep returns the named columns as a plain table.
func (s stream) keep(names []string) (stream, error) {
	schema, err := s.schema.Select(names...)
	if err != nil {
		return stream{}, err
	}
	return stream{schema, func(to sink) error {
		binder := table.NewBinder(schema)
		return s.each(func(b table.Batch) error {
			b, err := binder.Bind(b)
			if err != nil {
				return err
			}
			return to(b)
		})
	}}, nil
}

// collect returns a copy of the rows.
func (s stream) collect() (table.Batch, error) {
	all := table.NewBuilder(s.schema)
	err := s.each(func(b table.Batch) error {
		all.AppendRange(b, 0, b.Len())
		return nil
	})
	if err != nil {
		return table.Batch{}, err
	}
	return all.Batch()
}

func (q Query) open() (stream, error) {
	if q.plan == nil {
		return stream{}, errors.New("the query has no input: start it with From")
	}
	return q.plan()
}

// then adds a part to the chain. Its name starts the errors of its plan.
func (q Query) then(name string, plan func(in stream) (stream, error)) Query {
	return Query{func() (stream, error) {
		in, err := q.open()
		if err != nil {
			return stream{}, err
		}
		out, err := plan(in)
		if err != nil {
			return stream{}, fmt.Errorf("%s: %w", name, err)
		}
		return out, nil
	}}
}

// run checks the query and hands its rows to finish.
func run[T any](q Query, finish func(stream) (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil { // a step or a reader may be the caller's own
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	s, err := q.open()
	if err != nil {
		return result, err
	}
	return finish(s)
}

// Collect runs the query, and returns its rows in one batch that the caller owns.
func (q Query) Collect() (table.Batch, error) { return run(q, stream.collect) }

// Table runs the query, and returns its rows in a new table. For millions of rows that
// is quicker than Collect.
func (q Query) Table() (*table.Table, error) {
	return run(q, func(s stream) (*table.Table, error) {
		t := table.New(s.schema)
		if err := s.each(t.Append); err != nil {
			return nil, err
		}
		return t, nil
	})
}
