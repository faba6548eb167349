package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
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
	// OnReject takes, from Read, the reason for each row that cannot be read under
	// [BadRowsReject]. While it is nil, such a row is an error.
	OnReject func(reason string) error

	name    string
	reader  table.Reader
	files   *files // under reader, unless the source has an Origin
	closers []io.Closer
	schema  *table.Schema // the reader's, but for the spelling of names
	live    bool
	stop    context.CancelCauseFunc
}

// Open opens the source's files, in any format, or its Origin. A Read that waits for
// a pipe returns when ctx ends.
func (s Source) Open(ctx context.Context, config RunConfig) (*Input, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	in := &Input{name: s.Name}
	ctx, in.stop = context.WithCancelCause(ctx)
	if err := in.open(ctx, s, config); err != nil {
		return nil, errors.Join(fmt.Errorf("%s%w", s.prefix(), err), in.Close())
	}
	return in, nil
}

// A settingError is a mistake in a source's settings that shows only once its columns are known.
type settingError struct{ error }

func (e settingError) Unwrap() error { return e.error }

// openSource is [Source.Open], but tells where in the pipeline file a wrong setting is.
func (p *Pipeline) openSource(ctx context.Context, s Source, config RunConfig) (*Input, error) {
	in, err := s.Open(ctx, config)
	if errors.As(err, new(settingError)) {
		err = &Error{Path: p.Path, Line: s.Line, Err: err}
	}
	return in, err
}

func (in *Input) open(ctx context.Context, s Source, config RunConfig) (err error) {
	options := s.Options
	options.BatchRows, options.Workers = cmp.Or(config.BatchRows, options.BatchRows), cmp.Or(options.Workers, config.Graph.Workers)
	if options.Schema, err = s.columns(); err != nil {
		return err
	}
	if config.OnNote != nil {
		options.OnNote = func(note string) { config.OnNote(s.prefix() + note) }
	}
	if s.BadRows == BadRowsReject {
		options.OnBadRow = in.rejectRow
	}
	switch opener, isOpener := s.Origin.(Opener); {
	case s.File != "":
		err = in.openFiles(ctx, s, config.Stdin, options)
	case isOpener:
		err = in.openOrigin(ctx, opener, options)
	case s.Origin != nil:
		err = fmt.Errorf("a %s source cannot be read from start to end", s.Kind)
	default:
		err = errors.New("it has no file")
	}
	if err != nil {
		return err
	}
	in.schema = in.reader.Schema()
	if name := s.Config.StatusColumn; options.Format == tableio.Debezium && name != "" && in.schema.StatusIndex() >= 0 {
		if in.schema, err = withName(in.schema, in.schema.StatusIndex(), name); err != nil {
			return settingError{fmt.Errorf("statusColumn: %w", err)}
		}
	}
	if len(s.SortBy) > 0 {
		sorted, err := newSorted(ctx, in.reader, s.SortBy, config.Graph.MemoryBudget, options.BatchRows)
		in.reader, in.live, in.closers = sorted, false, append(in.closers, sorted)
		if err != nil {
			return settingError{err}
		}
	}
	return nil
}

func (in *Input) openOrigin(ctx context.Context, origin Opener, options tableio.Options) error {
	reader, err := origin.Open(ctx, options)
	if err != nil {
		return err
	}
	if feed.IsNil(reader) {
		return fmt.Errorf("its %T gave no reader", origin)
	}
	if closer, ok := reader.(io.Closer); ok {
		in.closers = append(in.closers, closer)
	}
	if reader.Schema() == nil {
		return fmt.Errorf("its %T gave a reader with no columns", origin)
	}
	in.reader, in.live = reader, true
	return nil
}

func (in *Input) openFiles(ctx context.Context, s Source, stdin io.Reader, options tableio.Options) error {
	paths, others, err := s.findFiles()
	if err != nil {
		return err
	}
	if options.OnNote != nil {
		options.OnNote = fewNotes(options.OnNote)
		if len(others) > 0 {
			options.OnNote(fmt.Sprintf("files whose extensions name no format are left out: %d in all, such as %s", len(others), others[0]))
		}
		if first, second, found := misordered(paths); found {
			options.OnNote(fmt.Sprintf("files are read in order of name, so %s comes before %s; set sortBy if that is wrong", first, second))
		}
	}
	if in.files, err = openFiles(ctx, paths, stdin, options); err != nil {
		return err
	}
	in.reader, in.live, in.closers = in.files, in.files.live, append(in.closers, in.files)
	return nil
}

// fewNotes passes each note on once, and not too many, since thousands of files may each have one.
func fewNotes(tell func(string)) func(string) {
	const most = 50
	told := map[string]bool{}
	return func(note string) {
		if len(told) >= most {
			note = "further notes are left out"
		}
		if !told[note] {
			told[note] = true
			tell(note)
		}
	}
}

// columns returns the declared columns as they are read: a change feed's with a status column.
func (s Source) columns() (*table.Schema, error) {
	if s.Options.Schema == nil || s.Options.Format != tableio.Debezium {
		return s.Options.Schema, nil
	}
	return feed.WithStatus(s.Options.Schema, s.Config.StatusColumn)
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
	if in.OnReject == nil {
		return bad
	}
	return in.OnReject(bad.WithText())
}

// Name returns the source's name.
func (in *Input) Name() string { return in.name }

// Schema returns the declared or inferred columns.
func (in *Input) Schema() *table.Schema { return in.schema }

// Live reports whether Read may wait for another program, as on a pipe.
func (in *Input) Live() bool { return in.live }

// Read returns the next rows, borrowed until the next Read, or io.EOF.
func (in *Input) Read() (table.Batch, error) {
	b, err := in.reader.Read()
	if err != nil || b.Schema() == in.schema || in.files == nil && in.schema == in.reader.Schema() {
		return b, err
	}
	return table.NewBatch(in.schema, b.Columns()...)
}

// Progress returns about how many of the input's bytes have been read, or false
// if that is not known, as for a pipe. It may be called during a Read.
func (in *Input) Progress() (read, size int64, known bool) {
	if in.files == nil {
		return 0, 0, false
	}
	return in.files.progress()
}

// Skipped returns the lines so far that were not rows, as [tableio.Reader.Skipped] does.
func (in *Input) Skipped() int {
	if in.files == nil {
		return 0
	}
	return in.files.skippedLines()
}

// Close frees the input. To end a Read that is waiting, end the context of Open.
func (in *Input) Close() (err error) {
	in.stop(os.ErrClosed)
	for _, c := range in.closers {
		err = errors.Join(err, c.Close())
	}
	in.closers = nil
	return err
}
