package merge

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// timeJoinConfig is the settings that [AsOf] and [WindowJoin] share.
type timeJoinConfig struct {
	kind, time  string
	key         []string
	offset      int64
	retain      time.Duration
	clock       Clock
	allowsLong  bool
	maxBuffered int
	idleAfter   time.Duration
}

func (c timeJoinConfig) build(inputs []operator.Input) (j *timeJoin, err error) {
	if err := checkJoinInputs(c.kind, inputs); err != nil {
		return nil, err
	}
	if err := c.check(inputs[right]); err != nil {
		return nil, err
	}
	c.key = slices.Clone(c.key)
	j = &timeJoin{timeJoinConfig: c, perKey: c.clock == ClockKey}
	j.newest, j.watermark, j.reached, j.answered = math.MinInt64, math.MinInt64, math.MinInt64, math.MinInt64
	if j.inputStates, err = newInputStates(inputs, c.maxBuffered, c.idleAfter); err != nil {
		return nil, err
	}
	types := []column.Type{column.Timestamp}
	if c.allowsLong {
		types = append(types, column.Long)
	}
	for side, input := range inputs {
		if j.timeAt[side], err = input.Schema.Find(c.time, types...); err != nil {
			return nil, fmt.Errorf("time: input %q: %w", input.Name, err)
		}
		types = []column.Type{input.Schema.Field(j.timeAt[side]).Type}
	}
	j.keyAt, j.keyTypes, err = findJoinKey(inputs, c.key, c.key)
	return j, err
}

func (c timeJoinConfig) check(r operator.Input) error {
	switch {
	case r.Schema.StatusIndex() >= 0:
		return fmt.Errorf("the right input %q has the status column %q, but must be append-only: "+
			"a corrected right row would change matches that were sent; use lookup or join for a table that changes", r.Name, r.Schema.Revision().StatusColumn)
	case c.time == "":
		return errors.New("time is missing: name the column that both inputs are matched on")
	case slices.Contains(c.key, c.time):
		return fmt.Errorf("key includes %q, the column in time; use lookup to match it exactly", c.time)
	case c.retain < 0:
		return fmt.Errorf("retain is %v, but must not be negative", c.retain)
	case c.clock != "" && c.clock != ClockStream && c.clock != ClockKey:
		return fmt.Errorf("clock is %q, but must be stream or key", c.clock)
	}
	return nil
}

// timeJoin adds columns to each left row from the right rows around its time. It keeps
// the left rows in a queue until its matcher admits them, and judges them only by the left
// rows before them. So it does not matter how far ahead either input runs.
type timeJoin struct {
	step.Link
	timeJoinConfig
	inputStates
	schema    *table.Schema
	keySchema *table.Schema // of the left row key, if there is one
	timeAt    [2]int
	keyAt     [2][]int
	keyTypes  []column.Type
	perKey    bool
	right     matcher

	// Left times include the offset.
	newest    int64 // left time
	watermark int64 // the last on the left
	reached   int64 // by the right input; with a clock for each key, by its watermarks
	answered  int64 // right rows up to this time would have changed what was sent

	flags   rowstate.FlagReader
	waiting *rowBuffer // the left queue is its last rows
	signals fifo[leftSignal]
	joined  int64 // left rows that have left the queue
	unsent  *unsent
	relay   relay
	// dropsPlaces says that some rows had places and others none, as after a restore from
	// format 1. The two cannot be put in one order, so none go out.
	dropsPlaces bool

	refused  []refusal // of the rows that were last admitted, in order
	columns  []*column.Vector
	accepted step.Subset
	slicer   slicer

	// While the join is one of several copies:
	own          []int32 // of the rows that were last admitted
	ownRows      step.Subset
	joinedBefore int64 // the call at hand
}

