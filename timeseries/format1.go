package timeseries

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
)

// This file reads checkpoint format 1. It is the clocks and counters; each key with its
// windows and panes; then the memos, the arguments and the row keys that those named, in
// the order in which they did.
//
// Rows and windows were numbered by counters of the step's own. Those numbers become
// negative, so that they come before all later ones.

type format1 struct {
	*engine
	*wire.Reader
	arrived, opened int64

	states          *stat.Format1
	slots, withBase []aggregate.Slot // of all panes, and of those whose states were saved
	memos           []func() *int32
	held            []int32
}

func (e *engine) readFormat1(r *wire.Reader) {
	f := &format1{engine: e, Reader: r, arrived: r.Int64(), opened: r.Int64()}
	e.clock.newest, e.clock.watermark, e.announceAt, e.unmatched = r.Int64(), r.Int64(), r.Int64(), r.Int64()
	if skipped := r.Int64(); e.filler != nil {
		e.filler.skipped = skipped
	}
	kept := e.panes.kept
	f.states = stat.NewFormat1(e.calls, -f.arrived*reduce.OneIf(kept != nil))
	n := e.table.index.Load(r)
	e.fitKeys()
	for key := 0; key < n && r.Err() == nil; key++ {
		f.key(int32(key))
	}
	f.readMemos()
	if kept != nil {
		kept.arguments.Load(r, len(kept.rows))
		f.readRowKeys()
	}
	if r.Err() != nil {
		return
	}
	states := f.states.Table()
	if kept == nil {
		e.panes.set.Save(states, f.withBase, f.withBase)
	} else {
		kept.restoreShed(states, f.withBase, func(int) bool { return true })
	}
	if err := states.Err(); err != nil {
		r.Failf("%w", err)
	}
}

func (f *format1) key(key int32) {
	t := f.table
	t.cursors[key].newest, _ = f.Int64(), f.Int64()
	sealedTo, entered, filling := f.Int64(), f.Int64(), filling{next: span{f.Int64(), f.Int64()}, opened: f.Int64() - f.opened}
	if f.filler != nil {
		f.filler.byKey[key] = filling
	}
	f.memo(func() *int32 {
		if f.filler == nil || !f.filler.previous {
			return nil
		}
		return &f.filler.byKey[key].memo
	})
	var previous id
	for _, isGone := range []bool{false, true} {
		for n := f.Len(); n > 0 && f.Err() == nil; n-- {
			f.window(key, isGone)
			if !isGone && f.shape.panesOf(key) == nil && !f.config.endless() && f.Err() == nil {
				previous = f.pane(key, span{}, previous)
			}
		}
	}
	for n := f.Len(); n > 0 && f.Err() == nil; n-- {
		previous = f.pane(key, span{f.Int64(), f.Int64()}, previous)
	}
	switch s := f.shape.(type) {
	case *sessions:
		s.sealedTo[key] = sealedTo
	case *endless:
		s.byKey[key].number = entered/paneRows + 1
		if previous != 0 && t.all[previous].start == entered/paneRows {
			f.panes.kept.panes[t.all[previous].slot].room = int32(paneRows - entered%paneRows)
		}
	}
}

func (f *format1) window(key int32, isGone bool) {
	w := f.table.take(key, span{f.Int64(), f.Int64()})
	r := &f.table.all[w]
	r.opened = f.Int64() - f.opened
	if sentEnd := f.Int64(); f.sender.sentEnds != nil {
		f.sender.sentEnds = grow.To(f.sender.sentEnds, int(w)+1, 0)
		f.sender.sentEnds[w] = sentEnd
	}
	for _, flag := range []flags{sent, sentClosed, pending} {
		r.set(flag, f.Bool())
	}
	r.set(gone, isGone)
	f.memo(func() *int32 { return &f.table.all[w].other })
	if !f.enter(w) {
		f.Failf("saved state has windows out of order")
	}
}

func (f *format1) pane(key int32, at span, previous id) id {
	p, kept := f.restorePane(key, at, previous), f.panes.kept
	if p == 0 {
		f.Failf("saved state has a pane that belongs to no window")
		return 0
	}
	slot := f.table.all[p].slot
	f.slots = append(f.slots, slot)
	if kept == nil || f.Bool() {
		f.withBase = append(f.withBase, slot)
		f.states.Read(f.Reader)
	}
	if kept == nil {
		return p
	}
	for n := f.Len(); n > 0 && f.Err() == nil; n-- {
		kept.restoreRow(slot, f.Int64(), f.Int64()-f.arrived)
		if f.Bool() {
			f.held = append(f.held, int32(len(kept.rows)-1))
		}
	}
	return p
}

func (f *format1) memo(target func() *int32) {
	if f.Bool() {
		f.memos = append(f.memos, target)
	}
}

// readMemos reads the memos, after the one that was always there.
func (f *format1) readMemos() {
	m := &f.output.memos
	metrics := f.Vectors(f.output.stateSchema.Types()[f.output.stateSchema.Len()-len(f.config.Metrics):])
	if metrics[0].Len() != len(f.memos)+1 {
		f.Failf("saved state has %d memos, not %d", metrics[0].Len()-1, len(f.memos))
	}
	if m.store == nil || f.Err() != nil {
		return
	}
	for i, target := range f.memos {
		if memo := target(); memo != nil {
			m.remember(memo, i+1)
		}
	}
	m.apply(metrics)
	m.reset()
}

// readRowKeys reads keys whose columns were in the order that the config lists them in.
func (f *format1) readRowKeys() {
	stream, kept := f.input.stream, f.panes.kept
	names := stream.KeyNames()
	if len(f.config.RowKey) > 0 {
		names = f.config.RowKey
	}
	var types []column.Type
	for _, name := range names {
		types = append(types, stream.Types[slices.Index(stream.Names, name)])
	}
	saved, n := rowstate.ReadKeys(f.Reader, types)
	var key []*column.Vector
	for _, name := range stream.KeyNames() {
		key = append(key, saved[slices.Index(names, name)])
	}
	withRows := slices.DeleteFunc(f.slots, func(slot aggregate.Slot) bool { _, ok := slices.BinarySearch(f.withBase, slot); return ok })
	if n != len(f.held) || !kept.restoreKeys(key, f.held, withRows) {
		f.Failf("saved state has a row key twice, or a pane with no rows")
	}
}
