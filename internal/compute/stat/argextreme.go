package stat

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/grow"
)

// A candidate is a row of argmax or argmin: its y, and a rank that is higher the better its x.
type candidate[T reduce.Value] struct {
	Rank  int64
	Value T
}

// A leader is the best candidate so far. Of those that tie, it is the earliest.
type leader[T reduce.Value] struct {
	Best        candidate[T]
	Time, Place int64
	Seen        bool
}

// argExtreme returns argmin or argmax: the y of the row with the extreme x.
func argExtreme(s side) func(*call) (column.Type, error) {
	return func(c *call) (column.Type, error) {
		if err := c.Want(c.at, column.Double, column.Long, column.Timestamp, column.Bool); err != nil {
			return 0, err
		}
		switch x, y := c.arg(0), c.arg(1); {
		case y.Type.IsText():
			return fold(c, y.Type, leaders[string](s), x, y)
		case y.Type == column.Double:
			return fold(c, y.Type, leaders[float64](s), x, y)
		default:
			return fold(c, y.Type, leaders[int64](s), x, y)
		}
	}
}

func leaders[T reduce.Value](s side) reduce.Fold[leader[T], candidate[T], T] {
	flip := -reduce.OneIf(s == least)
	return reduce.Fold[leader[T], candidate[T], T]{
		Family: "arg" + string(s), Ordered: true,
		Read: func(rows *reduce.Rows, scratch *[]candidate[T]) []candidate[T] {
			*scratch = grow.Scratch(*scratch, rows.Len())
			readCandidates(*scratch, rows, flip)
			return *scratch
		},
		Add: (*leader[T]).add,
		Merge: func(a, b *leader[T]) {
			if b.Seen {
				a.add(b.Best, reduce.At{Time: b.Time, Place: b.Place})
			}
		},
		Result: func(l *leader[T]) (T, bool) { return l.Best.Value, l.Seen },
	}
}

// readCandidates ranks the rows by x, with the bits of flip inverted. NaN wins either way,
// as it does for min and max.
func readCandidates[T reduce.Value](dst []candidate[T], rows *reduce.Rows, flip int64) {
	ys := reduce.Column[T](rows, 1)
	if rows.Args[0].Type() != column.Double {
		for i, x := range reduce.Column[int64](rows, 0) {
			dst[i] = candidate[T]{x ^ flip, ys[i]}
		}
		return
	}
	for i, x := range rows.Doubles(0) {
		bits := int64(math.Float64bits(x + 0)) // adding 0 makes -0 tie with 0
		dst[i] = candidate[T]{bits ^ bits>>63&math.MaxInt64 ^ flip, ys[i]}
		if math.IsNaN(x) {
			dst[i].Rank = math.MaxInt64
		}
	}
}

func (l *leader[T]) add(c candidate[T], at reduce.At) {
	if !l.Seen || c.Rank > l.Best.Rank || c.Rank == l.Best.Rank && (reduce.At{Time: l.Time, Place: l.Place}).After(at) {
		*l = leader[T]{c, at.Time, at.Place, true}
	}
}
