// Package simd holds the innermost loops over plain slices. A mask has one bit
// per value, least significant first, as in Arrow.
package simd
