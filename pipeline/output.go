package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// Writer takes the rows of an output, as the writers of tableio and parquetio do.
type Writer interface {
	table.Appender
	// Finish is called after the last row of a run that has succeeded.
	Finish() error
	// Close is called in any case. Without Finish, it discards what it can.
	Close() error
}

// Destination opens the writer of an output, once its columns are known.
type Destination func(*table.Schema) (Writer, error)

// ToFile writes a file of any format, which appears whole or not at all.
func ToFile(path string, options tableio.WriteOptions) Destination {
	return func(schema *table.Schema) (Writer, error) {
		if cmp.Or(options.Format, tableio.FormatOf(path)) == tableio.Parquet {
			return parquetio.CreateWith(path, schema, options)
		}
		return tableio.Create(path, schema, options)
	}
}

// Final applies the corrections on the way to a destination, which gets the last
// version of each row, without deleted rows and the status column. Those rows are
// held until Finish. An append-only stream passes straight through.
func Final(to Destination) Destination {
	if to == nil {
		return nil
	}
	return func(schema *table.Schema) (Writer, error) {
		if schema == nil || schema.StatusIndex() < 0 {
			return to(schema)
		}
		return newFolder(schema, to)
	}
}

// output is a stream or a state that is being written.
type output struct {
	name    string
	to      Destination
	stateOf *dag.Node // nil for a stream
	writer  Writer
}

// Write sends to a destination the rows of NODE, NODE.rejected or a side output, or
// NODE.state: the node's state after the last row, before the input ends.
// It is called before Run.
func (r *Runner) Write(name string, to Destination) error {
	if to == nil {
		return fmt.Errorf("%s: the destination is nil", name)
	}
	if r.done {
		return errDone
	}
	out := &output{name: name, to: to}
	if node, isState := strings.CutSuffix(name, ".state"); isState {
		var err error
		if out.stateOf, err = r.graph.Node(node); err == nil {
			r.outputs = append(r.outputs, out) // its columns are known only once the graph runs
		}
		return err
	}
	stream, err := r.graph.Stream(name)
	if err != nil {
		return err
	}
	if err := out.open(stream.Schema()); err != nil {
		return err
	}
	r.outputs = append(r.outputs, out)
	// Rows from a pipe are written at once, as they are with one worker.
	overlaps := r.config.Graph.Workers > 1 && !slices.ContainsFunc(r.inputs, (*Input).Live)
	if folder, ok := out.writer.(*keyedFolder); ok {
		stream.EachFinal(folder.finalize)
	} else if overlaps {
		out.writer = writeBehind(out.writer, stream.Schema())
	}
	stream.Into(out.writer)
	return nil
}

func (out *output) open(schema *table.Schema) error {
	w, err := out.to(schema)
	if err == nil && w == nil {
		err = errors.New("the destination gave no writer")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", out.name, err)
	}
	out.writer = w
	return nil
}

func (r *Runner) eachState(ctx context.Context, use func(*output, table.Batch) error) error {
	for _, out := range r.outputs {
		if out.stateOf == nil {
			continue
		}
		state, err := out.stateOf.State(ctx)
		if err == nil {
			err = use(out, state)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) finishOutputs() error {
	for _, out := range r.outputs {
		if err := out.writer.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// closeOutputs discards the files that are not finished.
func (r *Runner) closeOutputs() {
	for _, out := range r.outputs {
		if out.writer != nil {
			_ = out.writer.Close() // it says only that the file was discarded
		}
	}
	r.outputs = nil
}
