package merge

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// rowKeys keeps the versions of one input's rows in order in a grouped merge.
// A DELETE may not say its group, and an UPDATE may change it, so a row is pinned
// to the group of its first version. That group is its number in the resolver.
//
// Handles from upstream are of no use here: one can pass to another row while the
// DELETE of the first is still held.
type rowKeys struct {
	*rowstate.Resolver
	names   []string
	types   []column.Type
	canMove bool     // the row key does not fix the group
	known   []rowKey // by id
}

type rowKey struct {
	last    int32 // the entry of its newest held version, or none
	live    bool  // it can be corrected, so it stays pinned while nothing of it is held
	finalIn int64 // the flush in which its Final goes out
}

func newRowKeys(p plan) *rowKeys {
	s := *rowstate.Of(p.schema)
	s.Key = s.Key[:len(s.Key)-1] // without the label
	return &rowKeys{
		Resolver: rowstate.NewResolver(&s), names: s.KeyNames(), types: rowstate.Pick(s.Types, s.Key),
		canMove: slices.ContainsFunc(p.groupAt, func(c int) bool { return !slices.Contains(s.Key, c) }),
	}
}

func (k *rowKeys) assign(columns []*column.Vector) []int32 {
	k.Begin(columns, nil, nil)
	k.known = grow.To(k.known, k.Cap(), rowKey{last: none})
	return k.IDs
}

// pin records that a version of a row is held in a group, as the given entry.
func (g *grouped[K]) pin(k *rowKeys, id, group, entry int32, correctable bool) {
	if k.Current(id) == none {
		k.Hold(id, group)
		g.groups[group].rowKeys++
	}
	k.known[id].last, k.known[id].live = entry, correctable && k.canMove
}

// noteSent records that the entry numbered at is being sent.
func (g *grouped[K]) noteSent(k *rowKeys, e *entry[K], at int32) {
	key := &k.known[e.key]
	if e.final {
		g.finals, key.finalIn = append(g.finals, e.row), g.flush
	}
	if key.last == at {
		key.last = none
		g.unpin(k, e.key)
	}
}

// unpin forgets a row's group, unless the row is live or held.
func (g *grouped[K]) unpin(k *rowKeys, id int32) {
	if key := k.known[id]; k.Current(id) != none && key.last == none && !key.live {
		g.groups[k.Current(id)].rowKeys--
		k.Release(id)
	}
}

// finalize sends a Final on, except that keys with held rows wait for them.
func (g *grouped[K]) finalize(input int, final table.Batch, out operator.Output) error {
	k := g.byInput[input].rowKeys
	if k == nil {
		return nil
	}
	final, err := g.labelled(input, final)
	if err != nil {
		return err
	}
	var now []int32
	for row, id := range k.Find(final.Columns(), nil) {
		if id != none {
			k.known[id].live = false
			if last := k.known[id].last; last != none {
				g.entries[last].final = true
				continue
			}
			g.unpin(k, id)
		}
		now = append(now, int32(row))
	}
	k.End()
	return signalFinal(g.keySchema, final.Columns(), now, out)
}

func (g *grouped[K]) flushFinals(out operator.Output) error {
	if len(g.finals) == 0 {
		return nil
	}
	rows := g.finals
	g.finals = g.finals[:0]
	return signalFinal(g.keySchema, rowstate.Pick(g.buffer.batch.Columns(), rowstate.Of(g.schema).Key), rows, out)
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
