package status

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// keyChange is output: keyChange.
type keyChange struct {
	*latest
	schema *table.Schema
	held   *table.Builder // the last row of the current run, if there is one
	out    *table.Builder

	accepted, ends []int32
}

func (k *keyChange) Schema() *table.Schema { return k.schema }

func (k *keyChange) Push(_ int, b table.Batch, out operator.Output) error {
	held, err := k.held.Batch()
	if err != nil {
		return err
	}
	k.begin(b)
	defer k.keys.End()
	_ = k.keys.Apply(nil, nil) // only its callbacks can fail
	k.out.Reset()
	k.accepted, k.ends = k.accepted[:0], k.ends[:0]
	for row, id := range k.keys.IDs {
		switch last := len(k.accepted) - 1; {
		case k.keys.Ops[row] == rowstate.Rejected:
			out.Reject(0, b, row, k.keys.Reason(row))
			continue
		case last >= 0 && id != k.keys.IDs[k.accepted[last]]:
			k.ends = append(k.ends, k.accepted[last])
		case last < 0 && held.Len() > 0 && !k.sameKey(held, b, row):
			k.out.AppendRange(held, 0, 1)
		}
		k.accepted = append(k.accepted, int32(row))
	}
	if len(k.accepted) == 0 {
		return nil
	}
	k.remember(k.accepted)
	k.out.AppendRows(b, k.ends)
	k.held.Reset()
	k.held.AppendRows(b, k.accepted[len(k.accepted)-1:])
	return emit(k.out, out)
}

func (k *keyChange) sameKey(held, b table.Batch, row int) bool {
	return !slices.ContainsFunc(rowstate.Of(k.state).Key, func(c int) bool {
		return order.Compare([]order.Key{{Column: c}}, held.Columns(), 0, b.Columns(), row) != 0
	})
}

func emit(rows *table.Builder, out operator.Output) error {
	b, err := rows.Batch()
	if err != nil {
		return err
	}
	return out.Emit(b)
}

func (k *keyChange) Signal(_ int, s operator.Signal, out operator.Output) error {
	switch s := s.(type) {
	case operator.End:
		defer k.held.Reset()
		return emit(k.held, out)
	case operator.Watermark:
		// The held row is still to come, so the output has only reached its time.
		if at := k.schema.Index(s.Column); at >= 0 && k.held.Len() > 0 {
			if v := k.held.Columns()[at].Vector(); v.Longs() != nil && !v.IsNull(0) {
				s.At = min(s.At, v.Longs()[0])
			}
		}
		return out.Signal(s)
	}
	return nil
}

func (k *keyChange) Stats() operator.Stats {
	stats := k.latest.Stats()
	stats.Held = k.held.Len()
	return stats
}

func (k *keyChange) Partition([]string) ([]string, error) {
	return nil, errors.New("output: keyChange depends on the order of rows across keys")
}

func (k *keyChange) Snapshot() *snapshot.Snapshot {
	s := k.latest.Snapshot()
	step.SaveRows(s, "held", k.held)
	return s
}

func (k *keyChange) Save() ([]byte, error) { return k.Snapshot().Bytes() }

func (k *keyChange) Restore(state []byte) error {
	return snapshot.Restore(state, k.readFormat1, func(s *snapshot.Snapshot) {
		k.restore(s)
		step.RestoreRows(s, "held", k.held)
	})
}
