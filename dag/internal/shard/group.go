// Package shard runs a keyed operator as several copies side by side, and gives the rows,
// the order and the saved state of a single one. See [step.Sharding] for the copies' part.
//
//	batch ─ hash keys ─┬─ copy 0 ─ record ─┬─ interleave by cause ─ send
//	                   └─ copy 1 ─ record ─┘
package shard

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A Group is the copies of an operator, and an operator itself.
//
// If a correction moves a row to a key that another copy has, the copies become one,
// whose Layout has a width of 1.
type Group struct {
	step.Link
	Layout Layout
	// Upstream is the group that sends this one its batches, or nil. If both have one
	// key and one layout, each copy takes its rows straight from its like.
	Upstream *Group
	// Elapsed is how long the last call took, without the steps downstream, and Work how
	// long the copies took together.
	Elapsed, Work time.Duration

	build    func() (Operator, error)
	input    *table.Schema
	sharding *step.Sharding
	key      []string
	copies   []*replica
	handles  *handles // nil if they are not passed on

	owners []uint8 // by row
	moves  moveFinder

	outputs      []*interleaver
	collected    []table.Batch // by output
	signals      []signal
	rejections   []rejection
	sendingWhole bool
}

// Split returns a group with the state of op. build returns another such operator, with none.
func Split(op Operator, input *table.Schema, layout Layout, build func() (Operator, error)) (*Group, error) {
	g := &Group{Layout: layout, build: build, input: input, sharding: op.HostLink().Sharding}
	g.key = rowstate.Pick(input.Names(), g.sharding.Key)
	h, state, all := newHasher(layout.seed, len(g.key)), op.Snapshot(), make([]int, len(g.key))
	for k := range all {
		all[k] = k
	}
	parts := state.Split(layout.Width, g.key, func(key []*column.Vector) []uint8 {
		owners := make([]uint8, key[0].Len())
		layout.assign(owners, h.hash(key, all, 0, len(owners)))
		return owners
	})
	if err := state.Err(); err != nil {
		return nil, err
	}
	for _, part := range parts {
		op, err := g.restore(part)
		if err != nil {
			return nil, err
		}
		g.copies = append(g.copies, g.newReplica(op))
	}
	g.Spellings, g.Programs = g.copies[0].link.Spellings, g.copies[0].link.Programs
	for i, schema := range outputSchemas(op) {
		g.outputs, g.collected = append(g.outputs, newInterleaver(i, schema)), append(g.collected, table.Batch{})
	}
	if g.sharding.LastingHandles {
		g.handles = &handles{g.copies}
	}
	return g, nil
}

func (g *Group) restore(s *snapshot.Snapshot) (Operator, error) {
	op, err := g.build()
	if err != nil {
		return nil, err
	}
	state, err := s.Bytes()
	if err != nil {
		return nil, err
	}
	return op, op.Restore(state)
}

func (g *Group) newReplica(op Operator) *replica {
	r := &replica{
		op: op, link: op.HostLink(), gathered: table.NewBuilder(g.input), sides: slices.Sorted(maps.Keys(sidesOf(op))),
		share:     rowstate.Share{Rows: []int32{}},
		keyHasher: newHasher(g.Layout.seed, len(g.key)), rowHasher: newHasher(g.Layout.seed, len(g.sharding.RowKey)),
	}
	for _, schema := range outputSchemas(op) {
		r.outputs = append(r.outputs, newRecording(schema))
	}
	return r
}

func sidesOf(op Operator) map[string]*table.Schema {
	if diverter, ok := op.(operator.Diverter); ok {
		return diverter.Sides()
	}
	return nil
}

func outputSchemas(op Operator) []*table.Schema {
	schemas, sides := []*table.Schema{op.Schema()}, sidesOf(op)
	for _, name := range slices.Sorted(maps.Keys(sides)) {
		schemas = append(schemas, sides[name])
	}
	return schemas
}

// Join returns a single operator with the group's state.
func (g *Group) Join() (Operator, error) {
	if len(g.copies) == 1 {
		return g.copies[0].op, nil
	}
	return g.restore(g.Snapshot())
}

// Key returns the names of the columns that rows are divided by.
func (g *Group) Key() []string { return g.key }

// Schema implements [operator.Operator].
func (g *Group) Schema() *table.Schema { return g.outputs[0].schema }

// Push implements [operator.Operator].
func (g *Group) Push(_ int, b table.Batch, out operator.Output) error {
	start, up := time.Now(), g.Upstream
	if up == nil || !up.sendingWhole || up.Layout != g.Layout || !slices.Equal(up.key, g.key) || !tuning.FastPaths() {
		up = nil
	}
	mayMove := g.sharding.Claims != nil && len(g.copies) > 1
	if up == nil || mayMove {
		g.route(b, out)
	}
	if mayMove && g.hasMove(b, out) {
		op, err := g.Join()
		if err != nil {
			return err
		}
		g.copies, g.Layout = []*replica{g.newReplica(op)}, Layout{Width: 1, seed: g.Layout.seed}
		return g.Push(0, b, out)
	}
	inParallel(out, b.Len(), len(g.copies), func(i int) {
		r := g.copies[i]
		if up != nil {
			sent := up.outputs[0]
			r.share.Rows = append(r.share.Rows[:0], sent.position[sent.starts[i]:sent.starts[i+1]]...)
		} else if !mayMove {
			r.selectRows(g.owners, i, false)
		}
		r.link.TagsWanted, r.link.Unread = g.TagsWanted, g.Unread
		r.push(b, g.In, up.columnsOf(i))
	})
	return g.finish(start, b, out)
}

