package status

import (
	"errors"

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
	defer k.keys.End()
	run := int32(-1)
	if held.Len() > 0 {
		// Its key may have expired, and its id gone to another, so look again.
		if run = k.begin(held)[0]; !k.keys.Has(run) {
			k.keys.Drop(run)
		}
	}
	ids := k.begin(b)
	k.out.Reset()
	k.accepted, k.ends = k.accepted[:0], k.ends[:0]
	for row, id := range ids {
		if !k.admit(b, row, id, out) {
			continue
		}
		if !k.keys.Has(id) {
			k.keys.Add(id)
		}
		if id != run && len(k.accepted) > 0 {
			k.ends = append(k.ends, k.accepted[len(k.accepted)-1])
		} else if id != run {
			k.out.AppendRange(held, 0, held.Len())
		}
		run, k.accepted = id, append(k.accepted, int32(row))
	}
	k.keys.Expire()
	if len(k.accepted) == 0 {
		return nil
	}
	k.remember(b, ids, k.accepted)
	k.out.AppendRows(b, k.ends)
	k.held.Reset()
	k.held.AppendRows(b, k.accepted[len(k.accepted)-1:])
	return emit(k.out, out)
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

func (k *keyChange) Save() ([]byte, error) {
	held, err := k.held.Batch()
	w := k.write()
	w.Vectors(held.Columns())
	return w.Data(), err
}

func (k *keyChange) Restore(state []byte) error {
	r := k.read(state)
	held, err := table.NewBatch(k.schema, r.Vectors(k.schema.Types())...)
	k.held.AppendRange(held, 0, held.Len())
	return errors.Join(r.Close(), err)
}
