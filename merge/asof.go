package merge

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// AsOf joins two inputs, left and right. Each left row, in order, gets the other
// columns of the last right row of its key with a time at or before its own, or
// nulls. It is held until the right input is past that time. A right column
// whose name is taken gets its input's name and "_" in front.
//
// The right input must be append-only and sorted by time. The left may be late
// or corrected, and keeps its status column and row key.
//
// The operator's state is the left rows that it holds.
type AsOf struct {
	// Time names the Timestamp column of both inputs. Without Within and
	// Retain it may be a Long instead.
	Time string
	// Key names the columns that must be equal, if any.
	Key []string
	// Within is how much older than the left row a match may be. Zero is no
	// limit, and [SameTime] allows none.
	Within time.Duration
	// Retain is how far behind the newest left time a left row is sure to get
	// its match. One that is older is rejected, unless its match is still the
	// latest of its key.
	Retain time.Duration
	// MaxBuffered is as in [Config].
	MaxBuffered int `checkpoint:"-"`
	// IdleAfter is as in [Config].
	IdleAfter time.Duration `checkpoint:"-"`
}

// SameTime as [AsOf.Within] matches only a right row with the left row's own time.
// A pipeline file spells it 0s.
const SameTime time.Duration = math.MinInt64

// Build implements [operator.Config].
func (c AsOf) Build(inputs ...operator.Input) (operator.Operator, error) {
	if len(inputs) != 2 {
		return nil, fmt.Errorf("asof takes two inputs, from: [left, right], but has %d", len(inputs))
	}
	c.Key = slices.Clone(c.Key)
	a := &asOf{config: c, newest: math.MinInt64, watermark: math.MinInt64, reached: math.MinInt64, answered: math.MinInt64}
	var err error
	if a.feeds, err = newFeeds(inputs, c.MaxBuffered, c.IdleAfter); err != nil {
		return nil, err
	}
	if a.timeAt, err = c.check(inputs); err != nil {
		return nil, err
	}
	if a.key, err = newJoinKey(c.Key, inputs); err != nil {
		return nil, err
	}
	var added []int
	if a.schema, added, err = joinedSchema(inputs, append([]string{c.Time}, c.Key...)); err != nil {
		return nil, err
	}
	l, r := inputs[left].Schema, inputs[right].Schema
	if a.history, err = newHistory(r, append([]int{a.timeAt[right]}, added...), a.key.types); err != nil {
		return nil, err
	}
	for _, c := range added {
		a.matched = append(a.matched, column.NewBuilder(r.Field(c).Type))
	}
	if rowKey := l.Revision().RowKey; len(rowKey) > 0 {
		if a.keySchema, err = l.Select(rowKey...); err != nil {
			return nil, err
		}
	}
	a.waiting, a.status, a.survivors = newPool(l), newStatusReader(l), table.NewBuilder(a.schema)
	a.unsent, err = newUnsent(l, c.Key)
	return a, err
}

// check returns where each input has the time.
func (c AsOf) check(inputs []operator.Input) (timeAt [2]int, err error) {
	switch r := inputs[right]; {
	case r.Schema.StatusIndex() >= 0:
		return timeAt, fmt.Errorf("the right input %q has the status column %q, but must be append-only: "+
			"a corrected right row would change matches that were sent; use lookup for a table that changes", r.Name, r.Schema.Revision().StatusColumn)
	case c.Time == "":
		return timeAt, errors.New("time is missing: name the column that both inputs are matched on")
	case slices.Contains(c.Key, c.Time):
		return timeAt, fmt.Errorf("key includes %q, the column in time; use lookup to match it exactly", c.Time)
	case c.Within < 0 && c.Within != SameTime:
		return timeAt, fmt.Errorf("within is %v, but must not be negative", c.Within)
	case c.Retain < 0:
		return timeAt, fmt.Errorf("retain is %v, but must not be negative", c.Retain)
	}
	types := []column.Type{column.Timestamp, column.Long}
	if c.Within != 0 || c.Retain > 0 {
		types = types[:1]
	}
	for side, input := range inputs {
		if timeAt[side], err = input.Schema.Find(c.Time, types...); err != nil {
			return timeAt, fmt.Errorf("time: input %q: %w", input.Name, err)
		}
		types = []column.Type{input.Schema.Field(timeAt[side]).Type}
	}
	return timeAt, nil
}

// asOf keeps the left input in a queue, and applies right rows only up to the
// newest left time that has got to its head. Right rows beyond that cannot
// affect a left row, so it does not matter how far ahead the right input runs.
type asOf struct {
	config AsOf
	feeds
	schema    *table.Schema
	keySchema *table.Schema // of the left row key, if there is one
	timeAt    [2]int
	key       joinKey
	status    statusReader

	waiting   *pool // the left queue is its last rows
	marks     fifo[leftMark]
	joined    int64 // left rows that have left the queue
	newest    int64 // left time
	watermark int64 // the last on the left
	unsent    *unsent

	history  *history
	reached  int64 // by the right input
	answered int64 // right rows up to this time would have changed what was sent

	asOf      []int64 // by row of a batch: the newest left time by then
	matches   []int32
	kept      []int32
	matched   []*column.Builder
	columns   []*column.Vector
	survivors *table.Builder
	cutter    cutter
}

// leftMark is a Watermark or Final that follows that many left rows.
type leftMark struct {
	after  int64
	signal operator.Signal
}

func (a *asOf) Schema() *table.Schema { return a.schema }

