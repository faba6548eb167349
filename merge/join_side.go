package merge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/timetable"
	"github.com/weir/weir/internal/tuning"
)

// joinSide is one input of a join.
type joinSide struct {
	name          string
	stream        *rowstate.Stream
	keyAt, dataAt []int
	lookup        *keys.Input

	// A row goes out on its own, without one of the other input, if it has no match or if it has one.
	showsUnmatched, showsMatched bool
	// The output's row key has this input's row key, or else its rows' numbers.
	identified, numbered bool
	// placed says that the output has one row at most for each of this input's, and takes its place.
	placed bool
	// resolver gives each row key the slot of its newest row, even a final one. It is nil
	// if the input is append-only and not identified.
	resolver *rowstate.Resolver
	// removable says that rows leave one by one, and so have details.
	removable bool

	joinRows
	joinClock
	arrivals rowstate.Arrivals
	ended    bool

	// batch is the one being applied, if there is no resolver. Its rows then go by their
	// numbers in it, in place of slots.
	batch []*column.Vector
	data  []*column.Vector
}

// joinClock is the time that one input of a join has reached.
type joinClock struct {
	timeAt   int
	flags    rowstate.FlagReader
	delay    time.Duration
	farthest int64 // the most that the time of a match is past that of a row of this input
	newest   int64
	horizon  int64 // no row before it can come or change
}

// joinRows is the rows that one input of a join keeps, each in a slot. Those of a key
// are in a linked list, in the order in which they came.
type joinRows struct {
	store *rows.Store
	slots grow.Pool
	lists []list // by key
	// longest is the most rows that a list has had.
	longest int32

	// By slot:
	key     []int32 // none for a row that is in no list
	next    []int32 // for the last row of a list, the list's length
	matches []int32 // if rows can go out on their own
	numbers []int64 // if they are numbered; or else their places, if they are placed
	details []detail

	// The slots by time, some of them stale. Most come in order, and need no heap.
	inOrder fifo[timedSlot]
	late    timetable.Heap
}

type list struct{ first, last int32 }

type detail struct {
	time      int64
	sequence  int64 // of this version, by arrival
	previous  int32
	neighbour int32 // the second key that the row looks for matches under, or none
	id        int32 // in the resolver, or none
	final     bool
}

type timedSlot struct {
	time int64
	slot int32
}

func (s *joinSide) counted() bool { return s.showsUnmatched || s.showsMatched }

// shows reports whether a row with so many matches goes out on its own.
func (s *joinSide) shows(matches int32) bool {
	return matches == 0 && s.showsUnmatched || matches > 0 && s.showsMatched
}

// showsSlot is shows for a row that is kept.
func (s *joinSide) showsSlot(slot int32) bool { return s.counted() && s.shows(s.matches[slot]) }

// clear drops every row. Slot 0 can always be read, in place of a row that is missing.
func (s *joinSide) clear() {
	s.joinRows = joinRows{store: rows.New(rowstate.Pick(s.stream.Types, s.dataAt))}
	s.fit()
}

func (s *joinSide) fit() {
	n := max(s.slots.Cap(), 1)
	s.store.Grow(n)
	s.key, s.next = extended(s.key, n), extended(s.next, n)
	if s.counted() {
		s.matches = extended(s.matches, n)
	}
	if s.numbered || s.placed {
		s.numbers = extended(s.numbers, n)
	}
	if s.removable {
		s.details = extended(s.details, n)
	}
}

// extended is grow.To for elements that are set before they are read.
func extended[T any](s []T, n int) []T { return grow.Room(s, n-len(s))[:n] }

// put fills slots with new ones, and stores the listed rows in them; every row if picked is nil.
func (s *joinSide) put(slots []int32, columns []*column.Vector, picked []int32, keyCount int) {
	s.slots.Fill(slots)
	s.fit()
	s.lists = grow.To(s.lists, keyCount, list{none, none})
	s.data = rowstate.PickInto(s.data, columns, s.dataAt)
	s.store.Put(slots, s.data, picked)
}

