package dag

import (
	"context"
	"sync/atomic"

	"github.com/weir/weir/internal/forkjoin"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// laneDepth is how many events may wait for a lane before its senders do.
const laneDepth = 16

// lane is a thread and the nodes that it runs.
//
// Workers are used in two ways, and neither splits an operator's state, which is
// why results and checkpoints do not depend on their number. First, stages
// overlap: nodes are dealt to lanes by their distance from the sources. Lane 0 is
// whichever goroutine is appending; each other has its own, and a bounded queue.
// An event only goes to the next lane, even if it is for a later one. So lanes cannot
// wait for each other in a circle, and no append overtakes an earlier one.
// Second, the workers left over help an operator with one batch at a time, through
// operator.Output.Parallel.
type lane struct {
	run        *Run
	index      int
	ctx        context.Context // for callbacks
	generation atomic.Int32    // of the event in hand
	queue      chan parcel
	reached    chan struct{} // answers a parcel without a node
}

// parcel is an event on its way to another lane, in memory of its own.
type parcel struct {
	port
	event      event
	generation int32
	builder    *table.Builder
	home       chan *table.Builder
}

// edge leads from a stream to a node, and recycles the copies made between lanes.
type edge struct {
	port
	spareRows, spareKeys chan *table.Builder
}

func (r *Run) planLanes() {
	nodes, depths, deepest := r.graph.nodes.all(), map[*Node]int{}, 1
	for _, n := range nodes {
		for _, input := range n.inputs {
			depths[n] = max(depths[n], depths[input.node]+1)
		}
		deepest = max(deepest, depths[n])
	}
	workers := max(r.graph.config.Workers, 1)
	for index := range min(workers, deepest) {
		l := &lane{run: r, index: index}
		l.ctx = context.WithValue(r.ctx, laneKey{r}, l)
		if r.lanes = append(r.lanes, l); index > 0 {
			l.queue, l.reached = make(chan parcel, laneDepth), make(chan struct{}, 1)
		}
	}
	for _, l := range r.lanes[1:] {
		r.goroutines.Go(l.work)
	}
	for _, n := range nodes {
		n.lane = r.lanes[max(depths[n]-1, 0)*len(r.lanes)/deepest]
	}
	r.pool = forkjoin.New(workers - len(r.lanes))
}

// admit gives a node that is added to a running graph the latest of its inputs' lanes.
func (r *Run) admit(n *Node) {
	n.lane = r.lanes[0]
	for _, input := range n.inputs {
		if input.node.lane.index > n.lane.index {
			n.lane = input.node.lane
		}
	}
}

func (e *edge) send(from *lane, ev event) (err error) {
	if e.node.lane == from {
		return e.node.apply(e.input, ev)
	}
	if e.spareRows == nil {
		e.spareRows, e.spareKeys = make(chan *table.Builder, laneDepth+2), make(chan *table.Builder, laneDepth+2)
	}
	p := parcel{port: e.port, event: ev, generation: from.generation.Load()}
	switch signal := ev.signal.(type) {
	case nil:
		p.event.rows, err = p.copy(ev.rows, e.spareRows)
	case operator.Final:
		signal.Keys, err = p.copy(signal.Keys, e.spareKeys)
		p.event.signal = signal
	}
	if err != nil {
		return err
	}
	return from.next().post(p)
}

func (p *parcel) copy(b table.Batch, spare chan *table.Builder) (table.Batch, error) {
	select {
	case p.builder = <-spare:
		p.builder.Reset()
	default:
		p.builder = table.NewBuilder(b.Schema())
	}
	p.home = spare
	p.builder.AppendRange(b, 0, b.Len())
	return p.builder.Batch()
}

func (l *lane) next() *lane { return l.run.lanes[l.index+1] }

func (l *lane) post(p parcel) error {
	forkjoin.Spin(func() bool { return len(l.queue) < laneDepth })
	select {
	case l.queue <- p:
		return nil
	case <-l.run.Done():
		return l.run.Err()
	}
}

// await waits until the lane has applied everything posted so far.
func (l *lane) await() error {
	if err := l.post(parcel{}); err != nil {
		return err
	}
	select {
	case <-l.reached:
		return nil
	case <-l.run.Done():
		return l.run.Err()
	}
}

func (l *lane) work() {
	for l.run.Err() == nil {
		forkjoin.Spin(func() bool { return len(l.queue) > 0 })
		select {
		case p := <-l.queue:
			if l.handle(p) != nil {
				return
			}
		case <-l.run.Done():
		}
	}
}

func (l *lane) handle(p parcel) error {
	if p.node == nil {
		l.reached <- struct{}{}
		return nil
	}
	if p.node.lane != l {
		return l.next().post(p)
	}
	l.generation.Store(p.generation)
	err := p.node.apply(p.input, p.event)
	select {
	case p.home <- p.builder:
	default:
	}
	return err
}
