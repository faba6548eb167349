package simd

import (
	"unsafe"

	"github.com/weir/weir/internal/tuning"
)

//go:generate go -C gen run . -out ../prefetch_amd64.s -stubs ../prefetch_amd64.go -pkg simd prefetch

// A read that misses the cache takes as long as some hundreds of instructions, but twenty
// can be under way at once. So code that will visit memory at random, and has branches
// that keep the CPU from seeing ahead, first asks for all of it.

// Cached reports whether so many bytes can be expected to stay in a core's own cache while batches pass through it.
func Cached(bytes int) bool { return bytes < tuning.Threshold(32<<10, 0) }

// Prefetch asks for the elements of s at the given positions, unless s is small. A position need not be in range.
func Prefetch[T any](s []T, at []int32) { PrefetchRuns(s, 1, at) }

// PrefetchRuns is Prefetch for the runs of so many elements that s consists of. Of a long one it asks for both ends.
func PrefetchRuns[T any](s []T, run int, at []int32) {
	size := unsafe.Sizeof(s[0])
	if len(at) > 1 && len(s) > 0 && !Cached(len(s)*int(size)) {
		prefetchElements((*byte)(unsafe.Pointer(&s[0])), uintptr(run)*size, uintptr(run)*size-1, &at[0], len(at))
	}
}

// PrefetchAt asks for the start of one value.
func PrefetchAt[T any](p *T) { prefetchByte((*byte)(unsafe.Pointer(p))) }
