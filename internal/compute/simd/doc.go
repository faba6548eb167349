// Package simd holds the innermost loops over plain slices. A mask has one bit
// per value, least significant first, as in Arrow.
//
// Every kernel has a portable loop. On amd64, unless built with -tags purego,
// assembly takes the whole blocks of 8 values at the front (pairs of blocks, with
// AVX-512) and leaves the rest to that loop; all give the same bits. Where AVX-512
// would gain nothing, that level uses the AVX2 kernel. The assembly is written by ./gen.
//
// To add an instruction set, add a level, its detection and its cases in
// dispatch_amd64.go, and a file in ./gen. The tests and benchmarks run every
// level that the CPU has, and .ci/avx512 runs the tests on an emulated one.
package simd

//go:generate go -C gen run . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg simd avx2
//go:generate go -C gen run . -out ../avx512_amd64.s -stubs ../avx512_amd64.go -pkg simd avx512

// A level is an instruction set. Each one includes those before it.
type level uint8

const (
	portable level = iota
	avx2
	avx512
)

// block is the number of values that assembly takes at a time: one mask byte.
const block = 8

// best is the highest level that this CPU has.
var best = detect()
