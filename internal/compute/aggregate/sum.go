package aggregate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/moments"
	"github.com/weir/weir/internal/compute/term"
)

func count(call *term.Call) (column.Type, error) {
	if err := call.Arity(0, 1, "[x]"); err != nil {
		return 0, err
	}
	return Fold[int64, int64]{
		Add:    addCounts,
		Merge:  func(a, b *int64) { *a += *b },
		Result: func(n *int64) (int64, bool) { return *n, true },
	}.Define(call, column.Long)
}

func addCounts(counts []int64, rows *Rows) {
	for _, slot := range rows.Slots {
		counts[slot]++
	}
}

type total struct {
	sum float64
	n   int64
}

func addTotals(totals []total, rows *Rows) {
	xs := rows.Doubles(0)
	for i, slot := range rows.Slots[:len(xs)] {
		t := &totals[slot]
		t.sum += xs[i]
		t.n++
	}
}

func (a *total) merge(b *total) { a.sum, a.n = a.sum+b.sum, a.n+b.n }

func sum(call *term.Call) (column.Type, error) {
	if len(call.Args) == 1 && call.Args[0].Type == column.Long {
		return Fold[longTotal, int64]{Add: addLongTotals, Merge: (*longTotal).merge, Result: (*longTotal).result}.Define(call, column.Long)
	}
	result := func(t *total) (float64, bool) { return t.sum, t.n > 0 }
	return ofNumbers("x", Fold[total, float64]{Family: "total", Add: addTotals, Merge: (*total).merge, Result: result})(call)
}

func avg(call *term.Call) (column.Type, error) {
	result := func(t *total) (float64, bool) { return t.sum / float64(t.n), t.n > 0 }
	return ofNumbers("x", Fold[total, float64]{Family: "total", Add: addTotals, Merge: (*total).merge, Result: result})(call)
}

type longTotal struct {
	sum  moments.LongSum
	seen bool
}

func addLongTotals(totals []longTotal, rows *Rows) {
	xs := values[int64](rows)
	for i, slot := range rows.Slots {
		t := &totals[slot]
		t.sum, t.seen = t.sum.Add(xs[i]), true
	}
}

func (a *longTotal) merge(b *longTotal) { a.sum, a.seen = a.sum.Merge(b.sum), a.seen || b.seen }

func (a *longTotal) result() (int64, bool) {
	sum, fits := a.sum.Long()
	return sum, fits && a.seen
}

type product struct {
	value float64
	seen  bool
}

func prod(call *term.Call) (column.Type, error) {
	return ofNumbers("x", Fold[product, float64]{
		Empty:  product{value: 1},
		Add:    addProducts,
		Merge:  func(a, b *product) { a.value, a.seen = a.value*b.value, a.seen || b.seen },
		Result: func(p *product) (float64, bool) { return p.value, p.seen },
	})(call)
}

func addProducts(products []product, rows *Rows) {
	xs := rows.Doubles(0)
	for i, slot := range rows.Slots {
		p := &products[slot]
		p.value, p.seen = p.value*xs[i], true
	}
}
