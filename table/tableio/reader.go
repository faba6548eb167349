package tableio

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/table"
)

const maxRecordBytes = 4 << 30

// Reader reads an input in batches. It is a [table.Reader].
type Reader struct {
	settings *settings
	source   source
	err      error
	judged   bool // the unit of its times has been checked

	closed    chan struct{}
	closeOnce sync.Once
	closers   []io.Closer
}

// source is a format's part of a Reader.
type source interface {
	schema() *table.Schema
	// read returns the rows up to an error together with that error.
	read() (table.Batch, error)
	skippedLines() int
}

// Open opens a file, which may be compressed with gzip or zstd.
func Open(path string, options Options) (*Reader, error) {
	if options.Name == "" {
		options.Name = path
	}
	if options.Format == "" {
		options.Format = FormatOf(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(file, options)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.closers = slices.Insert(r.closers, 0, io.Closer(file))
	return r, nil
}

// ReadFile reads a whole file.
func ReadFile(path string, options Options) (*table.Table, error) {
	r, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	t, err := table.ReadAll(r)
	return t, errors.Join(err, r.Close())
}

// NewReader reads from in, which may be compressed with gzip or zstd, and which it does not close.
// It reads as far as it must to know the schema.
//
// If in is a pipe, a batch ends when the input pauses, so that rows come out as
// they arrive. Text is then read ahead by a goroutine, which ends with the input,
// or after Close as soon as its call to in.Read returns.
func NewReader(in io.Reader, options Options) (*Reader, error) {
	if feed.IsNil(in) {
		return nil, errNilReader
	}
	return newReader(options, func(r *Reader) (source, error) { return r.open(in) })
}

func newReader(options Options, open func(*Reader) (source, error)) (*Reader, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, s.describe(err)
	}
	s.noteSettings()
	r := &Reader{settings: s, closed: make(chan struct{})}
	if r.source, err = open(r); err != nil {
		return nil, errors.Join(s.describe(err), r.Close())
	}
	return r, nil
}

func (r *Reader) open(in io.Reader) (source, error) {
	mayPause, buffered := feed.MayPause(in), bufio.NewReader(in)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	seeker, _ := in.(io.Seeker)
	unpacked, err := decompress(buffered)
	if err != nil {
		return nil, err
	}
	if unpacked != nil {
		buffered, seeker = bufio.NewReader(unpacked), nil
	}
	format, err := binaryFormat(buffered)
	switch declared := r.settings.Format; {
	case err != nil:
		return nil, err
	case format == Parquet || format == "" && declared == Parquet:
		return nil, ErrParquet
	case format == "" && (declared == ArrowFile || declared == ArrowStream):
		return nil, errors.New("it does not start as Arrow IPC does; set format if it is something else")
	case format == "":
		return r.openText(buffered, mayPause)
	}

	var records *safeipc.Reader
	switch {
	case format == ArrowStream:
		records, err = safeipc.NewStream(buffered, maxRecordBytes)
	case seeker == nil || mayPause:
		records, err = r.openArrowFile(buffered)
	default:
		if _, err = seeker.Seek(-int64(buffered.Buffered()), io.SeekCurrent); err == nil {
			records, err = r.openArrowFile(in)
		}
	}
	if err != nil {
		return nil, err
	}
	return newRecords(r.settings, records.Schema(), records.Read, nil)
}

func (r *Reader) openArrowFile(in io.Reader) (*safeipc.Reader, error) {
	section, closer, err := feed.Section(in)
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, closer)
	return safeipc.NewFile(section, maxRecordBytes)
}

// Schema returns the declared or inferred columns. It has the
// [table.Revision] that an Arrow or Parquet input stores, unless one was declared.
func (r *Reader) Schema() *table.Schema { return r.source.schema() }

// Read returns one or more rows, borrowed until the next Read, or io.EOF. The
// rows before a bad one are all returned before its [RowError] is. After an
// error, every call returns that error.
func (r *Reader) Read() (table.Batch, error) {
	for r.err == nil {
		select {
		case <-r.closed:
			return table.Batch{}, r.settings.describe(fs.ErrClosed)
		default:
		}
		var b table.Batch
		if b, r.err = r.source.read(); r.err != nil && r.err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			r.err = r.settings.describe(r.err)
		}
		if b.Len() > 0 {
			r.judged = r.judged || r.settings.checkEpoch(b)
			return b, nil
		}
	}
	return table.Batch{}, r.err
}

// Skipped returns how many lines have been left out so far that are neither rows nor
// empty: titles, comments, repeated headers, notes below the table, and JSON messages
// that hold no row. It must not be called during a Read.
func (r *Reader) Skipped() int { return r.source.skippedLines() }

// Close frees the reader. It may be called from another goroutine, to end a
// Read that is waiting for text from a pipe.
func (r *Reader) Close() (err error) {
	r.closeOnce.Do(func() {
		close(r.closed)
		for _, c := range slices.Backward(r.closers) {
			err = errors.Join(err, c.Close())
		}
	})
	return err
}
