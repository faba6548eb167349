// Package aggregate computes statistics for many groups of rows at once. It knows
// nothing of time or keys: a group is a numbered [Slot].
package aggregate

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// Slot numbers one state of every statistic in a Set.
type Slot = int32

// The slots that every Set has.
const (
	None    Slot = iota // takes the rows that belong nowhere, and is never read
	Empty               // never takes a row
	Scratch             // for a Join that is used at once
	reservedSlots
)

// Set holds the states of some statistics, by slot, in flat columns.
//
// Its methods only write down what is to be done. Run then does it, a statistic at a
// time: first it adds the rows, in one tight loop, and then it does the other operations
// in order. A row for a slot that such an operation has used must not overtake it, and
// so becomes an operation too:
//
//	asked:  Add(1) Add(2) Emit(1) Add(2) Add(1) Emit(1)
//	done:   Add(1, 2, 2)  |  Emit(1) Add(1) Emit(1)
//
// Join, Copy and Joined are for folds only. Values in bags are never copied.
type Set struct {
	members   []member
	keepsBags bool
	ordered   bool

	terms     []*term.Term
	arguments []*reduce.Argument
	results   []*reduce.Results // by call

	work
	count     int      // of slots
	used      []uint64 // a bit for each slot: there is an operation on it
	usedWords []int32
	free      []Slot
	released  []Slot
	fitted    int // how many slots the members have room for
}

// work is what Run is to do.
type work struct {
	// Revised has bags take only the rows of Insert and Retract, since Add may be
	// given a row many times.
	Revised bool
	// RowsFirst promises that no row is added to a slot after an operation on it, until Run.
	RowsFirst bool

	targets []Slot // of the input's rows so far
	done    int    // how many of them have been run
	bulk    bool   // some of the others are not None
	ops     []op
	parts   []Slot // lists of bags, each after its length
	emits   int
	slots   []Slot // each operation's a, for prefetching
}

const prefetchOps = 256

// slotsFrom returns the slots of some operations from the given one on.
func (w *work) slotsFrom(i int) []Slot { return w.slots[i:min(i+prefetchOps, len(w.slots))] }

type opKind uint8

const (
	opEmit     opKind = iota // slot a, with the bags in parts from b on, or its own if b is -1
	opEmitLast               // slot a, which is not used again
	opAdd                    // row b to slot a
	opInsert                 // the rows from b up to to, to the bags of a
	opRetract                // row b from the bags of a
	opJoin                   // a and b to slot to
	opAbsorb                 // b to a
	opCopy                   // a to slot to
)

type op struct {
	kind     opKind
	to, a, b int32
}

// A member is the states of one family of statistics, over some arguments.
type member struct {
	states
	name    string
	rows    reduce.Rows
	nullsIn bool
	isBag   bool
	masked  []Slot
	nulls   []int32
	fold    folder // the states again, unless they are bags
}

type folder interface {
	addAndEmit(slot Slot, rows *reduce.Rows)
}

type states interface {
	grow(slots int)
	// add adds each of rows to its slot.
	add(slots []Slot, rows *reduce.Rows)
	// apply does the operations, on rows whose arguments are valid as given.
	apply(w *work, rows *reduce.Rows, valid column.Bitmap)
	clear(slots []Slot)
	save(t *snapshot.Table, name string, slots, bags []Slot)
	size() int
}

// A Definition is the Data of a checked call.
type Definition struct {
	// Fused, if it is set, gives the same result from a state that several families
	// share. It is used if three or more of them do.
	Fused *Definition
	// Custom is for whoever defines it.
	Custom any

	family  string
	nullsIn bool
	isBag   bool
	ordered bool
	// attach returns states that send results to out: shared, unless that is nil.
	attach func(shared states, out *reduce.Results) states
}

// Family returns the name of the state.
func (d *Definition) Family() string { return d.family }

// NewSet returns a set of the given calls.
func NewSet(calls []*term.Term) *Set {
	s := &Set{count: int(reservedSlots), used: make([]uint64, 1)}
	for _, call := range calls {
		d, out := definitionOf(call, calls), reduce.NewResults(call.Type)
		s.results, s.keepsBags = append(s.results, out), s.keepsBags || d.isBag
		s.ordered = s.ordered || d.ordered
		m := member{name: term.Spell(d.family, call.Args...), nullsIn: d.nullsIn, isBag: d.isBag}
		if i := slices.IndexFunc(s.members, func(other member) bool { return other.name == m.name }); i >= 0 {
			d.attach(s.members[i].states, out)
			continue
		}
		for _, arg := range call.Args {
			if !slices.Contains(s.terms, arg) {
				s.terms, s.arguments = append(s.terms, arg), append(s.arguments, new(reduce.Argument))
			}
			m.rows.Args = append(m.rows.Args, s.arguments[slices.Index(s.terms, arg)])
		}
		m.states = d.attach(nil, out)
		m.fold, _ = m.states.(folder)
		s.members = append(s.members, m)
	}
	s.fit()
	return s
}

