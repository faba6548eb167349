package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// meanDistance takes x, its mean and n. It is the mean distance of the last n values from the
// mean, which must be null unless all are there. It is 0 if they are equal, however that was rounded.
func meanDistance(c *term.Call) (column.Type, error) {
	n, err := c.Integer(2, 1, MaxRows)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, func() function { return &distances{n: n} }, c.Args[:2]...)
}

// distances goes over its whole window for each row, since the mean moves. So a key's values
// are not in a ring but side by side, and are moved down when they reach the end.
type distances struct {
	slots[streak]
	n      int64
	tapes  []tape // by key
	values grow.Arena[float64]
}

// A streak is a key's number of rows, and how many of the last have the same value.
type streak struct{ end, equal int64 }

type tape struct {
	values []float64
	first  int64 // the position of values[0]
}

func (f *distances) grow(keys, slots int) {
	f.slots.grow(keys, slots)
	f.tapes = grow.To(f.tapes, keys, tape{})
}

func (f *distances) forget(key, slot int32) {
	f.slots.forget(key, slot)
	f.values.Free(f.tapes[key].values)
	f.tapes[key] = tape{}
}

func (f *distances) size() int { return f.slots.size() + grow.Bytes(f.tapes) + f.values.Size() }

func (f *distances) run(s *Steps, c *call) {
	xs, valid, means, known := c.Doubles(0), c.Args[0].Validity(), c.Doubles(1), c.Args[1].Validity()
	out := reduce.Begin[float64](c.results[0], len(xs))
	for i, x := range xs {
		if !reduce.IsSet(valid, i) {
			x = 0
		}
		t, at := &f.tapes[s.Keys[i]], f.next(s, i)
		switch values := f.push(t, at, s.Base[i], x); {
		case !reduce.IsSet(known, i) || int64(len(values)) < f.n:
			c.results[0].SetNull(i)
		case at.equal >= f.n:
			out[i] = 0
		default:
			out[i] = sumDistances(values[int64(len(values))-f.n:], means[i]) / float64(f.n)
		}
	}
}

// push adds a value, and returns those that the tape has up to it.
func (f *distances) push(t *tape, at *streak, base int32, x float64) []float64 {
	if at.end-t.first == int64(len(t.values)) {
		f.makeRoom(t, max(f.states[base].end-f.n, t.first))
	}
	values := t.values[:at.end-t.first+1]
	last := len(values) - 1
	values[last] = x
	at.end, at.equal = at.end+1, 1+at.equal*reduce.OneIf(x == values[max(last-1, 0)])
	return values
}

// makeRoom drops the values of a full tape that are before floor.
func (f *distances) makeRoom(t *tape, floor int64) {
	old, kept := t.values, t.values[floor-t.first:]
	t.first = floor
	if 3*len(kept) < 2*len(old) {
		copy(old, kept)
		return
	}
	t.values = f.values.Make(max(2*len(old), 4))
	copy(t.values, kept)
	f.values.Free(old)
}

// sumDistances keeps four sums, so that an addition need not wait for the one before.
func sumDistances(xs []float64, from float64) float64 {
	var a, b, c, d float64
	for ; len(xs) >= 4; xs = xs[4:] {
		a, b, c, d = a+math.Abs(xs[0]-from), b+math.Abs(xs[1]-from), c+math.Abs(xs[2]-from), d+math.Abs(xs[3]-from)
	}
	sum := (a + c) + (b + d)
	for _, x := range xs {
		sum += math.Abs(x - from)
	}
	return sum
}

func (f *distances) save(t *snapshot.Table, name string, keys, slots []int32) {
	saveRows(t, name, false, func(rows []savedRow[float64], i int) []savedRow[float64] {
		t, end := &f.tapes[keys[i]], f.states[slots[i]].end
		for _, x := range t.values[max(end-f.n-t.first, 0) : end-t.first] {
			rows = append(rows, savedRow[float64]{cell: cellOf(x, true)})
		}
		return rows
	}, func(rows []savedRow[float64], i int) {
		for _, row := range rows {
			f.push(&f.tapes[keys[i]], &f.states[slots[i]], slots[i], row.X)
		}
	})
}

func (f *distances) readFormat1(r *wire.Reader, _, _ int32) {
	r.Failf("saved state is of a format that has no cci")
}
