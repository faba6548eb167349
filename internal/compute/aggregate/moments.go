package aggregate

import (
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

type weighted struct {
	moments.Weighted
	seen bool
}

func weigh(result func(*weighted) (float64, bool)) term.Function {
	return ofNumbers("x, w", Fold[weighted, float64]{Family: "weighted", Add: addWeighted, Merge: (*weighted).merge, Result: result})
}

func addWeighted(states []weighted, rows *Rows) {
	slots := rows.Slots
	xs, ws := rows.Doubles(0)[:len(slots)], rows.Doubles(1)[:len(slots)]
	for i, slot := range slots {
		s := &states[slot]
		s.Weighted, s.seen = s.Add(xs[i], ws[i]), true
	}
}

func (a *weighted) merge(b *weighted)    { a.Weighted, a.seen = a.Merge(b.Weighted), a.seen || b.seen }
func (a *weighted) sum() (float64, bool) { return a.Sum, a.seen }
func (a *weighted) avg() (float64, bool) { return a.Avg() }

func spread(result func(moments.Spread) (float64, bool)) term.Function {
	return ofNumbers("x", Fold[moments.Spread, float64]{
		Family: "spread",
		Add:    addSpreads,
		Merge:  func(a, b *moments.Spread) { *a = a.Merge(*b) },
		Result: func(s *moments.Spread) (float64, bool) { return result(*s) },
	})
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
	return ofNumbers(parameters, Fold[moments.Joint, float64]{
		Family: "joint " + parameters,
		Add: func(states []moments.Joint, rows *Rows) {
			xs, ys := rows.Doubles(x), rows.Doubles(y)
			for i, slot := range rows.Slots {
				states[slot] = states[slot].Add(xs[i], ys[i])
			}
		},
		Merge:  func(a, b *moments.Joint) { *a = a.Merge(*b) },
		Result: func(j *moments.Joint) (float64, bool) { return result(*j) },
	})
}
