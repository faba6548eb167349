package main

import (
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// weir publish and weir tail read sources and write outputs for a graph that runs
// elsewhere, and so without a pipeline.Runner.

// input is an open source of weir publish.
type input struct {
	reader *pipeline.Input
	live   bool
	source *dag.Source
	reject func(reason string) error
}

// openSource opens a source, and gives it the columns found there.
func openSource(ctx context.Context, s *pipeline.Source, stdin io.Reader, c *console) (*input, error) {
	reader, err := s.Open(ctx, reading(stdin, c))
	if err != nil {
		return nil, err
	}
	in := &input{reader: reader, live: reader.Live()}
	s.Options.Schema, reader.Reject = reader.Schema(), func(reason string) error { return in.reject(reason) }
	return in, nil
}

// planFeeds returns the inputs in the groups of pipeline.LoadOrder.
func (j *job) planFeeds() (groups [][]dag.Feed) {
	for _, sources := range pipeline.LoadOrder(j.graph) {
		var group []dag.Feed
		for _, source := range sources {
			for _, in := range j.inputs {
				if in.reader.Name() == source.Name() {
					group = append(group, dag.Feed{Source: in.source})
				}
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func (j *job) close() {
	for _, in := range j.inputs {
		_ = in.reader.Close() // nothing was written
	}
}

func (j *job) newWriter(out *output, schema *table.Schema) (pipeline.Writer, error) {
	w, err := j.destination(out)(schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", out.name, err)
	}
	return w, nil
}

func (out *output) append(b table.Batch) error { return out.writer.Append(b) }

func (j *job) finishOutputs() error { return j.outputs[0].writer.Finish() }

func (j *job) closeOutputs() { _ = j.outputs[0].writer.Close() }
