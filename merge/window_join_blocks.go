package merge

import (
	"cmp"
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

	blocks  [2]block // the last that a row of each input was in
	dropped []uint64 // a bit for each aggregate of the rows that were trimmed, until it is released
	arrived int64

	places []int64
	bags   []aggregate.Slot
	inputs []*column.Vector
}

// partial is the aggregates that a right row has.
type partial struct {
	// own has the row alone, until it becomes the suffix. The first row of a block has it
	// as its prefix instead. Bags, which cannot be merged, are only in own.
	own, prefix aggregate.Slot
	suffix      aggregate.Slot // None until it is needed
}

func (p *partial) isFirst() bool { return p.prefix == p.own }

// block is the times from start to end.
type block struct{ start, end int64 }

// holds leaves out the start, so that the zero block holds no time.
func (b block) holds(t int64) bool { return t > b.start && t <= b.end }

// blockAround returns the block of a width, counted from the epoch, that t is in.
func blockAround(t, width int64) block {
	past := t % width
	past += width & (past >> 63)
	return block{shifted(t, -past), shifted(t, width-1-past)}
}

// blockOf returns the block that t is in. It divides only if that is not the input's last.
func (w *windowReader) blockOf(input int, t int64) block {
	if !w.blocks[input].holds(t) {
		w.blocks[input] = blockAround(t, w.most-w.least+1)
	}
	return w.blocks[input]
}

func (w *windowReader) values(b table.Batch) ([]*column.Vector, error) {
	return w.arguments.Eval(b.Len(), b.Columns())
}

func (w *windowReader) added(values []*column.Vector, times []int64, byKey []keySeries, ids, positions []int32) {
	w.releaseDropped()
	w.places = grow.Scratch(w.places, len(ids))
	w.set.Begin()
	targets := w.set.Room(len(ids))
	for i, id := range ids {
		rows, at, own := byKey[id].rows, positions[i], w.set.New()
		rows[at].own, rows[at].prefix = own, own
		if at > 0 && rows[at-1].time >= w.blockOf(right, times[i]).start {
			rows[at].prefix = w.set.Joined(rows[at-1].prefix, own)
		}
		targets[i], w.places[i] = own, w.arrived+int64(i)
	}
	w.arrived += int64(len(ids))
	w.set.Added(len(ids))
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
	first, end := &rows[0], &rows[len(rows)-1]
	result := end.prefix
	if blockEnd := w.blockOf(left, shifted(t, w.least)).end; first.time <= blockEnd && end.time > blockEnd {
		result = aggregate.Scratch
		w.set.Join(result, w.suffixOf(rows, blockEnd), end.prefix)
	} else if !first.isFirst() {
		result = w.suffixOf(rows, blockEnd)
	}
	if !w.set.KeepsBags() {
		w.set.Emit(result)
		return true
	}
	w.bags = w.bags[:0]
	for _, row := range rows {
		w.bags = append(w.bags, row.own)
	}
	w.set.EmitWith(result, w.bags)
	return true
}

// suffixOf returns the suffix of the first of rows, which have all the rest of its block.
func (w *windowReader) suffixOf(rows []seriesRow, blockEnd int64) aggregate.Slot {
	n, rest := 0, aggregate.None
	for ; n < len(rows) && rows[n].time <= blockEnd && rest == aggregate.None; n++ {
		rest = rows[n].suffix
	}
	for i := n - 1; i >= 0; i-- {
		switch p := &rows[i]; {
		case p.suffix != aggregate.None:
		case rest == aggregate.None:
			p.suffix = p.own
		case p.isFirst():
			p.suffix = w.set.Joined(p.own, rest)
		default:
			p.suffix = p.own
			w.set.Join(p.own, p.own, rest)
		}
		rest = rows[i].suffix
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
	n := k.seek(&k.from, w.blockOf(left, shifted(horizon, w.least)).start)
	for _, row := range k.rows[:n] {
		for _, slot := range [...]aggregate.Slot{row.own, row.prefix, cmp.Or(row.suffix, row.own)} {
			w.dropped = grow.To(w.dropped, int(slot>>6)+1, 0)
			w.dropped[slot>>6] |= 1 << (slot & 63)
		}
	}
	return n
}

// releaseDropped gives up the aggregates of the rows that were trimmed, from the last to the
// first. The set hands them out again in reverse, so rows that are near in time stay near in memory.
func (w *windowReader) releaseDropped() {
	for at, word := range slices.Backward(w.dropped) {
		for word != 0 {
			bit := bits.Len64(word) - 1
			word &^= 1 << bit
			w.set.Release(aggregate.Slot(at<<6 | bit))
		}
	}
	w.dropped = w.dropped[:0]
	w.set.Run()
}

func (w *windowReader) size() int { return w.set.Size() + grow.Bytes(w.dropped) }
