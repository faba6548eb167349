package timeseries

import (
	"cmp"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// A folder gathers the kept rows that have been added to the set, when it is run.
//
// A pane's rows are folded into its slot in order, and only once a result is wanted. A
// change to a row that has been folded rewinds the slot to the last mark before it. So a
// correction costs the rows from there on, an append costs itself, and the bits are those
// of the corrected rows folded once.
type folder struct {
	set *aggregate.Set
	// markRows is how many rows there are from one mark to the next.
	markRows int

	queue         []int32
	times, places []int64
	gathered      []*column.Builder
	vectors       []*column.Vector
}

func newFolder(set *aggregate.Set, types []column.Type) folder {
	f := folder{set: set, markRows: tuning.Threshold(32, 2), vectors: make([]*column.Vector, len(types))}
	for _, t := range types {
		f.gathered = append(f.gathered, column.NewBuilder(t))
	}
	return f
}

// fold brings a pane's slot up to the first n of its rows.
func (k *keptRows) fold(slot aggregate.Slot, n int) {
	p := &k.panes[slot]
	rows := p.rows[p.folded:n]
	if k.set.KeepsBags() {
		simd.Prefetch(k.rows, rows)
	}
	if !p.rewound && k.set.Idle(slot) && tuning.FastPaths() {
		k.addAll(rows, slot)
		p.folded = int32(n)
		return
	}
	for i := int(p.folded); i < n; i++ {
		if k.marksAt(p, i) {
			mark := k.set.New()
			k.set.Copy(mark, slot)
			p.extra.marks = append(p.extra.marks, mark)
		}
		if row := p.rows[i]; row != none {
			k.add(row, slot)
		}
	}
	p.folded = int32(n)
}

// marksAt reports whether a pane is to keep a mark before its row i is folded.
func (k *keptRows) marksAt(p *pane, i int) bool {
	return p.rewound && i > 0 && i%k.markRows == 0 && len(p.extend().marks) < i/k.markRows
}

// addAll is add for the rows of a list, to a slot that is idle.
func (k *keptRows) addAll(list []int32, slot aggregate.Slot) {
	from := len(k.queue)
	k.queue = k.panes[slot].appendLive(k.queue, list)
	rows := k.queue[from:]
	n, targets := len(rows), k.set.Room(len(rows))
	for i := range targets {
		targets[i] = slot
	}
	k.set.Added(n)
	for i := 0; k.set.KeepsBags() && i < n; i++ {
		if r := &k.rows[rows[i]]; !r.bagged {
			r.bagged = true
			k.set.Insert(k.panes[slot].bag, n-i)
		}
	}
}

// add adds a row to a slot's folds and, the first time, to its pane's bags.
func (k *keptRows) add(row int32, slot aggregate.Slot) {
	k.set.Add(slot)
	k.queue = append(k.queue, row)
	if k.set.KeepsBags() && !k.rows[row].bagged {
		k.rows[row].bagged = true
		k.set.Insert(k.panes[k.rows[row].pane].bag, 1)
	}
}

// unfold takes a row that is about to change out of its pane's slot and bags.
func (k *keptRows) unfold(row int32) {
	k.rewind(k.rows[row].pane, int(k.rows[row].index))
	k.unbag(row)
}

func (k *keptRows) unbag(row int32) {
	if r := &k.rows[row]; r.bagged {
		r.bagged, k.queue = false, append(k.queue, row)
		k.set.Retract(k.panes[r.pane].bag)
	}
}

// rewind takes the rows from index i on, and perhaps a few more, out of a pane's slot.
func (k *keptRows) rewind(slot aggregate.Slot, i int) {
	p := &k.panes[slot]
	if i >= int(p.folded) {
		return
	}
	k.unmark(p, i/k.markRows)
	p.folded, p.rewound = 0, true
	if p.extra != nil && len(p.extra.marks) > 0 {
		p.folded = int32(len(p.extra.marks) * k.markRows)
		k.set.Copy(slot, p.extra.marks[len(p.extra.marks)-1])
	} else {
		k.set.Copy(slot, cmp.Or(p.base, aggregate.Empty))
	}
}

// unmark keeps only so many of a pane's marks.
func (k *keptRows) unmark(p *pane, kept int) {
	if p.extra != nil && kept < len(p.extra.marks) {
		for _, mark := range p.extra.marks[kept:] {
			k.set.Release(mark)
		}
		p.extra.marks = p.extra.marks[:kept]
	}
}

// shed folds a pane's leading final rows for good, if they are most of it.
func (k *keptRows) shed(slot aggregate.Slot) {
	p, n := &k.panes[slot], 0
	for n < len(p.rows) && (p.rows[n] == none || k.rows[p.rows[n]].id == none) {
		n++
	}
	final := p.appendLive(nil, p.rows[:n])
	if 2*n <= len(p.rows) || len(final) == 0 {
		return
	}
	rewound := p.rewound
	k.rewind(slot, n)
	p.rewound = false // rebase drops the marks
	k.fold(slot, n)
	p.rewound = rewound
	k.rebase(slot)
	k.relist(slot, 0, p.rows[n:])
	p.live = int32(len(p.rows))
	k.numbers.PutAll(final)
	if len(p.rows) == 0 {
		k.lists.put(p.rows)
		p.rows = nil
	}
}

// absorb adds one pane to another, and reports true, if both have shed all their rows.
func (k *keptRows) absorb(to, from aggregate.Slot) bool {
	if k.panes[to].live+k.panes[from].live > 0 {
		return false
	}
	k.relist(to, 0, nil)
	k.set.Join(to, k.panes[to].base, k.panes[from].base)
	k.rebase(to)
	return true
}

// rebase makes what is in a pane's slot its base, with none of its rows folded.
func (k *keptRows) rebase(slot aggregate.Slot) {
	p := &k.panes[slot]
	k.unmark(p, 0)
	if p.base == aggregate.None {
		p.base = k.set.New()
	}
	k.set.Copy(p.base, slot)
	p.folded = 0
}

// run runs the set over the rows that have been added since the last time.
func (k *keptRows) run() []*reduce.Results {
	if len(k.queue) > 0 {
		for c, b := range k.gathered {
			b.Reset()
			k.arguments.AppendColumn(b, c, k.queue)
			k.vectors[c] = b.Vector()
		}
		k.times, k.places = grow.Scratch(k.times, len(k.queue)), grow.Scratch(k.places, len(k.queue))
		times, places, rows := k.times[:len(k.queue)], k.places[:len(k.queue)], k.rows
		if k.set.Ordered() {
			for i, row := range k.queue {
				times[i], places[i] = rows[row].time, rows[row].place
			}
		}
		k.set.Bind(k.vectors, times, places)
	}
	k.retireClosed()
	results := k.set.Run()
	k.set.Begin()
	k.queue = k.queue[:0]
	return results
}
