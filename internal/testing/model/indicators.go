package model

import (
	"math"
	"slices"
)

// Combine applies a function to each row's values, and is null where one of them is.
func Combine(function func(v ...float64) float64, series ...Series) Series {
	return Running(len(series[0]), func(i int) any {
		var values []float64
		for _, s := range series {
			if s[i] == nil {
				return nil
			}
			values = append(values, s[i].(float64))
		}
		return function(values...)
	})
}

// Full applies a function to the last n values, and is null unless all are there.
func Full(x Series, n int, function func(xs []float64) float64) Series {
	return Running(len(x), func(i int) any {
		if xs := present(x[max(0, i+1-n) : i+1]); len(xs) == n {
			return function(xs)
		}
		return nil
	})
}

func mean(xs []float64) float64 { return total(xs) / float64(len(xs)) }

func difference(v ...float64) float64 { return v[0] - v[1] }

func percent(v ...float64) float64 {
	if v[1] == 0 {
		return 0
	}
	return 100 * v[0] / v[1]
}

func exponential(x Series, n int) Series { return Smoothed(x, n, 2/float64(n+1)) }

// onceThere returns x where other is not null.
func onceThere(x, other Series) Series {
	return Combine(func(v ...float64) float64 { return v[0] }, x, other)
}

// Rank is one more than the number of the last n values that are below a row's own.
func Rank(x Series, n int) Series {
	return Running(len(x), func(i int) any {
		window := present(x[max(0, i+1-n) : i+1])
		if i+1 < n || x[i] == nil || slices.ContainsFunc(window, math.IsNaN) {
			return nil
		}
		slices.Sort(window)
		return float64(1 + slices.Index(window, x[i].(float64)))
	})
}

// RowsSince counts the rows since the newest that holds the extreme, "min" or "max", of the last n.
func RowsSince(extreme string, x Series, n int) Series {
	extremes := Moving(extreme, x, x, LastRows(n, true), 0)
	return Running(len(x), func(i int) any {
		for back := 0; extremes[i] != nil; back++ {
			if value, ok := x[i-back].(float64); ok && (value == extremes[i] || math.IsNaN(value)) {
				return float64(back)
			}
		}
		return nil
	})
}

// Latch is true if the newest row on which either condition holds has on.
func Latch(on, off func(row int) bool, rows int) Series {
	return Running(rows, func(i int) any {
		for i >= 0 && !on(i) && !off(i) {
			i--
		}
		return i >= 0 && on(i)
	})
}

// Since counts the rows since a condition last held.
func Since(holds func(row int) bool, rows int) Series {
	return Running(rows, func(i int) any {
		for back := range i + 1 {
			if holds(i - back) {
				return float64(back)
			}
		}
		return nil
	})
}

// decayed averages each value with the result before, to which kept gives a weight by the two rows.
func decayed(x Series, kept func(before, row int) float64) Series {
	var result any
	before := 0
	return Running(len(x), func(i int) any {
		if value, ok := x[i].(float64); ok {
			if result != nil {
				w := kept(before, i)
				value = w*result.(float64) + (1-w)*value
			}
			result, before = value, i
		}
		return result
	})
}

// Ewm is the unadjusted exponential mean, in which a null row ages the result.
func Ewm(x Series, alpha float64) Series {
	return decayed(x, func(before, row int) float64 {
		w := math.Pow(1-alpha, float64(row-before))
		return w / (w + alpha)
	})
}

// Tewm halves the weight of its result for each halfLife by which the newest time grows.
func Tewm(times, x Series, halfLife float64) Series {
	times = onceThere(times, x)
	return decayed(onceThere(x, times), func(before, row int) float64 {
		return math.Pow(0.5, (slices.Max(present(times[:row+1]))-slices.Max(present(times[:before+1])))/halfLife)
	})
}

// EwmStd is the unbiased deviation under the weights of EwmMean.
func EwmStd(x Series, alpha float64) Series {
	means := EwmMean(x, alpha)
	return Running(len(x), func(i int) any {
		if len(present(x[:i+1])) < 2 {
			return nil
		}
		var squares, weights, squaredWeights float64
		for j, value := range x[:i+1] {
			if w := math.Pow(1-alpha, float64(i-j)); value != nil {
				distance := value.(float64) - means[i].(float64)
				squares += w * distance * distance
				weights, squaredWeights = weights+w, squaredWeights+w*w
			}
		}
		return math.Sqrt(squares / (weights - squaredWeights/weights))
	})
}

