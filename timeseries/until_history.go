package timeseries

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/timetable"
	"github.com/weir/weir/internal/tuning"
)

// barHistory keeps the rows of the bars that are not sealed, so that they can be cut again.
//
// Every version of a row gets a number of its own, which is not used again before the next
// batch. So a fold that has been asked for can be put off, and still sees the rows as they were.
type barHistory struct {
	*rowstate.Resolver
	set       *aggregate.Set
	arguments *rows.Store // by number
	rows      []barMember // likewise
	numbers   grow.Pool
	fresh     []int32 // the numbers of the batch's rows
	retired   []int32

	byKey     []keyHistory
	lastPlace int64          // the highest so far
	sealing   timetable.Heap // keys, by when their oldest closed bar was to be sealed
	unmatched int64
	markRows  int // how many rows there are from one mark to the next

	queue    []int32 // the rows that have been added to the set since it was run
	gathered []*column.Builder
	vectors  []*column.Vector
	places   []int64
	keys     []int32 // of the rows that are being cut again
	ends     []bool
	cuts     []int
}

// A rank puts rows in order of first arrival: at the step that first met them, and then here.
type rank struct{ place, arrival int64 }

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.place, other.place), cmp.Compare(r.arrival, other.arrival))
}

type barMember struct {
	rank
	time int64
	key  int32
	id   int32 // in the resolver, or none once the row is final
}

type keyHistory struct {
	rows   []int32 // by rank
	closed []closedBar
	marks  *barMarks // or nil
	folded int       // how many rows of the open bar are in its slot
	newest int64

	sealed     rank  // of the last row that is
	sealedTime int64 // the newest time of those
	due        int64 // when the oldest closed bar is sealed
	queued     int64 // when the heap will next visit
}

var noHistory = keyHistory{newest: minTime, sealed: rank{minTime, minTime}, sealedTime: minTime, due: maxTime, queued: maxTime}

type closedBar struct {
	last   rank
	end    int64
	handle int32
}

func newBarHistory(set *aggregate.Set, stream *rowstate.Stream) *barHistory {
	h := &barHistory{Resolver: rowstate.NewResolver(stream), set: set, lastPlace: minTime, markRows: tuning.Threshold(256, 2)}
	var types []column.Type
	for _, argument := range set.Arguments() {
		types, h.gathered = append(types, argument.Type), append(h.gathered, column.NewBuilder(argument.Type))
	}
	h.arguments, h.vectors = rows.New(types), make([]*column.Vector, len(types))
	return h
}

// begin numbers the rows of a batch, and stores their arguments.
func (h *barHistory) begin(arguments []*column.Vector) {
	h.fresh = grow.Scratch(h.fresh, len(h.IDs))
	h.numbers.Fill(h.fresh)
	if n := h.numbers.Cap(); n > len(h.rows) {
		h.rows = grow.To(h.rows, n, barMember{})
		h.arguments.Grow(n)
	}
	h.arguments.Put(h.fresh, arguments, nil)
}

// end follows a call, once the folds have been run.
func (h *barHistory) end() {
	h.numbers.PutAll(h.retired)
	h.retired = h.retired[:0]
	h.End()
}

// hold makes row i of the batch the version that its row key has.
func (h *barHistory) hold(i int, key int32, at rank, time int64) {
	h.rows[h.fresh[i]] = barMember{at, time, key, h.IDs[i]}
	h.Hold(h.IDs[i], h.fresh[i])
	h.lastPlace = max(h.lastPlace, at.place)
}

// finalize notes that a row will not change.
func (h *barHistory) finalize(row int32) {
	if r := &h.rows[row]; r.id != none {
		h.Release(r.id)
		r.id = none
	}
}

// append puts row i of the batch after its key's others.
func (h *barHistory) append(key int32, i int) {
	k := &h.byKey[key]
	k.rows = append(k.rows, h.fresh[i])
}

// close makes a closed bar of a key's open one.
func (h *barHistory) close(key, handle int32) {
	k := &h.byKey[key]
	k.closed, k.folded = append(k.closed, h.endingAt(k.rows[len(k.rows)-1], handle)), 0
}

func (h *barHistory) endingAt(row, handle int32) closedBar {
	return closedBar{h.rows[row].rank, h.rows[row].time, handle}
}

// before returns how many of a key's rows have an earlier rank. Corrections are mostly of
// recent rows, so it searches back from the end in growing steps.
func (h *barHistory) before(k *keyHistory, at rank) int {
	from, to := len(k.rows), len(k.rows)
	for step := 1; from > 0 && h.rows[k.rows[from-1]].compare(at) >= 0; step *= 2 {
		from, to = max(from-step, 0), from-1
	}
	n, _ := slices.BinarySearchFunc(k.rows[from:to], at, func(row int32, at rank) int { return h.rows[row].compare(at) })
	return from + n
}

// barOf returns the index among a key's closed bars of the one that a rank is in, which for
// the open bar is their number.
func (k *keyHistory) barOf(at rank) int {
	bar, _ := slices.BinarySearchFunc(k.closed, at, func(b closedBar, at rank) int { return b.last.compare(at) })
	return bar
}

// endOf returns how many of a key's rows come before the end of a bar, given by such an index or -1.
func (h *barHistory) endOf(k *keyHistory, bar int) int {
	switch {
	case bar < 0:
		return 0
	case bar == len(k.closed):
		return len(k.rows)
	}
	last := k.closed[bar].last
	return h.before(k, rank{last.place, last.arrival + 1})
}

// sealFirst forgets a key's oldest closed bar.
func (h *barHistory) sealFirst(k *keyHistory) {
	n := h.endOf(k, 0)
	for _, row := range k.rows[:n] { // apart, so that its cache misses overlap
		k.sealedTime = max(k.sealedTime, h.rows[row].time)
	}
	for _, row := range k.rows[:n] {
		h.finalize(row)
	}
	k.sealed, h.retired = k.closed[0].last, append(h.retired, k.rows[:n]...)
	k.rows, k.closed = dropFirst(k.rows, n), dropFirst(k.closed, 1)
}

// dropFirst takes time in proportion to n, and keeps the memory where it can.
func dropFirst[T any](s []T, n int) []T {
	if len(s) > 8*n {
		return s[n:]
	}
	return s[:copy(s, s[n:])]
}

// fold adds rows to a slot.
func (h *barHistory) fold(slot aggregate.Slot, rows []int32) {
	for range rows {
		h.set.Add(slot)
	}
	h.queue = append(h.queue, rows...)
}

// bind gives the set the rows that have been added to it.
func (h *barHistory) bind() {
	if len(h.queue) == 0 {
		return
	}
	for c := range h.gathered {
		h.gather(c, h.queue)
	}
	places := h.placesOf(h.queue)
	h.set.Bind(h.vectors, places, places)
	h.queue = h.queue[:0]
}

// gather sets one of vectors to an argument of some rows.
func (h *barHistory) gather(c int, rows []int32) {
	b := h.gathered[c]
	b.Reset()
	h.arguments.AppendColumn(b, c, rows)
	h.vectors[c] = b.Vector()
}

func (h *barHistory) placesOf(rows []int32) []int64 {
	h.places = grow.Scratch(h.places, len(rows))
	for i, row := range rows {
		h.places[i] = h.rows[row].place
	}
	return h.places
}

func (h *barHistory) size() int {
	const listed = 8 // a row in its key's list, with room to spare
	return h.Size() + h.arguments.Size() + grow.Bytes(h.rows) + listed*h.numbers.Len() + grow.Bytes(h.byKey) + grow.Bytes(h.retired)
}
