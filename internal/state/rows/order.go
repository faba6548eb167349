package rows

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
)

// Compare is order.Compare for the rows in two slots.
func (s *Store) Compare(keys []order.Key, a, b int32) int {
	for _, key := range keys {
		switch aNull, bNull := s.IsNull(a, key.Column), s.IsNull(b, key.Column); {
		case aNull && bNull:
			continue
		case aNull:
			return 1
		case bNull:
			return -1
		}
		if c := s.compareCells(key.Column, a, b); c != 0 {
			if key.Descending {
				return -c
			}
			return c
		}
	}
	return 0
}

// CompareAll is Compare by every column in turn, ascending.
func (s *Store) CompareAll(a, b int32) (result int) {
	for c := 0; c < len(s.columns) && result == 0; c++ {
		result = s.Compare([]order.Key{{Column: c}}, a, b)
	}
	return result
}

func (s *Store) compareCells(c int, a, b int32) int {
	f, x, y := &s.columns[c], s.Long(a, c), s.Long(b, c)
	switch {
	case x == y:
		return 0
	case f.typ == column.Symbol:
		dictionary := f.dictionary()
		return strings.Compare(dictionary.Value(int32(x)), dictionary.Value(int32(y)))
	case f.typ == column.String:
		return bytes.Compare(f.stringAt(x), f.stringAt(y))
	case f.typ == column.Double:
		return order.CompareDoubles(s.Double(a, c), s.Double(b, c))
	}
	return cmp.Compare(x, y)
}

// Alike reports whether the rows in two slots are the same in every column, as by column.Vector.Same.
func (s *Store) Alike(a, b int32) bool {
	for c := range s.columns {
		switch null := s.IsNull(a, c); {
		case null != s.IsNull(b, c):
			return false
		case null || s.Long(a, c) == s.Long(b, c):
		case s.columns[c].typ == column.Double:
			if !math.IsNaN(s.Double(a, c)) || !math.IsNaN(s.Double(b, c)) {
				return false
			}
		case s.compareCells(c, a, b) != 0:
			return false
		}
	}
	return true
}
