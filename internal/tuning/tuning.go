// Package tuning lets tests switch off the fast paths, and shrink the thresholds behind
// which rare code lies, so that small inputs reach all of it. Neither may change a result.
//
// It is the one piece of package-level state that can change, and only tests change it.
package tuning

import "sync/atomic"

var slow, small atomic.Bool

// FastPaths reports whether fast paths may be taken.
func FastPaths() bool { return !slow.Load() }

// Threshold returns the usual value, or else the one for tests.
func Threshold(usual, shrunk int) int {
	if small.Load() {
		return shrunk
	}
	return usual
}

// Set changes both settings for the operators that are built from now on, and returns
// a function that puts them back.
func Set(fastPaths, shrinkThresholds bool) (restore func()) {
	wasSlow, wasSmall := slow.Swap(!fastPaths), small.Swap(shrinkThresholds)
	return func() {
		slow.Store(wasSlow)
		small.Store(wasSmall)
	}
}
