package grow

import (
	"runtime"
	"unsafe"
)

// CacheBytes is about how much state stays in the cache from batch to batch.
const CacheBytes = 1 << 19

// Touch reads the elements at some positions, if s is too large for the cache. In so short a
// loop the misses overlap, as they would not in the work that follows.
func Touch[T any](s []T, positions []int32) {
	if Bytes(s) < CacheBytes/4 {
		return
	}
	var read byte
	for _, p := range positions {
		first := unsafe.Pointer(&s[p])
		read += *(*byte)(first) + *(*byte)(unsafe.Add(first, unsafe.Sizeof(s[0])-1))
	}
	runtime.KeepAlive(read)
}
