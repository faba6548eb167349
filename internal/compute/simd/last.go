package simd

import "unsafe"

// LastPositions sets last[c] to the last i at which codes[i] is c, and leaves it
// alone if there is none. It panics if a code is out of range.
func LastPositions(last, codes []int32) {
	i := 0
	if InRange32(codes, int32(len(last))) { // checking all at once doubles the speed of the loop
		base := unsafe.Pointer(unsafe.SliceData(last))
		set := func(code int32, i int) { *(*int32)(unsafe.Add(base, 4*uintptr(uint32(code)))) = int32(i) }
		for ; i+4 <= len(codes); i += 4 {
			four := (*[4]int32)(unsafe.Pointer(&codes[i]))
			set(four[0], i)
			set(four[1], i+1)
			set(four[2], i+2)
			set(four[3], i+3)
		}
	}
	for ; i < len(codes); i++ {
		last[codes[i]] = int32(i)
	}
}
