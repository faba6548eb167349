package shard

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file sends on what the copies have recorded.

// batchRows bounds the rows that are sent at a time, unless the input was larger.
const batchRows = 16384

// collect passes on the rejections, and puts the rest of the recordings in order.
func (g *Group) collect(input int, whole table.Batch, out operator.Output) (err error) {
	g.rejections = g.rejections[:0]
	for _, r := range g.copies {
		if r.err != nil {
			return r.err
		}
		g.rejections = append(g.rejections, r.rejections...)
	}
	slices.SortFunc(g.rejections, func(a, b rejection) int { return cmp.Compare(a.row, b.row) })
	for _, r := range g.rejections {
		out.Reject(input, whole, int(r.row), r.reason)
	}
	for i, v := range g.outputs {
		v.sort(g.copies)
		g.collected[i] = table.Batch{}
		if len(v.order) > 0 && err == nil {
			g.collected[i], err = v.gather(g.copies, whole, out)
		}
	}
	g.collectSignals()
	return err
}

// collectSignals gives each signal its position among the rows. A watermark stands where
// its cause does, once for all copies. A Final comes just before whatever its copy sent next,
// unless all copies send it.
func (g *Group) collectSignals() {
	main := g.outputs[0]
	g.signals = g.signals[:0]
	if g.sharding.Whole {
		for _, s := range g.copies[0].signals {
			s.after = main.before(s.cause)
			g.signals = append(g.signals, s)
		}
		return
	}
	for i, r := range g.copies {
		next := len(main.order)
		for k, s := range slices.Backward(r.signals) {
			if _, final := s.Signal.(operator.Final); !final {
				next = main.before(s.cause)
			} else if s.after < r.outputs[0].rows {
				next = min(next, int(main.position[main.starts[i]+s.after]))
			}
			r.signals[k].after = next
		}
		for _, s := range r.signals {
			if _, final := s.Signal.(operator.Final); final {
				s.cause = -1
			}
			if g.handles != nil {
				s.handles = g.handles.appendShared(s.handles[:0], s.handles, i)
			}
			g.signals = append(g.signals, s)
		}
	}
	slices.SortStableFunc(g.signals, func(a, b signal) int { return cmp.Or(cmp.Compare(a.after, b.after), cmp.Compare(a.cause, b.cause)) })
}

// send sends what has been collected.
func (g *Group) send(inputRows int, out operator.Output) error {
	var tags *rowstate.Tags
	if g.TagsWanted {
		tags = g.outputs[0].gatherTags(g.copies, g.handles)
	}
	sent := 0
	sendUpTo := func(end int) (err error) {
		for sent < end && err == nil {
			to := min(end, sent+max(batchRows, inputRows))
			err, sent = g.sendRows(sent, to, tags, out), to
		}
		return err
	}
	for i, s := range g.signals {
		if err := sendUpTo(s.after); err != nil {
			return err
		}
		if repeated(g.signals[:i], s) {
			continue
		}
		if g.handles != nil && s.handles != nil {
			g.Out = &rowstate.Tags{Handles: s.handles, Keys: g.handles}
		}
		if err := out.Signal(s.Signal); err != nil {
			return err
		}
	}
	err := sendUpTo(g.collected[0].Len())
	for i, side := range g.copies[0].sides {
		if b := g.collected[1+i]; err == nil && b.Len() > 0 {
			err = out.Divert(side, b)
		}
	}
	return err
}

// repeated reports whether s is a watermark that another copy has sent too.
func repeated(earlier []signal, s signal) bool {
	w, ok := s.Signal.(operator.Watermark)
	for i := len(earlier) - 1; ok && i >= 0 && earlier[i].cause == s.cause; i-- {
		if earlier[i].Signal == w {
			return true
		}
	}
	return false
}

func (g *Group) sendRows(from, to int, tags *rowstate.Tags, out operator.Output) error {
	b := g.collected[0]
	if to-from == b.Len() {
		g.sendingWhole = true
		defer func() { g.sendingWhole = false }()
		return g.Send(out, b, tags)
	}
	return g.Send(out, b.Slice(from, to), tags.Slice(from, to))
}
