package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

var errDone = errors.New("the pipeline has been run or closed; open it again")

// RunConfig says how to open and run a pipeline. The zero value is ready to use.
type RunConfig struct {
	// Graph holds the settings of the graph. With several Workers, files are also decoded
	// and written on other goroutines. A SortBy holds at most half of the MemoryBudget.
	Graph dag.Config
	// BatchRows, if not 0, is how many rows are read at a time.
	BatchRows int
	// KeepOpen does not end the input, so that open windows and held rows stay
	// unsent. Set it for a run that is saved afterwards.
	KeepOpen bool
	// Stdin is what the file "-" reads. The default is [os.Stdin].
	Stdin io.Reader
	// OnNote, if set, is told of choices made in reading that may need checking.
	// A note starts with its source's name.
	OnNote func(note string)
}

// Runner is a pipeline whose sources are open and whose graph is built. It runs
// once, and is not safe for concurrent use.
type Runner struct {
	config  RunConfig
	ctx     context.Context
	stop    context.CancelCauseFunc
	inputs  []*Input
	outputs []*output
	graph   *dag.Graph
	run     *dag.Run
	done    bool
}

// Open opens the sources and builds the graph, as weir run does, and leaves p as it
// is. A source that declares no columns has those of its file, in the pipeline's
// spelling where the two differ only in letter case or spaces. One with no file and no
// Origin is left for the caller to append to. The run stops when ctx ends.
func (p *Pipeline) Open(ctx context.Context, config RunConfig) (*Runner, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	r, own := &Runner{config: config}, *p
	own.Sources = slices.Clone(p.Sources)
	r.ctx, r.stop = context.WithCancelCause(ctx)
	if err := r.open(&own); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Runner) open(p *Pipeline) (err error) {
	speller := newSpeller(p)
	readsStdin := slices.ContainsFunc(p.Sources, func(s Source) bool { return s.File == standardInput })
	if readsStdin && len(speller.inferred) == 0 { // a mistake should not wait for the pipe
		if _, err := p.Build(dag.Config{}); err != nil {
			return err
		}
	}
	var opened []*Source
	for i, s := range p.Sources {
		if !s.hasRows() {
			continue
		}
		in, err := p.openSource(r.ctx, s, r.config)
		if err != nil {
			return err
		}
		p.Sources[i].Options.Schema = in.Schema()
		r.inputs, opened = append(r.inputs, in), append(opened, &p.Sources[i])
	}
	if r.graph, err = speller.build(r.config.Graph); err != nil {
		return err
	}
	for i, in := range r.inputs {
		n, err := r.graph.Node(in.name)
		if err != nil {
			return err
		}
		in.schema = opened[i].Options.Schema
		in.OnReject = func(reason string) error { return n.Source().Reject(r.ctx, reason) }
	}
	return nil
}

// Infer gives each source that declares no columns, and has a file or an Origin,
// the columns that [Pipeline.Open] would find. What is wrong with the steps is left
// for [Pipeline.Build] to report.
func (p *Pipeline) Infer(ctx context.Context, config RunConfig) error {
	speller := newSpeller(p)
	for i, s := range p.Sources {
		if s.Options.Schema != nil || !s.hasRows() {
			continue
		}
		in, err := p.openSource(ctx, s, config)
		if err != nil {
			return err
		}
		p.Sources[i].Options.Schema = in.Schema()
		if err := in.Close(); err != nil {
			return err
		}
	}
	if len(speller.inferred) > 0 {
		_, _ = speller.build(dag.Config{})
	}
	return nil
}

// Graph returns the graph, for sinks and stats.
func (r *Runner) Graph() *dag.Graph { return r.graph }

// Inputs returns the sources that were opened, in the pipeline's order.
func (r *Runner) Inputs() []*Input { return slices.Clone(r.inputs) }

// Start starts the graph, unless it is started already, and reads no row. It is
// needed only to load a checkpoint before Run, or to save one after it.
func (r *Runner) Start() (*dag.Run, error) {
	if r.run != nil {
		return r.run, nil
	}
	run, err := r.graph.Start(r.ctx)
	if err != nil {
		return nil, err
	}
	r.run = run
	go func() { // so that a failure on another thread ends the wait for a pipe
		<-run.Done()
		r.stop(run.Err())
	}()
	return run, nil
}

// Run sends every input through the graph, in the groups of [ReadOrder], ends the
// input unless it is kept open, and finishes the outputs. After a failure, they are
// closed unfinished.
func (r *Runner) Run() error {
	if r.done {
		return errDone
	}
	r.done = true
	defer r.closeOutputs()
	run, err := r.Start()
	if err != nil {
		return err
	}
	err = r.feed(r.ctx, run)
	if err := cmp.Or(run.Err(), err); err != nil {
		run.Close() // no thread may be writing when the outputs are closed
		return err
	}
	return r.finishOutputs()
}

func (r *Runner) feed(ctx context.Context, run *dag.Run) error {
	if err := r.eachState(ctx, func(out *output, state table.Batch) error { return out.open(state.Schema()) }); err != nil {
		return err
	}
	for _, feeds := range r.feeds() {
		// Even after a bad row, so that what is written does not depend on the workers.
		if err := cmp.Or(run.Replay(ctx, feeds...), run.Flush(ctx)); err != nil {
			return err
		}
	}
	err := r.eachState(ctx, func(out *output, state table.Batch) error { return out.writer.Append(state) })
	if err != nil || r.config.KeepOpen {
		return err
	}
	return run.Finish(ctx)
}

// Close stops the run, discards the outputs that are not finished, and closes the
// inputs. Closing again does nothing.
func (r *Runner) Close() {
	r.done = true
	r.run.Close()
	r.closeOutputs()
	for _, in := range r.inputs {
		_ = in.Close() // nothing was written
	}
	r.inputs = nil
	r.stop(nil)
}