func definitionOf(call *term.Term, calls []*term.Term) *Definition {
	d, sharers := call.Data.(*Definition), 0
	for _, other := range calls {
		if fused := other.Data.(*Definition).Fused; d.Fused != nil && fused != nil && fused.family == d.Fused.family && slices.Equal(other.Args, call.Args) {
			sharers++
		}
	}
	if sharers >= 3 && tuning.FastPaths() {
		return d.Fused
	}
	return d
}

// Arguments returns the distinct arguments of the calls.
func (s *Set) Arguments() []*term.Term { return s.terms }

// KeepsBags reports whether some statistic keeps its values.
func (s *Set) KeepsBags() bool { return s.keepsBags }

// Ordered reports whether some statistic reads the rows' times and places.
func (s *Set) Ordered() bool { return s.ordered }

// New returns an empty slot.
func (s *Set) New() Slot {
	if last := len(s.free) - 1; last >= 0 {
		slot := s.free[last]
		s.free = s.free[:last]
		return slot
	}
	if s.count&63 == 0 {
		s.used = append(s.used, 0)
	}
	s.count++
	return Slot(s.count - 1)
}

// Release gives up a slot.
func (s *Set) Release(slot Slot) { s.released = append(s.released, slot) }

// Begin starts on new rows, once those before have been run.
func (s *Set) Begin() { s.targets, s.done = s.targets[:0], 0 }

// Bind supplies the rows, at any time before they are run: a vector for each of
// Arguments, and the times and places that order them.
func (s *Set) Bind(arguments []*column.Vector, times, places []int64) {
	for i, a := range s.arguments {
		a.Bind(arguments[i])
	}
	for i := range s.members {
		s.members[i].rows.Times, s.members[i].rows.Places = times, places
	}
}

// Idle reports whether rows for a slot can go through Room.
func (s *Set) Idle(slot Slot) bool { return s.used[slot>>6]>>(slot&63)&1 == 0 }

func (s *Set) use(slot Slot) {
	if s.RowsFirst {
		return
	}
	if s.used[slot>>6] == 0 {
		s.usedWords = append(s.usedWords, slot>>6)
	}
	s.used[slot>>6] |= 1 << (slot & 63)
}

// Add adds the next row to a slot.
func (s *Set) Add(slot Slot) {
	if s.Idle(slot) {
		s.bulk = true
	} else {
		s.ops, slot = append(s.ops, op{kind: opAdd, a: slot, b: int32(len(s.targets))}), None
	}
	s.targets = append(s.targets, slot)
}

// Room returns space for the slots of the next n rows, some of which Added then adds.
func (s *Set) Room(n int) []Slot {
	s.targets = grow.Room(s.targets, n)
	return s.targets[len(s.targets):][:n]
}

// Added adds the first n rows of Room.
func (s *Set) Added(n int) { s.targets, s.bulk = s.targets[:len(s.targets)+n], true }

// Insert puts a row in a slot's bags, under Revised: the one that was added last if back is 1, and so on.
func (s *Set) Insert(slot Slot, back int) {
	row := int32(len(s.targets) - back)
	if n := len(s.ops); n > 0 && s.ops[n-1] == (op{kind: opInsert, a: slot, b: s.ops[n-1].b, to: row}) {
		s.ops[n-1].to++
		return
	}
	s.ops = append(s.ops, op{kind: opInsert, a: slot, b: row, to: row + 1})
}

// Retract takes the next row out of a slot's bags, under Revised.
func (s *Set) Retract(slot Slot) {
	s.ops, s.targets = append(s.ops, op{kind: opRetract, a: slot, b: int32(len(s.targets))}), append(s.targets, None)
}

// Emit asks for a row of results, of a slot.
func (s *Set) Emit(slot Slot) {
	s.ops = append(s.ops, op{kind: opEmit, a: slot, b: -1})
	s.use(slot)
	s.emits++
}

// EmitLast is Emit for a slot that is about to be released.
func (s *Set) EmitLast(slot Slot) {
	s.ops = append(s.ops, op{kind: opEmitLast, a: slot})
	s.emits++
}

// EmitWith is Emit with the bags of other slots in place of the slot's own.
func (s *Set) EmitWith(slot Slot, bags []Slot) {
	s.Emit(slot)
	if s.keepsBags {
		s.ops[len(s.ops)-1].b = int32(len(s.parts))
		s.parts = append(append(s.parts, Slot(len(bags))), bags...)
		for _, bag := range bags {
			s.use(bag)
		}
	}
}

