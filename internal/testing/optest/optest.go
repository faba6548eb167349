// Package optest is the harness for operators. A case is written once. Run
// replays it at several batch sizes, slice offsets and dictionary encodings, with
// parallel tasks, without fast paths, with small thresholds, and through a save and restore at every row, and fails unless
// every replay gives the same bits.
package optest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Case is an operator, or a chain of them, and what is fed to it.
type Case struct {
	Config operator.Config
	Inputs []operator.Input  // default: one, "in", of the first batch's schema
	Then   []operator.Config // each reads the rows and signals of the one before
	Events []Event
	// KeepOpen leaves out the End that otherwise goes to every input still open.
	KeepOpen bool
	// WholeBatches is for settings that depend on batch boundaries by their nature.
	WholeBatches bool
	// IllFormed is for an operator that passes on an ill-formed input as it is.
	IllFormed bool
}

// Event is one of: rows, a signal, or the passing of wall-clock time, which
// starts at the Unix epoch.
type Event struct {
	Input  int
	Rows   table.Batch
	Signal operator.Signal
	Wait   time.Duration
}

// Result is what the last operator did. Earlier has the others'.
type Result struct {
	Rows       table.Batch
	Rejected   table.Batch
	Sides      map[string]table.Batch
	Watermarks []Watermark
	State      table.Batch    // after the last event and before the closing End, if it has one
	Stats      operator.Stats // at the same moment
	Finals     table.Batch    // the keys that it called final, if it has a row key
	Earlier    []Result
}

// Watermark is a watermark and the number of rows before it. Of several for one
// column with no row between them, only the last is kept.
type Watermark struct {
	After int
	operator.Watermark
}

// Feed runs config over rows and to their end.
func Feed(t testing.TB, config operator.Config, rows table.Batch, then ...operator.Config) Result {
	t.Helper()
	return Run(t, Case{Config: config, Then: then, Events: []Event{{Rows: rows}}})
}

type replay struct {
	batchRows int
	arrow     bool
	offset    int
	encoding  Encoding
	workers   int
	restore   bool
	slow      bool // without fast paths
	shrunk    bool // with small thresholds
}

// Run replays c every way, checks that the results agree and that the output is
// well formed, and returns the result.
func Run(t testing.TB, c Case) Result {
	t.Helper()
	want := Once(t, c)
	for _, r := range []replay{
		{batchRows: 1},
		{batchRows: 3, arrow: true, offset: 5, encoding: Fresh, shrunk: true},
		{batchRows: 7, arrow: true, offset: 1, encoding: Tangled, workers: 3, slow: true},
		{batchRows: 64, arrow: true, offset: 8, encoding: Plain, workers: 2},
		{batchRows: 1, arrow: true, encoding: Fresh, restore: true, slow: true, shrunk: true},
		{batchRows: 5, restore: true},
	} {
		compare(t, want, r.run(t, c), fmt.Sprintf("replay %+v", r))
	}
	return want
}

// Once is Run without the replays, for long inputs.
func Once(t testing.TB, c Case) Result {
	t.Helper()
	return replay{batchRows: math.MaxInt32}.run(t, c)
}

func compare(t testing.TB, want, got Result, what string) {
	t.Helper()
	for i := range want.Earlier {
		compare(t, want.Earlier[i], got.Earlier[i], fmt.Sprintf("%s, operator %d", what, i))
	}
	Identical(t, want.Rows, got.Rows, what+": rows")
	Identical(t, want.Rejected, got.Rejected, what+": rejected rows")
	Identical(t, want.State, got.State, what+": state")
	for name, side := range want.Sides {
		Identical(t, side, got.Sides[name], what+": "+name)
	}
	require.Equal(t, want.Watermarks, got.Watermarks, "%s: watermarks", what)
	require.Equal(t, want.Stats.Counts, got.Stats.Counts, "%s: counts", what)
}

func (r replay) run(t testing.TB, c Case) Result {
	t.Helper()
	defer tuning.Set(!r.slow, r.shrunk)()
	mem := memory.NewCheckedAllocator(new(Scribbler))
	defer mem.AssertSize(t, 0)
	if c.Inputs == nil {
		for _, e := range c.Events {
			if c.Inputs == nil && e.Rows.Schema() != nil {
				c.Inputs = []operator.Input{{Name: "in", Schema: e.Rows.Schema()}}
			}
		}
	}
	if c.WholeBatches {
		r.batchRows = math.MaxInt32
	}
	chain, random := newChain(t, c, r.workers), rand.New(rand.NewPCG(1, 2))
	binders := make([]*table.Binder, len(c.Inputs))
	for i, input := range c.Inputs {
		binders[i] = table.NewBinder(input.Schema)
	}
	push := func(input int, b table.Batch) {
		b, err := binders[input].Bind(b)
		require.NoError(t, err)
		if r.arrow {
			record := Encode(mem, b, r.offset, r.encoding, random)
			defer record.Release()
			b, err = binders[input].BindArrow(record)
			require.NoError(t, err)
		}
		require.NoError(t, chain.first().push(input, b))
	}
	for _, e := range c.Events {
		for from := 0; from < e.Rows.Len(); from += r.batchRows {
			push(e.Input, e.Rows.Slice(from, min(from+r.batchRows, e.Rows.Len())))
			chain.restoreIf(r.restore)
		}
		if e.Signal != nil {
			require.NoError(t, chain.first().signal(e.Input, e.Signal))
		}
		chain.wait(e.Wait)
		chain.restoreIf(r.restore && e.Rows.Len() == 0)
	}
	return chain.finish(c.KeepOpen)
}
