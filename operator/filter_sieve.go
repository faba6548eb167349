package operator

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/simd"
)

// A sieve copies the rows of a batch that a mask keeps. The zero value is ready to use.
type sieve struct {
	dst, src [][]int64
}

// keep fills the builders with the count rows whose bit is set.
// Columns of 64-bit values without nulls, the usual kind, are compacted together.
func (s *sieve) keep(columns []*column.Vector, mask column.Bitmap, count int, builders []*column.Builder) {
	s.dst, s.src = s.dst[:0], s.src[:0]
	for c, v := range columns {
		// The kernel needs room for every row, so a builder is first grown to that.
		switch b, n := builders[c], v.Len(); {
		case v.Validity() == nil && v.Doubles() != nil:
			s.dst, s.src = append(s.dst, simd.Words(b.FillDoubles(n))), append(s.src, simd.Words(v.Doubles()))
			b.FillDoubles(count)
		case v.Validity() == nil && v.Longs() != nil:
			s.dst, s.src = append(s.dst, b.FillLongs(n)), append(s.src, v.Longs())
			b.FillLongs(count)
		default:
			b.Reset()
			b.AppendWhere(v, mask)
		}
	}
	if len(s.src) > 0 {
		simd.CompactEach64(s.dst, s.src, mask)
	}
}
