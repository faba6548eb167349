package keys

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Regular keys, which the hash adds without mixing, must not pile up in a bucket.
func TestRegularKeysSpread(t *testing.T) {
	const n = 20_000
	for name, key := range map[string]func(i int64) []int64{
		"serial":        func(i int64) []int64 { return []int64{i} },
		"powers of two": func(i int64) []int64 { return []int64{i << 20} },
		"high bits":     func(i int64) []int64 { return []int64{i << 48} },
		"minutes":       func(i int64) []int64 { return []int64{i * 60e9} },
		"grid":          func(i int64) []int64 { return []int64{i % 140, i / 140, 0} },
		"bars":          func(i int64) []int64 { return []int64{i % 1000, i / 1000 * 60e9, 0} },
	} {
		table := newWordTable(len(key(0)), 0)
		for i := range int64(n) {
			table.find(key(i), true)
		}
		steps := 0
		for _, id := range table.buckets {
			for depth := 1; id != chainEnd; id, depth = table.links[id], depth+1 {
				steps += depth
			}
		}
		require.Less(t, steps, 3*n, name)
	}
}