// link appends a slot to the list of a key, unless that is none.
func (s *joinSide) link(slot, key int32) {
	s.key[slot] = key
	if key == none {
		return
	}
	l := &s.lists[key]
	if s.removable {
		s.details[slot].previous = l.last
	}
	length := int32(1)
	if l.last == none {
		l.first = slot
	} else {
		length, s.next[l.last] = s.next[l.last]+1, slot
	}
	l.last, s.next[slot], s.longest = slot, length, max(s.longest, length)
}

func (s *joinSide) unlink(slot int32) {
	l, previous := &s.lists[s.key[slot]], s.details[slot].previous
	length := s.next[l.last] - 1
	switch next := s.next[slot]; {
	case l.first == l.last:
		*l = list{none, none}
		return
	case slot == l.first:
		l.first = next
	case slot == l.last:
		l.last = previous
	default:
		s.next[previous], s.details[next].previous = next, previous
	}
	s.next[l.last] = length
}

func (s *joinSide) hasKey(key int32) bool {
	return uint(key) < uint(len(s.lists)) && s.lists[key].first != none
}

// isFinal reports whether a row can no longer be corrected.
func (s *joinSide) isFinal(slot int32, horizon int64) bool {
	d := &s.details[slot]
	return d.final || d.time < horizon
}

// advance moves the clock on to the time of a row.
func (c *joinClock) advance(t int64) {
	if t > c.newest {
		c.newest, c.horizon = t, max(c.horizon, before(t, c.delay))
	}
}

func (s *joinSide) schedule(slot int32, t int64) {
	if n := s.inOrder.len(); n == 0 || s.inOrder.items()[n-1].time <= t {
		s.inOrder.push(timedSlot{t, slot})
	} else {
		s.late.Add(t, slot)
	}
}

// reschedule drops the stale entries, if there are enough of them to pay for it.
func (s *joinSide) reschedule() {
	if s.inOrder.len()+len(s.late) > 2*s.slots.Cap()+tuning.Threshold(1024, 0) {
		s.scheduleAll()
	}
}

func (s *joinSide) scheduleAll() {
	s.inOrder, s.late = fifo[timedSlot]{}, nil
	slots := s.slots.InUse()
	slices.SortFunc(slots, s.compareTimes)
	for _, slot := range slots {
		s.schedule(slot, s.details[slot].time)
	}
}

func (s *joinSide) compareTimes(a, b int32) int {
	x, y := &s.details[a], &s.details[b]
	return cmp.Or(cmp.Compare(x.time, y.time), cmp.Compare(x.sequence, y.sequence))
}

// popBefore takes out the slots whose times are before a limit, and lists them in due by
// time and then by arrival. The latest time as a limit takes out all.
func (s *joinSide) popBefore(limit int64, due []int32) []int32 {
	isDue := func(t int64) bool { return t < limit || limit == math.MaxInt64 }
	due = due[:0]
	for _, next := range s.inOrder.items() {
		if !isDue(next.time) {
			break
		}
		due = append(due, next.slot)
	}
	s.inOrder.drop(len(due))
	inOrder := len(due)
	for len(s.late) > 0 && isDue(s.late.Next()) {
		due = append(due, s.late.Pop())
	}
	if s.resolver == nil && len(due) == inOrder {
		return due
	}
	due = slices.DeleteFunc(due, func(slot int32) bool { return !s.slots.Has(slot) || !isDue(s.details[slot].time) })
	slices.SortFunc(due, s.compareTimes)
	return slices.Compact(due)
}

func (s *joinSide) size() int {
	size := s.store.Size() + s.slots.Size() + grow.Bytes(s.lists) + grow.Bytes(s.key) + grow.Bytes(s.next) + grow.Bytes(s.matches) +
		grow.Bytes(s.numbers) + grow.Bytes(s.details) + grow.Bytes(s.inOrder.all) + grow.Bytes(s.late)
	if s.resolver != nil {
		size += s.resolver.Size()
	}
	return size
}
