// Package output is the life cycle that the writers of all formats share.
package output

import (
	"bufio"
	"errors"
	"io"

	"github.com/weir/weir/internal/encoding/atomicfile"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
)

// ErrNilRows is for a function that writes a whole file.
var ErrNilRows = errors.New("the rows are nil")

var (
	errNilWriter  = errors.New("the writer is nil")
	errNoSchema   = errors.New("a writer needs a schema")
	errDone       = errors.New("the writer is finished or closed")
	errUnfinished = errors.New("the writer was closed before Finish, so its output is discarded")
)

// Encoder writes one format. If it is an io.Closer, it is closed at the end,
// finished or not.
type Encoder interface {
	// Encode takes one or more rows of the writer's schema.
	Encode(b table.Batch) error
	// Finish writes whatever ends the format.
	Finish() error
}

// Opener starts an encoder.
type Opener func(io.Writer) (Encoder, error)

// Writer feeds an Encoder, and keeps a file from appearing unless all went well.
type Writer struct {
	binder  *table.Binder
	encoder Encoder
	file    *atomicfile.File // nil when writing to the caller's io.Writer
	buffer  *bufio.Writer    // over file
	err     error
	done    bool
}

// New writes to w.
func New(w io.Writer, schema *table.Schema, open Opener) (*Writer, error) {
	if schema == nil {
		return nil, errNoSchema
	}
	if feed.IsNil(w) {
		return nil, errNilWriter
	}
	encoder, err := open(w)
	return &Writer{binder: table.NewBinder(schema), encoder: encoder}, err
}

// Create writes to a file.
func Create(path string, schema *table.Schema, open Opener) (*Writer, error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	w, err := New(buffer, schema, open)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	w.file, w.buffer = file, buffer
	return w, nil
}

// Append writes b. A batch that does not fit the schema changes nothing; any
// other failure is final.
func (w *Writer) Append(b table.Batch) error {
	if w.done {
		return errDone
	}
	b, err := w.binder.Bind(b)
	if err != nil {
		return err
	}
	if w.err == nil && b.Len() > 0 {
		w.err = w.encoder.Encode(b)
	}
	return w.err
}

// WriteAll appends rows and finishes.
func (w *Writer) WriteAll(rows table.Rows) error {
	for b := range rows.Batches() {
		if w.err = w.Append(b); w.err != nil {
			break
		}
	}
	return w.Finish()
}

// Finish completes the output and frees the writer.
func (w *Writer) Finish() error {
	if w.done {
		return errDone
	}
	if w.err == nil {
		w.err = w.encoder.Finish()
	}
	if w.err == nil && w.file != nil {
		if w.err = w.buffer.Flush(); w.err == nil {
			w.err = w.file.Commit()
		}
	}
	return errors.Join(w.err, w.free())
}

// Close frees a writer that was not finished, and discards its file.
func (w *Writer) Close() error {
	if w.done {
		return nil
	}
	return errors.Join(errUnfinished, w.free())
}

func (w *Writer) free() (err error) {
	w.done = true
	if closer, ok := w.encoder.(io.Closer); ok {
		err = closer.Close()
	}
	if w.file != nil {
		err = errors.Join(err, w.file.Close())
	}
	return err
}
