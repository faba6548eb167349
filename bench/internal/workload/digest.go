package workload

import (
	"context"
	"fmt"
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// Digest sums up a result, so that two can be compared without keeping either.
type Digest struct {
	ordered bool
	rows    int
	sums    [6]float64
}

// add takes a row's values, with 0 for null and its length for a text.
func (d *Digest) add(values ...float64) {
	weight := 1.0
	d.rows++
	if d.ordered {
		weight = float64(1 + d.rows%97)
	}
	for i, x := range values {
		d.sums[i] += weight * x
	}
}

func number(v *column.Vector, row int) float64 {
	switch {
	case v.IsNull(row):
		return 0
	case v.Type() == column.Double:
		return v.Doubles()[row]
	case v.Type() == column.Bool:
		return float64(v.Bools()[row/8] >> (row % 8) & 1)
	case v.Type().IsText():
		return float64(len(v.Bytes(row)))
	}
	return float64(v.Longs()[row])
}

// Check runs the workload through weir and as plain Go, and compares the results.
func (w Workload) Check(ctx context.Context, d *Data, workers int) error {
	got, values := Digest{ordered: w.ordered}, make([]float64, len(w.checked))
	err := w.Run(ctx, d, workers, func(s *dag.Stream) {
		s.Each(func(_ context.Context, b table.Batch) error {
			columns := make([]*column.Vector, len(w.checked))
			for i, name := range w.checked {
				columns[i] = b.Column(name)
			}
			for row := range b.Len() {
				for i, v := range columns {
					values[i] = number(v, row)
				}
				got.add(values...)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	want := w.Plain(d)
	if got.rows != want.rows {
		return fmt.Errorf("%s: weir gives %d rows, and plain Go %d", w.Name, got.rows, want.rows)
	}
	for i, name := range w.checked {
		if !(math.Abs(got.sums[i]-want.sums[i]) <= 1e-10*math.Abs(want.sums[i])) {
			return fmt.Errorf("%s: %s sums to %v in weir, and to %v in plain Go", w.Name, name, got.sums[i], want.sums[i])
		}
	}
	return nil
}
