package merge

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// strand is a span of rows that are in order.
type strand struct {
	columns []*column.Vector
	span
}

// words returns the values of a 64-bit column.
func (s strand) words(c int) []int64 {
	if v := s.columns[c]; v.Type() == column.Double {
		return simd.Words(v.Doubles()[s.from:s.to])
	}
	return s.columns[c].Longs()[s.from:s.to]
}

// weaver merges two strands where they lie. Their order is a bit a row, set for
// the second strand, so a column is two streams to read rather than a gather.
type weaver struct {
	mask      column.Bitmap
	dst, a, b [][]int64
}

// weavable reports whether two sets of columns have only values of a fixed
// width, no nulls, and symbols whose codes agree.
func weavable(a, b []*column.Vector) bool {
	for c, v := range a {
		if t := v.Type(); t == column.String || t == column.Bool || v.Validity() != nil || b[c].Validity() != nil ||
			t == column.Symbol && !v.Dictionary().SharesCodes(b[c].Dictionary()) {
			return false
		}
	}
	return true
}

// order merges on a column, ties to a. The result is valid until the next call.
func (w *weaver) order(a, b strand, using int) column.Bitmap {
	w.mask = grow.Scratch(w.mask, (a.len()+b.len()+7)/8)
	simd.MergeMask(w.mask, a.words(using), b.words(using))
	return w.mask
}

// emit sends the merge of two weavable strands, which it builds in dst.
func (w *weaver) emit(a, b strand, using int, dst *table.Builder, out operator.Output) error {
	mask, total := w.order(a, b, using), a.len()+b.len()
	for done := 0; done < total; done += chunkRows {
		n, mask := min(total-done, chunkRows), mask[done/8:]
		fromB := mask.Count(n)
		a.to, b.to = a.from+n-fromB, b.from+fromB
		w.fill(dst, a, b, mask)
		a.from, b.from = a.to, b.to
		batch, err := dst.Batch()
		if err == nil {
			err = out.Emit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *weaver) fill(dst *table.Builder, a, b strand, mask column.Bitmap) {
	n := a.len() + b.len()
	w.dst, w.a, w.b = w.dst[:0], w.a[:0], w.b[:0]
	for c, to := range dst.Columns() {
		switch x, y := a.columns[c], b.columns[c]; to.Type() {
		case column.Symbol:
			dict := x.Dictionary()
			if y.Dictionary().Len() > dict.Len() {
				dict = y.Dictionary()
			}
			simd.Weave32(to.FillCodes(n, dict), x.Codes()[a.from:a.to], y.Codes()[b.from:b.to], mask)
			continue
		case column.Double:
			w.dst = append(w.dst, simd.Words(to.FillDoubles(n)))
		default:
			w.dst = append(w.dst, to.FillLongs(n))
		}
		w.a, w.b = append(w.a, a.words(c)), append(w.b, b.words(c))
	}
	simd.Weave64(w.dst, w.a, w.b, mask)
	clear(w.a) // one strand is borrowed
	clear(w.b)
}