// Join makes to hold the rows of a, then b. It may be a itself.
func (s *Set) Join(to, a, b Slot) { s.record(op{opJoin, to, a, b}) }

// Joined returns a new slot that is a Join of a and b.
func (s *Set) Joined(a, b Slot) Slot {
	slot := s.New()
	s.Join(slot, a, b)
	return slot
}

// Copy makes to hold the rows of from.
func (s *Set) Copy(to, from Slot) { s.record(op{opCopy, to, from, from}) }

// Absorb adds the rows of from, which is about to be released, to those of to.
func (s *Set) Absorb(to, from Slot) { s.record(op{opAbsorb, to, to, from}) }

func (s *Set) record(o op) {
	s.ops = append(s.ops, o)
	s.use(o.to)
	s.use(o.a)
	s.use(o.b)
}

// Backlog returns about the work that waits for Run.
func (s *Set) Backlog() int { return len(s.targets) - s.done + len(s.ops) + len(s.parts) }

// Run does what has been asked since the last Run. If results were asked for, it
// returns their column for each call, to be finished by the caller.
func (s *Set) Run() []*reduce.Results {
	if s.Backlog()+len(s.released) == 0 {
		return nil
	}
	s.fit()
	s.slots = grow.Scratch(s.slots, len(s.ops))
	for i := range s.ops {
		s.slots[i] = s.ops[i].a
	}
	inRuns := s.Revised || startsInRuns(s.targets[s.done:])
	for i := range s.members {
		m := &s.members[i]
		m.rows.From, m.rows.To, m.rows.InRuns = s.done, len(s.targets), inRuns
		var valid column.Bitmap
		if m.rows.Len() > 0 {
			valid = m.rows.Valid(len(m.rows.Args))
		}
		if s.bulk && m.rows.Len() > 0 && (!s.Revised || !m.isBag) {
			m.add(m.skipNulls(s.targets[s.done:], valid), &m.rows)
		}
		if len(s.ops) > 0 {
			m.apply(&s.work, &m.rows, valid)
		}
		if len(s.released) > 0 {
			m.clear(s.released)
		}
	}
	s.free, s.released = append(s.free, s.released...), s.released[:0]
	s.done, s.bulk, s.ops, s.parts, s.emits = len(s.targets), false, s.ops[:0], s.parts[:0], 0
	for _, word := range s.usedWords {
		s.used[word] = 0
	}
	s.usedWords = s.usedWords[:0]
	return s.results
}

// AddAndEmit is a fast path for Add, Emit, Run and Finish, for one row and a set with no
// bags and no backlog. The results are in Vectors.
func (s *Set) AddAndEmit(slot Slot) {
	for i := range s.members {
		m := &s.members[i]
		m.rows.From, m.rows.To = 0, 1
		m.fold.addAndEmit(slot, &m.rows)
	}
}

// Vectors returns the vector that each call's results are always in.
func (s *Set) Vectors() (vectors []*column.Vector) {
	for _, r := range s.results {
		vectors = append(vectors, r.Finish())
	}
	return vectors
}

// startsInRuns reports whether the first rows nearly all go where the one before does.
func startsInRuns(targets []Slot) bool {
	const sample, mostChanges = 32, 2
	changes := int64(0)
	for i := 1; i < min(len(targets), sample); i++ {
		changes += reduce.OneIf(targets[i] != targets[i-1])
	}
	return changes <= mostChanges && tuning.FastPaths()
}

// skipNulls sends rows with a null argument to None, so that no loop checks.
func (m *member) skipNulls(targets []Slot, valid column.Bitmap) []Slot {
	if m.nullsIn || valid == nil {
		return targets
	}
	m.masked, m.nulls = append(m.masked[:0], targets...), simd.AppendClear(m.nulls[:0], valid, m.rows.From, m.rows.To)
	for _, row := range m.nulls {
		m.masked[int(row)-m.rows.From] = None
	}
	return m.masked
}

// Save writes or reads the folds of slots and the bags of bags, which have an entry for
// each row of t. There must be no backlog. A statistic that was not saved stays empty.
func (s *Set) Save(t *snapshot.Table, slots, bags []Slot) {
	s.fit()
	for _, m := range s.members {
		m.save(t, m.name, slots, bags)
	}
}

func (s *Set) fit() {
	if s.fitted < s.count {
		s.fitted = s.count
		for _, m := range s.members {
			m.grow(s.fitted)
		}
	}
}

// Size returns the bytes that the set holds, and will once it has been run.
func (s *Set) Size() int {
	size := 0
	for i := range s.members {
		size += s.members[i].size()
	}
	size += size / s.fitted * (s.count - s.fitted)
	return size + grow.Bytes(s.targets) + grow.Bytes(s.used) + grow.Bytes(s.free) + grow.Bytes(s.released) + grow.Bytes(s.ops)
}
