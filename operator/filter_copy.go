package operator

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

// A maskCopier copies the rows of a batch that a mask keeps. The zero value is ready to use.
//
// Columns of 64-bit values without nulls, the usual kind, are compacted together,
// and need only as much of the mask as they have reached. The rest wait for the end.
type maskCopier struct {
	simd.Compactor
	columns  []*column.Vector
	builders []*column.Builder
}

func (s *maskCopier) begin(columns []*column.Vector, builders []*column.Builder) {
	s.columns, s.builders = columns, builders
	s.Reset()
	for c, v := range columns {
		switch {
		case v.Validity() == nil && v.Doubles() != nil:
			s.Add(simd.Words(builders[c].FillDoubles(v.Len())), simd.Words(v.Doubles()))
		case v.Validity() == nil && v.Longs() != nil:
			s.Add(builders[c].FillLongs(v.Len()), v.Longs())
		}
	}
}

// finish leaves in the builders the count rows, out of all, whose bit is set.
func (s *maskCopier) finish(mask column.Bitmap, count, all int) {
	s.Advance(mask, all)
	for c, v := range s.columns {
		switch b := s.builders[c]; {
		case v.Validity() == nil && v.Doubles() != nil:
			b.FillDoubles(count)
		case v.Validity() == nil && v.Longs() != nil:
			b.FillLongs(count)
		default:
			b.Reset()
			b.AppendWhere(v, mask)
		}
	}
}
