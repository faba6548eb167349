package model

import (
	"cmp"
	"slices"
)

// BarMetrics are the expressions that Bar.Metrics computes.
var BarMetrics = []string{
	"n = count()", "xs = count(x)", "total = sum(x)", "high = max(x)", "opening = first(x)", "closing = last(x)",
	"known = lastNot(x)", "weighted = wsum(x, y)", "middle = med(x)", "kinds = nunique(x)",
	"best = argmax(x, y)", "worst = argmin(x, y)", "lean = skew(x)", "tails = kurt(x)", "held = twavg(time, x)",
}

// Metrics returns the values of BarMetrics.
func (b Bar) Metrics() Row {
	rows := slices.SortedStableFunc(slices.Values(b.Rows), func(a, b *Reading) int { return cmp.Compare(a.Time, b.Time) })
	var times, inTime []float64
	for _, r := range rows {
		if x, ok := r.X.(float64); ok {
			times, inTime = append(times, float64(r.Time)), append(inTime, x)
		}
	}
	if b.byArrival {
		rows = b.Rows
	}
	var xs, pairedX, pairedY []float64
	var total, high, opening, closing, known, weighted, middle, best, worst, lean, tails, held any
	add := func(sum any, x float64) any {
		before, _ := sum.(float64)
		return before + x
	}
	for i, r := range rows {
		closing = r.X
		if i == 0 {
			opening = r.X
		}
		if x, ok := r.X.(float64); ok {
			xs, total, known = append(xs, x), add(total, x), x
			if y, ok := r.Y.(float64); ok {
				weighted, pairedX, pairedY = add(weighted, x*y), append(pairedX, x), append(pairedY, y)
			}
		}
	}
	if len(pairedX) > 0 {
		best, worst = pairedY[placeOf(pairedX, slices.Max(pairedX))], pairedY[placeOf(pairedX, slices.Min(pairedX))]
	}
	n := len(xs)
	if n > 0 {
		held = TimeWeighted(times, inTime)
	}
	if n > 2 {
		lean = Skew(xs)
	}
	if n > 3 {
		tails = Kurt(xs, 0)
	}
	slices.Sort(xs)
	if n > 0 {
		high, middle = xs[n-1], (xs[(n-1)/2]+xs[n/2])/2
	}
	return Row{
		int64(len(rows)), int64(n), total, high, opening, closing, known, weighted, middle, int64(len(slices.Compact(xs))),
		best, worst, lean, tails, held,
	}
}
