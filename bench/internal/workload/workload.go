package workload

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// Workload is a pipeline, built through the public API as a user would.
type Workload struct {
	Name string
	// Target is how many times the faster peer's speed it should reach.
	Target float64

	steps       []operator.Config
	inputs      int
	corrections bool
	plain       func(trades <-chan plainTrade, out *Digest)
	checked     []string // the columns that a Digest covers
	ordered     bool     // whether it covers their order too
}

// Bars returns the one-minute bars that several workloads compute.
func Bars() timeseries.Config {
	return timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Metrics: expr.List(
		"open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)",
		"volume = sum(size)", "vwap = wavg(price, size)")}
}

// All returns the seven workloads.
func All() []Workload {
	sym, barColumns := []string{"sym"}, []string{"open", "high", "low", "close", "volume", "vwap"}
	delayed := Bars()
	delayed.Delay = 5 * time.Second
	factors := expr.List("ema = ema(price, 20)", "mavg = mavg(price, 20)", "mstd = mstd(price, 20)", "mmax = mmax(price, 20)")
	steps := func(configs ...operator.Config) []operator.Config { return configs }
	return []Workload{
		{"status", 3, steps(status.Config{Key: sym}), 1, false, plainStatus, []string{"status"}, true},
		{"bars", 4, steps(Bars()), 1, false, plainBars, barColumns, false},
		{"revised", 4, steps(status.Config{Key: []string{"id"}, Time: "time", TTL: 5 * time.Minute}, delayed), 1, true, plainRevised, barColumns, false},
		{"factors", 8, steps(reactive.Config{Key: sym, Metrics: factors}), 1, false, plainFactors, []string{"ema", "mavg", "mstd", "mmax"}, true},
		{"merge", 3, steps(merge.Config{Using: "time"}), 2, false, plainMerge, []string{"size"}, true},
		{"asof", 3, steps(merge.AsOf{Time: "time", Key: sym}), 2, false, plainAsOf, []string{"b_size"}, true},
		{"filter", 1.5, steps(operator.Filter{Where: "price * size > 25000"}), 1, false, plainFilter, []string{"size"}, true},
	}
}

// Run feeds d through a new graph and finishes it. sink attaches to the last step.
func (w Workload) Run(ctx context.Context, d *Data, workers int, sink func(*dag.Stream)) error {
	g := dag.NewWith(dag.Config{Workers: workers})
	var sources []*dag.Source
	var from []dag.Input
	for _, name := range []string{"a", "b"}[:w.inputs] {
		source := g.Source(name, d.Schema)
		sources, from = append(sources, source), append(from, source)
	}
	var last *dag.Node
	for i, step := range w.steps {
		last = g.Add(fmt.Sprint("step", i+1), step, from...)
		from = []dag.Input{last}
	}
	sink(last.Stream)
	_, err := Feed(ctx, g, sources, d.Records)
	return err
}

// Chain returns a workload of one input, which can only be run.
func Chain(steps ...operator.Config) Workload { return Workload{steps: steps, inputs: 1} }

// Feed starts g, appends the records to their sources, and finishes it. It returns how many records
// it began to append. A rejected row is an error, since it would be work that is not done.
func Feed(ctx context.Context, g *dag.Graph, sources []*dag.Source, records []Record) (int, error) {
	run, err := g.Start(ctx)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	for i, r := range records {
		if err := sources[r.Input].AppendArrow(ctx, r.Record); err != nil {
			return i + 1, err
		}
		// A table without times comes first, and is ended so that a join knows that it is whole.
		if r.first == math.MinInt64 && i+1 < len(records) && records[i+1].Input != r.Input {
			if err := sources[r.Input].End(ctx); err != nil {
				return i + 1, err
			}
		}
	}
	if err := run.Finish(ctx); err != nil {
		return len(records), err
	}
	for _, node := range g.Nodes() {
		if n := node.Stats().Rejected; n > 0 {
			return len(records), fmt.Errorf("%s rejected %d rows", node.Name(), n)
		}
	}
	return len(records), nil
}

// Touch is the sink of timed runs. It reads one value from each column of each batch.
func Touch(s *dag.Stream) {
	sum := new(float64)
	s.Each(func(_ context.Context, b table.Batch) error {
		for _, v := range b.Columns() {
			*sum += number(v, b.Len()-1)
		}
		return nil
	})
}
