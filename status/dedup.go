package status

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Duplicates names the side output of a [Dedup], and its count in the stats.
const Duplicates = "duplicates"

// Dedup describes a step that passes the first row of each key and sends the
// others to the side output [Duplicates]. Its input must be append-only. Its
// state is the last row passed for each key.
type Dedup struct {
	Key []string
	// Compare names columns whose change makes a row no duplicate: it passes if they
	// differ from the last row passed for its key.
	Compare []string
	// Time and TTL bound the state as in [Config]. A duplicate keeps its key alive.
	Time string
	TTL  time.Duration
}

// Build implements [operator.Config].
func (c Dedup) Build(inputs ...operator.Input) (operator.Operator, error) {
	input, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	if input.StatusIndex() >= 0 {
		return nil, errors.New("its input has a status column, and dropping a row could lose a correction; put dedup before the rows are tagged")
	}
	d := &dedup{schema: input}
	if d.latest, err = newLatest(input, c.Key, c.Time, c.TTL); err != nil {
		return nil, err
	}
	compared, _, err := input.FindAll(c.Compare)
	if err != nil {
		return nil, fmt.Errorf("compare: %w", err)
	}
	for k, at := range d.stored {
		if slices.Contains(compared, at) {
			d.compare = append(d.compare, k)
		}
	}
	return d, nil
}

type dedup struct {
	*latest
	schema     *table.Schema
	compare    []int // among the stored columns; a key's own never differ
	duplicates int64

	passed, repeated step.Subset
	lastPassed       []int32 // by id: a row of the batch, or None
	lastRows         []int32
}

func (d *dedup) Schema() *table.Schema { return d.schema }

func (d *dedup) Sides() map[string]*table.Schema {
	return map[string]*table.Schema{Duplicates: d.schema}
}

func (d *dedup) Push(_ int, b table.Batch, out operator.Output) error {
	d.begin(b)
	defer d.keys.End()
	_ = d.keys.Apply(nil, nil) // only its callbacks can fail
	if len(d.compare) > 0 {
		d.lastPassed = grow.To(d.lastPassed, d.keys.Cap(), rowstate.None)
	}
	for row, op := range d.keys.Ops {
		switch id := d.keys.IDs[row]; {
		case op == rowstate.Rejected:
			out.Reject(0, b, row, d.keys.Reason(row))
		case op == rowstate.Update && (len(d.compare) == 0 || d.same(id, row)):
			d.repeated.Rows = append(d.repeated.Rows, int32(row))
		default:
			d.passed.Rows = append(d.passed.Rows, int32(row))
			if len(d.compare) > 0 {
				d.lastPassed[id] = int32(row)
			}
		}
	}
	d.rememberPassed()
	d.duplicates += int64(len(d.repeated.Rows))

	d.CausedBy(d.passed.Rows)
	passed, _, err := d.passed.Take(b, nil)
	if err != nil {
		return err
	}
	if err := out.Emit(passed); err != nil {
		return err
	}
	d.CausedBy(d.repeated.Rows)
	repeated, _, err := d.repeated.Take(b, nil)
	if err != nil {
		return err
	}
	return out.Divert(Duplicates, repeated)
}

// same compares a row of the batch with the last that passed for its key.
func (d *dedup) same(id int32, row int) bool {
	last := d.lastPassed[id]
	for _, c := range d.compare {
		v := d.columns[c]
		if last == rowstate.None && !d.rows.Same(id, c, v, row) || last != rowstate.None && !v.Same(int(last), v, row) {
			return false
		}
	}
	return true
}

// rememberPassed stores each key's last row that passed.
func (d *dedup) rememberPassed() {
	if len(d.compare) == 0 {
		d.remember(d.passed.Rows)
		return
	}
	d.lastRows = d.lastRows[:0]
	for _, row := range d.passed.Rows {
		if last := &d.lastPassed[d.keys.IDs[row]]; *last == row {
			*last, d.lastRows = rowstate.None, append(d.lastRows, row)
		}
	}
	d.remember(d.lastRows)
}

func (d *dedup) Signal(_ int, s operator.Signal, out operator.Output) error {
	return forward(s, out)
}

// forward passes on the signals that hold for an output with the input's row key.
func forward(s operator.Signal, out operator.Output) error {
	switch s.(type) {
	case operator.Watermark, operator.Final:
		return out.Signal(s)
	}
	return nil
}

func (d *dedup) Stats() operator.Stats {
	stats := d.latest.Stats()
	stats.Bytes += grow.Bytes(d.lastPassed)
	stats.Counts = map[string]int64{Duplicates: d.duplicates}
	return stats
}

func (d *dedup) Snapshot() *snapshot.Snapshot {
	s := d.latest.Snapshot()
	s.Counts().Long(Duplicates, &d.duplicates)
	return s
}

func (d *dedup) Save() ([]byte, error) { return d.Snapshot().Bytes() }

func (d *dedup) Restore(state []byte) error {
	return snapshot.Restore(state, d.readFormat1, func(s *snapshot.Snapshot) {
		d.restore(s)
		s.Counts().Long(Duplicates, &d.duplicates)
	})
}
