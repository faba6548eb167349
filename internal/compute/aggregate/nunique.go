package aggregate

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
)

func nunique(call *term.Call) (column.Type, error) {
	if err := call.Arity(1, 1, "x"); err != nil {
		return 0, err
	}
	switch t := call.Args[0].Type; {
	case t == column.Double:
		return distincts(readBits).Define(call, column.Long)
	case t.IsText():
		return distincts(readValues[string]).Define(call, column.Long)
	default:
		return distincts(readValues[int64]).Define(call, column.Long)
	}
}

func readValues[T Value](rows *Rows, scratch []T) []T { return append(scratch[:0], values[T](rows)...) }

// readBits tells doubles apart as keys are: all NaNs are one value, and so are 0 and -0.
func readBits(rows *Rows, bits []int64) []int64 {
	for i, x := range rows.Doubles(0) {
		switch {
		case x == 0:
			x = 0
		case math.IsNaN(x):
			x = math.NaN()
		}
		bits[i] = int64(math.Float64bits(x))
	}
	return bits
}

func distincts[T Value](read func(*Rows, []T) []T) Bag[T, int64] {
	return Bag[T, int64]{Read: read, New: func() Collection[T, int64] { return &distinct[T]{seen: map[T]struct{}{}} }}
}

// distinct holds each value once, in the order of first sight.
type distinct[T Value] struct {
	values []T
	seen   map[T]struct{}
}

func (d *distinct[T]) Add(x T) {
	if _, ok := d.seen[x]; !ok {
		d.seen[x], d.values = struct{}{}, append(d.values, x)
	}
}

func (d *distinct[T]) Values() []T { return d.values }

func (d *distinct[T]) Truncate(n int) {
	for _, x := range d.values[n:] {
		delete(d.seen, x)
	}
	clear(d.values[n:])
	d.values = d.values[:n]
}

func (d *distinct[T]) Result() (int64, bool) { return int64(len(d.values)), true }
