package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// errNobodyReads ends a run quietly once its only output is a closed pipe.
var errNobodyReads = errors.New("standard output is closed")

// output is a --print or an --out.
type output struct {
	name    string // such as "bars" or "bars.state"
	path    string
	stateOf *dag.Node // nil for a stream
	writer  writer

	alone  bool // the run has no other effect
	unread bool // its pipe is closed
}

func nodeOf(stream string) string {
	node, _, _ := strings.Cut(stream, ".")
	return node
}

func (j *job) planOutputs() ([]*output, error) {
	var outputs []*output
	if j.print != "" || len(j.out) == 0 {
		outputs = append(outputs, &output{name: cmp.Or(j.print, j.pipeline.Last()), path: standardStream})
	}
	for _, flag := range j.out {
		name, path, _ := strings.Cut(flag, "=")
		if path == "" {
			return nil, fmt.Errorf("--out %s: want NODE=PATH, such as %s=rows.csv", flag, j.pipeline.Last())
		}
		outputs = append(outputs, &output{name: name, path: path})
	}
	outputs[0].alone = len(outputs) == 1 && j.save == "" && !j.strict
	return outputs, nil
}

// openOutputs connects the streams. A state's columns are known only once the
// graph runs, so startStates opens those.
func (j *job) openOutputs() error {
	for _, out := range j.outputs {
		if node, isState := strings.CutSuffix(out.name, ".state"); isState {
			var err error
			if out.stateOf, err = j.graph.Node(node); err != nil {
				return err
			}
			continue
		}
		stream, err := j.graph.Stream(out.name)
		if err != nil {
			return err
		}
		if out.writer, err = j.newWriter(out, stream.Schema()); err != nil {
			return err
		}
		stream.Each(func(_ context.Context, b table.Batch) error { return out.append(b) })
		if folder, ok := out.writer.(*keyedFolder); ok {
			stream.EachFinal(folder.finalize)
		}
	}
	return nil
}

func (j *job) startStates(ctx context.Context) error {
	return j.eachState(ctx, func(out *output, state table.Batch) (err error) {
		out.writer, err = j.newWriter(out, state.Schema())
		return err
	})
}

func (j *job) writeStates(ctx context.Context) error { return j.eachState(ctx, (*output).append) }

func (j *job) eachState(ctx context.Context, use func(*output, table.Batch) error) error {
	for _, out := range j.outputs {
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

func (out *output) append(b table.Batch) error {
	if out.unread {
		return nil
	}
	return out.excuseClosedPipe(out.writer.Append(b))
}

func (out *output) excuseClosedPipe(err error) error {
	if !errors.Is(err, syscall.EPIPE) || out.path != standardStream {
		return err
	}
	if out.unread = true; out.alone {
		return errNobodyReads
	}
	return nil
}

func (j *job) finishOutputs() error {
	for _, out := range j.outputs {
		if out.unread {
			continue
		}
		if err := out.excuseClosedPipe(out.writer.Finish()); err != nil {
			return err
		}
	}
	return nil
}

// closeOutputs discards the files that are not finished.
func (j *job) closeOutputs() {
	for _, out := range j.outputs {
		if out.writer != nil {
			_ = out.writer.Close() // it says only that the file was discarded
		}
	}
}
