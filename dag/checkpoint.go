package dag

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/encoding/envelope"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
)

const checkpointVersion = 2

// MismatchError refuses a checkpoint that has no state for some of the graph's nodes.
type MismatchError struct {
	// Nodes are new or have changed. Pass them to Load to start them empty.
	Nodes   []string
	reasons []string
}

func (e *MismatchError) Error() string {
	return "the checkpoint does not match the graph: " + strings.Join(e.reasons, "; ")
}

// savedNode is a node in a checkpoint.
type savedNode struct {
	name              string
	signature         signature
	format1           *format1Signature // in its place, or nil
	in, out, rejected int64
	position          position
	ended, idle       []bool
	casts             []byte
	state             [][]byte // in pieces; one once it has been read
}

// pieces returns the encoded node, without copying its state.
func (s *savedNode) pieces() [][]byte {
	w, size := new(wire.Writer), 0
	w.Text(s.name)
	s.signature.write(w)
	w.Bytes(s.casts)
	w.Int64(s.in)
	w.Int64(s.out)
	w.Int64(s.rejected)
	w.Int64(s.position.value)
	w.Bool(s.position.known)
	wire.PutSlice(w, s.ended, w.Bool)
	wire.PutSlice(w, s.idle, w.Bool)
	for _, piece := range s.state {
		size += len(piece)
	}
	w.Int(size)
	return append([][]byte{w.Data()}, s.state...)
}

func readNode(r *wire.Reader) *savedNode {
	s := &savedNode{name: r.Text()}
	if r.Version == 1 {
		s.format1 = &format1Signature{r.Text(), r.Text()}
	} else {
		s.signature, s.casts = readSignature(r), r.Bytes()
	}
	s.in, s.out, s.rejected, s.position = r.Int64(), r.Int64(), r.Int64(), position{r.Int64(), r.Bool()}
	s.ended, s.idle, s.state = wire.GetSlice(r, r.Bool), wire.GetSlice(r, r.Bool), [][]byte{r.Bytes()}
	return s
}

