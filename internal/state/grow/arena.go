package grow

import (
	"math/bits"
	"unsafe"
)

// An Arena makes slices of which each key has one. It cuts the short ones from slabs, which
// can have huge pages and spare the collector an object for each key, and it keeps those that
// are freed for reuse. The zero value is ready to use.
//
// Lengths that round up to the same power of two must be equal.
type Arena[T any] struct {
	slab                []T
	free                [arenaClasses][][]T // by the bits of the last index
	slabs, apart, lists int                 // bytes
}

const (
	arenaClasses = 11
	maxSlab      = 8 * hugePage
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
		bytes := a.slabs / 4
		if a.slabs >= hugePage {
			bytes = min(a.slabs+hugePage, maxSlab) // large enough to hold whole pages, wherever it starts
		}
		a.slab = Make[T](max(n, bytes/size))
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
		a.lists -= Bytes(a.free[class])
		a.free[class] = append(a.free[class], s)
		a.lists += Bytes(a.free[class])
	}
}

// Size returns the bytes that the arena has handed out and still holds. The rest of its newest
// slab has not been touched.
func (a *Arena[T]) Size() int { return a.slabs - Bytes(a.slab) + a.apart + a.lists }
