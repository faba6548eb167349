package aggregate

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/onerow"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// Slot numbers one state of every aggregate in a Set.
type Slot = int32

// The slots that every Set has.
const (
	None    Slot = iota // takes the rows that belong nowhere, and is never read
	Empty               // never takes a row
	Scratch             // for a Join that is used at once
	reservedSlots
)

// Set holds the states of some aggregates, by slot.
//
// Its methods only write down what is to be done. Run then does it, an aggregate
// at a time, so that each is one tight loop over its arguments. For those loops
// to be long, an operation on slots is put off until after the rows that follow
// it, as far as the first row that goes to one of its slots:
//
//	asked:  Add(1) Emit(1) Add(2) Emit(2) Add(3) Add(1)
//	done:   Add(1, 2, 3)  Emit(1) Emit(2)  |  Add(1)
type Set struct {
	members     []member
	keepsValues bool
	arguments   []*term.Term
	input       input
	outlets     []outlet // by call
	results     []*column.Vector

	targets  []Slot // of the input's rows so far
	done     int    // how many of them have been run
	ops      []op
	segments []segment
	usedIn   []uint32 // by slot: the last segment with an operation on it
	segment  uint32
	one      [1]Slot

	uses     []use     // by slot
	free     [2][]Slot // by use
	released []Slot
	fitted   int // how many slots the members have room for
}

// A slot is always reused for the same thing. Those that take rows at one time
// then stay near each other, instead of being strewn over many pages.
type use uint8

const forRows, forCopies use = 0, 1

type member struct {
	accumulator
	rows    Rows
	family  string
	nullsIn bool // rows with a null argument are not skipped
	masked  []Slot
}

// An accumulator holds the states of one aggregate.
type accumulator interface {
	grow(slots int)
	add(rows *Rows)
	apply(ops []op)
	show(slot Slot)
	clear(slots []Slot)
	save(w *wire.Writer, slot Slot)
	load(r *wire.Reader, slot Slot)
	size() int
}

// A definition is the Data of a checked call.
type definition struct {
	// attach returns an accumulator that sends results to out: shared, unless that is nil.
	attach  func(shared accumulator, out outlet) accumulator
	family  string
	nullsIn bool
	keeps   bool
}

type opKind uint8

const (
	opEmit opKind = iota
	opJoin
	opAbsorb
	opMark
	opRewind
)

type op struct {
	kind     opKind
	to, a, b Slot
}

// A segment is the rows up to one position, then the operations up to another.
type segment struct{ rows, ops int }

// NewSet returns a set of the given aggregate calls.
func NewSet(calls []*term.Term) *Set {
	s := &Set{results: make([]*column.Vector, len(calls)), segment: 1, usedIn: make([]uint32, reservedSlots), uses: make([]use, reservedSlots)}
	s.keepsValues = KeepsValues(calls)
	for _, call := range calls {
		d, out := call.Data.(definition), outlet{column.NewBuilder(call.Type), onerow.NewCell(call.Type)}
		s.outlets = append(s.outlets, out)
		m := member{rows: Rows{input: &s.input}, family: d.family, nullsIn: d.nullsIn}
		for _, arg := range call.Args {
			if !slices.Contains(s.arguments, arg) {
				s.arguments, s.input.arguments = append(s.arguments, arg), append(s.input.arguments, new(argument))
			}
			m.rows.arguments = append(m.rows.arguments, s.input.arguments[slices.Index(s.arguments, arg)])
		}
		if i := slices.IndexFunc(s.members, m.sharesWith); i >= 0 {
			d.attach(s.members[i].accumulator, out)
			continue
		}
		m.accumulator = d.attach(nil, out)
		s.members = append(s.members, m)
	}
	s.fit()
	return s
}

func (m *member) sharesWith(other member) bool {
	return m.family != "" && m.family == other.family && slices.Equal(m.rows.arguments, other.rows.arguments)
}

// KeepsValues reports whether one of the calls is a Bag, whose result for a
// joined slot costs as much as the rows in it.
func KeepsValues(calls []*term.Term) bool {
	return slices.ContainsFunc(calls, func(call *term.Term) bool { return call.Data.(definition).keeps })
}

// Arguments returns the distinct arguments of the calls.
func (s *Set) Arguments() []*term.Term { return s.arguments }

// New returns an empty slot for rows.
func (s *Set) New() Slot { return s.take(forRows) }

// Joined returns a new slot that is a Join of a and b.
func (s *Set) Joined(a, b Slot) Slot {
	slot := s.take(forCopies)
	s.Join(slot, a, b)
	return slot
}

func (s *Set) take(u use) Slot {
	if last := len(s.free[u]) - 1; last >= 0 {
		slot := s.free[u][last]
		s.free[u] = s.free[u][:last]
		return slot
	}
	s.usedIn, s.uses = append(s.usedIn, 0), append(s.uses, u)
	return Slot(len(s.usedIn) - 1)
}

// Release gives up a slot.
func (s *Set) Release(slot Slot) { s.released = append(s.released, slot) }

// Begin starts on new rows, once those before have been run.
func (s *Set) Begin() { s.targets, s.done = s.targets[:0], 0 }

// Bind supplies the rows, at any time before they are run: a vector for each of
// Arguments, and the times and arrival numbers that order them. Rows that tie
// on both are in the order in which they were added.
func (s *Set) Bind(arguments []*column.Vector, times, arrivals []int64) {
	s.input.times, s.input.arrivals = times, arrivals
	for i, a := range s.input.arguments {
		a.Vector, a.decoded = arguments[i], false
	}
}

