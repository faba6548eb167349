package aggregate

import (
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// Bag is an aggregate that has to keep values, of a [Plain] type T.
type Bag[T any, R Value] struct {
	// Read returns a value for each row. It may use the memory of scratch.
	Read func(rows *Rows, scratch []T) []T
	New  func() Collection[T, R]
}

// Collection is the values in one slot.
type Collection[T any, R Value] interface {
	// Add appends to Values, unless x makes no difference.
	Add(x T)
	Values() []T
	// Truncate keeps the first n of Values.
	Truncate(n int)
	Result() (result R, notNull bool)
}

// Define makes b the meaning of a call whose result has the given type.
func (b Bag[T, R]) Define(call *term.Call, result column.Type) (column.Type, error) {
	call.Data = definition{
		keeps: true,
		attach: func(_ accumulator, out outlet) accumulator {
			return &bags[T, R]{Bag: b, union: b.New(), out: typed[R](out)}
		},
	}
	return result, nil
}

// bags never copies values from slot to slot, as a fold does its states: a join
// names its parts, and a mark is a length.
type bags[T any, R Value] struct {
	Bag[T, R]
	slots   []bag[T, R]
	union   Collection[T, R]
	scratch []T
	held    int
	out     typedOutlet[R]
}

type bag[T any, R Value] struct {
	own   Collection[T, R] // nil until it is needed
	parts []Slot           // if it is joined
	mark  int
}

func (b *bag[T, R]) values() []T {
	if b.own == nil {
		return nil
	}
	return b.own.Values()
}

func (b *bags[T, R]) grow(slots int) { b.slots = grow.To(b.slots, slots, bag[T, R]{}) }

func (b *bags[T, R]) add(rows *Rows) {
	b.scratch = b.Read(rows, grow.Scratch(b.scratch, len(rows.Slots)))
	for i, slot := range rows.Slots {
		if slot != None {
			b.addTo(slot, b.scratch[i])
		}
	}
}

func (b *bags[T, R]) addTo(slot Slot, x T) {
	s := &b.slots[slot]
	if s.own == nil {
		s.own = b.New()
	}
	b.held -= len(s.own.Values())
	s.own.Add(x)
	b.held += len(s.own.Values())
}

func (b *bags[T, R]) truncate(s *bag[T, R], n int) {
	if extra := len(s.values()) - n; extra > 0 {
		b.held -= extra
		s.own.Truncate(n)
	}
}

func (b *bags[T, R]) show(slot Slot) {
	if result, ok := b.collect(slot).Result(); ok {
		b.out.set(b.out.shown, result)
	} else {
		b.out.shown.SetNull()
	}
}

func (b *bags[T, R]) apply(ops []op) {
	for _, o := range ops {
		switch to := &b.slots[o.to]; o.kind {
		case opEmit:
			if result, ok := b.collect(o.a).Result(); ok {
				b.out.put(b.out.emitted, result)
			} else {
				b.out.emitted.AppendNull()
			}
		case opJoin:
			if o.to != o.a {
				to.parts = append(to.parts[:0], o.a)
			}
			to.parts = append(to.parts, o.b)
		case opAbsorb:
			from := &b.slots[o.b]
			if len(from.values()) > len(to.values()) {
				to.own, from.own = from.own, to.own
			}
			for _, x := range from.values() {
				b.addTo(o.to, x)
			}
		case opMark:
			to.mark = len(b.slots[o.a].values())
		case opRewind:
			b.truncate(to, b.slots[o.a].mark)
		}
	}
}

func (b *bags[T, R]) collect(slot Slot) Collection[T, R] {
	if s := &b.slots[slot]; len(s.parts) == 0 && s.own != nil {
		return s.own
	}
	b.union.Truncate(0)
	b.unite(&b.slots[slot])
	return b.union
}

func (b *bags[T, R]) unite(s *bag[T, R]) {
	for _, part := range s.parts {
		b.unite(&b.slots[part])
	}
	for _, x := range s.values() {
		b.union.Add(x)
	}
}

func (b *bags[T, R]) clear(slots []Slot) {
	const worthReusing = 1 << 10
	for _, slot := range slots {
		s := &b.slots[slot]
		b.truncate(s, 0)
		if *s = (bag[T, R]{own: s.own, parts: s.parts[:0]}); cap(s.values()) > worthReusing {
			s.own = nil
		}
	}
}

func (b *bags[T, R]) save(w *wire.Writer, slot Slot) {
	wire.PutSlice(w, b.slots[slot].values(), func(x T) { plain.Write(w, &x) })
}

func (b *bags[T, R]) load(r *wire.Reader, slot Slot) {
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		var x T
		plain.Read(r, &x)
		b.addTo(slot, x)
	}
}

// size allows for a collection's index and spare room, beside its values.
func (b *bags[T, R]) size() int {
	var x T
	return 3*b.held*int(unsafe.Sizeof(x)) + cap(b.slots)*int(unsafe.Sizeof(bag[T, R]{}))
}