// Averages returns the indicators of one series over n rows, by name. MACD's periods are 2, n and 3.
func Averages(x Series, n int) map[string]Series {
	ramp := make([]float64, n)
	for i := range ramp {
		ramp[i] = float64(i + 1)
	}
	once := exponential(x, n)
	twice := exponential(once, n)
	thrice := exponential(twice, n)
	roc := func(x Series, n int) Series { return Combine(percent, Combine(difference, x, Move(x, n)), Move(x, n)) }
	band := func(width float64) Series {
		return Full(x, n, func(xs []float64) float64 { return mean(xs) + width*math.Sqrt(comoment(xs, xs)/float64(n)) })
	}
	late := Running(len(x), func(i int) any { return map[bool]any{true: x[i]}[len(present(x[:i+1])) > n-2] })
	line := Combine(difference, exponential(late, 2), once)
	signal := exponential(line, 3)
	return map[string]Series{
		"wma":         Full(x, n, func(xs []float64) float64 { average, _ := statisticOf("wavg", xs, ramp); return average }),
		"linregSlope": Full(x, n, func(xs []float64) float64 { return comoment(xs, ramp) / comoment(ramp, ramp) }),
		"dema":        Combine(func(v ...float64) float64 { return 2*v[0] - v[1] }, once, twice),
		"tema":        Combine(func(v ...float64) float64 { return 3*(v[0]-v[1]) + v[2] }, once, twice, thrice),
		"kama":        kaufman(x, n),
		"roc":         roc(x, n),
		"trix":        roc(thrice, 1),
		"macd.line":   onceThere(line, signal), "macd.signal": signal, "macd.hist": Combine(difference, line, signal),
		"bbands.upper": band(2), "bbands.middle": band(0), "bbands.lower": band(-2),
	}
}

func kaufman(x Series, n int) Series {
	efficiency := Full(x, n+1, func(xs []float64) float64 {
		path := 0.0
		for i := range n {
			path += math.Abs(xs[i+1] - xs[i])
		}
		if path == 0 {
			return 1
		}
		return math.Abs(xs[n]-xs[0]) / path
	})
	var result any
	return Running(len(x), func(i int) any {
		if e, ok := efficiency[i].(float64); ok {
			if result == nil {
				result = x[i-1]
			}
			speed := e*2/3 + (1-e)*2/31
			share := speed * speed
			result = share*x[i].(float64) + (1-share)*result.(float64)
		}
		return result
	})
}

// Ranges returns the indicators of bars over n rows, by name. The stochastic's periods are n, 2
// and 3, and the parabola's factors 0.05 and 0.2.
func Ranges(high, low, closing, volume Series, n int) map[string]Series {
	trange := Combine(func(v ...float64) float64 { return max(v[0], v[2]) - min(v[1], v[2]) }, high, low, Move(closing, 1))
	atr := Smoothed(trange, n, 1/float64(n))
	rise, fall := Combine(difference, high, Move(high, 1)), Combine(difference, Move(low, 1), low)
	plus, minus := wilderSum(movement(rise, fall), n), wilderSum(movement(fall, rise), n)
	dx := Combine(func(v ...float64) float64 { return percent(math.Abs(v[0]-v[1]), v[0]+v[1]) }, plus, minus)

	highest, lowest := Full(high, n, slices.Max), Full(low, n, slices.Min)
	span := Combine(difference, highest, lowest)
	k := Full(Combine(percent, Combine(difference, closing, lowest), span), 2, mean)
	d := Full(k, 3, mean)
	aroon := func(extreme string, x, other Series) Series {
		return Combine(func(v ...float64) float64 { return 100 - 100*v[0]/float64(n) },
			RowsSince(extreme, x, n+1), Full(x, n+1, mean), Full(other, n+1, mean))
	}

	typical := Combine(func(v ...float64) float64 { return mean(v) }, high, low, closing)
	flow := func(direction float64) Series {
		return Full(Combine(func(v ...float64) float64 { return map[bool]float64{true: v[0] * v[2]}[direction*(v[0]-v[1]) > 0] },
			typical, Move(typical, 1), volume), n, total)
	}
	return map[string]Series{
		"trange": trange, "atr": atr, "natr": Combine(percent, atr, closing),
		"plusDI": Combine(percent, plus, wilderSum(trange, n)), "minusDI": Combine(percent, minus, wilderSum(trange, n)),
		"adx":     Smoothed(dx, n, 1/float64(n)),
		"cci":     Full(typical, n, channelIndex),
		"willr":   Combine(percent, Combine(difference, closing, highest), span),
		"stoch.k": onceThere(k, d), "stoch.d": d,
		"aroon.up": aroon("max", high, low), "aroon.down": aroon("min", low, high),
		"obv": onBalance(closing, volume), "ad": accumulation(high, low, closing, volume), "sar": stopAndReverse(high, low, 0.05, 0.2),
		"mfi": Combine(func(v ...float64) float64 {
			return map[bool]float64{true: percent(v[0], v[0]+v[1])}[v[0]+v[1] >= 1]
		}, flow(1), flow(-1)),
	}
}

