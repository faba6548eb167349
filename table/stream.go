package table

import (
	"errors"
	"io"
	"reflect"
	"slices"
)

// Reader is a source of batches, such as a file.
type Reader interface {
	Schema() *Schema
	// Read returns the next rows, borrowed until the next Read, or io.EOF.
	Read() (Batch, error)
}

// Appender takes batches: a [Table], a [Keyed] table, or a file being written.
type Appender interface {
	// Append copies what it needs: b is the caller's again when it returns.
	Append(b Batch) error
}

// NewReader returns a reader of rows as they are now.
func NewReader(rows Rows) Reader {
	if missing(rows) {
		return new(rowsReader)
	}
	return &rowsReader{rows.Schema(), slices.Collect(rows.Batches())}
}

// missing reports whether there are no rows to read, not even a schema.
func missing(rows Rows) bool { return isNil(rows) || rows.Schema() == nil }

func isNil(x any) bool {
	v := reflect.ValueOf(x)
	return x == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

type rowsReader struct {
	schema  *Schema
	batches []Batch
}

func (r *rowsReader) Schema() *Schema { return r.schema }

func (r *rowsReader) Read() (Batch, error) {
	if r.schema == nil {
		return Batch{}, errNoSchema
	}
	if len(r.batches) == 0 {
		return Batch{}, io.EOF
	}
	b := r.batches[0]
	r.batches = r.batches[1:]
	return b, nil
}

// Copy appends everything that src has left to dst.
func Copy(dst Appender, src Reader) error {
	if isNil(dst) || isNil(src) {
		return errors.New("the reader or the destination is nil")
	}
	for {
		b, err := src.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = dst.Append(b)
		}
		if err != nil {
			return err
		}
	}
}

// ReadAll returns a table of everything that r has left.
func ReadAll(r Reader) (*Table, error) {
	if isNil(r) {
		return nil, errors.New("the reader is nil")
	}
	t := New(r.Schema())
	if err := Copy(t, r); err != nil {
		return nil, err
	}
	return t, nil
}
