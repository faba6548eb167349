package merge

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Union passes on the rows of two or more inputs of one schema as they come. It holds
// none, and needs no order.
type Union struct {
	// Label is as in [Config].
	Label string
}

// Build implements [operator.Config].
func (c Union) Build(inputs ...operator.Input) (operator.Operator, error) {
	if len(inputs) < 2 {
		return nil, fmt.Errorf("a union takes two or more inputs, but has %d: list them in from", len(inputs))
	}
	states, err := newInputStates(inputs, 0, 0)
	if err != nil {
		return nil, err
	}
	u := &union{states: states}
	if u.combiner, err = newCombiner(inputs, c.Label, nil); err != nil {
		return nil, err
	}
	if u.revised {
		u.symbols[u.schema.StatusIndex()] = nil // weir's own status columns share a dictionary already
	}
	return u, nil
}

type union struct {
	*combiner
	states   inputStates
	admitted step.Subset
}

func (u *union) Push(input int, b table.Batch, out operator.Output) error {
	u.states.noteRows(input, out)
	for _, s := range u.symbols {
		if s != nil {
			s.Trim(nil)
		}
	}
	u.arrange(input, b)
	rows, err := table.NewBatch(u.schema, u.columns...)
	if err == nil && u.revised {
		rows, err = u.admit(input, b, rows, out)
	}
	if err != nil {
		return err
	}
	return out.Emit(rows)
}

// admit returns rows, which are those of b, without the ones whose flags it rejects.
func (u *union) admit(input int, b, rows table.Batch, out operator.Output) (table.Batch, error) {
	reader := &u.flags[input]
	flags := reader.Read(b.Columns())
	if reader.AllowsAll(flags) {
		return rows, nil
	}
	for row, flag := range flags {
		if reader.Allows(flag) {
			u.admitted.Rows = append(u.admitted.Rows, int32(row))
		} else {
			out.Reject(input, b, row, reader.Reason(b.Columns(), row, flag))
		}
	}
	rows, _, err := u.admitted.Take(rows, nil)
	return rows, err
}

func (u *union) Signal(input int, signal operator.Signal, out operator.Output) error {
	u.states.noteSignal(input, signal, out)
	switch signal := signal.(type) {
	case operator.Final:
		if u.keySchema == nil {
			return nil
		}
		keys, err := u.labelled(input, signal.Keys)
		if err != nil {
			return err
		}
		return out.Signal(operator.Final{Keys: keys})
	case operator.Watermark:
		passed := &u.watermarkOf(signal.Column).passed[input]
		*passed = max(*passed, signal.At)
	}
	for _, w := range u.watermarks {
		limit := int64(math.MaxInt64)
		for i, passed := range w.passed {
			if u.states.inputs[i].awaited() {
				limit = min(limit, passed)
			}
		}
		if err := w.announce(limit, out); err != nil {
			return err
		}
	}
	return nil
}

func (u *union) Stats() (stats operator.Stats) {
	for _, s := range u.symbols {
		if s != nil {
			stats.Bytes += s.Size()
		}
	}
	return stats
}

func (u *union) Partition(by []string) ([]string, error) { return by, nil }

func (u *union) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	u.states.saveInputs(s)
	u.saveWatermarks(s)
	return s
}

func (u *union) Save() ([]byte, error) { return u.Snapshot().Bytes() }

func (u *union) Restore(state []byte) error {
	s := snapshot.Parse(state)
	u.states.saveInputs(s)
	u.saveWatermarks(s)
	return s.Err()
}
