package dag

import (
	"bytes"
	"errors"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// View is like [Stream.Keyed], but the table is a node's state: it is fed while the
// run is muted, is part of checkpoints, and is refilled by [Run.Load]. It knows which
// rows are final, as after [table.Keyed.Finalize]. The name is the node's.
func (s *Stream) View(name string, key ...string) *table.Keyed {
	rows, err := table.NewKeyed(s.schema, key...)
	if err == nil {
		err = s.Then(name, view{Key: rows.Schema().Revision().RowKey, rows: rows}).Err()
	}
	if err != nil {
		if rows == nil || s.node.graph.run.Load() != nil { // otherwise Start reports it already
			s.refuse(err)
		}
		return nil
	}
	return rows
}

// view is the config of a View's node.
type view struct {
	Key  []string
	rows *table.Keyed
}

func (v view) Build(inputs ...operator.Input) (operator.Operator, error) {
	return &viewer{view: v, schema: inputs[0].Schema, screen: step.NewScreen(inputs[0].Schema)}, nil
}

// viewer passes its input on. The table is the user's, so a Load changes it only once
// every node has been restored.
type viewer struct {
	view
	schema   *table.Schema
	screen   *step.Screen
	restored []byte
}

func (v *viewer) Schema() *table.Schema { return v.schema }

func (v *viewer) Push(_ int, b table.Batch, out operator.Output) (err error) {
	if v.schema.Revision().Keyed() { // without a row key, the view's says what a DELETE means
		if b, _, err = v.screen.Admit(b, nil, out); err != nil {
			return err
		}
	}
	if err := v.rows.Append(b); err != nil {
		return err
	}
	return out.Emit(b)
}

func (v *viewer) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch final := s.(type) {
	case operator.Watermark:
		return out.Signal(s)
	case operator.Final:
		if final.Keys.Len() > 0 {
			return errors.Join(v.rows.Finalize(final.Keys), out.Signal(s))
		}
	}
	return nil
}

func (v *viewer) State() (table.Batch, error) { return table.Concat(v.rows) }

func (v *viewer) Stats() operator.Stats { return operator.Stats{Keys: v.rows.Len()} }

func (v *viewer) Partition(by []string) ([]string, error) { return step.Within(by, "key", v.Key) }

func (v *viewer) Save() ([]byte, error) { return saveKeyed(v.rows) }

func saveKeyed(rows *table.Keyed) ([]byte, error) {
	var state bytes.Buffer
	err := rows.Save(&state)
	return state.Bytes(), err
}

func (v *viewer) Restore(state []byte) error {
	trial, err := table.NewKeyed(v.schema, v.Key...)
	if err != nil {
		return err
	}
	v.restored = state
	return trial.Load(snapshot.ByName{Reader: bytes.NewReader(state)})
}

// install gives the table what Restore has checked, or empties it.
func (v *viewer) install() (err error) {
	state := v.restored
	if state == nil {
		empty, _ := table.NewKeyed(v.schema, v.Key...) // as it succeeded in View
		if state, err = saveKeyed(empty); err != nil {
			return err
		}
	}
	v.restored = nil
	return v.rows.Load(snapshot.ByName{Reader: bytes.NewReader(state)})
}
