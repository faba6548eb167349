// Package message turns rows into the messages that sinks send to brokers.
package message

import (
	"bytes"
	"slices"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Bodies returns each row as a JSON object with its id. id is the first row's.
func Bodies(id cluster.ID, b table.Batch) ([][]byte, error) {
	b, err := id.AddTo(b)
	if err != nil {
		return nil, err
	}
	return objects(b)
}

// Keys returns some columns of each row as a JSON object.
func Keys(b table.Batch, names []string) ([][]byte, error) {
	if len(names) == 0 {
		return slices.Repeat([][]byte{[]byte("{}")}, b.Len()), nil
	}
	schema, err := b.Schema().Select(names...)
	if err != nil {
		return nil, err
	}
	columns := make([]*column.Vector, len(names))
	for i, name := range names {
		columns[i] = b.Column(name)
	}
	keys, err := table.NewBatch(schema, columns...)
	if err != nil {
		return nil, err
	}
	return objects(keys)
}

func objects(b table.Batch) ([][]byte, error) {
	var text bytes.Buffer
	w, err := tableio.NewWriter(&text, b.Schema(), tableio.WriteOptions{Format: tableio.JSONLines})
	if err != nil {
		return nil, err
	}
	if err := w.Append(b); err != nil {
		return nil, err
	}
	if err := w.Finish(); err != nil {
		return nil, err
	}
	return bytes.Split(text.Bytes(), []byte("\n"))[:b.Len()], nil
}
