// Package grow sizes the flat slices that operators keep their state in.
package grow

import "unsafe"

// To returns s with at least n elements; those that it adds are fill.
func To[T any](s []T, n int, fill T) []T {
	if len(s) >= n {
		return s
	}
	old := len(s)
	s = Room(s, n-old)[:n]
	for i := old; i < n; i++ {
		s[i] = fill
	}
	return s
}

// Scratch returns n elements of unspecified value, in s's memory if they fit.
func Scratch[T any](s []T, n int) []T {
	if cap(s) >= n {
		return s[:n]
	}
	return enlarge(s[:0], n)[:n]
}

// Room returns s with the capacity for n more elements.
func Room[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return enlarge(s, len(s)+n)
}

// enlarge doubles, where append would creep up by a quarter. With many keys, much of the
// time goes to touching fresh memory, and smaller steps touch more of it in all.
func enlarge[T any](s []T, n int) []T {
	larger := Make[T](max(n, 2*cap(s)))
	return larger[:copy(larger, s)]
}

// Make is make for a slice that may be large and is visited at random.
func Make[T any](n int) []T {
	s := make([]T, n)
	if Bytes(s) >= hugePage {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), Bytes(s)))
	}
	return s
}

// Bytes returns the memory that s holds.
func Bytes[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

// Count returns 0, 1, 2... up to n, extending s, which is nil or an earlier result.
func Count(s []int32, n int) []int32 {
	for s = s[:cap(s)]; len(s) < n; {
		s = make([]int32, 2*n)
		for i := range s {
			s[i] = int32(i)
		}
	}
	return s[:n]
}
