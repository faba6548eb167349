package cluster

import (
	"errors"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// ID identifies a row of an output. It does not depend on batches, workers or failures.
type ID struct {
	Partition int
	Row       int64 // counted from 0 in each partition
}

// AddTo returns b with each row's id as the columns _partition and _row, given that id is its first row's.
func (id ID) AddTo(b table.Batch) (table.Batch, error) {
	if b.Schema() == nil {
		return b, errors.New("the batch has no schema")
	}
	schema, err := table.NewSchema(append(b.Schema().Fields(), table.Field{Name: "_partition", Type: column.Long}, table.Field{Name: "_row", Type: column.Long})...)
	if err != nil {
		return b, err
	}
	schema, err = schema.WithRevision(b.Schema().Revision())
	if err != nil {
		return b, err
	}
	partitions, rows := make([]int64, b.Len()), make([]int64, b.Len())
	for i := range rows {
		partitions[i], rows[i] = int64(id.Partition), id.Row+int64(i)
	}
	return table.NewBatch(schema, append(slices.Clip(b.Columns()), column.Longs(partitions), column.Longs(rows))...)
}
