//go:build !race && !purego

package dense

import "unsafe"

// At returns &s[i], which must exist.
func At[T any](s []T, i int32) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), uintptr(uint32(i))*unsafe.Sizeof(s[0])))
}
