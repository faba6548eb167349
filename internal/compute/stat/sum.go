package stat

import (
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/running"
)

func count(c *call) (column.Type, error) {
	c.counts = true
	return fold(c, column.Long, reduce.Fold[int64, struct{}, int64]{
		Family: "count", Read: reduce.Nothing,
		Add:    func(n *int64, _ struct{}, _ reduce.At) { *n++ },
		AddAll: addCounts,
		Merge:  func(a, b *int64) { *a += *b },
		Result: func(n *int64) (int64, bool) { return *n, true },
	}, c.Args[c.at:min(c.at+1, len(c.Args))]...)
}

func addCounts(counts []int64, slots []int32, _ *reduce.Rows) {
	for _, slot := range slots {
		counts[slot]++
	}
}

func sum(c *call) (column.Type, error) {
	if err := c.Want(c.at, column.Double, column.Long, column.Bool); err != nil {
		return 0, err
	}
	if c.arg(0).Type == column.Double {
		c.fused = running.FusedSum
		return ofNumbers(c, 1, totals(func(t *total) (float64, bool) { return t.Sum, t.N > 0 }))
	}
	if c.frame != nil {
		defer running.NoteLongSum(c.Call, c.frame.For(false))
	}
	return fold(c, column.Long, reduce.Fold[longTotal, int64, int64]{
		Family: "longTotal", Read: reduce.Values[int64],
		Add: (*longTotal).add, AddAll: addLongTotals, Merge: (*longTotal).merge, Result: (*longTotal).result,
	}, c.arg(0))
}

func avg(c *call) (_ column.Type, err error) {
	if c.arg(0).Type == column.Bool {
		if c.Args[c.at], err = c.Apply("double", c.arg(0)); err != nil {
			return 0, err
		}
	}
	c.fused = running.FusedAvg
	return ofNumbers(c, 1, totals(func(t *total) (float64, bool) { return t.Sum / float64(t.N), t.N > 0 }))
}

type total struct {
	Sum float64
	N   int64
}

func totals(result func(*total) (float64, bool)) reduce.Fold[total, float64, float64] {
	return reduce.Fold[total, float64, float64]{
		Family: "total", Read: reduce.Values[float64],
		Add: (*total).add, AddAll: addTotals, Merge: (*total).merge, Result: result,
	}
}

func (t *total) add(x float64, _ reduce.At) { t.Sum, t.N = t.Sum+x, t.N+1 }
func (t *total) merge(u *total)             { t.Sum, t.N = t.Sum+u.Sum, t.N+u.N }

func addTotals(totals []total, slots []int32, rows *reduce.Rows) {
	xs := rows.Doubles(0)[:len(slots)]
	if !rows.InRuns {
		for i, x := range xs {
			totals[slots[i]].add(x, reduce.At{})
		}
		return
	}
	for i := 0; i < len(slots); {
		slot, from := slots[i], i
		sum := totals[slot].Sum
		for ; i < len(slots) && slots[i] == slot; i++ {
			sum += xs[i]
		}
		totals[slot] = total{sum, totals[slot].N + int64(i-from)}
	}
}

// longTotal sums integers in 128 bits, so that only the result can overflow.
type longTotal struct {
	High int64
	Low  uint64
	Seen bool
}

func (t *longTotal) add(x int64, _ reduce.At) {
	low, carry := bits.Add64(t.Low, uint64(x), 0)
	t.High, t.Low, t.Seen = t.High+x>>63+int64(carry), low, true
}

func (t *longTotal) merge(u *longTotal) {
	low, carry := bits.Add64(t.Low, u.Low, 0)
	t.High, t.Low, t.Seen = t.High+u.High+int64(carry), low, t.Seen || u.Seen
}

func (t *longTotal) result() (int64, bool) { return int64(t.Low), t.Seen && t.High == int64(t.Low)>>63 }

func addLongTotals(totals []longTotal, slots []int32, rows *reduce.Rows) {
	for i, x := range reduce.Column[int64](rows, 0)[:len(slots)] {
		totals[slots[i]].add(x, reduce.At{})
	}
}

type product struct {
	Value float64
	Seen  bool
}

func prod(c *call) (column.Type, error) {
	return ofNumbers(c, 1, reduce.Fold[product, float64, float64]{
		Family: "product", Empty: product{Value: 1}, Read: reduce.Values[float64],
		Add:    func(p *product, x float64, _ reduce.At) { p.Value, p.Seen = p.Value*x, true },
		Merge:  func(a, b *product) { a.Value, a.Seen = a.Value*b.Value, a.Seen || b.Seen },
		Result: func(p *product) (float64, bool) { return p.Value, p.Seen },
	})
}

type weighted struct {
	Sum, Weight float64
	Seen        bool
}

func weigh(result func(*weighted) (float64, bool)) func(*call) (column.Type, error) {
	return func(c *call) (column.Type, error) {
		return ofNumbers(c, 2, reduce.Fold[weighted, reduce.Pair, float64]{
			Family: "weighted", Read: reduce.Pairs,
			Add: (*weighted).add, AddAll: addWeighted, Merge: (*weighted).merge, Result: result,
		})
	}
}

func (a *weighted) add(p reduce.Pair, _ reduce.At) {
	a.Sum, a.Weight, a.Seen = a.Sum+float64(p.X*p.Y), a.Weight+p.Y, true
}

func (a *weighted) merge(b *weighted) {
	a.Sum, a.Weight, a.Seen = a.Sum+b.Sum, a.Weight+b.Weight, a.Seen || b.Seen
}

func (a *weighted) sum() (float64, bool) { return a.Sum, a.Seen }
func (a *weighted) avg() (float64, bool) { return a.Sum / a.Weight, a.Weight != 0 }

func addWeighted(states []weighted, slots []int32, rows *reduce.Rows) {
	xs, ws := rows.Doubles(0)[:len(slots)], rows.Doubles(1)[:len(slots)]
	if !rows.InRuns {
		for i, slot := range slots {
			states[slot].add(reduce.Pair{X: xs[i], Y: ws[i]}, reduce.At{})
		}
		return
	}
	for i := 0; i < len(slots); {
		slot := slots[i]
		sum, weight := states[slot].Sum, states[slot].Weight
		for ; i < len(slots) && slots[i] == slot; i++ {
			sum, weight = sum+float64(xs[i]*ws[i]), weight+ws[i]
		}
		states[slot] = weighted{sum, weight, true}
	}
}
