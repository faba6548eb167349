package rank

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// A ranker puts the rows of each group in the order of a value, once for all the
// functions that ask for it in a row.
type ranker struct {
	of     *term.Term // what the rows are in the order of, or nil
	sorter order.Sorter
	rows   []int32 // group after group, with nulls last in each
	starts []bool  // by position in rows: the value differs from the one before
	values []uint64
	vector [1]*column.Vector
}

// sortedGroup is the rows of a group that have a value, in its order and then in their own.
type sortedGroup struct {
	rows   []int32
	starts []bool
}

// A rankFiller sets the result for each row of a group, in the one slice that is of its type.
type rankFiller func(g sortedGroup, longs []int64, doubles []float64)

func (r *ranker) forget() { r.of = nil }

// rank returns a function's result for every row, in the memory of b.
func (r *ranker) rank(b *column.Builder, fill rankFiller, of *term.Term, v *column.Vector, ends []int) *column.Vector {
	if r.of != of {
		r.of = of
		r.sort(v, ends)
	}
	var longs []int64
	var doubles []float64
	if b.Type() == column.Double {
		doubles = b.FillDoubles(v.Len())
	} else {
		longs = b.FillLongs(v.Len())
	}
	from := 0
	for _, end := range ends {
		to := end
		for to > from && v.IsNull(int(r.rows[to-1])) {
			to--
		}
		fill(sortedGroup{r.rows[from:to], r.starts[from:to]}, longs, doubles)
		from = end
	}
	b.SetValidity(v.Validity())
	return b.Vector()
}

func (r *ranker) sort(v *column.Vector, ends []int) {
	ascending := []order.Key{{}}
	r.vector[0] = v
	r.rows = r.sorter.SortRuns(ascending, r.vector[:], ends)
	r.values, r.starts = grow.Scratch(r.values, v.Len()), grow.Scratch(r.starts, v.Len())
	order.Prefixes(r.values, ascending[0], r.vector[:], 0)
	var last uint64
	for i, row := range r.rows {
		r.starts[i], last = r.values[row] != last, r.values[row]
	}
	for i := 1; v.Type().IsText() && i < len(r.rows); i++ { // a prefix is all of any other value
		r.starts[i] = r.starts[i] || order.Compare(ascending, r.vector[:], int(r.rows[i-1]), r.vector[:], int(r.rows[i])) != 0
	}
	from := 0
	for _, end := range ends {
		r.starts[from], from = true, end
	}
}

func fillRanks(g sortedGroup, ranks []int64, _ []float64) {
	var rank int64
	for i, starts := range g.starts {
		if starts {
			rank = int64(i + 1)
		}
		ranks[g.rows[i]] = rank
	}
}

func fillDenseRanks(g sortedGroup, ranks []int64, _ []float64) {
	var rank int64
	for i, starts := range g.starts {
		if starts {
			rank++
		}
		ranks[g.rows[i]] = rank
	}
}

func fillPctRanks(g sortedGroup, _ []int64, shares []float64) {
	n := len(g.rows)
	for from, to := 0, 1; from < n; from, to = to, to+1 {
		for to < n && !g.starts[to] {
			to++
		}
		share := float64(from+1+to) / float64(2*n)
		for _, row := range g.rows[from:to] {
			shares[row] = share
		}
	}
}

// tileFiller deals rows into so many tiles. Where they cannot be equal, the first have a row more.
func tileFiller(tiles int) rankFiller {
	return func(g sortedGroup, numbers []int64, _ []float64) {
		size, larger := len(g.rows)/tiles, len(g.rows)%tiles
		for tile, rows := 0, g.rows; len(rows) > 0; tile++ {
			n := size
			if tile < larger {
				n++
			}
			for _, row := range rows[:n] {
				numbers[row] = int64(tile + 1)
			}
			rows = rows[n:]
		}
	}
}
