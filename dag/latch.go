package dag

import (
	"sync"
	"sync/atomic"
)

// A latch keeps visitors, who read a node's operator, from meeting its lane, which
// runs it. Every batch passes every latch, so for the lane it is just one word.
type latch struct {
	holder   atomic.Int32
	visitors sync.Mutex
}

const (
	nobody = iota
	itsLane
	aVisitor
)

func (l *latch) run() {
	if !l.holder.CompareAndSwap(nobody, itsLane) {
		l.runAfterVisit()
	}
}

func (l *latch) runAfterVisit() {
	l.visitors.Lock()
	defer l.visitors.Unlock()
	l.holder.Store(itsLane)
}

func (l *latch) stop() { l.holder.Store(nobody) }

func (l *latch) running() bool { return l.holder.Load() == itsLane }

// visit is for when the graph is still.
func (l *latch) visit() {
	l.visitors.Lock()
	l.holder.Store(aVisitor)
}

// tryVisit gives up if the latch is held. A patient caller waits for other visitors.
func (l *latch) tryVisit(patient bool) bool {
	if patient {
		l.visitors.Lock()
	} else if !l.visitors.TryLock() {
		return false
	}
	free := l.holder.CompareAndSwap(nobody, aVisitor)
	if !free {
		l.visitors.Unlock()
	}
	return free
}

func (l *latch) leave() {
	l.holder.Store(nobody)
	l.visitors.Unlock()
}