// A matcher keeps the right rows of a timeJoin.
type matcher interface {
	// add takes rows [from, to) of a right batch, which are not behind the input's clock.
	// It returns the first that it does not take, and why.
	add(b table.Batch, from, to int) (next int, reason string, err error)
	// admit returns how many of the left rows [from, to) of b can go now.
	admit(b table.Batch, from, to int) int
	// match appends the added columns for those rows. It and admit call refuse for any that has no result.
	match(admitted table.Batch, columns []*column.Vector) ([]*column.Vector, error)
	// tidy frees memory, and returns how many right rows are ahead of the left input.
	tidy() (ahead int, err error)
	stats() operator.Stats
	snapshot(*snapshot.Snapshot)
	restore(*snapshot.Snapshot)
}

// leftSignal is a Watermark or a Final that follows that many left rows.
type leftSignal struct {
	heldSignal
	after int64
}

func (j *timeJoin) setSchema(l operator.Input, fields []table.Field) (err error) {
	if j.schema, err = extendedSchema(l, fields); err != nil {
		return err
	}
	stream := rowstate.Of(l.Schema)
	j.flags, j.waiting, j.relay, j.unsent = rowstate.NewFlagReader(stream), newRowBuffer(l.Schema), newRelay(l.Schema), newUnsent(*stream, j.keyAt[left])
	if from := stream.Horizon; stream.Status >= 0 && from.Reach > j.retain {
		j.Warnf("it may reject corrections that %s accepts, since %s: raise retain (%v) here, or set a ttl there", l.Name, from.Source, j.retain)
	}
	if rowKey := l.Schema.Revision().RowKey; len(rowKey) > 0 {
		j.keySchema, err = l.Schema.Select(rowKey...)
	}
	return err
}

func (j *timeJoin) Schema() *table.Schema { return j.schema }

func (j *timeJoin) Push(input int, b table.Batch, out operator.Output) (err error) {
	j.noteRows(input, out)
	j.joinedBefore = j.joined
	if input == left {
		return j.pushLeft(b, out)
	}
	times := b.Columns()[j.timeAt[right]]
	for from := 0; from < b.Len(); {
		var reason string
		to := j.sortedUntil(times, from)
		if to == from {
			reason = j.whyUnsorted(times, from)
		} else if to, reason, err = j.right.add(b, from, to); err != nil {
			return err
		}
		if to > from && !j.perKey {
			j.reached = times.Longs()[to-1]
		}
		if err := j.release(out); err != nil {
			return err
		}
		from = to
		if reason != "" {
			out.Reject(right, b, from, reason)
			from++
		}
	}
	return nil
}

// sortedUntil returns the first right row at or after from that is behind the input's clock.
func (j *timeJoin) sortedUntil(v *column.Vector, from int) int {
	least, valid := j.reached, v.Validity()
	if j.answered > math.MinInt64 && v.Longs()[from] <= j.answered {
		return from
	}
	if times := v.Longs(); from == 0 && valid == nil && times[0] >= least && tuning.FastPaths() && simd.IsSorted64(times) {
		return len(times)
	}
	for i, t := range v.Longs()[from:] {
		if t < least || valid != nil && !valid.Get(from+i) {
			return from + i
		}
		if !j.perKey {
			least = t
		}
	}
	return v.Len()
}

func (j *timeJoin) whyUnsorted(v *column.Vector, row int) string {
	switch text := longRanking(v.Type()).text; {
	case v.IsNull(row):
		return j.time + " is null"
	case v.Longs()[row] < j.reached:
		return reasonBackwards(j.time, text(j.reached))
	default:
		return reasonWoke(j.time, text(j.answered))
	}
}

// needsRightRows reports whether any left row is still to be matched.
func (j *timeJoin) needsRightRows() bool { return !j.inputs[left].ended || j.inputs[left].held > 0 }

// pushLeft rejects the rows whose flags are not allowed, and queues the stretches between them.
func (j *timeJoin) pushLeft(b table.Batch, out operator.Output) error {
	from := 0
	if j.unsent != nil {
		for row, flag := range j.flags.Read(b.Columns()) {
			if j.flags.Allows(flag) {
				continue
			}
			if err := j.enqueue(b, from, row, out); err != nil {
				return err
			}
			out.Reject(left, b, row, j.flags.Reason(b.Columns(), row, flag))
			from = row + 1
		}
	}
	if err := j.enqueue(b, from, b.Len(), out); err != nil {
		return err
	}
	return j.tidy()
}

