// Package shard runs a keyed operator as several copies side by side, and gives the rows,
// the order and the saved state of a single one. See [step.Sharding] for the copies' part.
//
//	batch ─ hash keys ─┬─ copy 0 ─ record ─┬─ interleave by cause ─ send
//	                   └─ copy 1 ─ record ─┘
package shard

import (
	"cmp"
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
	// Upstream is the group that sends this one the batch at hand, or nil. If both have one
	// key and one layout, each copy takes its rows straight from its like.
	Upstream *Group
	// Elapsed is how long the last call took, without the steps downstream, and Work how
	// long the copies took together.
	Elapsed, Work time.Duration

	build    func() (Operator, error)
	inputs   []*table.Schema
	sharding *step.Sharding
	keys     [][]string            // by input
	flags    []rowstate.FlagReader // by input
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
func Split(op Operator, inputs []*table.Schema, layout Layout, build func() (Operator, error)) (*Group, error) {
	g := &Group{Layout: layout, build: build, inputs: inputs, sharding: op.HostLink().Sharding}
	for i, route := range g.sharding.Routes {
		g.keys = append(g.keys, rowstate.Pick(inputs[i].Names(), route.Key))
		g.flags = append(g.flags, rowstate.NewFlagReader(rowstate.Of(inputs[i])))
	}
	h, state, all := newHasher(layout.seed, len(g.Key())), op.Snapshot(), make([]int, len(g.Key()))
	for k := range all {
		all[k] = k
	}
	parts := state.Split(layout.Width, g.Key(), func(key []*column.Vector) []uint8 {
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
		g.copies = append(g.copies, g.newReplica(op, len(g.copies)))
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

func (g *Group) newReplica(op Operator, number int) *replica {
	r := &replica{op: op, link: op.HostLink(), sides: slices.Sorted(maps.Keys(sidesOf(op))), share: rowstate.Share{Rows: []int32{}}}
	for i, route := range g.sharding.Routes {
		r.inlets = append(r.inlets, inlet{newHasher(g.Layout.seed, len(route.Key)), newHasher(g.Layout.seed, len(route.RowKey)), table.NewBuilder(g.inputs[i])})
	}
	for _, schema := range outputSchemas(op) {
		r.outputs = append(r.outputs, newRecording(schema))
	}
	if g.sharding.Whole {
		r.owned = (&picker{layout: &g.Layout, number: uint8(number), routes: g.sharding.Routes, inlets: r.inlets}).owned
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

// Key returns the names of the columns that the output's rows are divided by.
func (g *Group) Key() []string { return g.keys[0] }

// Bursts is [step.Sharding.Bursts] for any of the copies.
func (g *Group) Bursts(input, rows int) bool {
	return g.sharding.Bursts != nil && slices.ContainsFunc(g.copies, func(r *replica) bool { return r.link.Sharding.Bursts(input, rows) })
}

// Full implements [operator.Buffering].
func (g *Group) Full(input int) bool {
	return slices.ContainsFunc(g.copies, func(r *replica) bool {
		buffering, ok := r.op.(operator.Buffering)
		return ok && buffering.Full(input)
	})
}

// Schema implements [operator.Operator].
func (g *Group) Schema() *table.Schema { return g.outputs[0].schema }

// Push implements [operator.Operator].
func (g *Group) Push(input int, b table.Batch, out operator.Output) error {
	start, up := time.Now(), g.Upstream
	if g.sharding.Whole {
		g.runCopies(out, b.Len(), func(r *replica, _ int) { r.pushWhole(input, b, g.In) })
		return g.finish(start, input, b, out)
	}
	if up == nil || !up.sendingWhole || up.Layout != g.Layout || !slices.Equal(up.Key(), g.keys[input]) || !tuning.FastPaths() {
		up = nil
	}
	mayMove := g.sharding.Routes[input].Claims != nil && len(g.copies) > 1
	if up == nil || mayMove {
		g.route(input, b, out)
	}
	if mayMove && g.hasMove(input, b, out) {
		op, err := g.Join()
		if err != nil {
			return err
		}
		g.copies, g.Layout = []*replica{g.newReplica(op, 0)}, Layout{Width: 1, seed: g.Layout.seed}
		return g.Push(input, b, out)
	}
	g.runCopies(out, b.Len(), func(r *replica, i int) {
		if up != nil {
			sent := up.outputs[0]
			r.share.Rows = append(r.share.Rows[:0], sent.position[sent.starts[i]:sent.starts[i+1]]...)
		} else if !mayMove {
			r.selectRows(g.owners, i, false)
		}
		r.push(input, b, g.In, up.columnsOf(i))
	})
	return g.finish(start, input, b, out)
}

// runCopies calls each copy, on account of so many rows.
func (g *Group) runCopies(out operator.Output, rows int, call func(r *replica, number int)) {
	if g.sharding.Whole {
		g.copies[0].rejecter = out
	}
	inParallel(out, rows, len(g.copies), func(i int) {
		r := g.copies[i]
		r.link.TagsWanted, r.link.Unread = g.TagsWanted, g.Unread
		call(r, i)
	})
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
func (g *Group) route(input int, b table.Batch, out operator.Output) {
	n, width, route := b.Len(), len(g.copies), g.sharding.Routes[input]
	g.owners, g.moves.identities = grow.Scratch(g.owners, n), grow.Scratch(g.moves.identities, n)
	byHandle := route.Claims != nil && g.handlesIdentify(input, b)
	inParallel(out, n, width, func(i int) {
		in, from, to := &g.copies[i].inlets[input], i*n/width, (i+1)*n/width
		g.Layout.assign(g.owners[from:to], in.keyHasher.hash(b.Columns(), route.Key, from, to))
		switch identities := g.moves.identities[from:to]; {
		case route.Claims == nil:
		case byHandle:
			for row, handle := range g.In.Handles[from:to] {
				identities[row] = uint64(handle) * odd
			}
		default:
			copy(identities, in.rowHasher.hash(b.Columns(), route.RowKey, from, to))
		}
	})
}

// handlesIdentify reports whether each row key of a batch has one handle. After a DELETE it can
// come again with another, and must not be sent ahead of a Final that another copy has for it.
func (g *Group) handlesIdentify(input int, b table.Batch) bool {
	return g.In != nil && g.In.Keys != nil && rowstate.Of(g.inputs[input]).HasKey(g.sharding.Routes[input].RowKey) &&
		!slices.Contains(g.flags[input].Read(b.Columns()), rowstate.Delete)
}

// hasMove selects each copy's rows, and reports whether one of them is another copy's too.
func (g *Group) hasMove(input int, b table.Batch, out operator.Output) (twice bool) {
	inParallel(out, b.Len(), len(g.copies)+1, func(i int) {
		if i == len(g.copies) {
			twice = g.moves.found(g.owners)
			return
		}
		r := g.copies[i]
		r.selectRows(g.owners, i, true)
		r.claims = r.link.Sharding.Routes[input].Claims(b.Columns(), g.In, r.others)
	})
	return twice || slices.ContainsFunc(g.copies, func(r *replica) bool { return r.claims })
}

// Signal implements [operator.Operator].
func (g *Group) Signal(input int, s operator.Signal, out operator.Output) error {
	start, rows := time.Now(), batchRows // a watermark or the end may close every key's window
	final, isFinal := s.(operator.Final)
	if isFinal {
		rows = final.Keys.Len()
	}
	g.runCopies(out, rows, func(r *replica, i int) {
		r.signal(input, s, g.In)
		if i > 0 && isFinal && g.Schema().StatusIndex() < 0 {
			r.signals = r.signals[:0] // on a stream without corrections it is only passed on
		}
	})
	return g.finish(start, input, table.Batch{}, out)
}

func (g *Group) finish(start time.Time, input int, b table.Batch, out operator.Output) error {
	if err := g.collect(input, b, out); err != nil {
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
		all.Keys, all.Bytes = all.Keys+stats.Keys, all.Bytes+stats.Bytes
		if !g.sharding.Whole {
			all.Held += stats.Held
		}
		all.WaitingFor = cmp.Or(all.WaitingFor, stats.WaitingFor)
		for name, count := range stats.Counts {
			all.Counts[name] += count
		}
		if stats.Clock.After(all.Clock) {
			all.Clock = stats.Clock
		}
	}
	return all
}
