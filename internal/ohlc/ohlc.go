// Package ohlc tells which columns are drawn as candles, in plots and on the live page.
package ohlc

import (
	"slices"
	"strings"
)

// Find returns the positions of open, high, low and close among names, in any letter
// case, or nil unless all four are there.
func Find(names []string) []int {
	var at []int
	for _, part := range []string{"open", "high", "low", "close"} {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, part) })
		if i < 0 {
			return nil
		}
		at = append(at, i)
	}
	return at
}
