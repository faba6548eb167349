package dag

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/dag/internal/shard"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// event is what travels along a stream: a signal, or else rows.
type event struct {
	rows    table.Batch
	signal  operator.Signal
	tags    *rowstate.Tags
	refusal string // why a source rejects its one row unread
}

// apply runs the node's operator. An error has stopped the run by the time it is
// returned, so an operator that ignores one loses nothing.
func (n *Node) apply(input int, e *event) (err error) {
	n.running.Lock()
	defer n.release(&err)
	if n.isOver() {
		return nil
	}
	if s := n.splitter; s != nil && s.group != nil && s.group.Bursts(input, e.rows.Len()) {
		if err := n.rehost(shard.Layout{Width: 1}); err != nil {
			return err
		}
		s.balance, s.due = 0, 0
	}
	n.link.In, n.link.TagsWanted, n.link.Unread = e.tags, n.tagsWanted.Load(), n.unread()
	switch {
	case e.signal != nil:
		err = n.op.Signal(input, e.signal, &n.out)
	case e.refusal != "":
		n.in.Add(1)
		n.out.Reject(input, e.rows, 0, e.refusal)
	default:
		n.in.Add(int64(e.rows.Len()))
		n.idle[input] = false
		if n.splitter != nil {
			err = n.pushTimed(input, e.rows, e.tags)
		} else {
			err = n.op.Push(input, e.rows, &n.out)
		}
	}
	if err != nil || e.signal == nil && !n.rejecting && n.full == nil && !n.wanted.Load() && n.graph.config.MemoryBudget == 0 {
		return err
	}
	return n.conclude(input, e)
}

func (n *Node) unread() bool { return len(n.edges.all()) == 0 }

func (n *Node) isOver() bool {
	return n.dropped.Load() || n.ended[0] && !slices.Contains(n.ended, false)
}

// conclude follows a call of the operator.
func (n *Node) conclude(input int, e *event) error {
	if n.rejecting {
		if err := n.sendRejected(); err != nil {
			return err
		}
	}
	if err := n.follow(input, e.signal); err != nil {
		return err
	}
	n.publishFull()
	return n.account(e.rows)
}

func (n *Node) release(err *error) {
	if cause := recover(); cause != nil {
		*err = panicError(cause)
	}
	if *err != nil {
		*err = n.run.fail(n.wrap(*err))
	}
	n.running.Unlock()
}

// panicError is called by the function that recovered, and names the line that panicked.
func panicError(cause any) error {
	callers := make([]uintptr, 32)
	frames, place := runtime.CallersFrames(callers[:runtime.Callers(3, callers)]), ""
	for more := true; more && place == ""; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") {
			place = fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
	if err, ok := cause.(error); ok {
		return fmt.Errorf("panic at %s: %w", place, err)
	}
	return fmt.Errorf("panic at %s: %v", place, cause)
}

func (n *Node) publishFull() {
	for input := range n.full {
		if full := n.op.(operator.Buffering).Full(input); full != n.full[input].Load() {
			n.full[input].Store(full)
		}
	}
}

// follow passes End and Idle downstream once they hold for every input.
func (n *Node) follow(input int, s operator.Signal) error {
	switch s.(type) {
	case operator.End:
		n.ended[input], n.idle[input] = true, true
	case operator.Idle:
		n.idle[input] = true
	default:
		return nil
	}
	if slices.Contains(n.idle, false) {
		return nil
	}
	s = operator.End{}
	if slices.Contains(n.ended, false) {
		s = operator.Idle{}
	}
	for _, stream := range n.streams() {
		if s == (operator.End{}) {
			n.graph.mu.Lock()
			stream.markEnded()
			n.graph.mu.Unlock()
		}
		if err := stream.forward(&event{signal: s}); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) sendRejected() error {
	n.rejecting = false
	defer n.rejected.Reset()
	b, err := n.rejected.Batch()
	if err != nil {
		return err
	}
	n.counters.rejected.Add(int64(b.Len()))
	if !n.warned && len(n.rejections.sinks.all())+len(n.rejections.edges.all()) == 0 {
		n.warned = true
		logger := n.graph.config.Logger
		if logger == nil {
			logger = slog.Default()
		}
		logger.Warn("weir: a row was rejected; later ones are only counted, unless the node's rejected output is read",
			"node", n.name, "reason", b.Columns()[b.Schema().Len()-1].Text(0))
	}
	return n.rejections.emit(b, nil)
}

// output is a node as its operator sees it.
type output struct {
	operator.Discard
	node *Node
}

func (o *output) Emit(b table.Batch) error {
	o.node.counters.out.Add(int64(b.Len()))
	if s := o.node.splitter; s != nil && s.timing {
		defer func(start time.Time) { s.downstream += time.Since(start) }(time.Now())
	}
	return o.node.emit(b, o.takeTags())
}

func (o *output) takeTags() *rowstate.Tags {
	tags := o.node.link.Out
	o.node.link.Out = nil
	return tags
}

func (o *output) Signal(s operator.Signal) error {
	switch signal := s.(type) {
	case operator.Watermark:
		return o.node.forward(&event{signal: s})
	case operator.Final:
		return o.node.finalize(signal.Keys, &event{signal: s, tags: o.takeTags()})
	}
	return errors.New("an operator can send only a Watermark or a Final")
}

func (o *output) Reject(input int, b table.Batch, row int, reason string) {
	o.node.rejecting = true
	o.node.rejected.Add(input, b, row, reason)
}

func (o *output) Divert(side string, b table.Batch) error {
	if s := o.node.sides[side]; s != nil {
		return s.emit(b, nil)
	}
	return fmt.Errorf("the operator has no side output %q", side)
}

func (o *output) Act(action func(context.Context) error) error {
	if o.node.run.muted.Load() {
		return nil
	}
	return action(o.node.run.callbacks)
}

func (o *output) Now() time.Time                 { return o.node.graph.config.Clock.Now() }
func (o *output) WakeAt(t time.Time)             { o.node.wakeAt(t) }
func (o *output) Workers() int                   { return o.node.run.pool.Width() }
func (o *output) Parallel(n int, task func(int)) { o.node.run.pool.Run(n, task) }
