package reactive

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// A share is the results for some rows of a run.
type share struct {
	mask    column.Bitmap // which rows
	results []*column.Vector
}

// A weaver puts some columns of the shares' results back in the rows' order.
type weaver struct {
	shares  []*share // its own worker's first
	strands []strand

	dst, own, other [][]int64 // the columns that a kernel weaves

	everyRow, rows []int32
	places         []int32 // where each row is in the shares, joined end to end
}

// A strand is one of a weaver's columns.
type strand struct {
	at            int // among the results
	joined, woven *column.Builder
}

// add gives w another column, and returns the vector that each weave leaves it in.
func (w *weaver) add(at int, t column.Type) *column.Vector {
	s := strand{at, column.NewBuilder(t), column.NewBuilder(t)}
	w.strands = append(w.strands, s)
	return s.woven.Vector()
}

func (w *weaver) weave(rows int) {
	w.dst, w.own, w.other, w.places = w.dst[:0], w.own[:0], w.other[:0], w.places[:0]
	for _, s := range w.strands {
		if !w.leaveToKernel(s, rows) {
			w.gather(s, rows)
		}
		s.woven.Vector() // brings it up to date
	}
	if len(w.dst) > 0 {
		simd.Weave64(w.dst, w.other, w.own, w.shares[0].mask)
	}
}

// leaveToKernel takes a column of numbers, in two shares and without nulls.
func (w *weaver) leaveToKernel(s strand, rows int) bool {
	own, other := w.shares[0].results[s.at], w.shares[1].results[s.at]
	if len(w.shares) > 2 || own.Validity() != nil || other.Validity() != nil {
		return false
	}
	switch own.Type() {
	case column.Double:
		w.dst = append(w.dst, simd.Words(s.woven.FillDoubles(rows)))
		w.own, w.other = append(w.own, simd.Words(own.Doubles())), append(w.other, simd.Words(other.Doubles()))
	case column.Long, column.Timestamp:
		w.dst = append(w.dst, s.woven.FillLongs(rows))
		w.own, w.other = append(w.own, own.Longs()), append(w.other, other.Longs())
	default:
		return false
	}
	return true
}

// gather weaves any column. Copying the shares whole is much faster than picking
// values out of another core's cache.
func (w *weaver) gather(s strand, rows int) {
	if len(w.places) == 0 {
		w.findPlaces(rows)
	}
	s.joined.Reset()
	for _, from := range w.shares {
		s.joined.AppendRange(from.results[s.at], 0, from.results[s.at].Len())
	}
	s.woven.Reset()
	s.woven.AppendRows(s.joined.Vector(), w.places)
}

func (w *weaver) findPlaces(rows int) {
	for len(w.everyRow) < rows {
		w.everyRow = append(w.everyRow, int32(len(w.everyRow)))
	}
	w.rows, w.places = grow.Scratch(w.rows, rows), grow.Scratch(w.places, rows)
	places, place := w.places, int32(0)
	for _, from := range w.shares {
		for _, row := range w.rows[:simd.Compact32(w.rows, w.everyRow[:rows], from.mask)] {
			places[row] = place
			place++
		}
	}
}
