package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
)

type side bool

const least, greatest side = false, true

// A record is the extreme so far. An empty one holds a value that every other
// beats, so that adding needs no branch.
type record[T Value] struct {
	value T
	seen  bool
}

// extreme is min or max of any type but DOUBLE, which has a candle.
func extreme(s side) term.Function {
	return func(call *term.Call) (column.Type, error) {
		if err := call.Arity(1, 1, "x"); err != nil {
			return 0, err
		}
		switch t := call.Args[0].Type; {
		case t.IsText():
			f := records(s, "", "")
			if s == least {
				f.Add = addLeastTexts
			}
			return f.Define(call, t)
		default:
			return records[int64](s, math.MinInt64, math.MaxInt64).Define(call, t)
		}
	}
}

func records[T Value](s side, lowest, highest T) Fold[record[T], T] {
	f := Fold[record[T], T]{
		Empty: record[T]{value: highest},
		Add:   addLeast[T],
		Merge: func(a, b *record[T]) {
			if b.seen && (!a.seen || (b.value < a.value) == (s == least)) {
				*a = *b
			}
		},
		Result: func(r *record[T]) (T, bool) { return r.value, r.seen },
	}
	if s == greatest {
		f.Empty.value, f.Add = lowest, addGreatest[T]
	}
	return f
}

func addLeast[T Value](states []record[T], rows *Rows) {
	xs := values[T](rows)[:len(rows.Slots)]
	for i, slot := range rows.Slots {
		s := &states[slot]
		s.value, s.seen = min(s.value, xs[i]), true
	}
}

func addGreatest[T Value](states []record[T], rows *Rows) {
	xs := values[T](rows)[:len(rows.Slots)]
	for i, slot := range rows.Slots {
		s := &states[slot]
		s.value, s.seen = max(s.value, xs[i]), true
	}
}

// addLeastTexts is addLeast for the one type that has no highest value.
func addLeastTexts(states []record[string], rows *Rows) {
	xs := values[string](rows)
	for i, slot := range rows.Slots {
		if s := &states[slot]; !s.seen || xs[i] < s.value {
			s.value, s.seen = xs[i], true
		}
	}
}
