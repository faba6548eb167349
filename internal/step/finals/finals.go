// Package finals tells downstream that rows are final. It is apart from package step, which
// package operator imports.
package finals

import (
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A Sender sends a stream's Final signals.
type Sender struct {
	keys *table.Builder
	tags rowstate.Tags
	// final is made once, to save an allocation each time. Its batch shows the builder's columns.
	final operator.Signal
}

// NewSender returns nil if the stream's row key has no columns.
func NewSender(schema *table.Schema) *Sender {
	key, err := schema.Select(schema.Revision().RowKey...)
	if err != nil {
		return nil
	}
	return &Sender{keys: table.NewBuilder(key)}
}

// Send signals that the rows with the given handles are final.
func (f *Sender) Send(l *step.Link, out operator.Output, source rowstate.KeySource, handles []int32) error {
	f.keys.Reset()
	source.AppendKeys(f.keys.Columns(), handles)
	f.tags = rowstate.Tags{Handles: handles, Keys: source}
	l.Out = &f.tags
	keys, err := f.keys.Batch()
	if err != nil {
		return err
	}
	if f.final == nil {
		f.final = operator.Final{Keys: keys}
	}
	return out.Signal(f.final)
}
