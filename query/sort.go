package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/table"
)

// Sort orders the rows by some columns, as in Sort("volume desc", "sym"). Nulls come last
// in either direction, NaN is above every number, and rows that tie keep their order.
func (q Query) Sort(by ...string) Query {
	by = slices.Clone(by)
	return q.then("sort", func(in stream) (stream, error) {
		if len(by) == 0 {
			return stream{}, errors.New(`name the columns to order by, as in "volume desc"`)
		}
		keys, err := order.Parse(by, in.schema.Names())
		return stream{in.schema, func(to sink) error {
			all, err := in.collect()
			if err != nil {
				return err
			}
			sorted := table.NewBuilder(in.schema)
			for rows := range slices.Chunk(order.Sort(keys, all.Columns()), batchRows) {
				sorted.Reset()
				sorted.AppendRows(all, rows)
				b, err := sorted.Batch()
				if err == nil {
					err = to(b)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}}, err
	})
}

// Head keeps the first n rows, and reads no more of its input than it needs.
func (q Query) Head(n int) Query {
	return q.then("head", func(in stream) (stream, error) {
		if n < 0 {
			return stream{}, fmt.Errorf("n is %d, but must not be negative", n)
		}
		return stream{in.schema, func(to sink) error {
			if n == 0 {
				return nil
			}
			wanted, enough := n, errors.New("head has its rows") // one of its own, since heads can follow each other
			err := in.each(func(b table.Batch) error {
				b = b.Slice(0, min(wanted, b.Len()))
				wanted -= b.Len()
				if err := to(b); err != nil || wanted > 0 {
					return err
				}
				return enough
			})
			if errors.Is(err, enough) {
				return nil
			}
			return err
		}}, nil
	})
}
