package status

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/live"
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

	passed, repeated live.Subset
}

func (d *dedup) Schema() *table.Schema { return d.schema }

func (d *dedup) Sides() map[string]*table.Schema {
	return map[string]*table.Schema{Duplicates: d.schema}
}

func (d *dedup) Push(_ int, b table.Batch, out operator.Output) error {
	ids := d.begin(b)
	defer d.keys.End()
	stored := d.storedOf(b)
	for row, id := range ids {
		switch {
		case !d.admit(b, row, id, out):
			continue
		case !d.keys.Has(id):
			d.keys.Add(id)
		case d.same(id, stored, row):
			d.repeated.Rows = append(d.repeated.Rows, int32(row))
			continue
		}
		if d.passed.Rows = append(d.passed.Rows, int32(row)); len(d.compare) > 0 {
			d.rows.PutRow(id, stored, row) // the next row may be compared with it
		}
	}
	if len(d.compare) == 0 {
		d.remember(b, ids, d.passed.Rows)
	}
	d.keys.Expire()
	d.duplicates += int64(len(d.repeated.Rows))
	passed, err := d.passed.Take(b)
	if err != nil {
		return err
	}
	repeated, err := d.repeated.Take(b)
	if err != nil {
		return err
	}
	if err := out.Emit(passed); err != nil {
		return err
	}
	return out.Divert(Duplicates, repeated)
}

func (d *dedup) same(id int32, stored []*column.Vector, row int) bool {
	for _, c := range d.compare {
		if !d.rows.Same(id, c, stored[c], row) {
			return false
		}
	}
	return true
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
	stats.Counts = map[string]int64{Duplicates: d.duplicates}
	return stats
}

func (d *dedup) Save() ([]byte, error) {
	w := d.write()
	w.Int64(d.duplicates)
	return w.Data(), nil
}

func (d *dedup) Restore(state []byte) error {
	r := d.read(state)
	d.duplicates = r.Int64()
	return r.Close()
}
