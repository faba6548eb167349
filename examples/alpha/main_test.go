package main

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func tables(t *testing.T, slip float64) (before, after string) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, slip))
	parts := strings.Split(out.String(), "\n\n")
	return strings.TrimSpace(parts[1]), strings.TrimSpace(parts[3])
}

func TestTheCorrectionLeavesNoTrace(t *testing.T) {
	clean, _ := tables(t, 0)
	before, after := tables(t, -10)
	require.NotEqual(t, clean, before)
	require.Equal(t, clean, after)
}

func TestTheLastBarFollowsTheFormula(t *testing.T) {
	const n, last = len(symbols), minutes - 2 // the bar after it is still open
	prices, peaks := madeUpPrices(), make([]int, n)
	for s := range peaks {
		gain := func(minute int) float64 { return prices[minute*n+s]/prices[(minute-1)*n+s] - 1 }
		largest := 0.0
		for minute := last - 4; minute <= last; minute++ {
			var sum, squares float64
			for back := range 20 {
				sum, squares = sum+gain(minute-back), squares+math.Pow(gain(minute-back), 2)
			}
			base := prices[minute*n+s]
			if gain(minute) < 0 {
				base = math.Sqrt((squares - sum*sum/20) / 19)
			}
			if base >= largest {
				largest, peaks[s] = base, minute
			}
		}
	}
	printed, _ := tables(t, 0)
	cells := strings.Fields(printed)
	for s, cell := range cells[len(cells)-n:] {
		meanRank := 0.5
		for _, other := range peaks {
			if other < peaks[s] {
				meanRank++
			} else if other == peaks[s] {
				meanRank += 0.5
			}
		}
		got, err := strconv.ParseFloat(cell, 64)
		require.NoError(t, err)
		require.InDelta(t, meanRank/float64(n)-0.5, got, 1e-9)
	}
}