func (a *asOf) Push(input int, b table.Batch, out operator.Output) error {
	a.hearRows(input, out)
	if input == left {
		return a.status.sift(b, out, a.pushLeft)
	}
	v := b.Columns()[a.timeAt[right]]
	for from := 0; from < b.Len(); {
		to := a.sortedUntil(v, from)
		if to == from {
			out.Reject(right, b, from, a.whyUnsorted(v, from))
			from++
			continue
		}
		a.reached = v.Longs()[to-1]
		if !a.inputs[left].ended || a.inputs[left].held > 0 {
			rows := b.Slice(from, to).Columns()
			if err := a.history.add(rows, a.key.of(right, rows)); err != nil {
				return err
			}
		}
		if err := a.release(out); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// sortedUntil returns the first right row at or after from that must be rejected.
func (a *asOf) sortedUntil(v *column.Vector, from int) int {
	least, valid := a.reached, v.Validity()
	if a.answered > math.MinInt64 && v.Longs()[from] <= a.answered {
		return from
	}
	for i, t := range v.Longs()[from:] {
		if t < least || valid != nil && !valid.Get(from+i) {
			return from + i
		}
		least = t
	}
	return v.Len()
}

func (a *asOf) whyUnsorted(v *column.Vector, row int) string {
	switch text := longScale(v.Type()).text; {
	case v.IsNull(row):
		return a.config.Time + " is null"
	case v.Longs()[row] < a.reached:
		return reasonBackwards(a.config.Time, text(a.reached))
	default:
		return reasonWoke(a.config.Time, text(a.answered))
	}
}

// pushLeft joins what it can straight from b, and queues the rest.
func (a *asOf) pushLeft(b table.Batch, out operator.Output) (err error) {
	done := 0
	if a.inputs[left].held == 0 {
		if done, err = a.join(b, 0, b.Len(), out); err != nil {
			return err
		}
	}
	if done < b.Len() {
		if err := a.waiting.add(b.Columns(), done, b.Len()); err != nil {
			return err
		}
		a.inputs[left].held += b.Len() - done
	}
	return a.tidy()
}

func (a *asOf) Signal(input int, s operator.Signal, out operator.Output) error {
	a.hear(input, s, out)
	switch signal := s.(type) {
	case operator.Watermark:
		if input == left {
			a.queueMark(s)
		} else if signal.Column == a.config.Time {
			a.reached = max(a.reached, signal.At)
		}
	case operator.Final:
		if input == right || a.keySchema == nil {
			return nil
		}
		if a.inputs[left].held > 0 {
			s = operator.Final{Keys: signal.Keys.Clone()}
		}
		a.queueMark(s)
	}
	return a.release(out)
}

func (a *asOf) queueMark(s operator.Signal) {
	a.marks.push(leftMark{a.joined + int64(a.inputs[left].held), s})
}

func (a *asOf) head() int { return a.waiting.batch.Len() - a.inputs[left].held }

// release sends the head of the left queue, as far as the right input allows.
func (a *asOf) release(out operator.Output) error {
	for {
		rows := a.inputs[left].held
		if a.marks.len() > 0 {
			rows = int(a.marks.items()[0].after - a.joined)
		}
		done, err := a.join(a.waiting.batch, a.head(), a.head()+rows, out)
		if err != nil {
			return err
		}
		if a.inputs[left].held -= done; done < rows || a.marks.len() == 0 {
			return a.tidy()
		}
		if err := a.pass(a.marks.pop().signal, out); err != nil {
			return err
		}
	}
}

func (a *asOf) pass(s operator.Signal, out operator.Output) error {
	switch s := s.(type) {
	case operator.Final:
		a.unsent.forget(s.Keys)
	case operator.Watermark:
		if s.Column == a.config.Time {
			a.newest, a.watermark = max(a.newest, s.At), max(a.watermark, s.At)
		}
	}
	return out.Signal(s)
}

// tidy applies the right rows that no left row is before, and frees memory.
func (a *asOf) tidy() error {
	held := a.inputs[left].held
	if held == 0 && !a.inputs[left].awaited() {
		a.newest = max(a.newest, a.reached)
	}
	a.inputs[right].held = a.history.advance(a.newest)
	if a.waiting.crowded(held) {
		if err := a.waiting.keepFrom(a.head()); err != nil {
			return err
		}
	}
	return a.history.trim(a.horizon(a.newest), a.expiry(a.newest))
}

func (a *asOf) horizon(newest int64) int64 { return before(newest, a.config.Retain) }

// expiry returns the time before which even a key's latest row is forgotten,
// because no left row that is expected could match it.
func (a *asOf) expiry(newest int64) int64 {
	if a.config.Within == 0 {
		return math.MinInt64
	}
	return before(min(a.horizon(newest), a.watermark), max(a.config.Within, 0))
}

// before is t - d, or the earliest time if that is out of range.
func before(t int64, d time.Duration) int64 { return max(t, math.MinInt64+int64(d)) - int64(d) }

func (a *asOf) State() (table.Batch, error) {
	return a.waiting.copyOf(appendSpan(nil, a.head(), a.waiting.batch.Len()))
}

func (a *asOf) Stats() operator.Stats {
	stats := operator.Stats{Keys: a.history.index.Len(), Held: a.held(), Bytes: a.waiting.size() + a.history.size() + a.unsent.size()}
	if a.inputs[left].held > 0 {
		stats.WaitingFor = a.inputs[right].name
	} else if stats.Held > 0 {
		stats.WaitingFor = a.inputs[left].name
	}
	return stats
}

func (a *asOf) Partition(by []string) ([]string, error) {
	if err := a.checkReplayable(); err != nil {
		return nil, err
	}
	return step.Within(by, "key", a.config.Key)
}