// columnsOf returns what one copy has sent of the batch that is being sent, or nil if g is.
func (g *Group) columnsOf(number int) (columns []*column.Vector) {
	for c := 0; g != nil && c < g.Schema().Len(); c++ {
		r := g.copies[number]
		columns = append(columns, r.column(r.outputs[0], c))
	}
	return columns
}

// route finds the owner of each row and, if rows can move, its identity.
func (g *Group) route(b table.Batch, out operator.Output) {
	n, width := b.Len(), len(g.copies)
	g.owners, g.moves.identities = grow.Scratch(g.owners, n), grow.Scratch(g.moves.identities, n)
	inParallel(out, n, width, func(i int) {
		r, from, to := g.copies[i], i*n/width, (i+1)*n/width
		g.Layout.assign(g.owners[from:to], r.keyHasher.hash(b.Columns(), g.sharding.Key, from, to))
		switch identities := g.moves.identities[from:to]; {
		case g.sharding.Claims == nil:
		case g.In != nil && g.In.Keys != nil && rowstate.Of(g.input).HasKey(g.sharding.RowKey):
			for row, handle := range g.In.Handles[from:to] {
				identities[row] = uint64(handle) * odd
			}
		default:
			copy(identities, r.rowHasher.hash(b.Columns(), g.sharding.RowKey, from, to))
		}
	})
}

// hasMove selects each copy's rows, and reports whether one of them is another copy's too.
func (g *Group) hasMove(b table.Batch, out operator.Output) (twice bool) {
	inParallel(out, b.Len(), len(g.copies)+1, func(i int) {
		if i == len(g.copies) {
			twice = g.moves.found(g.owners)
			return
		}
		r := g.copies[i]
		r.selectRows(g.owners, i, true)
		r.claims = r.link.Sharding.Claims(b.Columns(), g.In, r.others)
	})
	return twice || slices.ContainsFunc(g.copies, func(r *replica) bool { return r.claims })
}

// Signal implements [operator.Operator].
func (g *Group) Signal(_ int, s operator.Signal, out operator.Output) error {
	start, rows := time.Now(), batchRows // a watermark or the end may close every key's window
	final, isFinal := s.(operator.Final)
	if isFinal {
		rows = final.Keys.Len()
	}
	inParallel(out, rows, len(g.copies), func(i int) {
		r := g.copies[i]
		r.link.TagsWanted, r.link.Unread = g.TagsWanted, g.Unread
		r.signal(s, g.In)
		if i > 0 && isFinal && g.Schema().StatusIndex() < 0 {
			r.signals = r.signals[:0] // on a stream without corrections it is only passed on
		}
	})
	return g.finish(start, table.Batch{}, out)
}

func (g *Group) finish(start time.Time, b table.Batch, out operator.Output) error {
	if err := g.collect(b, out); err != nil {
		return err
	}
	g.Elapsed, g.Work = time.Since(start), 0
	for _, r := range g.copies {
		g.Work += r.busy
	}
	return g.send(b.Len(), out)
}

// inParallel runs tasks side by side, unless they are over too few rows to be worth it.
func inParallel(out operator.Output, rows, tasks int, task func(int)) {
	if rows < tuning.Threshold(256, 0) {
		out = operator.Discard{}
	}
	out.Parallel(tasks, task)
}

// Snapshot implements [step.Snapshotter].
func (g *Group) Snapshot() *snapshot.Snapshot {
	parts := make([]*snapshot.Snapshot, len(g.copies))
	for i, r := range g.copies {
		parts[i] = r.op.Snapshot()
	}
	return snapshot.Join(parts)
}

// State implements [operator.Stateful].
func (g *Group) State() (table.Batch, error) {
	op, err := g.Join()
	if err != nil {
		return table.Batch{}, err
	}
	return op.State()
}

// Stats implements [operator.Reporter].
func (g *Group) Stats() operator.Stats {
	all := g.copies[0].op.Stats()
	all.Counts = maps.Clone(all.Counts)
	for _, r := range g.copies[1:] {
		stats := r.op.Stats()
		all.Keys, all.Held, all.Bytes = all.Keys+stats.Keys, all.Held+stats.Held, all.Bytes+stats.Bytes
		for name, count := range stats.Counts {
			all.Counts[name] += count
		}
		if stats.Clock.After(all.Clock) {
			all.Clock = stats.Clock
		}
	}
	return all
}
