package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// standardInput is the File of a source that reads standard input.
const standardInput = "-"

var errNilContext = errors.New("the context is nil")

// Opener is the config of a registered source whose rows are read from start to end,
// as a file's are.
type Opener interface {
	// Open returns the rows. The options are the source's, with its declared columns
	// if it has any. A Read that is waiting must return when ctx ends. If the reader
	// is an [io.Closer], it is closed after use.
	Open(ctx context.Context, options tableio.Options) (table.Reader, error)
}

// Input is a source that has been opened. It is a [table.Reader].
type Input struct {
	// Reject takes, from Read, the reason for each row that cannot be read under
	// [BadRowsReject]. While it is nil, such a row is an error.
	Reject func(reason string) error

	name     string
	reader   table.Reader
	schema   *table.Schema // the reader's, but for the spelling of names
	inferred bool
	live     bool
	file     *os.File
	indexed  bool // the file is read by its index, not from start to end
	stop     context.CancelCauseFunc
}

// Open opens the source's file, in any format, or its Origin. A Read that waits for
// a pipe returns when ctx ends.
func (s Source) Open(ctx context.Context, config RunConfig) (*Input, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	in := &Input{name: s.Name, inferred: s.Options.Schema == nil}
	ctx, in.stop = context.WithCancelCause(ctx)
	options := s.Options
	options.BatchRows = cmp.Or(config.BatchRows, options.BatchRows)
	if config.OnNote != nil {
		options.OnNote = func(note string) { config.OnNote(s.prefix() + note) }
	}
	if s.BadRows == BadRowsReject {
		options.OnBadRow = in.rejectRow
	}
	var err error
	switch opener, isOpener := s.Origin.(Opener); {
	case s.File != "":
		err = in.openFile(ctx, s.File, config.Stdin, options)
	case isOpener:
		in.live = true
		var reader table.Reader
		if reader, err = opener.Open(ctx, options); err == nil {
			in.reader = reader
		}
	case s.Origin != nil:
		err = fmt.Errorf("a %s source cannot be read from start to end", s.Kind)
	default:
		err = errors.New("it has no file")
	}
	if err == nil && (in.reader == nil || in.reader.Schema() == nil) {
		err = fmt.Errorf("its %T gave no reader, or one with no columns", s.Origin)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s%w", s.prefix(), err), in.Close())
	}
	in.schema = in.reader.Schema()
	return in, nil
}

// prefix starts a message about the source.
func (s Source) prefix() string {
	if s.Name == "" {
		return ""
	}
	return s.Name + ": "
}

// hasRows reports whether the source says where its rows are.
func (s Source) hasRows() bool { return s.File != "" || s.Origin != nil }

func (in *Input) rejectRow(bad *tableio.RowError) error {
	switch {
	case in.Reject == nil:
		return bad
	case bad.Text == "":
		return in.Reject(bad.Error())
	}
	return in.Reject(bad.Error() + "; the row is: " + bad.Text)
}

func (in *Input) openFile(ctx context.Context, path string, bytes io.Reader, options tableio.Options) (err error) {
	options.Name, options.Format = "standard input", cmp.Or(options.Format, tableio.FormatOf(path))
	if path != standardInput {
		if in.file, err = os.Open(path); err != nil {
			return err
		}
		options.Name, bytes = path, in.file
	} else if bytes == nil {
		bytes = os.Stdin
	}
	in.live = feed.MayPause(bytes)
	if in.live {
		bytes = bufio.NewReader(interruptible(ctx, bytes))
	}
	reader, err := tableio.NewReader(bytes, options)
	isParquet := errors.Is(err, tableio.ErrParquet)
	in.indexed = isParquet || options.Format == tableio.ArrowFile
	if isParquet {
		if seeker, ok := bytes.(io.Seeker); ok {
			_, _ = seeker.Seek(0, io.SeekStart) // a failure shows as a file that is not Parquet
		}
		reader, err = parquetio.NewReader(bytes, options)
	}
	if err == nil {
		in.reader = reader
	}
	return err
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

// Name returns the source's name.
func (in *Input) Name() string { return in.name }

// Schema returns the declared or inferred columns.
func (in *Input) Schema() *table.Schema { return in.schema }

// Inferred reports whether the source declares no columns.
func (in *Input) Inferred() bool { return in.inferred }

// Live reports whether Read may wait for another program, as on a pipe.
func (in *Input) Live() bool { return in.live }

// Read returns the next rows, borrowed until the next Read, or io.EOF.
func (in *Input) Read() (table.Batch, error) {
	b, err := in.reader.Read()
	if err != nil || b.Schema() == in.schema || in.schema == in.reader.Schema() {
		return b, err
	}
	return table.NewBatch(in.schema, b.Columns()...)
}

// Progress returns about how many of the input's bytes have been read, or false
// if that is not known, as for a pipe. It may be called during a Read.
func (in *Input) Progress() (read, size int64, known bool) {
	if in.file == nil || in.live || in.indexed {
		return 0, 0, false
	}
	info, err := in.file.Stat()
	if err != nil {
		return 0, 0, false
	}
	read, err = in.file.Seek(0, io.SeekCurrent)
	return read, info.Size(), err == nil
}

// Close frees the input.
func (in *Input) Close() (err error) {
	in.stop(os.ErrClosed)
	if closer, ok := in.reader.(io.Closer); ok {
		err = closer.Close()
	}
	if in.file != nil {
		err = errors.Join(err, in.file.Close())
	}
	return err
}
