package aggregate

import (
	"github.com/weir/weir/internal/moments"
	"github.com/weir/weir/internal/term"
)

type weighted struct {
	moments.Weighted
	seen bool
}

func weigh(result func(weighted) (float64, bool)) term.Function {
	return ofNumbers("x, w", Fold[weighted, float64]{Add: addWeighted, Merge: weighted.merge, Result: result})
}

func addWeighted(states []weighted, rows *Rows) {
	xs, ws := rows.Doubles(0), rows.Doubles(1)
	for i, slot := range rows.Slots {
		s := &states[slot]
		s.Weighted, s.seen = s.Add(xs[i], ws[i]), true
	}
}

func (a weighted) merge(b weighted) weighted { return weighted{a.Merge(b.Weighted), a.seen || b.seen} }
func (a weighted) sum() (float64, bool)      { return a.Sum, a.seen }
func (a weighted) avg() (float64, bool)      { return a.Avg() }

func spread(result func(moments.Spread) (float64, bool)) term.Function {
	return ofNumbers("x", Fold[moments.Spread, float64]{Add: addSpreads, Merge: moments.Spread.Merge, Result: result})
}

func addSpreads(states []moments.Spread, rows *Rows) {
	xs := rows.Doubles(0)
	for i, slot := range rows.Slots {
		states[slot] = states[slot].Add(xs[i])
	}
}

// joint is an aggregate of pairs, whose parameters are "x, y" or "y, x".
func joint(parameters string, result func(moments.Joint) (float64, bool)) term.Function {
	x, y := 0, 1
	if parameters[0] == 'y' {
		x, y = y, x
	}
	add := func(states []moments.Joint, rows *Rows) {
		xs, ys := rows.Doubles(x), rows.Doubles(y)
		for i, slot := range rows.Slots {
			states[slot] = states[slot].Add(xs[i], ys[i])
		}
	}
	return ofNumbers(parameters, Fold[moments.Joint, float64]{Add: add, Merge: moments.Joint.Merge, Result: result})
}
