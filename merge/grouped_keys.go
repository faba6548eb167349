package merge

import (
	"slices"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// rowKeys keeps the versions of one input's rows in order in a grouped merge.
// A DELETE may not say its group, and an UPDATE may change it, so all versions
// of a row travel in the lane of its first: its home.
type rowKeys struct {
	at      []int
	roams   bool // the row key does not fix the group
	index   *keys.Index
	known   []rowKey
	touched []int32 // ids that may have lost their home in this call
}

type rowKey struct {
	home    int32 // none if the row is neither live nor held
	last    int32 // the entry of its newest held version, or none
	live    bool  // it can be corrected, and only home says in which group
	finalIn int64 // the flush in which its Final goes out
}

func newRowKeys(p *plan) *rowKeys {
	own := len(p.keyAt) - 1 // without the label
	return &rowKeys{
		at: p.keyAt[:own], index: keys.New(p.keySchema.Types()[:own]),
		roams: slices.ContainsFunc(p.groupAt, func(c int) bool { return !slices.Contains(p.keyAt, c) }),
	}
}

func (k *rowKeys) assign(columns []*column.Vector) []int32 {
	ids := k.index.Assign(columns, k.at)
	k.grow()
	k.touched = append(k.touched, ids...)
	return ids
}

func (k *rowKeys) grow() { k.known = grow.To(k.known, k.index.Cap(), rowKey{home: none, last: none}) }

func (k *rowKeys) tidy() {
	for _, id := range k.touched {
		if k.known[id].home == none {
			k.index.Remove(id)
		}
	}
	k.touched = k.touched[:0]
}

func (k *rowKeys) size() int { return k.index.Size() + cap(k.known)*int(unsafe.Sizeof(rowKey{})) }

// settle records that a version of a row is held in a group, as the given entry.
func (g *grouped[K]) settle(k *rowKeys, id, group, entry int32, correctable bool) {
	key := &k.known[id]
	if key.home == none {
		key.home = group
		g.groups[group].homes++
	}
	key.last, key.live = entry, correctable && k.roams
}

// leave records that the entry numbered at is being sent.
func (g *grouped[K]) leave(k *rowKeys, e *entry[K], at int32) {
	key := &k.known[e.key]
	if e.final {
		g.finals, key.finalIn = append(g.finals, e.row), g.flush
	}
	if key.last == at {
		key.last = none
		g.evict(k, e.key)
	}
}

func (g *grouped[K]) evict(k *rowKeys, id int32) {
	if key := &k.known[id]; key.home != none && key.last == none && !key.live {
		g.groups[key.home].homes--
		key.home, k.touched = none, append(k.touched, id)
	}
}

// finalize sends a Final on, except that keys with held rows wait for them.
func (g *grouped[K]) finalize(input int, final table.Batch, out operator.Output) error {
	k := g.sides[input].rowKeys
	if k == nil {
		return nil
	}
	final, err := g.labelled(input, final)
	if err != nil {
		return err
	}
	var now []int32
	for row, id := range k.index.Find(final.Columns(), nil) {
		if id != keys.Absent {
			k.known[id].live = false
			if last := k.known[id].last; last != none {
				g.entries[last].final = true
				continue
			}
			g.evict(k, id)
		}
		now = append(now, int32(row))
	}
	k.tidy()
	return signalFinal(g.keySchema, final.Columns(), now, out)
}

func (g *grouped[K]) flushFinals(out operator.Output) error {
	if len(g.finals) == 0 {
		return nil
	}
	rows, columns := g.finals, make([]*column.Vector, len(g.keyAt))
	for k, c := range g.keyAt {
		columns[k] = g.pool.batch.Columns()[c]
	}
	g.finals = g.finals[:0]
	return signalFinal(g.keySchema, columns, rows, out)
}

func signalFinal(schema *table.Schema, columns []*column.Vector, rows []int32, out operator.Output) error {
	if len(rows) == 0 {
		return nil
	}
	picked := table.NewBuilder(schema)
	for k, b := range picked.Columns() {
		b.AppendRows(columns[k], rows)
	}
	final, err := picked.Batch()
	if err != nil {
		return err
	}
	return out.Signal(operator.Final{Keys: final})
}
