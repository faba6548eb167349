package dag

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// SourceConfig holds the optional settings of a source.
type SourceConfig struct {
	// StatusColumn and RowKey declare that the feed has its own NEW, UPDATE and
	// DELETE flags. See [table.Revision].
	StatusColumn string
	RowKey       []string
	// Time and TTL say how long such a row can change: until the newest time seen is
	// TTL past the newest that it has had. It is then final, and everything downstream forgets it. A
	// row whose time is null, or that old while its key is unknown, is rejected.
	Time string
	TTL  time.Duration
	// Watermark makes the source send watermarks by itself.
	Watermark WatermarkConfig
}

// WatermarkConfig makes watermarks from a source's rows: the newest value of the
// column Time, less Delay, sent right after each row that carries it over a
// multiple of Every (default 1 s).
type WatermarkConfig struct {
	Time  string
	Delay time.Duration
	Every time.Duration
}

func (c SourceConfig) revise(schema *table.Schema) (*table.Schema, error) {
	if schema == nil {
		return nil, errors.New("a source needs a schema")
	}
	revision := schema.Revision()
	revision.StatusColumn = cmp.Or(c.StatusColumn, revision.StatusColumn)
	if len(c.RowKey) > 0 {
		revision.RowKey = c.RowKey
	} else if revision.StatusColumn == "" && rowstate.Of(schema).Horizon == (rowstate.Horizon{}) {
		return schema, nil
	}
	schema, err := schema.WithRevision(revision) // which has no horizon, even if it was a step's
	if err == nil && c.TTL > 0 {
		horizon := step.ReachOf(c.TTL)
		horizon.Resends = true
		rowstate.Of(schema).Horizon = horizon
	}
	return schema, err
}

// feedConfig builds the operator inside a source.
type feedConfig SourceConfig

func (c feedConfig) Build(inputs ...operator.Input) (operator.Operator, error) {
	f := &feed{schema: inputs[0].Schema, config: c.Watermark, timeAt: -1, next: math.MinInt64}
	f.reached = make([]int64, f.schema.Len())
	for i := range f.reached {
		f.reached[i] = math.MinInt64
	}
	var err error
	if w := c.Watermark; w != (WatermarkConfig{}) {
		if w.Delay < 0 || w.Every < 0 {
			return nil, errors.New("watermark: delay and every cannot be negative")
		}
		if f.timeAt, err = f.schema.Find(w.Time, column.Timestamp); err != nil {
			return nil, fmt.Errorf("watermark: time: %w", err)
		}
		f.config.Every = cmp.Or(w.Every, time.Second)
	}
	if c.TTL == 0 {
		if c.Time != "" {
			_, err = f.schema.Find(c.Time, column.Timestamp)
		}
		return f, err
	}
	revision := f.schema.Revision()
	if revision.StatusColumn == "" || len(revision.RowKey) == 0 || revision.Changelog {
		return nil, errors.New("ttl says how long a row can be corrected, so it needs statusColumn and rowKey")
	}
	ttl, err := rowstate.NewExpiry(rowstate.Of(f.schema), c.Time, c.TTL)
	f.keys, f.finals = rowstate.NewTracker(rowstate.Of(f.schema), ttl), finals.NewSender(f.schema)
	return f, err
}

// feed adds a source's signals to its rows: watermarks, and finals under a ttl.
type feed struct {
	step.Link
	schema  *table.Schema
	config  WatermarkConfig
	timeAt  int     // of the watermark's column, or -1
	next    int64   // the time of a row from which the next watermark is due
	reached []int64 // by column: the highest watermark sent

	keys     *rowstate.Tracker // nil without a ttl
	finals   *finals.Sender
	accepted step.Subset
}

func (f *feed) Schema() *table.Schema { return f.schema }

func (f *feed) Push(_ int, b table.Batch, out operator.Output) error {
	if f.timeAt < 0 {
		return f.pass(b, out)
	}
	from, times := 0, b.Columns()[f.timeAt]
	for row, t := range times.Longs() {
		if t < f.next || times.IsNull(row) {
			continue
		}
		if err := f.pass(b.Slice(from, row+1), out); err != nil {
			return err
		}
		from = row + 1
		delay, every := int64(f.config.Delay), int64(f.config.Every)
		at := max(t, math.MinInt64+delay) - delay
		toNext := every - at%every
		if at%every < 0 {
			toNext = -(at % every)
		}
		f.next = min(t, math.MaxInt64-toNext) + toNext
		if err := f.Signal(0, operator.Watermark{Column: f.config.Time, At: at}, out); err != nil {
			return err
		}
	}
	if from == b.Len() {
		return nil
	}
	return f.pass(b.Slice(from, b.Len()), out)
}

// pass leaves unknown flags and unknown keys for the steps downstream to judge.
func (f *feed) pass(b table.Batch, out operator.Output) error {
	if f.keys == nil {
		return out.Emit(b)
	}
	f.keys.Begin(b.Columns(), nil, nil)
	defer f.keys.End()
	return f.keys.Apply(func(from, to int) error {
		for row := from; row < to; row++ {
			if f.keys.Ops[row] == rowstate.Rejected && f.keys.Flags[row] < rowstate.Delete {
				out.Reject(0, b, row, f.keys.Reason(row))
			} else {
				f.accepted.Rows = append(f.accepted.Rows, int32(row))
			}
			if f.keys.Flags[row] == rowstate.New {
				// A step that still holds a re-sent row knows its place. To any other it is a new row, and goes last.
				f.keys.Places[row] = f.keys.Of(row)
			}
		}
		accepted, tags, err := f.accepted.Take(b, f.keys.Tags())
		if err != nil {
			return err
		}
		return f.Send(out, accepted, tags)
	}, func(expired []int32) error {
		return f.finals.Send(&f.Link, out, f.keys.Resolver, expired)
	})
}

func (f *feed) Signal(_ int, s operator.Signal, out operator.Output) error {
	w, ok := s.(operator.Watermark)
	if !ok || w.At <= f.reached[f.schema.Index(w.Column)] {
		return nil
	}
	f.reached[f.schema.Index(w.Column)] = w.At
	return out.Signal(s)
}

func (f *feed) Stats() operator.Stats {
	if f.keys == nil {
		return operator.Stats{}
	}
	return operator.Stats{Keys: f.keys.Len(), Bytes: f.keys.Size()}
}

func (f *feed) Partition(by []string) ([]string, error) {
	if _, _, err := f.schema.FindAll(by); err != nil {
		return nil, fmt.Errorf("partition key: %w", err)
	}
	if revision := f.schema.Revision(); revision.StatusColumn != "" && len(revision.RowKey) > 0 {
		return step.Within(by, "rowKey", revision.RowKey)
	}
	return by, nil
}

func (f *feed) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	f.clocks(s.Clocks())
	if f.keys != nil {
		f.keys.Snapshot(s, "rows")
	}
	return s
}

func (f *feed) clocks(t *snapshot.Table) {
	t.Long("next", &f.next)
	for c, name := range f.schema.Names() {
		name = "watermark." + name
		if t.Has(name) || f.reached[c] != math.MinInt64 {
			t.Long(name, &f.reached[c])
		}
	}
}

func (f *feed) Save() ([]byte, error) { return f.Snapshot().Bytes() }

func (f *feed) Restore(state []byte) error {
	return snapshot.Restore(state, f.readFormat1, func(s *snapshot.Snapshot) {
		f.clocks(s.Clocks())
		if f.keys != nil {
			f.keys.Restore(s, "rows")
		}
	})
}
