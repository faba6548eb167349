package status

import (
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/live"
	"github.com/weir/weir/internal/state/partition"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const stateVersion = 1

// latest is a row for each live key: the state of every operator in this package.
type latest struct {
	key   []string
	state *table.Schema
	keys  *live.Set
	// rows has the columns listed in stored. Those of the key are in the keys' index.
	rows   *rows.Store
	stored []int

	symbolAt int // the key's position if it is one Symbol column, or else -1
	last     keys.LastRows
	slots    []int32
	columns  []*column.Vector
}

func newLatest(input *table.Schema, key []string, timeColumn string, ttl time.Duration) (*latest, error) {
	keys, err := live.New(input, key, timeColumn, ttl)
	if err != nil {
		return nil, err
	}
	return latestOf(input, key, keys, key)
}

func latestOf(input *table.Schema, key []string, keys *live.Set, unstored []string) (*latest, error) {
	state, err := input.WithRevision(table.Revision{RowKey: key})
	if err != nil {
		return nil, err
	}
	l := &latest{key: state.Revision().RowKey, state: state, keys: keys, symbolAt: -1}
	var types []column.Type
	for c, f := range input.Fields() {
		if !slices.Contains(unstored, f.Name) {
			l.stored, types = append(l.stored, c), append(types, f.Type)
		}
	}
	l.rows, l.columns = rows.New(types), make([]*column.Vector, len(types))
	if len(key) == 1 && input.Field(input.Index(key[0])).Type == column.Symbol {
		l.symbolAt = input.Index(key[0])
	}
	return l, nil
}

func (l *latest) begin(b table.Batch) []int32 {
	ids := l.keys.Begin(b)
	l.rows.Grow(l.keys.Index.Cap())
	return ids
}

// storedOf returns the columns of b that go to l.rows.
func (l *latest) storedOf(b table.Batch) []*column.Vector {
	columns := l.columns[:len(l.stored)]
	for k, c := range l.stored {
		columns[k] = b.Columns()[c]
	}
	return columns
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
	l.rows.Put(l.slots, l.storedOf(b), listed)
}

func (l *latest) rememberAll(b table.Batch, ids []int32) {
	if len(ids) == 1 {
		l.rows.PutRow(ids[0], l.storedOf(b), 0)
		return
	}
	var picked []int32
	if limit := l.keys.Index.Cap(); 2*limit <= len(ids) {
		picked, ids = l.last.Find(ids, limit)
	}
	l.rows.Put(ids, l.storedOf(b), picked)
}

// overwrite is a short cut for a batch whose keys are all known symbols: it stores
// the rows without an id for each. It reports whether it applied.
func (l *latest) overwrite(b table.Batch) bool {
	const mostRepeats = 8 // beyond that, it is faster to find the last rows and read only those
	if l.symbolAt < 0 || b.Len() == 1 || b.Len() > mostRepeats*l.keys.Index.Len() {
		return false
	}
	v := b.Columns()[l.symbolAt]
	ids := l.keys.Index.ByCode(v)
	return ids != nil && v.Validity() == nil && l.rows.PutByCode(v.Codes(), ids, l.storedOf(b))
}

// admit applies the ttl to a row of an operator that announces no finals. It
// rejects the row and returns false if it cannot be applied.
func (l *latest) admit(b table.Batch, row int, id int32, out operator.Output) bool {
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
	state, ids := table.NewBuilder(l.state), l.keys.Current()
	var key []*column.Builder
	for _, name := range l.key {
		key = append(key, state.Columns()[l.state.Index(name)])
	}
	l.keys.Index.AppendKeys(key, ids)
	for k, c := range l.stored {
		if b := state.Columns()[c]; b.Len() == 0 {
			l.rows.AppendColumn(b, k, ids)
		}
	}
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
