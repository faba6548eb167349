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
	// Key has the positions of the columns that rows are divided by.
	Key []int
	// Claims is set if a correction can move a row to another key. It reports whether the
	// copy holds a row with the RowKey of any of the listed rows of a whole batch.
	Claims func(whole []*column.Vector, tags *rowstate.Tags, rows []int32) bool
	RowKey []int
	// LastingHandles says that the handles which it sends are its own, and keep their
	// keys until its next batch. Other handles are not passed on.
	LastingHandles bool
}

// ShardBy returns the Sharding by key of a step that reads s, or nil if there is no key.
func ShardBy(key []int, s *rowstate.Stream, claims func([]*column.Vector, *rowstate.Tags, []int32) bool) *Sharding {
	if len(key) == 0 {
		return nil
	}
	if s.Status >= 0 && slices.ContainsFunc(key, func(c int) bool { return !slices.Contains(s.Key, c) }) {
		return &Sharding{Key: key, Claims: claims, RowKey: s.Key}
	}
	return &Sharding{Key: key}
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
