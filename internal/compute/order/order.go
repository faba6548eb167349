// Package order sorts and compares rows by several columns.
//
// Nulls come last in either direction. Text is ordered by its bytes, false is
// before true, 0 equals -0, and NaN is above every number.
package order

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/suggest"
)

// Key is one column of an order.
type Key struct {
	Column     int // its position
	Descending bool
}

// Split takes the direction off a term such as "volume desc" or "sym asc".
func Split(term string) (name string, descending bool) {
	term = strings.TrimSpace(term)
	at := strings.LastIndexAny(term, " \t")
	direction := strings.ToLower(term[at+1:])
	if at < 0 || direction != "asc" && direction != "desc" {
		return term, false
	}
	return strings.TrimSpace(term[:at]), direction == "desc"
}

// Parse finds terms such as "volume desc" among the names of the columns. A term
// that is itself a name means that column, ascending.
func Parse(terms, names []string) ([]Key, error) {
	keys := make([]Key, len(terms))
	for i, name := range terms {
		if !slices.Contains(names, name) {
			name, keys[i].Descending = Split(name)
		}
		keys[i].Column = slices.Index(names, name)
		if keys[i].Column < 0 {
			return nil, cmp.Or(CheckMinus(name, names), suggest.Missing("column", name, names))
		}
	}
	return keys, nil
}

// CheckMinus explains a term that is no column because it asks for a descending
// order as some other tools do, with a minus. It returns nil for any other.
func CheckMinus(term string, names []string) error {
	name, hasMinus := strings.CutPrefix(term, "-")
	if !hasMinus || !slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("no column %q (for the largest first, write %q)", term, name+" desc")
}

// Compare orders row i of a against row j of b, whose key columns have the same
// types, as [Sort] would. It is 0 for rows that tie.
func Compare(keys []Key, a []*column.Vector, i int, b []*column.Vector, j int) int {
	for _, key := range keys {
		v, w := a[key.Column], b[key.Column]
		switch vNull, wNull := v.IsNull(i), w.IsNull(j); {
		case vNull && wNull:
			continue
		case vNull:
			return 1
		case wNull:
			return -1
		}
		if c := compareValues(v, i, w, j); c != 0 {
			if key.Descending {
				return -c
			}
			return c
		}
	}
	return 0
}

func compareValues(v *column.Vector, i int, w *column.Vector, j int) int {
	switch v.Type() {
	case column.Symbol, column.String:
		return bytes.Compare(v.Bytes(i), w.Bytes(j))
	case column.Double:
		return CompareDoubles(v.Doubles()[i], w.Doubles()[j])
	case column.Bool:
		return cmp.Compare(boolWord(v.Bools().Get(i)), boolWord(w.Bools().Get(j)))
	}
	return cmp.Compare(v.Longs()[i], w.Longs()[j])
}

// A word is a value as an unsigned number with the same order.

const signBit = 1 << 63

func doubleWord(x float64) uint64 {
	switch {
	case math.IsNaN(x):
		return math.MaxUint64
	case x == 0:
		return signBit
	}
	word := math.Float64bits(x)
	return word ^ (uint64(int64(word)>>63) | signBit)
}

func boolWord(x bool) uint64 {
	if x {
		return 1
	}
	return 0
}

// textStep is how many bytes of a text one word holds.
const textStep = 7

// textWord is the first textStep bytes of a text, then its length, or textStep+1 if it goes on.
func textWord(text []byte) (word uint64) {
	for i, c := range text[:min(len(text), textStep)] {
		word |= uint64(c) << (56 - 8*i)
	}
	return word | uint64(min(len(text), textStep+1))
}
