package operator

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// Deletes names the side output of [Events], and its count in the stats.
const Deletes = "deletes"

// Events makes each NEW and UPDATE a row of an append-only stream, without the status
// column, so that later steps see every version of a row and not only its last. A DELETE
// goes to the side output [Deletes], as do the -U and -D of a changelog. It keeps no rows.
type Events struct{}

// Build implements [Config].
func (Events) Build(inputs ...Input) (Operator, error) {
	input, err := OneInput(inputs)
	if err != nil {
		return nil, err
	}
	stream := rowstate.Of(input)
	e := &events{flags: rowstate.NewFlagReader(stream), dataAt: stream.Data()}
	if e.schema, err = input.Select(rowstate.Pick(stream.Names, e.dataAt)...); err != nil {
		return nil, err
	}
	if e.side, err = input.Select(stream.Names...); err != nil {
		return nil, err
	}
	rowstate.Of(e.schema).Horizon.Windows = stream.Horizon.Windows
	return e, nil
}

type events struct {
	step.Link
	schema, side *table.Schema
	flags        rowstate.FlagReader
	dataAt       []int
	deletes      int64

	kept, deleted step.Subset
	data          []*column.Vector
}

func (e *events) Schema() *table.Schema { return e.schema }

func (e *events) Sides() map[string]*table.Schema { return map[string]*table.Schema{Deletes: e.side} }

func (e *events) Push(_ int, b table.Batch, out Output) error {
	for row, flag := range e.flags.Read(b.Columns()) {
		switch flag {
		case rowstate.Rejected:
			out.Reject(0, b, row, e.flags.Reason(b.Columns(), row, flag))
		case rowstate.Delete:
			e.deleted.Rows = append(e.deleted.Rows, int32(row))
		default:
			e.kept.Rows = append(e.kept.Rows, int32(row))
		}
	}
	kept, _, err := e.kept.Take(b, nil)
	if err != nil {
		return err
	}
	e.data = rowstate.PickInto(e.data, kept.Columns(), e.dataAt)
	if err := e.SendColumns(out, e.schema, e.data, nil); err != nil || len(e.deleted.Rows) == 0 {
		return err
	}
	e.deletes += int64(len(e.deleted.Rows))
	deleted, _, err := e.deleted.Take(b, nil)
	if err != nil {
		return err
	}
	if deleted, err = table.NewBatch(e.side, deleted.Columns()...); err != nil {
		return err
	}
	return out.Divert(Deletes, deleted)
}

func (e *events) Signal(_ int, s Signal, out Output) error {
	if _, ok := s.(Watermark); ok {
		return out.Signal(s)
	}
	return nil
}

func (e *events) Partition(by []string) ([]string, error) {
	if !step.Among(by, e.schema.Names()) {
		return nil, nil
	}
	return by, nil
}

func (e *events) Stats() Stats { return Stats{Counts: map[string]int64{Deletes: e.deletes}} }

func (e *events) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	e.exchange(s)
	return s
}

// exchange writes or reads the state.
func (e *events) exchange(s *snapshot.Snapshot) { s.Counts().Long(Deletes, &e.deletes) }

func (e *events) Save() ([]byte, error) { return e.Snapshot().Bytes() }

func (e *events) Restore(state []byte) error {
	s := snapshot.Parse(state)
	e.exchange(s)
	return s.Err()
}
