package model

import (
	"math"
	"slices"
)

// Series is one column of a key's rows: float64 values, and nil for null.
type Series = []any

// Running returns a state function's result at each row, from a function of the
// rows so far.
func Running(n int, at func(i int) any) Series {
	out := make(Series, n)
	for i := range out {
		out[i] = at(i)
	}
	return out
}

// Move returns the value n rows before each.
func Move(x Series, n int) Series {
	return Running(len(x), func(i int) any {
		if i < n {
			return nil
		}
		return x[i-n]
	})
}

// Change combines each value with the one n rows before.
func Change(x Series, n int, combine func(now, then float64) any) Series {
	before := Move(x, n)
	return Running(len(x), func(i int) any {
		if x[i] == nil || before[i] == nil {
			return nil
		}
		return combine(x[i].(float64), before[i].(float64))
	})
}

// Ffill returns the latest value that is at most limit rows back.
func Ffill(x Series, limit int) Series {
	return Running(len(x), func(i int) any {
		for j := i; j >= max(0, i-limit); j-- {
			if x[j] != nil {
				return x[j]
			}
		}
		return nil
	})
}

// Smoothed starts at the mean of the first n values, and then moves by alpha.
func Smoothed(x Series, n int, alpha float64) Series {
	return Running(len(x), func(i int) any { return smoothed(present(x[:i+1]), n, alpha) })
}

func smoothed(xs []float64, n int, alpha float64) any {
	if len(xs) < n {
		return nil
	}
	mean := total(xs[:n]) / float64(n)
	for _, x := range xs[n:] {
		mean += alpha * (x - mean)
	}
	return mean
}

// RSI is Wilder's relative strength index.
func RSI(x Series, n int) Series {
	return Running(len(x), func(i int) any {
		var gains, losses []float64
		for xs := present(x[:i+1]); len(xs) > 1; xs = xs[1:] {
			gains, losses = append(gains, max(xs[1]-xs[0], 0)), append(losses, max(xs[0]-xs[1], 0))
		}
		gain, ok := smoothed(gains, n, 1/float64(n)).(float64)
		loss, _ := smoothed(losses, n, 1/float64(n)).(float64)
		if !ok || gain+loss == 0 {
			return nil
		}
		return 100 * gain / (gain + loss)
	})
}

// EwmMean weighs a value k rows back by (1-alpha)^k.
func EwmMean(x Series, alpha float64) Series {
	return Running(len(x), func(i int) any {
		var sum, weights float64
		for j, value := range x[:i+1] {
			if weight := math.Pow(1-alpha, float64(i-j)); value != nil {
				sum, weights = sum+weight*value.(float64), weights+weight
			}
		}
		if weights == 0 {
			return nil
		}
		return sum / weights
	})
}

// A RowFrame returns the rows that a statistic at row i is over, or false for null.
type RowFrame func(i int) ([]int, bool)

// LastRows is the frame of the last n rows; with warmUp, only of all n.
func LastRows(n int, warmUp bool) RowFrame {
	return func(i int) (rows []int, ok bool) {
		for j := max(0, i-n+1); j <= i; j++ {
			rows = append(rows, j)
		}
		return rows, !warmUp || len(rows) == n
	}
}

// LastSpan is the frame of the rows so far with a time in (t - span, t]. It is
// null for a row with no time, or one more than span behind the newest.
func LastSpan(times Series, span float64) RowFrame {
	return func(i int) (rows []int, ok bool) {
		now, ok := times[i].(float64)
		for j := range i + 1 {
			if t, timed := times[j].(float64); timed && t > now-span && t <= now {
				rows = append(rows, j)
			}
		}
		return rows, ok && slices.Max(present(times[:i+1]))-now <= span
	}
}

// Moving takes a statistic over a frame, of the rows where x and y are both
// present; y is x again for a statistic of one column. "percentile" is the 30th.
func Moving(statistic string, x, y Series, frame RowFrame, minValues int) Series {
	return Running(len(x), func(i int) any {
		rows, ok := frame(i)
		var xs, ys []float64
		for _, j := range rows {
			if x[j] != nil && y[j] != nil {
				xs, ys = append(xs, x[j].(float64)), append(ys, y[j].(float64))
			}
		}
		switch {
		case !ok || len(xs) < minValues:
			return nil
		case statistic == "count":
			return float64(len(xs))
		case len(xs) == 0:
			return nil
		}
		if result, ok := statisticOf(statistic, xs, ys); ok {
			return result
		}
		return nil
	})
}

func statisticOf(name string, xs, ys []float64) (float64, bool) {
	n, product, weighted := float64(len(xs)), 1.0, 0.0
	for i, x := range xs {
		product, weighted = product*x, weighted+x*ys[i]
	}
	xx, yy, xy := comoment(xs, xs), comoment(ys, ys), comoment(xs, ys)
	type result struct {
		value float64
		ok    bool
	}
	r := map[string]result{
		"sum": {total(xs), true}, "prod": {product, true}, "avg": {total(xs) / n, true},
		"min": {slices.Min(xs), true}, "max": {slices.Max(xs), true},
		"first": {xs[0], true}, "last": {xs[len(xs)-1], true},
		"var": {xx / (n - 1), n > 1}, "std": {math.Sqrt(xx / (n - 1)), n > 1},
		"varp": {xx / n, true}, "stdp": {math.Sqrt(xx / n), true},
		"wsum": {weighted, true}, "wavg": {weighted / total(ys), total(ys) != 0},
		"covar": {xy / (n - 1), n > 1}, "beta": {xy / yy, n > 1 && yy != 0},
		"corr": {xy / math.Sqrt(xx*yy), n > 1 && xx != 0 && yy != 0},
		"med":  {linearQuantile(xs, 0.5), true}, "percentile": {linearQuantile(xs, 0.3), true},
		"argmin": {ys[placeOf(xs, slices.Min(xs))], true}, "argmax": {ys[placeOf(xs, slices.Max(xs))], true},
		"skew": {Skew(xs), n > 2}, "kurt": {Kurt(xs, -3), n > 3}, "twavg": {TimeWeighted(xs, ys), true},
	}[name]
	return r.value, r.ok
}

func present(x Series) (xs []float64) {
	for _, value := range x {
		if value != nil {
			xs = append(xs, value.(float64))
		}
	}
	return xs
}

func total(xs []float64) (sum float64) {
	for _, x := range xs {
		sum += x
	}
	return sum
}

func comoment(xs, ys []float64) (sum float64) {
	meanX, meanY := total(xs)/float64(len(xs)), total(ys)/float64(len(ys))
	for i, x := range xs {
		sum += (x - meanX) * (ys[i] - meanY)
	}
	return sum
}

func linearQuantile(xs []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(xs))
	whole, fraction := math.Modf(math.Round(q*float64(len(xs)-1)*1e6) / 1e6)
	switch {
	case math.IsNaN(sorted[0]):
		return math.NaN()
	case fraction == 0:
		return sorted[int(whole)]
	}
	return sorted[int(whole)]*(1-fraction) + sorted[int(whole)+1]*fraction
}
