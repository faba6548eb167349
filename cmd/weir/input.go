package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// standardStream is the path of standard input or output.
const standardStream = "-"

func addInFlag(cmd *cobra.Command, in *[]string) {
	cmd.Flags().StringArrayVar(in, "in", nil, "read `SOURCE=PATH` instead of the source's file; - is standard input")
}

// loadPipeline loads a pipeline file, and applies the --in flags.
func loadPipeline(path string, in []string) (*pipeline.Pipeline, error) {
	p, err := pipeline.Load(path)
	if err != nil {
		return nil, err
	}
	var names, given []string
	for _, s := range p.Sources {
		names = append(names, s.Name)
	}
	for _, flag := range in {
		name, file, _ := strings.Cut(flag, "=")
		switch at := slices.Index(names, name); {
		case file == "":
			return nil, fmt.Errorf("--in %s: want SOURCE=PATH, such as %s=rows.csv", flag, names[0])
		case at < 0:
			return nil, fmt.Errorf("--in: %w", suggest.Missing("source", name, names))
		case slices.Contains(given, name):
			return nil, fmt.Errorf("--in: %s is given twice, and a source reads one file", name)
		default:
			p.Sources[at].File, given = file, append(given, name)
		}
	}
	if first := slices.IndexFunc(p.Sources, isStdin); first >= 0 && slices.ContainsFunc(p.Sources[first+1:], isStdin) {
		return nil, errors.New("only one source can read standard input")
	}
	return p, nil
}

func isStdin(s pipeline.Source) bool { return s.File == standardStream }

func readsStdin(p *pipeline.Pipeline) bool { return slices.ContainsFunc(p.Sources, isStdin) }

func allDeclared(p *pipeline.Pipeline) bool {
	return !slices.ContainsFunc(p.Sources, func(s pipeline.Source) bool { return s.Options.Schema == nil })
}

// input is an open file or pipe.
type input struct {
	reader  *tableio.Reader
	file    *os.File // nil for standard input
	live    bool     // it may wait for another program
	indexed bool     // it is read by its index, not from start to end
	source  *dag.Source
	reject  func(reason string) error // takes a row that cannot be read
}

// openSource opens a source's file, and gives the source the columns found there.
// Rows that it rejects go to the input's source, which is set before any is read.
func openSource(ctx context.Context, s *pipeline.Source, stdin io.Reader, c *console) (in *input, err error) {
	if s.File == "" {
		return nil, fmt.Errorf("%[1]s: it has no file; give it one in the pipeline, or use --in %[1]s=PATH", s.Name)
	}
	options := s.Options
	options.OnNote = func(note string) { c.warnf("%s: %s", s.Name, note) }
	if s.BadRows == pipeline.BadRowsReject {
		options.OnBadRow = func(bad *tableio.RowError) error {
			if bad.Text == "" {
				return in.reject(bad.Error())
			}
			return in.reject(bad.Error() + "; the row is: " + bad.Text)
		}
	}
	if in, err = openInput(ctx, s.File, stdin, options); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	s.Options.Schema = in.reader.Schema()
	in.reject = func(reason string) error { return in.source.Reject(ctx, reason) }
	return in, nil
}

// openInput opens a file of any format, or standard input.
func openInput(ctx context.Context, path string, stdin io.Reader, options tableio.Options) (_ *input, err error) {
	in, bytes := &input{}, stdin
	options.Name, options.Format = "standard input", cmp.Or(options.Format, tableio.FormatOf(path))
	if path != standardStream {
		if in.file, err = os.Open(path); err != nil {
			return nil, err
		}
		options.Name, bytes = path, in.file
	}
	if in.live = feed.MayPause(bytes); in.live {
		bytes = bufio.NewReader(interruptible(ctx, bytes))
	}
	in.reader, err = tableio.NewReader(bytes, options)
	isParquet := errors.Is(err, tableio.ErrParquet)
	if in.indexed = isParquet || options.Format == tableio.ArrowFile; isParquet {
		if seeker, ok := bytes.(io.Seeker); ok {
			_, _ = seeker.Seek(0, io.SeekStart) // a failure shows as a file that is not Parquet
		}
		in.reader, err = parquetio.NewReader(bytes, options)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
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

// close ignores errors: nothing was written.
func (in *input) close() {
	if in.reader != nil {
		_ = in.reader.Close()
	}
	if in.file != nil {
		_ = in.file.Close()
	}
}
