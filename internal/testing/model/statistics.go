package model

import (
	"math"
	"slices"
)

// placeOf returns where a value first is, even if it is NaN.
func placeOf(xs []float64, value float64) int {
	return slices.IndexFunc(xs, func(x float64) bool { return x == value || math.IsNaN(x) })
}

// standardized returns the sum of a power of the z-scores, or false if the values are equal.
func standardized(xs []float64, power float64) (sum float64, ok bool) {
	n := float64(len(xs))
	mean, deviation := total(xs)/n, math.Sqrt(comoment(xs, xs)/(n-1))
	for _, x := range xs {
		sum += math.Pow((x-mean)/deviation, power)
	}
	return sum, slices.Max(xs)-slices.Min(xs) != 0
}

// Skew is the skewness of a sample, as spreadsheets and pandas define it.
func Skew(xs []float64) float64 {
	n := float64(len(xs))
	if cubes, ok := standardized(xs, 3); ok {
		return n / ((n - 1) * (n - 2)) * cubes
	}
	return 0
}

// Kurt is the excess kurtosis of a sample, likewise.
func Kurt(xs []float64, ofEqualValues float64) float64 {
	n := float64(len(xs))
	if fourths, ok := standardized(xs, 4); ok {
		return n*(n+1)/((n-1)*(n-2)*(n-3))*fourths - 3*(n-1)*(n-1)/((n-2)*(n-3))
	}
	return ofEqualValues
}

// TimeWeighted is the mean of values that each hold until the next time, or else the last value.
func TimeWeighted(times, xs []float64) float64 {
	var area, length float64
	for i := 1; i < len(xs); i++ {
		if held := times[i] - times[i-1]; held > 0 {
			area, length = area+xs[i-1]*held, length+held
		}
	}
	if length == 0 {
		return xs[len(xs)-1]
	}
	return area / length
}
