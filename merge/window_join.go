package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// WindowJoin joins two inputs, left and right. Each left row, in order, gets aggregates
// over the right rows of its key in a range of time around it. It is held until the right
// input is past that range. The output has the left columns, then the metrics.
//
// The right input must be append-only and sorted by time. The left may be late
// or corrected, and keeps its status column and row key.
//
// The operator's state is the left rows that it holds.
type WindowJoin struct {
	// Time names the Timestamp column of both inputs.
	Time string
	// Key names the columns that must be equal, if any.
	Key []string
	// Between is the least and the most that the right time minus the left may be.
	Between []time.Duration
	// Metrics are the columns to add. Inside an aggregate, a name is a column of the right
	// input. Outside, it is one of the left, or an earlier metric.
	Metrics []expr.Named
	// Retain is how far behind the newest left time a left row may be. One that is older is rejected.
	Retain time.Duration
	// Clock is [ClockStream] by default.
	Clock Clock
	// MaxBuffered is as in [Config].
	MaxBuffered int `checkpoint:"-"`
	// IdleAfter is as in [Config].
	IdleAfter time.Duration `checkpoint:"-"`
}

// Build implements [operator.Config].
func (c WindowJoin) Build(inputs ...operator.Input) (operator.Operator, error) {
	j, err := timeJoinConfig{
		kind: "windowJoin", time: c.Time, key: c.Key, retain: c.Retain, clock: c.Clock, maxBuffered: c.MaxBuffered, idleAfter: c.IdleAfter,
	}.build(inputs)
	if err != nil {
		return nil, err
	}
	if err := checkBetween(c.Between); err != nil {
		return nil, err
	}
	if len(c.Metrics) == 0 {
		return nil, errors.New("metrics is missing: name what to compute over the right rows, as in {n: count()}")
	}
	l := inputs[left].Schema
	w := &windowReader{least: int64(c.Between[0]), most: int64(c.Between[1]), leftAt: rowstate.Of(l).Data()}
	g := term.NewGraph(term.Scope{
		Columns: inputs[right].Schema.Fields(), Functions: stat.Aggregates(), Grouped: true, GroupColumns: rowstate.Pick(l.Fields(), w.leftAt),
	})
	fields := l.Fields()
	var metrics []*term.Term
	var spellings []string
	for _, m := range c.Metrics {
		if l.Index(m.Name) >= 0 {
			return nil, fmt.Errorf("metric %q has the name of a column of %q; name it otherwise", m.Name, inputs[left].Name)
		}
		t, err := g.Define(m.Name, m.Expr)
		if err != nil {
			return nil, fmt.Errorf("metric %q: %w", m.Name, err)
		}
		fields, metrics = append(fields, table.Field{Name: m.Name, Type: t.Type}), append(metrics, t)
	}
	if err := j.setSchema(inputs[left], fields); err != nil {
		return nil, err
	}
	calls := term.Calls(metrics...)
	w.set = aggregate.NewSet(calls)
	w.arguments = j.Watch(term.NewProgram(g.Columns(), w.set.Arguments()))
	w.metrics = j.Watch(term.NewProgram(slices.Concat(g.GroupColumns(), calls), metrics))
	var types []column.Type
	for _, argument := range w.set.Arguments() {
		spellings, types = append(spellings, argument.Spelling()), append(types, argument.Type)
	}
	// The state is the values of the arguments, so it fits any metrics that have the same ones.
	j.Spellings = map[string]string{"Metrics": strings.Join(slices.Sorted(slices.Values(spellings)), ", ")}
	s := newSeries(j, w, spellings, types)
	s.lead, j.right = w.most, s
	return j, nil
}

// windowReader is the seriesReader of a window join. It takes constant time a row, and
// subtracts nothing.
//
// Time is cut into blocks as long as the range, counted from the epoch. Each right row has
// the aggregates of its block up to it, and from it on. A range has the end of one block
// and the start of the next, so its result is one merge:
//
//	values     1   2   3 | 4   5   6
//	prefixes   1   3   6 | 4   9  15
//	suffixes   6   5   3 | 15  11  6      from the 2 to the 4, the sum is 5 + 4
//
// How a sum is rounded thus depends only on the right rows and the left row's time.
type windowReader struct {
	least, most int64
	leftAt      []int
	set         *aggregate.Set
	arguments   *term.Program
	metrics     *term.Program

	partials []partial // by slot
	arrived  int64

	places []int64
	bags   []aggregate.Slot
	inputs []*column.Vector
}

// partial is the aggregates that a right row has.
type partial struct {
	blockEnd int64
	// own has the row alone, until it becomes the suffix. The first row of a block has it
	// as its prefix instead. Bags, which cannot be merged, are only in own.
	own, prefix aggregate.Slot
	suffix      aggregate.Slot // None until it is needed
}

