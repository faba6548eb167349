package running

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// This file has the parts of indicators that no formula gives. Those that only formulas
// call have had their arguments checked.

// A ramp is the sum of N values, and their sum with the weights 1 to N.
type ramp struct{ N, Sum, Weighted float64 }

func wma(c *term.Call) (column.Type, error) {
	return overRamp(c, func(r *ramp) (float64, bool) { return r.Weighted / (r.N * (r.N + 1) / 2), true })
}

func linregSlope(c *term.Call) (column.Type, error) {
	return overRamp(c, func(r *ramp) (float64, bool) {
		return (r.Weighted - float64((r.N+1)/2*r.Sum)) / ((r.N - 1) * r.N * (r.N + 1) / 12), r.N > 1
	})
}

func overRamp(c *term.Call, result func(*ramp) (float64, bool)) (column.Type, error) {
	x, n, err := seriesAndPeriod(c)
	if err != nil {
		return 0, err
	}
	DefineFold(c, Frame{extent: extent{rows: n, minValues: n}}, reduce.Fold[ramp, float64, float64]{
		Read: reduce.Values[float64], Ordered: true, Result: result,
		Add: func(r *ramp, x float64, _ reduce.At) { *r = ramp{r.N + 1, r.Sum + x, r.Weighted + float64((r.N+1)*x)} },
		Merge: func(a, b *ramp) {
			*a = ramp{a.N + b.N, a.Sum + b.Sum, a.Weighted + b.Weighted + float64(a.N*b.Sum)}
		},
	}, notFused, nil, []*term.Term{x})
	return column.Double, nil
}

// A peak is the newest of the greatest values, and its row. A NaN is greater than any number.
type peak struct{ Value, Row float64 }

func (p *peak) add(later peak) {
	if later.Value >= p.Value || math.IsNaN(later.Value) {
		*p = later
	}
}

// rowOfMax takes x, the row's number, and a frame of rows.
func rowOfMax(c *term.Call) (column.Type, error) {
	frame, _, err := lastRows(c, "x, row")
	if err != nil {
		return 0, err
	}
	DefineFold(c, frame.For(false), reduce.Fold[peak, reduce.Pair, float64]{
		Empty: peak{Value: math.Inf(-1)}, Read: reduce.Pairs, Ordered: true,
		Add:    func(p *peak, x reduce.Pair, _ reduce.At) { p.add(peak{x.X, x.Y}) },
		Merge:  func(a, b *peak) { a.add(*b) },
		Result: func(p *peak) (float64, bool) { return p.Row, true },
	}, notFused, nil, c.Args[:2])
	return column.Double, nil
}

// adaptive takes x, a share and a start. It moves from the first start toward each x by that row's share.
func adaptive(c *term.Call) (column.Type, error) {
	type row struct{ x, share, start float64 }
	read := func(rows *reduce.Rows, scratch *[]row) []row {
		*scratch = grow.Scratch(*scratch, rows.Len())
		all, xs, shares, starts := *scratch, rows.Doubles(0), rows.Doubles(1), rows.Doubles(2)
		for i := range all {
			all[i] = row{xs[i], shares[i], starts[i]}
		}
		return all
	}
	return define(c, column.Double, recur(read, func(mean *cell[float64], r row, ok bool) (float64, bool) {
		if ok && !mean.OK {
			*mean = cell[float64]{r.start, true}
		}
		if ok {
			mean.X = toward(mean.X, r.x, r.share)
		}
		return mean.X, mean.OK
	}), c.Args...)
}
