//go:build race || purego

package dense

// At returns &s[i], which must exist.
func At[T any](s []T, i int32) *T { return &s[i] }
