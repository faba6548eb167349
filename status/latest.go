package status

import (
	"time"

	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/live"
	"github.com/weir/weir/internal/partition"
	"github.com/weir/weir/internal/rows"
	"github.com/weir/weir/internal/simd"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const stateVersion = 1

// latest is a row for each live key: the state of every operator in this package.
type latest struct {
	key   []string
	state *table.Schema
	keys  *live.Set
	rows  *rows.Store

	seen          []uint8
	slots, picked []int32
}

func newLatest(input *table.Schema, key []string, timeColumn string, ttl time.Duration) (*latest, error) {
	keys, err := live.New(input, key, timeColumn, ttl)
	if err != nil {
		return nil, err
	}
	state, err := input.WithRevision(table.Revision{RowKey: key})
	if err != nil {
		return nil, err
	}
	return &latest{key: state.Revision().RowKey, state: state, keys: keys, rows: rows.New(input.Types())}, nil
}

func (l *latest) begin(b table.Batch) []int32 {
	ids := l.keys.Begin(b)
	l.rows.Grow(l.keys.Index.Cap())
	return ids
}

// remember stores the listed rows of b, which rise, under their ids.
func (l *latest) remember(b table.Batch, ids, listed []int32) {
	if len(listed) == b.Len() {
		l.rememberAll(b, ids)
		return
	}
	l.slots = l.slots[:0]
	for _, row := range listed {
		l.slots = append(l.slots, ids[row])
	}
	l.rows.Put(l.slots, b.Columns(), listed)
}

// rememberAll copies only each key's last row, when keys must be repeating.
func (l *latest) rememberAll(b table.Batch, ids []int32) {
	keys := l.keys.Index.Cap()
	if keys >= len(ids) {
		l.rows.Put(ids, b.Columns(), nil)
		return
	}
	l.seen = grow.Scratch(l.seen, keys)
	clear(l.seen)
	l.picked = grow.Scratch(l.picked, keys+1)
	picked := lastRows(l.picked, l.seen, ids)
	l.slots = grow.Scratch(l.slots, len(picked))
	simd.Gather32(l.slots, ids, picked)
	l.rows.Put(l.slots, b.Columns(), picked)
}

// lastRows lists the last row of each id, without a branch. The rows come in order,
// if backwards, which lets the CPU fetch their values ahead.
func lastRows(rows []int32, seen []uint8, ids []int32) []int32 {
	n := 0
	for row := len(ids) - 1; row >= 0; row-- {
		mark := &seen[ids[row]]
		rows[n] = int32(row)
		n += int(*mark ^ 1)
		*mark = 1
	}
	return rows[:n]
}

// admit applies the ttl to a row of an operator that announces no finals. It
// rejects the row and returns false if it cannot be applied.
func (l *latest) admit(b table.Batch, row int, id int32, out operator.Output) bool {
	if l.keys.TTL == nil {
		return true
	}
	if l.keys.Lapses(row, id) {
		l.keys.Drop(id)
	}
	reason := l.keys.Admit(row, id)
	if reason != "" {
		out.Reject(0, b, row, reason)
	}
	return reason == ""
}

func (l *latest) State() (table.Batch, error) {
	state := table.NewBuilder(l.state)
	l.rows.Append(state.Columns(), l.keys.Current())
	return state.Batch()
}

func (l *latest) Stats() operator.Stats {
	stats := l.keys.Stats()
	stats.Bytes += l.rows.Size()
	return stats
}

func (l *latest) Partition(by []string) ([]string, error) { return partition.Within(by, "key", l.key) }

func (l *latest) Save() ([]byte, error) { return l.write().Data(), nil }

func (l *latest) Restore(state []byte) error { return l.read(state).Close() }

// write and read leave the state open, for an operator that has more of it.
func (l *latest) write() *wire.Writer {
	w := wire.NewWriter(stateVersion)
	l.rows.Save(w, l.keys.Save(w))
	return w
}

func (l *latest) read(state []byte) *wire.Reader {
	r := wire.NewReader(state, stateVersion)
	l.rows.Load(r, l.keys.Load(r))
	return r
}
