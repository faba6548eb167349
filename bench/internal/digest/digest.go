// Package digest compares large results without keeping them.
package digest

import (
	"fmt"
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// A Digest sums up rows in any order, so that a result can be checked against one that is not kept.
//
// All but the DOUBLE values must be equal, and so must the places of the nulls. They are hashed by
// row. Each DOUBLE column is summed with a weight from -1 to 1 that comes from its row's hash, so a
// value in the wrong row shows, and rounding errors do not add up. Among 4 million values, one that is
// wrong in its fourth digit is noticed. NaN counts as null, since Polars gives it for 0/0.
type Digest struct {
	Rows    int
	Hash    uint64
	Columns map[string]columnDigest
}

type columnDigest struct {
	Hash         uint64
	Sum, Squares float64
}

// tolerance is relative to the root of a column's sum of squares.
const tolerance = 1e-8

// Of covers the named columns, and the order of the rows if that is asked for.
func Of(rows table.Rows, names []string, ordered bool) Digest {
	d := Digest{Columns: map[string]columnDigest{}}
	for b := range rows.Batches() {
		hashes := make([]uint64, b.Len())
		for row := range hashes {
			if ordered {
				hashes[row] = uint64(d.Rows + row)
			}
		}
		for _, name := range names {
			c, v := d.Columns[name], b.Column(name)
			for row := range hashes {
				h := Mix(exactPart(v, row))
				c.Hash += h
				hashes[row] = Mix(hashes[row] + h)
			}
			d.Columns[name] = c
		}
		for _, name := range names {
			if v := b.Column(name); v.Type() == column.Double {
				d.Columns[name] = d.Columns[name].addDoubles(v, hashes)
			}
		}
		for _, h := range hashes {
			d.Hash += h
		}
		d.Rows += b.Len()
	}
	return d
}

func (c columnDigest) addDoubles(v *column.Vector, hashes []uint64) columnDigest {
	for row, x := range v.Doubles() {
		if !v.IsNull(row) && !math.IsNaN(x) {
			c.Sum += x * float64(int64(hashes[row])) / math.MaxInt64
			c.Squares += x * x
		}
	}
	return c
}

func exactPart(v *column.Vector, row int) (h uint64) {
	switch {
	case v.IsNull(row) || v.Type() == column.Double && math.IsNaN(v.Doubles()[row]):
		return 1 << 63
	case v.Type().IsText():
		for _, b := range v.Bytes(row) {
			h = h*0x100000001b3 + uint64(b) + 1
		}
	case v.Type() == column.Bool:
		if v.Bools().Get(row) {
			return 1
		}
	case v.Type() != column.Double:
		return uint64(v.Longs()[row])
	}
	return h
}

// Mix is SplitMix64's step. It maps different numbers to different ones.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Compare says how other differs from weir's digest.
func (d Digest) Compare(other Digest) error {
	if d.Rows != other.Rows {
		return fmt.Errorf("%d rows, and weir has %d", other.Rows, d.Rows)
	}
	for name, c := range d.Columns {
		if c.Hash != other.Columns[name].Hash {
			return fmt.Errorf("other values or nulls in %s than weir has", name)
		}
	}
	if d.Hash != other.Hash {
		return fmt.Errorf("weir's values, but not in the same %d rows", d.Rows)
	}
	for name, c := range d.Columns {
		if sum := other.Columns[name].Sum; !(math.Abs(c.Sum-sum) <= tolerance*math.Sqrt(c.Squares)) {
			return fmt.Errorf("a weighted sum of %v in %s, and weir has %v", sum, name, c.Sum)
		}
	}
	return nil
}
