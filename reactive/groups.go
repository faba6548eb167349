package reactive

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

const savedVersion = 1

// reasonBehindNewest is why a late row is rejected where there is no row key.
const reasonBehindNewest = "its time is before that of its key's newest row, and without a row key later rows cannot be sent again"

// groups is what both engines know of their keys.
type groups struct {
	*plan
	index   *keys.Index
	machine *running.Machine

	born   []int64 // by key: its place in order of first appearance; 0 while it has no rows
	latest []int64 // by key: the newest time that it has had
	births int64
	vacant []int32 // keys that may have no rows, to be removed after the batch
}

func newGroups(p *plan) groups {
	return groups{plan: p, index: keys.New(p.keyTypes), machine: running.NewMachine(p.inputs, p.outputs(), !p.revised)}
}

func (g *groups) Schema() *table.Schema { return g.output }

func (g *groups) Partition(by []string) ([]string, error) {
	if _, err := step.Within(by, "key", g.key); err != nil || !g.revised || !g.revision.Keyed() {
		return by, err
	}
	return step.Within(by, "rowKey", g.revision.RowKey)
}

// grow makes room for the keys in the index, and reports whether there are more.
func (g *groups) grow() bool {
	n := g.index.Cap()
	if n == len(g.born) {
		return false
	}
	g.born, g.latest = grow.To(g.born, n, 0), grow.To(g.latest, n, 0)
	if g.ttl != nil {
		g.ttl.Grow(n)
	}
	return true
}

// touch records that a key has taken a row.
func (g *groups) touch(key int32, time int64) {
	if g.born[key] == 0 {
		g.births++
		g.born[key], g.latest[key] = g.births, time
	}
	if g.latest[key] = max(g.latest[key], time); g.ttl != nil {
		g.ttl.Touch(key, g.latest[key])
	}
}

func (g *groups) expired(key int32) bool {
	return g.ttl != nil && g.born[key] != 0 && g.ttl.Expired(key)
}

func (g *groups) tooOld(key int32, time int64) bool {
	return g.ttl != nil && g.born[key] == 0 && g.ttl.TooOld(time)
}

// sweep calls forget for keys that have expired.
func (g *groups) sweep(forget func(key int32)) {
	if g.ttl == nil {
		return
	}
	for _, key := range g.ttl.Sweep() {
		if g.born[key] != 0 {
			forget(key)
		}
	}
}

// vacate marks a key as having no rows.
func (g *groups) vacate(key int32) {
	g.born[key] = 0
	g.vacant = append(g.vacant, key)
}

// removeVacant frees the ids of keys with no rows, and what the functions keep for them.
func (g *groups) removeVacant() {
	for _, key := range g.vacant {
		if g.born[key] == 0 {
			g.index.Remove(key)
			if g.revised {
				g.machine.Forget(key, none)
			}
		}
	}
	g.vacant = g.vacant[:0]
}

// inOrder returns the keys in order of first appearance.
func (g *groups) inOrder() []int32 {
	ids := g.index.IDs()
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(g.born[a], g.born[b]) })
	return ids
}

// live is inOrder without the keys that have expired and are not yet swept.
func (g *groups) live() []int32 { return slices.DeleteFunc(g.inOrder(), g.expired) }

func (g *groups) size() int {
	size := g.index.Size() + g.machine.Size() + 8*(cap(g.born)+cap(g.latest))
	if g.ttl != nil {
		size += g.ttl.Size()
	}
	return size
}

// saveKeys starts the saved state, and returns the keys in their order in it.
func (g *groups) saveKeys() (*wire.Writer, []int32) {
	w, ids := wire.NewWriter(savedVersion), g.inOrder()
	g.index.Save(w, ids)
	for _, key := range ids {
		w.Int64(g.latest[key])
	}
	if g.ttl != nil {
		g.ttl.Save(w, ids)
	}
	return w, ids
}

// loadKeys reads what saveKeys wrote. The keys get the ids below n.
func (g *groups) loadKeys(state []byte) (r *wire.Reader, n int) {
	r = wire.NewReader(state, savedVersion)
	n = g.index.Load(r)
	g.grow()
	for key := range n {
		g.born[key], g.latest[key] = int64(key+1), r.Int64()
	}
	if g.births = int64(n); g.ttl != nil {
		g.ttl.Load(r, n)
	}
	return r, n
}
