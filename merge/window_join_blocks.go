package merge

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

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
	dropped  []uint64  // a bit for each slot that has been trimmed, until its aggregates are released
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
	w.releaseDropped()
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
	from := k.seek(&k.from, shifted(t, w.least))
	rows := k.rows[from:k.seek(&k.to, shifted(last, 1))]
	if len(rows) == 0 {
		w.skip()
		return true
	}
	first, end := &w.partials[rows[0].slot], &w.partials[rows[len(rows)-1].slot]
	result := end.prefix
	switch {
	case first.blockEnd != end.blockEnd:
		result = aggregate.Scratch
		w.set.Join(result, w.suffixOf(k.rows[from:]), end.prefix)
	case !first.isFirst():
		result = w.suffixOf(k.rows[from:])
	}
	if !w.set.KeepsBags() {
		w.set.Emit(result)
		return true
	}
	w.bags = w.bags[:0]
	for _, row := range rows {
		w.bags = append(w.bags, w.partials[row.slot].own)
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
	// Only a late row can find suffixes further on, and it stops at the first.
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
	n := k.seek(&k.from, w.blockStart(shifted(horizon, w.least)))
	w.dropped = grow.To(w.dropped, len(w.partials)/64+1, 0)
	for _, row := range k.rows[:n] {
		w.dropped[row.slot>>6] |= 1 << (row.slot & 63)
	}
	return n
}

// releaseDropped gives up the aggregates of the rows that were trimmed, last slot first. The
// set hands them out again in reverse, so rows that are near in time stay near in memory.
func (w *windowReader) releaseDropped() {
	for at, word := range slices.Backward(w.dropped) {
		for word != 0 {
			bit := bits.Len64(word) - 1
			word &^= 1 << bit
			p := &w.partials[at<<6|bit]
			if !p.isFirst() {
				w.set.Release(p.prefix)
			} else if p.suffix != aggregate.None && p.suffix != p.own {
				w.set.Release(p.suffix)
			}
			w.set.Release(p.own)
		}
	}
	w.dropped = w.dropped[:0]
	w.set.Run()
}

func (w *windowReader) size() int { return w.set.Size() + grow.Bytes(w.partials) }