// enqueue sends what it can straight from b, and holds the rest.
func (j *timeJoin) enqueue(b table.Batch, from, to int, out operator.Output) (err error) {
	if j.inputs[left].held == 0 {
		if from, err = j.send(b, j.In, from, to, out); err != nil || from == to {
			return err
		}
	}
	j.inputs[left].held += to - from
	j.waiting.addTags(j.In, from, to)
	if err := j.waiting.add(b.Columns(), from, to); err != nil {
		return err
	}
	if places := j.waiting.tags.Places; places != nil && len(places) != j.waiting.batch.Len() {
		j.dropsPlaces = true
	}
	return nil
}

func (j *timeJoin) Signal(input int, s operator.Signal, out operator.Output) error {
	j.noteSignal(input, s, out)
	j.joinedBefore = j.joined
	held := leftSignal{heldSignal{signal: s}, j.joined + int64(j.inputs[left].held)}
	switch signal := s.(type) {
	case operator.Watermark:
		if input == left {
			j.signals.push(held)
		} else if signal.Column == j.time {
			j.reached = max(j.reached, signal.At)
		}
	case operator.Final:
		if input == right || j.keySchema == nil || signal.Keys.Len() == 0 {
			return nil
		}
		if j.In != nil {
			held.handles = j.In.Handles
		}
		if j.inputs[left].held > 0 {
			held.heldSignal = held.clone()
		}
		j.signals.push(held)
	}
	return j.release(out)
}

func (j *timeJoin) head() int { return j.waiting.batch.Len() - j.inputs[left].held }

// release sends the head of the left queue, as far as the right input allows.
func (j *timeJoin) release(out operator.Output) error {
	for {
		from, to := j.head(), j.waiting.batch.Len()
		if j.signals.len() > 0 {
			to = from + int(j.signals.items()[0].after-j.joined)
		}
		next, err := j.send(j.waiting.batch, &j.waiting.tags, from, to, out)
		if err != nil {
			return err
		}
		j.inputs[left].held -= next - from
		if next < to || j.signals.len() == 0 {
			return j.tidy()
		}
		if err := j.pass(j.signals.pop().heldSignal, out); err != nil {
			return err
		}
	}
}

func (j *timeJoin) pass(held heldSignal, out operator.Output) error {
	switch s := held.signal.(type) {
	case operator.Final:
		j.unsent.forget(s.Keys)
		j.Out = j.relay.tagsOf(held.handles, nil)
	case operator.Watermark:
		if s.Column == j.time {
			j.watermark = max(j.watermark, shifted(s.At, j.offset))
			j.newest = max(j.newest, j.watermark)
		}
	}
	j.noteCause(step.ByWatermark, 0)
	return out.Signal(held.signal)
}

func (j *timeJoin) tidy() (err error) {
	held := j.inputs[left].held
	away := held == 0 && !j.inputs[left].awaited()
	if away {
		j.newest = max(j.newest, shifted(j.reached, min(j.offset, 0)))
	}
	j.inputs[right].held, err = j.right.tidy()
	if away {
		j.inputs[right].held = 0
	}
	if err != nil || !j.waiting.worthCompacting(held) {
		return err
	}
	return j.waiting.keepFrom(j.head())
}

func (j *timeJoin) heldRows() []int32 { return appendSpan(nil, j.head(), j.waiting.batch.Len()) }

func (j *timeJoin) State() (table.Batch, error) { return j.waiting.copyOf(j.heldRows()) }

func (j *timeJoin) Stats() operator.Stats {
	stats := j.right.stats()
	stats.Held, stats.Bytes = j.held(), stats.Bytes+j.waiting.size()+j.relay.size()
	if j.unsent != nil {
		stats.Bytes += j.unsent.Size()
	}
	if j.inputs[left].held > 0 {
		stats.WaitingFor = j.inputs[right].name
	} else if stats.Held > 0 {
		stats.WaitingFor = j.inputs[left].name
	}
	return stats
}

func (j *timeJoin) Partition(by []string) ([]string, error) {
	if err := j.checkReplayable(); err != nil {
		return nil, err
	}
	return step.Within(by, "key", j.key)
}