// Add adds the next n rows to a slot.
func (s *Set) Add(slot Slot, n int) {
	if s.usedIn[slot] == s.segment {
		s.Fence()
	}
	for range n {
		s.targets = append(s.targets, slot)
	}
}

// Room returns space for the slots of the next n rows, some of which Added then
// adds. None of the slots may have had an operation since its last Add.
func (s *Set) Room(n int) []Slot {
	s.targets = slices.Grow(s.targets, n)
	return s.targets[len(s.targets):][:n]
}

// Added adds the first n rows of Room.
func (s *Set) Added(n int) { s.targets = s.targets[:len(s.targets)+n] }

// Emit appends a slot's results to Results.
func (s *Set) Emit(slot Slot) {
	s.record(op{opEmit, Scratch, slot, slot})
	if s.keepsValues && (slot == Scratch || s.uses[slot] == forCopies) {
		s.Fence() // a bag reads the parts of a join only now, so no later row may reach one first
	}
}

// Join makes to stand for the rows of a, then b, until either changes. A joined
// slot takes no rows, but can be joined with more by giving it as a too.
func (s *Set) Join(to, a, b Slot) { s.record(op{opJoin, to, a, b}) }

// Absorb adds the rows of from to those of to.
func (s *Set) Absorb(to, from Slot) { s.record(op{opAbsorb, to, to, from}) }

// Mark returns a new slot that notes the present state of slot, for Rewind.
func (s *Set) Mark(slot Slot) Slot {
	mark := s.take(forCopies)
	s.record(op{opMark, mark, slot, slot})
	return mark
}

// Rewind takes a slot back to one of its marks, or to Empty. That ends the use
// of its later marks.
func (s *Set) Rewind(slot, mark Slot) { s.record(op{opRewind, slot, mark, mark}) }

func (s *Set) record(o op) {
	s.ops = append(s.ops, o)
	s.usedIn[o.to], s.usedIn[o.a], s.usedIn[o.b] = s.segment, s.segment, s.segment
}

// Fence keeps the operations so far ahead of all later rows.
func (s *Set) Fence() {
	s.segments = append(s.segments, segment{len(s.targets), len(s.ops)})
	s.segment++
}

// Backlog returns the number of rows and operations that wait for Run.
func (s *Set) Backlog() int { return len(s.targets) - s.done + len(s.ops) }

// Run does what has been asked so far.
func (s *Set) Run() {
	if s.Backlog()+len(s.released) == 0 {
		s.segments = s.segments[:0]
		return
	}
	s.Fence()
	s.fit()
	for i := range s.members {
		m := &s.members[i]
		targets, at := m.skipNulls(s.targets, s.done), segment{rows: s.done}
		for _, end := range s.segments {
			if end.rows > at.rows {
				m.rows.Slots, m.rows.from = targets[at.rows:end.rows], at.rows
				m.add(&m.rows)
			}
			if end.ops > at.ops {
				m.apply(s.ops[at.ops:end.ops])
			}
			at = end
		}
		if len(s.released) > 0 {
			m.clear(s.released)
		}
	}
	for _, slot := range s.released {
		s.free[s.uses[slot]] = append(s.free[s.uses[slot]], slot)
	}
	s.done, s.ops, s.segments, s.released = len(s.targets), s.ops[:0], s.segments[:0], s.released[:0]
}

// skipNulls sends rows with a null argument to None, so that no loop checks.
func (m *member) skipNulls(targets []Slot, from int) []Slot {
	if m.nullsIn || from == len(targets) {
		return targets
	}
	for _, a := range m.rows.arguments {
		valid := a.Validity()
		if valid == nil {
			continue
		}
		m.masked = grow.Scratch(m.masked, len(targets))
		for i := from; i < len(targets); i++ {
			m.masked[i] = targets[i] & -Slot(valid[i>>3]>>(i&7)&1)
		}
		targets = m.masked
	}
	return targets
}

// Results returns a vector for each call, with a row for each Emit that has been
// run since the last ClearResults.
func (s *Set) Results() []*column.Vector {
	for i, out := range s.outlets {
		s.results[i] = out.emitted.Vector()
	}
	return s.results
}

// ClearResults empties Results.
func (s *Set) ClearResults() {
	for _, out := range s.outlets {
		out.emitted.Reset()
	}
}

// Save writes the states in a slot that is not joined. There must be no backlog.
func (s *Set) Save(w *wire.Writer, slot Slot) {
	s.fit()
	for _, m := range s.members {
		m.save(w, slot)
	}
}

// Load reads what Save wrote into an empty slot.
func (s *Set) Load(r *wire.Reader, slot Slot) {
	s.fit()
	for _, m := range s.members {
		m.load(r, slot)
	}
}

func (s *Set) fit() {
	if s.fitted < len(s.usedIn) {
		s.fitted = len(s.usedIn)
		for _, m := range s.members {
			m.grow(s.fitted)
		}
	}
}

// Size returns the bytes that the set holds.
func (s *Set) Size() int {
	size := 4*(cap(s.targets)+cap(s.usedIn)+cap(s.free[forRows])+cap(s.free[forCopies])+cap(s.released)) + 16*(cap(s.ops)+cap(s.segments))
	for i := range s.members {
		size += s.members[i].size()
	}
	return size
}
