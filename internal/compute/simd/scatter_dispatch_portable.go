//go:build !amd64 || purego

package simd

func (level) scatterBlocks(_ []int64, _ int, _, _ []int32, _ [][]int64) int { return 0 }
