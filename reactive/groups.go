package reactive

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/table"
)

// groups is what both engines know of their keys.
type groups struct {
	step.Link
	*plan
	index    *keys.Index
	machine  *running.Machine
	arrivals rowstate.Arrivals
	flags    rowstate.FlagReader // of the whole batch

	born   []int64 // by key: the number of its first row, or unborn while it has none
	latest []int64 // by key: the newest time that it has had
	vacant []int32 // keys that may have no rows, to be removed after the batch
}

const unborn = math.MinInt64

func (g *groups) init(p *plan) {
	g.plan, g.index, g.flags = p, keys.New(p.keyTypes), rowstate.NewFlagReader(p.stream)
	g.machine = running.NewMachine(p.inputs, p.outputs(), !p.revised)
	if p.reset != nil {
		g.machine.ResetAt(p.inputs, p.reset)
		g.Spell("ResetOn", p.reset.Args[0])
	}
	g.Warnings, g.Programs = p.warnings, g.machine.Programs()
	g.Spell("Metrics", nil)
	g.Spell("Filter", p.filter)
	g.Spell("When", nil)
}

func (g *groups) Schema() *table.Schema { return g.output }

func (g *groups) Partition(by []string) ([]string, error) {
	if _, err := step.Within(by, "key", g.key); err != nil || !g.revised || !g.revision.Keyed() {
		return by, err
	}
	return step.Within(by, "rowKey", g.revision.RowKey)
}

// begin starts on a batch, and returns the id of each row's key.
func (g *groups) begin(b table.Batch, data []*column.Vector) []int32 {
	ids := g.index.Assign(data, g.keyAt)
	g.fitKeys()
	g.arrivals.Begin(len(ids), g.Share)
	if g.ttl != nil {
		whole := b.Columns()
		if g.Share != nil {
			whole = g.Share.Whole
		}
		g.ttl.Begin(b.Columns(), g.Share, len(g.born), g.flags.Read(whole), rowstate.Delete)
	}
	return ids
}

func (g *groups) fitKeys() {
	g.born = grow.To(g.born, g.index.Cap(), unborn)
	if g.timeAt >= 0 {
		g.latest = grow.To(g.latest, g.index.Cap(), 0)
	}
}

// touch records that a key has taken a row of the batch.
func (g *groups) touch(key int32, row int, time int64) {
	first := g.born[key] == unborn
	if first {
		g.born[key] = g.arrivals.Of(row)
	}
	if g.timeAt >= 0 && (first || time > g.latest[key]) {
		g.latest[key] = time
	}
	if g.ttl != nil {
		g.ttl.Touch(key, time)
	}
}

func (g *groups) expired(key int32, row int) bool { return g.ttl != nil && g.ttl.Expired(key, row) }

// refuses returns why a row of the batch cannot be a new row of its key, or "". If it
// must come last, it cannot be late.
func (g *groups) refuses(key int32, row int, time int64, comesLast bool) string {
	switch known := g.born[key] != unborn; {
	case !known && g.ttl != nil && g.ttl.TooOld(row):
		return g.ttl.ReasonTooOld(row)
	case known && comesLast && g.timeAt >= 0 && time < g.latest[key]:
		return fmt.Sprintf("its time is before that of its key's newest row, %s, and later rows cannot be sent again: set rowKey and history",
			g.formatTime(g.latest[key]))
	}
	return ""
}

func (g *groups) formatTime(time int64) string {
	if g.data.Field(g.timeAt).Type == column.Long {
		return strconv.FormatInt(time, 10)
	}
	return rowstate.FormatTime(time)
}

// vacate marks a key as having no rows.
func (g *groups) vacate(key int32) {
	g.born[key], g.vacant = unborn, append(g.vacant, key)
	if g.ttl != nil {
		g.ttl.Drop(key)
	}
}

// sweep calls forget for keys that have expired.
func (g *groups) sweep(forget func(key int32)) {
	if g.ttl != nil {
		for _, key := range g.ttl.Sweep(rowstate.None) {
			forget(key)
		}
	}
}

// removeVacant frees the ids of keys with no rows, and returns them.
func (g *groups) removeVacant() []int32 {
	vacant := slices.DeleteFunc(g.vacant, func(key int32) bool { return g.born[key] != unborn })
	g.index.Remove(vacant...)
	g.vacant = g.vacant[:0]
	return vacant
}

// live returns the keys that have not expired, in order of first appearance.
func (g *groups) live() []int32 {
	ids := slices.DeleteFunc(g.index.IDs(), func(key int32) bool { return g.ttl != nil && g.ttl.ExpiredNow(key) })
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(g.born[a], g.born[b]) })
	return ids
}

func (g *groups) size() int {
	return g.index.Size() + g.machine.Size() + grow.Bytes(g.born) + grow.Bytes(g.latest) + g.ttl.Size()
}

// snapshotKeys starts the saved state with a table of the keys, and returns their ids.
func (g *groups) snapshotKeys(s *snapshot.Snapshot) (*snapshot.Table, []int32) {
	ids := g.index.IDs()
	t := g.index.Snapshot(s, "keys", g.key, ids)
	g.saveKeys(t, ids)
	g.ttl.Snapshot(t, ids)
	return t, ids
}

// restoreKeys reads that table. Each key's id is its row.
func (g *groups) restoreKeys(s *snapshot.Snapshot) (*snapshot.Table, []int32) {
	t := g.index.Restore(s, "keys", g.key)
	ids := grow.Count(nil, t.Len())
	g.fitKeys()
	g.saveKeys(t, ids)
	g.ttl.Restore(t)
	return t, ids
}

func (g *groups) saveKeys(t *snapshot.Table, ids []int32) {
	t.Clocks().Long("arrived", &g.arrivals.Count)
	t.Longs("born", func(i int) *int64 { return &g.born[ids[i]] })
	if g.timeAt >= 0 {
		t.Longs("latest", func(i int) *int64 { return &g.latest[ids[i]] })
	}
}
