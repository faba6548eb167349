package aggregate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/onerow"
)

// An outlet takes the results of one call.
type outlet struct {
	emitted *column.Builder
	shown   *onerow.Cell
}

// A typedOutlet is an outlet for results that are held as an R.
type typedOutlet[R Value] struct {
	outlet
	put func(*column.Builder, R)
	set func(*onerow.Cell, R)
}

func typed[R Value](o outlet) typedOutlet[R] {
	var put, set any = (*column.Builder).AppendLong, (*onerow.Cell).SetLong
	switch o.emitted.Type() {
	case column.Double:
		put, set = (*column.Builder).AppendDouble, (*onerow.Cell).SetDouble
	case column.Symbol, column.String:
		put, set = (*column.Builder).AppendText, (*onerow.Cell).SetText
	case column.Bool:
		put = func(b *column.Builder, x int64) { b.AppendBool(x != 0) }
	}
	return typedOutlet[R]{o, put.(func(*column.Builder, R)), set.(func(*onerow.Cell, R))}
}
