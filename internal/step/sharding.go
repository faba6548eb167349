package step

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
)

// Sharding says that an operator can run as several copies, each with the rows of some
// keys. It must be a [Snapshotter] whose keyed tables all have those columns.
//
// Every copy gets every signal, and its share of every batch, which may be empty. It
// works out clocks and places from the whole batch, and says what caused each row that
// it sends, so that the host can put the copies' rows in the order of a single operator.
type Sharding struct {
	// Routes has one for each input. Their keys have columns that can be equal.
	Routes []Route
	// Whole says that each copy gets whole batches, because rows of all keys wait in one queue.
	// It does the work for those that Link.Owned lists. All copies reject the same rows and
	// send the same signals, each with its cause.
	Whole bool
	// Quick says that a row usually takes less time than passing it to another core. The host
	// then splits the operator only once it has proved slow.
	Quick bool
	// LastingHandles says that the handles which it sends are its own, and keep their
	// keys until its next batch. Other handles are not passed on.
	LastingHandles bool
	// Bursts, if it is set, reports whether so many rows of an input, or a signal, could make
	// the copy send far more rows than it holds. They would wait in memory for the other copies',
	// so the host makes the copies one first. Such an operator must send no handles.
	Bursts func(input, rows int) bool
}

// A Route says how the rows of one input are divided among the copies.
type Route struct {
	// Key has the positions of the columns that rows are divided by.
	Key []int
	// Claims is set if a correction can move a row to another key. It reports whether the
	// copy holds a row with the RowKey of any of the listed rows of a whole batch.
	Claims func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool
	RowKey []int
}

// RouteBy returns the Route by key of rows that a later one with their row key can replace.
func RouteBy(key, rowKey []int, claims func([]*column.Vector, *rowstate.Tags, []int32) bool) Route {
	if slices.ContainsFunc(key, func(c int) bool { return !slices.Contains(rowKey, c) }) {
		return Route{Key: key, Claims: claims, RowKey: rowKey}
	}
	return Route{Key: key}
}

// ShardBy returns the Sharding by key of a step that reads only s, or nil if there is no key.
func ShardBy(key []int, s *rowstate.Stream, claims func([]*column.Vector, *rowstate.Tags, []int32) bool) *Sharding {
	switch {
	case len(key) == 0:
		return nil
	case s.Status < 0:
		return &Sharding{Routes: []Route{{Key: key}}}
	}
	return &Sharding{Routes: []Route{RouteBy(key, s.Key, claims)}}
}

// A Cause is the moment in a batch at which something is sent: a row, and a phase of it.
type Cause int32

// The phases of a row, in their order.
const (
	ByClock     Cause = iota // it moves the clock of all keys
	ByWatermark              // downstream hears of that
	ByRow                    // it is applied
	phases
)

// At returns a phase as the cause at a row of the whole batch.
func (phase Cause) At(row int) Cause { return Cause(row)*phases + phase }

// Order is what a copy says of the next rows or watermark that it sends. The host clears it.
type Order struct {
	// Causes do not fall. If there are none, the rows are those of the copy's batch.
	Causes []Cause
	// Ties order the rows of different copies that have one cause. There are none if
	// each cause concerns one key.
	Ties [][2]int64
}

// CausedBy says that the next rows come from the listed rows of the batch.
func (l *Link) CausedBy(rows []int32) {
	if l.Share == nil {
		return
	}
	l.Order.Causes = l.Order.Causes[:0]
	for _, row := range rows {
		l.Order.Causes = append(l.Order.Causes, ByRow.At(int(l.Share.Rows[row])))
	}
}

// KeepCauses says that of the next rows, only those in a mask are sent.
func (l *Link) KeepCauses(mask column.Bitmap) {
	if l.Share == nil {
		return
	}
	causes, kept := l.Causes(), 0
	for i, cause := range causes {
		causes[kept] = cause
		kept += int(mask[i>>3] >> (i & 7) & 1)
	}
	l.Order.Causes = causes[:kept]
}

// Causes returns those of the next rows, listing them if they are the batch's own.
func (l *Link) Causes() []Cause {
	if len(l.Order.Causes) == 0 {
		for _, row := range l.Share.Rows {
			l.Order.Causes = append(l.Order.Causes, ByRow.At(int(row)))
		}
	}
	return l.Order.Causes
}