func movement(own, other Series) Series {
	return Running(len(own), func(i int) any {
		x, ok := own[i].(float64)
		if y, known := other[i].(float64); ok && (x <= 0 || known && x <= y) {
			return 0.0
		}
		return own[i]
	})
}

// wilderSum starts as the sum of n - 1 values. For each further one it first loses an nth.
func wilderSum(x Series, n int) Series {
	return Running(len(x), func(i int) any {
		xs := present(x[:i+1])
		if len(xs) < n {
			return nil
		}
		sum := total(xs[:n-1])
		for _, x := range xs[n-1:] {
			sum += x - sum/float64(n)
		}
		return sum
	})
}

func channelIndex(xs []float64) float64 {
	if slices.Min(xs) == slices.Max(xs) {
		return 0
	}
	distance := 0.0
	for _, x := range xs {
		distance += math.Abs(x-mean(xs)) / float64(len(xs))
	}
	return (xs[len(xs)-1] - mean(xs)) / (0.015 * distance)
}

func cumulativeSum(x Series) Series { return Moving("sum", x, x, LastRows(len(x), false), 0) }

func onBalance(closing, volume Series) Series {
	return cumulativeSum(Running(len(closing), func(i int) any {
		switch closes := present(onceThere(closing, volume)[:i+1]); {
		case closing[i] == nil || volume[i] == nil:
			return nil
		case len(closes) == 1 || closes[len(closes)-1] > closes[len(closes)-2]:
			return volume[i]
		case closes[len(closes)-1] < closes[len(closes)-2]:
			return -volume[i].(float64)
		}
		return 0.0
	}))
}

func accumulation(high, low, closing, volume Series) Series {
	flows := Combine(func(v ...float64) float64 { return (2*v[2] - v[0] - v[1]) / (v[0] - v[1]) * v[3] }, high, low, closing, volume)
	for i, width := range Combine(difference, high, low) {
		if width != nil && width.(float64) <= 0 {
			flows[i] = 0.0
		}
	}
	return cumulativeSum(flows)
}

func stopAndReverse(high, low Series, acceleration, maximum float64) Series {
	highs, lows := present(onceThere(high, low)), present(onceThere(low, high))
	stops := []any{nil}
	var long bool
	var stop, extreme, factor float64
	for i := 1; i < len(highs); i++ {
		if i == 1 {
			long, stop, extreme, factor = true, lows[0], highs[1], acceleration
			if lows[0]-lows[1] > max(highs[1]-highs[0], 0) {
				long, stop, extreme = false, highs[0], lows[1]
			}
		}
		top, bottom := max(highs[i], highs[max(i-1, 1)]), min(lows[i], lows[max(i-1, 1)])
		switch {
		case long && lows[i] <= stop:
			long, stop, extreme, factor = false, max(extreme, top), lows[i], acceleration
		case !long && highs[i] >= stop:
			long, stop, extreme, factor = true, min(extreme, bottom), highs[i], acceleration
		case long && highs[i] > extreme:
			extreme, factor = highs[i], min(factor+acceleration, maximum)
		case !long && lows[i] < extreme:
			extreme, factor = lows[i], min(factor+acceleration, maximum)
		}
		stops = append(stops, stop)
		stop += float64(factor * (extreme - stop))
		stop = map[bool]float64{true: min(stop, bottom), false: max(stop, top)}[long]
	}
	return Running(len(high), func(i int) (stop any) {
		if high[i] != nil && low[i] != nil {
			stop, stops = stops[0], stops[1:]
		}
		return stop
	})
}
