package tableio

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/internal/encoding/output"
	"github.com/weir/weir/table"
)

// WriteOptions say how to write.
type WriteOptions struct {
	// Format defaults to what the path's extension says, and to CSV with no path.
	Format Format
	// Gzip compresses a text format. A path that ends in .gz turns it on.
	Gzip bool
	// Compression is of a text format, which a path that ends in .gz or .zst sets, or of
	// Parquet's pages, for which the default is Snappy.
	Compression Compression
	// TimeUnit is that of Parquet's times: "ns", the default, or "us" or "ms". Spark
	// reads no nanoseconds. A time that is finer than the unit is rounded down.
	TimeUnit Epoch
	// NoFormulaGuard writes CSV and TSV text as it is. By default, text that a
	// spreadsheet would run as a formula gets an apostrophe before it.
	NoFormulaGuard bool
}

// Writer writes batches. It is a [table.Appender].
type Writer struct{ out *output.Writer }

// Create starts a file, which appears at path only when Finish succeeds.
func Create(path string, schema *table.Schema, options WriteOptions) (*Writer, error) {
	if options.Format == "" {
		if options.Format = FormatOf(path); options.Format == "" {
			return nil, fmt.Errorf("%s: the extension names no format; use %s", path, formatNames)
		}
	}
	options.Compression = cmp.Or(compressionOf(path), options.Compression)
	open, err := options.opener(schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	out, err := output.Create(path, schema, open)
	if err != nil {
		return nil, err
	}
	return &Writer{out}, nil
}

// WriteFile writes rows to a file, whole or not at all.
func WriteFile(path string, rows table.Rows, options WriteOptions) error {
	if feed.IsNil(rows) {
		return output.ErrNilRows
	}
	w, err := Create(path, rows.Schema(), options)
	if err != nil {
		return err
	}
	return w.out.WriteAll(rows)
}

// NewWriter writes to w, which it does not close. Each batch has reached w when
// Append returns, except in the [ArrowFile] format and with compression.
func NewWriter(w io.Writer, schema *table.Schema, options WriteOptions) (*Writer, error) {
	open, err := options.opener(schema)
	if err != nil {
		return nil, err
	}
	out, err := output.New(w, schema, open)
	if err != nil {
		return nil, err
	}
	return &Writer{out}, nil
}

func (o WriteOptions) opener(schema *table.Schema) (output.Opener, error) {
	if o.Format == "" {
		o.Format = CSV
	}
	if o.Gzip {
		o.Compression = cmp.Or(o.Compression, Gzip)
	}
	switch err := o.Format.validate(); {
	case err != nil:
		return nil, err
	case o.Format == Debezium:
		return nil, errors.New("the format debezium is only read")
	case o.Format.isText():
		return func(w io.Writer) (output.Encoder, error) { return newTextEncoder(w, schema, o) }, nil
	case o.Format != Parquet && o.Compression != "" && o.Compression != Uncompressed:
		return nil, fmt.Errorf("%s is for csv, tsv, jsonl and parquet only", o.Compression)
	case o.Format == ArrowStream:
		return func(w io.Writer) (output.Encoder, error) { return newStreamEncoder(w, schema), nil }, nil
	case o.Format == ArrowFile:
		return func(w io.Writer) (output.Encoder, error) { return newFileEncoder(w, schema) }, nil
	}
	return nil, ErrParquet
}

// Append writes a batch, whose columns are found by name.
func (w *Writer) Append(b table.Batch) error { return w.out.Append(b) }

// Finish completes the output, puts a file in its place, and frees the writer.
func (w *Writer) Finish() error { return w.out.Finish() }

// Close does nothing after Finish, so it can be deferred. Before it, Close
// discards the file, and returns an error that says so.
func (w *Writer) Close() error { return w.out.Close() }
