package order

import (
	"cmp"
	"math"

	"github.com/weir/weir/column"
)

// Prefixes sets dst[i] to a number that orders row from+i by one key, as far as 64 bits
// can: a row with a smaller one comes first, and rows with equal ones must be compared.
func Prefixes(dst []uint64, key Key, columns []*column.Vector, from int) {
	v := columns[key.Column]
	var flip uint64
	if key.Descending {
		flip = math.MaxUint64
	}
	switch v.Type() {
	case column.Symbol, column.String:
		for i := range dst {
			dst[i] = textWord(v.Bytes(from+i)) ^ flip
		}
	case column.Double:
		for i, x := range v.Doubles()[from:][:len(dst)] {
			dst[i] = doubleWord(x) ^ flip
		}
	case column.Bool:
		for i := range dst {
			dst[i] = boolWord(v.Bools().Get(from+i)) ^ flip
		}
	default:
		flip ^= signBit
		for i, x := range v.Longs()[from:][:len(dst)] {
			dst[i] = uint64(x) ^ flip
		}
	}
	if valid := v.Validity(); valid != nil {
		for i := range dst {
			if !valid.Get(from + i) {
				dst[i] = math.MaxUint64
			}
		}
	}
}

// CompareDoubles orders two numbers as [Sort] would.
func CompareDoubles(a, b float64) int { return cmp.Compare(doubleWord(a), doubleWord(b)) }
