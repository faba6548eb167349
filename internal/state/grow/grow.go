// Package grow sizes the flat slices that operators keep their state in.
package grow

// To returns s with at least n elements; those that it adds are fill.
func To[T any](s []T, n int, fill T) []T {
	if len(s) >= n {
		return s
	}
	old := len(s)
	s = resize(s, n)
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
	return resize(s[:0], n)
}

// resize grows by half, where append would creep up by a quarter and copy more.
func resize[T any](s []T, n int) []T {
	if cap(s) >= n {
		return s[:n]
	}
	larger := make([]T, n, max(n, cap(s)+cap(s)/2))
	copy(larger, s)
	return larger
}