// Save writes a checkpoint: the state and stats of every node, and each source's
// position, after every append so far. What sinks hold is not part of it. Appends
// wait only while the state is copied, not while it is written.
func (r *Run) Save(ctx context.Context, w io.Writer) error {
	var payload [][]byte
	err := r.whileStill(ctx, func() (err error) {
		if err := r.tickTimers(); err != nil {
			return err
		}
		nodes, start := r.graph.nodes.all(), wire.NewWriter(checkpointVersion)
		start.Int(len(nodes))
		payload = append(payload, start.Data())
		for _, n := range nodes {
			var saved *savedNode
			n.visit(func() { saved, err = n.save() })
			if err != nil {
				return n.wrap(err)
			}
			payload = append(payload, saved.pieces()...)
		}
		return nil
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return fmt.Errorf("the run has stopped, so save before the context given to Start ends: %w", err)
	}
	if err != nil {
		return err
	}
	return envelope.Write(w, envelope.Graph, payload...)
}

var errNoSaver = errors.New("it cannot be part of a checkpoint: its operator is not an operator.Saver")

func (n *Node) save() (*savedNode, error) {
	saver, ok := n.op.(operator.Saver)
	own, byColumn := n.op.(step.Snapshotter)
	if !ok && !byColumn {
		return nil, errNoSaver
	}
	s := &savedNode{
		name: n.name, signature: n.signature(), ended: n.ended, idle: n.idle,
		in: n.in.Load(), out: n.counters.out.Load(), rejected: n.counters.rejected.Load(),
	}
	if n.source != nil {
		s.position.value, s.position.known = n.Source().Position()
	}
	casts := new(wire.Writer)
	for _, p := range n.link.Programs {
		p.SaveCounts(casts)
	}
	s.casts = casts.Data()
	return s, guard(func() error {
		if byColumn {
			state := own.Snapshot()
			s.state = state.Chunks()
			return state.Err()
		}
		state, err := saver.Save()
		s.state = [][]byte{state}
		return err
	})
}

// Load replaces the state of every node by what Save wrote. Resume each feed after
// its [Source.Position]. If Load fails, the graph is as it was.
//
// Nodes are matched by name, and must have the same settings and inputs, except that
// metrics may change and inputs may gain or lose columns. Any that is new or has changed is
// named in a [*MismatchError], unless it is listed in empty: those start without
// state. Saved nodes that the graph lacks are skipped.
func (r *Run) Load(ctx context.Context, from io.Reader, empty ...string) error {
	payload, err := envelope.Read(from, envelope.Graph)
	if err != nil {
		return err
	}
	saved, in := map[string]*savedNode{}, wire.NewReader(payload, checkpointVersion)
	for _, s := range wire.GetSlice(in, func() *savedNode { return readNode(in) }) {
		saved[s.name] = s
	}
	if err := in.Close(); err != nil {
		return err
	}
	for _, name := range empty {
		if _, err := r.graph.Node(name); err != nil {
			return err
		}
		delete(saved, name)
	}
	return r.whileStill(ctx, func() error { return r.restore(saved, empty) })
}

func (r *Run) restore(saved map[string]*savedNode, empty []string) error {
	nodes := r.graph.nodes.all()
	if err := match(nodes, saved, empty); err != nil {
		return err
	}
	operators := make([]operator.Operator, len(nodes))
	for i, n := range nodes {
		var err error
		if operators[i], err = n.restored(saved[n.name]); err != nil {
			return n.wrap(err)
		}
	}
	for i, n := range nodes {
		n.visit(func() { n.install(operators[i], saved[n.name]) })
		if v, ok := operators[i].(*viewer); ok {
			if err := v.install(); err != nil {
				return r.fail(n.wrap(err))
			}
		}
	}
	// A node that starts empty has yet to hear of the inputs that had ended.
	for _, n := range slices.Backward(nodes) {
		for i, input := range n.inputs {
			if saved[n.name] != nil || !input.hasEnded() {
				continue
			}
			if err := n.apply(i, &event{signal: operator.End{}}); err != nil {
				return err
			}
		}
	}
	return r.tick()
}

func match(nodes []*Node, saved map[string]*savedNode, empty []string) error {
	var mismatch MismatchError
	for _, n := range nodes {
		s, reason := saved[n.name], ""
		switch {
		case n.hasEnded():
			return n.wrap(fmt.Errorf("%w, so it cannot take a checkpoint; load it into a new graph", ErrEnded))
		case slices.Contains(empty, n.name):
		case s == nil:
			reason = "is new"
		default:
			if found := n.differences(s); found != nil {
				reason = "has changed " + strings.Join(found, ", and ")
			}
		}
		if reason != "" {
			mismatch.Nodes, mismatch.reasons = append(mismatch.Nodes, n.name), append(mismatch.reasons, n.name+" "+reason)
		}
	}
	if mismatch.Nodes != nil {
		return &mismatch
	}
	return nil
}

func (n *Node) differences(s *savedNode) []string {
	if s.format1 != nil {
		return n.format1Differences(s.format1)
	}
	_, byName := n.op.(step.Snapshotter)
	_, isView := n.op.(*viewer)
	return n.signature().differences(s.signature, byName || isView)
}

// restored builds a new operator with the saved state, or with none if s is nil.
func (n *Node) restored(s *savedNode) (operator.Operator, error) {
	op, err := n.newOperator()
	if err != nil || s == nil {
		return op, err
	}
	saver, ok := op.(operator.Saver)
	if !ok {
		return nil, errNoSaver
	}
	if len(s.ended) != len(n.ended) || len(s.idle) != len(n.idle) {
		return nil, errors.New("saved state has another number of inputs")
	}
	casts := wire.Continue(s.casts)
	for _, p := range linkOf(op).Programs {
		p.RestoreCounts(casts) // they are only counts, so any that no longer fit are left out
	}
	return op, guard(func() error { return saver.Restore(s.state[0]) })
}

func (n *Node) install(op operator.Operator, s *savedNode) {
	if s == nil {
		s = &savedNode{ended: make([]bool, len(n.ended)), idle: make([]bool, len(n.idle))}
	}
	n.host(op)
	n.ended, n.idle = s.ended, s.idle
	n.in.Store(s.in)
	n.counters.out.Store(s.out)
	n.counters.rejected.Store(s.rejected)
	n.wake.Store(wakeNow)
	n.publishFull()
	if n.source != nil {
		n.source.setPosition(s.position)
	}
	if !slices.Contains(n.ended, false) {
		n.graph.mu.Lock()
		defer n.graph.mu.Unlock()
		for _, stream := range n.streams() {
			stream.markEnded()
		}
	}
}

// SaveFile is Save to a file, which is replaced whole and synced, or not at all.
func (r *Run) SaveFile(ctx context.Context, path string) error {
	return envelope.SaveFile(path, func(w io.Writer) error { return r.Save(ctx, w) })
}

// LoadFile is Load from a file. If there is none, the error wraps fs.ErrNotExist.
func (r *Run) LoadFile(ctx context.Context, path string, empty ...string) error {
	return envelope.LoadFile(path, func(from io.Reader) error { return r.Load(ctx, from, empty...) })
}
