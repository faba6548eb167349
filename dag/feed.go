package dag

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/live"
	"github.com/weir/weir/internal/state/partition"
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
	// TTL past its own. It is then final, and everything downstream forgets it. A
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
	if c.StatusColumn == "" && len(c.RowKey) == 0 {
		return schema, nil
	}
	revision := schema.Revision()
	if revision.StatusColumn = cmp.Or(c.StatusColumn, revision.StatusColumn); len(c.RowKey) > 0 {
		revision.RowKey = c.RowKey
	}
	return schema.WithRevision(revision)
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
	f.keys, err = live.New(f.schema, revision.RowKey, c.Time, c.TTL)
	return f, err
}

// feed adds a source's signals to its rows: watermarks, and finals under a ttl.
type feed struct {
	schema  *table.Schema
	config  WatermarkConfig
	timeAt  int     // of the watermark's column, or -1
	next    int64   // the time of a row from which the next watermark is due
	reached []int64 // by column: the highest watermark sent

	keys     *live.Set // nil without a ttl
	flags    flags.Reader
	accepted live.Subset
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
	ids := f.keys.Begin(b)
	defer f.keys.End()
	for row, flag := range f.flags.Read(b.Columns()[f.schema.StatusIndex()]) {
		id := ids[row]
		if flag != flags.Unknown && f.keys.Lapses(row, id) {
			if err := f.flush(b, out, id); err != nil {
				return err
			}
		}
		if flag == flags.Delete || flag == flags.Unknown && !f.keys.Has(id) {
			f.keys.Drop(id)
		} else if flag != flags.Unknown {
			if reason := f.keys.Admit(row, id); reason != "" {
				out.Reject(0, b, row, reason)
				continue
			}
			f.keys.Add(id)
		}
		f.accepted.Rows = append(f.accepted.Rows, int32(row))
	}
	return f.flush(b, out)
}

func (f *feed) flush(b table.Batch, out operator.Output, lapsed ...int32) error {
	accepted, err := f.accepted.Take(b)
	if err != nil {
		return err
	}
	if err := out.Emit(accepted); err != nil {
		return err
	}
	return f.keys.Finalize(out, lapsed...)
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
	return f.keys.Stats()
}

func (f *feed) Partition(by []string) ([]string, error) {
	if _, _, err := f.schema.FindAll(by); err != nil {
		return nil, fmt.Errorf("partition key: %w", err)
	}
	if revision := f.schema.Revision(); revision.StatusColumn != "" && len(revision.RowKey) > 0 {
		return partition.Within(by, "rowKey", revision.RowKey)
	}
	return by, nil
}

const feedVersion = 1

func (f *feed) Save() ([]byte, error) {
	w := wire.NewWriter(feedVersion)
	w.Int64(f.next)
	for _, at := range f.reached {
		w.Int64(at)
	}
	if f.keys != nil {
		f.keys.Save(w)
	}
	return w.Data(), nil
}

func (f *feed) Restore(state []byte) error {
	r := wire.NewReader(state, feedVersion)
	f.next = r.Int64()
	for i := range f.reached {
		f.reached[i] = r.Int64()
	}
	if f.keys != nil {
		f.keys.Load(r)
	}
	return r.Close()
}
