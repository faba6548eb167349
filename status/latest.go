package status

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// latest is a row for each live key: the state of a status or a dedup step.
type latest struct {
	step.Link
	state *table.Schema // the input's columns, with the step's key as the row key
	keys  *rowstate.Tracker

	// rows has, by id, the columns listed in stored. Those of the key are in the tracker.
	rows   *rows.Store
	stored []int

	slots   []int32
	columns []*column.Vector
}

func newLatest(input *table.Schema, key []string, timeColumn string, ttl time.Duration) (*latest, error) {
	if len(key) == 0 {
		return nil, errors.New("key is missing: name the columns that say which rows belong together")
	}
	if _, _, err := input.FindAll(key); err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	state, err := input.WithRevision(table.Revision{RowKey: key})
	if err != nil {
		return nil, err
	}
	stream := rowstate.Of(state)
	expiry, err := rowstate.NewExpiry(stream, timeColumn, ttl)
	l := &latest{state: state, keys: rowstate.NewTracker(stream, expiry)}
	l.stored = slices.DeleteFunc(stream.Data(), func(c int) bool { return slices.Contains(stream.Key, c) })
	l.rows = rows.New(rowstate.Pick(stream.Types, l.stored))
	// Unless the key has to be hashed, a row is only stored.
	quick := len(key) == 1 && stream.Types[stream.Key[0]] != column.String
	l.Sharding = &step.Sharding{Routes: []step.Route{{Key: stream.Key}}, Quick: quick}
	return l, err
}

// begin starts on a batch. Its tags, if it has any, are of another row key.
func (l *latest) begin(b table.Batch) {
	l.keys.Begin(b.Columns(), nil, l.Share)
	l.rows.Grow(l.keys.Cap())
	l.columns = rowstate.PickInto(l.columns, b.Columns(), l.stored)
}

// remember stores the listed rows of the batch, which rise, under their ids.
func (l *latest) remember(listed []int32) {
	if len(listed) == len(l.keys.IDs) {
		l.rememberAll()
		return
	}
	l.slots = grow.Scratch(l.slots, len(listed))
	simd.Gather32(l.slots, l.keys.IDs, listed)
	l.rows.Put(l.slots, l.columns, listed)
}

func (l *latest) rememberAll() { l.rows.PutLast(l.keys.IDs, l.columns) }

func (l *latest) key() []string { return rowstate.Of(l.state).KeyNames() }

func (l *latest) State() (table.Batch, error) {
	state, ids := table.NewBuilder(l.state), l.keys.InOrder()
	l.keys.AppendKeys(rowstate.Pick(state.Columns(), rowstate.Of(l.state).Key), ids)
	l.rows.Append(rowstate.Pick(state.Columns(), l.stored), ids)
	return state.Batch()
}

func (l *latest) Stats() operator.Stats {
	return operator.Stats{Keys: l.keys.Len(), Bytes: l.keys.Size() + l.rows.Size()}
}

func (l *latest) Partition(by []string) ([]string, error) { return step.Within(by, "key", l.key()) }

func (l *latest) Snapshot() *snapshot.Snapshot {
	s := snapshot.New()
	t, ids := l.keys.Snapshot(s, "rows")
	l.rows.Snapshot(t, rowstate.DataPrefix, rowstate.Pick(l.state.Names(), l.stored), ids)
	return s
}

func (l *latest) restore(s *snapshot.Snapshot) {
	l.rows.Restore(l.keys.Restore(s, "rows"), rowstate.DataPrefix, rowstate.Pick(l.state.Names(), l.stored))
}

func (l *latest) Save() ([]byte, error) { return l.Snapshot().Bytes() }

func (l *latest) Restore(state []byte) error {
	return snapshot.Restore(state, l.readFormat1, l.restore)
}
