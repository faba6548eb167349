package merge

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// sortedRun is a span of rows that are in order.
type sortedRun struct {
	columns []*column.Vector
	span
}

// words returns the values of a 64-bit column.
func (s sortedRun) words(c int) []int64 {
	if v := s.columns[c]; v.Type() == column.Double {
		return simd.Words(v.Doubles()[s.from:s.to])
	}
	return s.columns[c].Longs()[s.from:s.to]
}

// pairMerger merges two runs where they lie. Their order is a bit a row, set for
// the second run, so a column is two streams to read rather than a gather.
type pairMerger struct {
	mask      column.Bitmap
	dst, a, b [][]int64
}

// plainColumns reports whether two sets of columns have only values of a fixed
// width, no nulls, and symbols whose codes agree.
func plainColumns(a, b []*column.Vector) bool {
	for c, v := range a {
		if t := v.Type(); t == column.String || t == column.Bool || v.Validity() != nil || b[c].Validity() != nil ||
			t == column.Symbol && !v.Dictionary().SharesCodes(b[c].Dictionary()) {
			return false
		}
	}
	return true
}

// order merges on a column, ties to a. The result is valid until the next call.
func (m *pairMerger) order(a, b sortedRun, using int) column.Bitmap {
	m.mask = grow.Scratch(m.mask, (a.len()+b.len()+7)/8)
	simd.MergeMask(m.mask, a.words(using), b.words(using))
	return m.mask
}

// emit sends the merge of two runs of plain columns, which it builds in dst.
func (m *pairMerger) emit(a, b sortedRun, using int, dst *table.Builder, out operator.Output) error {
	mask, total := m.order(a, b, using), a.len()+b.len()
	for done := 0; done < total; done += chunkRows {
		n, mask := min(total-done, chunkRows), mask[done/8:]
		fromB := mask.Count(n)
		a.to, b.to = a.from+n-fromB, b.from+fromB
		m.fill(dst, a, b, mask)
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

func (m *pairMerger) fill(dst *table.Builder, a, b sortedRun, mask column.Bitmap) {
	n := a.len() + b.len()
	m.dst, m.a, m.b = m.dst[:0], m.a[:0], m.b[:0]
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
			m.dst = append(m.dst, simd.Words(to.FillDoubles(n)))
		default:
			m.dst = append(m.dst, to.FillLongs(n))
		}
		m.a, m.b = append(m.a, a.words(c)), append(m.b, b.words(c))
	}
	simd.Weave64(m.dst, m.a, m.b, mask)
	clear(m.a) // one run is borrowed
	clear(m.b)
}