func (p *partial) isFirst() bool { return p.prefix == p.own }

// blockStart returns the first time of the block that t is in.
func (w *windowReader) blockStart(t int64) int64 {
	width := w.most - w.least + 1
	past := t % width
	return shifted(t, -past-(width&(past>>63)))
}

func (w *windowReader) values(b table.Batch) ([]*column.Vector, error) {
	return w.arguments.Eval(b.Len(), b.Columns())
}

func (w *windowReader) added(values []*column.Vector, times []int64, slots, previous []int32) {
	w.partials = grow.To(w.partials, int(slices.Max(slots))+1, partial{})
	w.places = grow.Scratch(w.places, len(slots))
	w.set.Begin()
	targets := w.set.Room(len(slots))
	for i, slot := range slots {
		own := w.set.New()
		p := partial{own: own, prefix: own}
		if before := previous[i]; before != none && times[i] <= w.partials[before].blockEnd {
			p.blockEnd, p.prefix = w.partials[before].blockEnd, w.set.Joined(w.partials[before].prefix, own)
		} else {
			p.blockEnd = shifted(w.blockStart(times[i]), w.most-w.least)
		}
		w.partials[slot], targets[i], w.places[i] = p, own, w.arrived+int64(i)
	}
	w.arrived += int64(len(slots))
	w.set.Added(len(slots))
	w.set.Bind(values, times, w.places)
	w.set.Run()
	w.set.Begin()
}

func (w *windowReader) read(k *keySeries, t, reached int64) bool {
	const mostBacklog = 1 << 18 // bags make work for every row in the range
	last := shifted(t, w.most)
	if !isPast(last, reached) || w.set.KeepsBags() && w.set.Backlog() > mostBacklog {
		return false
	}
	k.from, k.to = k.seek(k.from, shifted(t, w.least)), k.seek(k.to, shifted(last, 1))
	rows := k.rows[k.from:k.to]
	if len(rows) == 0 {
		w.skip()
		return true
	}
	first, end := &w.partials[rows[0].slot], &w.partials[rows[len(rows)-1].slot]
	result := end.prefix
	switch {
	case first.blockEnd != end.blockEnd:
		result = aggregate.Scratch
		w.set.Join(result, w.suffixOf(k.rows[k.from:]), end.prefix)
	case !first.isFirst():
		result = w.suffixOf(k.rows[k.from:])
	}
	w.bags = w.bags[:0]
	for i := 0; w.set.KeepsBags() && i < len(rows); i++ {
		w.bags = append(w.bags, w.partials[rows[i].slot].own)
	}
	w.set.EmitWith(result, w.bags)
	return true
}

// suffixOf returns the suffix of the first of rows, whose block is complete.
func (w *windowReader) suffixOf(rows []timedSlot) aggregate.Slot {
	first, n := &w.partials[rows[0].slot], 1
	if first.suffix != aggregate.None {
		return first.suffix
	}
	for n < len(rows) && rows[n].time <= first.blockEnd && w.partials[rows[n-1].slot].suffix == aggregate.None {
		n++
	}
	rest := aggregate.None
	for _, row := range slices.Backward(rows[:n]) {
		switch p := &w.partials[row.slot]; {
		case p.suffix != aggregate.None:
		case rest == aggregate.None:
			p.suffix = p.own
		case p.isFirst():
			p.suffix = w.set.Joined(p.own, rest)
		default:
			p.suffix = p.own
			w.set.Join(p.own, p.own, rest)
		}
		rest = w.partials[row.slot].suffix
	}
	return rest
}

func (w *windowReader) skip() { w.set.Emit(aggregate.Empty) }

func (w *windowReader) match(b table.Batch, columns []*column.Vector) ([]*column.Vector, error) {
	w.inputs = rowstate.PickInto(w.inputs, b.Columns(), w.leftAt)
	for _, result := range w.set.Run() {
		w.inputs = append(w.inputs, result.Finish())
	}
	metrics, err := w.metrics.Eval(b.Len(), w.inputs)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	return append(columns, metrics...), nil
}

// trim drops whole blocks, since prefixes are worked out again after a restore.
func (w *windowReader) trim(k *keySeries, horizon int64) int {
	if len(k.rows) == 0 {
		return 0
	}
	n := int(k.seek(k.from, w.blockStart(shifted(horizon, w.least))))
	for _, row := range k.rows[:n] {
		p := &w.partials[row.slot]
		w.set.Release(p.own)
		if !p.isFirst() {
			w.set.Release(p.prefix)
		} else if p.suffix != aggregate.None && p.suffix != p.own {
			w.set.Release(p.suffix)
		}
	}
	return n
}

func (w *windowReader) size() int { return w.set.Size() + grow.Bytes(w.partials) }
