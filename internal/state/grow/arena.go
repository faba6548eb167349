package grow

import (
	"math/bits"
	"unsafe"
)

// An Arena makes slices of which each key has one. It cuts the short ones from slabs, which
// spares the collector an object for each key, and keeps those that are freed for reuse.
// The zero value is ready to use.
//
// Lengths that round up to the same power of two must be equal.
type Arena[T any] struct {
	slab         []T
	free         [arenaClasses][][]T // by the bits of the last index
	slabs, apart int                 // bytes
}

const (
	arenaClasses = 8
	maxSlab      = 2 * hugePage
)

// Make returns n > 0 zero elements.
func (a *Arena[T]) Make(n int) []T {
	size, class := int(unsafe.Sizeof(*new(T))), bits.Len(uint(n-1))
	if class >= arenaClasses {
		a.apart += n * size
		return make([]T, n)
	}
	if free := a.free[class]; len(free) > 0 {
		a.free[class] = free[:len(free)-1]
		return free[len(free)-1]
	}
	if len(a.slab) < n {
		a.slab = Make[T](max(n, min(a.slabs/4, maxSlab)/size))
		a.slabs += Bytes(a.slab)
	}
	s := a.slab[:n:n]
	a.slab = a.slab[n:]
	return s
}

// Free takes back what Make returned, or nil.
func (a *Arena[T]) Free(s []T) {
	switch class := bits.Len(uint(len(s) - 1)); {
	case len(s) == 0:
	case class >= arenaClasses:
		a.apart -= Bytes(s)
	default:
		clear(s)
		a.free[class] = append(a.free[class], s)
	}
}

// Size returns the bytes that the arena and its slices hold.
func (a *Arena[T]) Size() int {
	size := a.slabs + a.apart
	for _, free := range a.free {
		size += Bytes(free)
	}
	return size
}
