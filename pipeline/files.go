package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// The columns of several files are inferred from as many as it takes to reach one of these.
const (
	sampleBytes = 8 << 20
	sampleFiles = 100
)

// files reads one file after another, each with its own header and format.
type files struct {
	ctx     context.Context
	stdin   io.Reader
	options tableio.Options
	paths   []string // that have not been opened
	schema  *table.Schema

	reader  *tableio.Reader // of the current one, or nil
	file    *os.File        // nil for standard input
	live    bool
	skipped int // lines, in those that are closed

	size     int64 // of all; -1 if it is not known
	done     int64 // of those that are closed
	position atomic.Pointer[position]
}

// position is how far the files have been read.
type position struct {
	done int64
	file *os.File // the current one, if that is read from start to end
}

func openFiles(ctx context.Context, paths []string, stdin io.Reader, options tableio.Options) (*files, error) {
	f := &files{ctx: ctx, stdin: stdin, options: options}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == standardInput || err != nil || !info.Mode().IsRegular():
			f.size = -1
		case info.Size() == 0 && len(paths) > 1:
			continue
		case f.size >= 0:
			f.size += info.Size()
		}
		f.paths = append(f.paths, path)
	}
	if len(f.paths) == 0 {
		return nil, fmt.Errorf("%s: it is empty, as are the others", paths[0])
	}
	if options.Schema == nil && len(f.paths) > 1 && f.size >= 0 {
		var err error
		if f.options.Schema, err = f.infer(); err != nil {
			return nil, err
		}
	}
	if err := f.openNext(); err != nil {
		return nil, err
	}
	f.schema, f.options.Schema, f.options.Continued = f.reader.Schema(), f.reader.Schema(), true
	return f, nil
}

// infer returns the first file's columns, with types that also hold those of the next few.
func (f *files) infer() (*table.Schema, error) {
	sample := &files{ctx: f.ctx, options: f.options, paths: f.paths[:min(len(f.paths), sampleFiles)]}
	sample.options.Workers, sample.options.BatchRows, sample.options.OnBadRow = 1, 0, func(*tableio.RowError) error { return nil }
	var first *table.Schema
	var fields []table.Field
	var known []bool // a value has been seen
	for len(sample.paths) > 0 && sample.done < sampleBytes {
		path := sample.paths[0]
		if err := sample.openNext(); err != nil && first == nil {
			return nil, err
		} else if err != nil {
			break // reading it says what is wrong, if anything is once the columns are known
		}
		own := sample.reader.Schema()
		if first == nil {
			first, fields, known = own, own.Fields(), make([]bool, own.Len())
		}
		b, _ := sample.reader.Read()
		for i, field := range own.Fields() {
			at := first.Index(field.Name)
			if at < 0 {
				at = slices.IndexFunc(fields, func(f table.Field) bool { return colname.Fold(f.Name) == colname.Fold(field.Name) })
			}
			switch {
			case at < 0:
				f.note("%s: column %q is left out, since the first file lacks it", path, field.Name)
			case field.Type == column.Symbol && (b.Len() == 0 || isAllNull(b.Columns()[i])):
			case !known[at]:
				fields[at].Type, known[at] = field.Type, true
			case fields[at].Type != field.Type:
				wider := widen(fields[at].Type, field.Type)
				if wider.IsText() && !fields[at].Type.IsText() {
					f.note("%s: column %q is read as text, because it is %v here and %v before; declare its type if that is wrong", path, field.Name, field.Type, fields[at].Type)
				}
				fields[at].Type = wider
			}
		}
		if err := sample.Close(); err != nil {
			return nil, err
		}
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return schema.WithRevision(first.Revision())
}

func isAllNull(v *column.Vector) bool { return v.Validity() != nil && v.Validity().Count(v.Len()) == 0 }

// widen returns a type that holds the values of two different ones.
func widen(a, b column.Type) column.Type {
	switch {
	case a == column.Long && b == column.Double, a == column.Double && b == column.Long:
		return column.Double
	case a == column.String || b == column.String:
		return column.String
	}
	return column.Symbol
}

func (f *files) note(format string, args ...any) {
	if f.options.OnNote != nil {
		f.options.OnNote(fmt.Sprintf(format, args...))
	}
}

// openNext opens a file of any format, or standard input.
func (f *files) openNext() (err error) {
	path, bytes, options := f.paths[0], f.stdin, f.options
	f.paths = f.paths[1:]
	options.Name = "standard input"
	if options.Rows == "" {
		options.Format = cmp.Or(options.Format, tableio.FormatOf(path))
	}
	if path != standardInput {
		if f.file, err = os.Open(path); err != nil {
			return err
		}
		options.Name, bytes = path, f.file
	} else if bytes == nil {
		bytes = os.Stdin
	}
	f.live = feed.MayPause(bytes)
	if f.live {
		bytes = bufio.NewReader(interruptible(f.ctx, bytes))
	}
	f.reader, err = tableio.NewReader(bytes, options)
	isParquet := errors.Is(err, tableio.ErrParquet)
	if isParquet {
		if seeker, ok := bytes.(io.Seeker); ok {
			_, _ = seeker.Seek(0, io.SeekStart) // a failure shows as a file that is not Parquet
		}
		f.reader, err = parquetio.NewReader(bytes, options)
	}
	if err != nil {
		return errors.Join(err, f.Close())
	}
	if isParquet || options.Format == tableio.ArrowFile {
		f.position.Store(&position{done: f.done})
	} else {
		f.position.Store(&position{f.done, f.file})
	}
	return nil
}

// interruptible returns r's bytes until ctx ends, even if r is waiting then.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}

func (f *files) Schema() *table.Schema { return f.schema }

func (f *files) Read() (table.Batch, error) {
	for f.reader != nil {
		b, err := f.reader.Read()
		if err != io.EOF || len(f.paths) == 0 { //nolint:errorlint // a wrapped EOF is a failure
			return b, err
		}
		if err := f.Close(); err != nil {
			return table.Batch{}, err
		}
		if err := f.openNext(); err != nil {
			return table.Batch{}, err
		}
	}
	return table.Batch{}, os.ErrClosed
}

// Close closes the current file.
func (f *files) Close() (err error) {
	if f.reader != nil {
		f.skipped, err = f.skipped+f.reader.Skipped(), f.reader.Close()
	}
	if f.file != nil {
		if info, err := f.file.Stat(); err == nil {
			f.done += info.Size()
		}
		err = errors.Join(err, f.file.Close())
	}
	f.reader, f.file = nil, nil
	return err
}

func (f *files) skippedLines() int {
	if f.reader == nil {
		return f.skipped
	}
	return f.skipped + f.reader.Skipped()
}

func (f *files) progress() (read, size int64, known bool) {
	at := f.position.Load()
	if at.file == nil {
		return at.done, f.size, f.size >= 0 && at.done > 0
	}
	read, _ = at.file.Seek(0, io.SeekCurrent) // it fails once the file is closed
	return at.done + read, f.size, f.size >= 0
}
