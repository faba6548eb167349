//go:build !amd64 || purego

package simd

// Go has no portable way to ask for memory without waiting for it.

func prefetchElements(*byte, uintptr, uintptr, *int32, int) {}
func prefetchByte(*byte)                                    {}
