// Package forkjoin runs the few tasks of one batch side by side.
package forkjoin

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Spin polls ready for a few hundred microseconds, and reports whether it became
// true. Putting a thread to sleep and waking it costs about as much as a batch
// does, so a worker spins before it blocks. It seldom yields, since it may then
// go on on another core, far from its data.
func Spin(ready func() bool) bool {
	const rounds, polls = 12, 16_000
	for range rounds {
		for range polls {
			if ready() {
				return true
			}
		}
		runtime.Gosched()
	}
	return false
}

// A Gap keeps what one core writes out of the cache lines that another uses.
type Gap [128]byte

// Pool is some helper goroutines. A nil Pool has none.
type Pool struct {
	seats   []seat
	helpers sync.WaitGroup
	stop    chan struct{}

	_     Gap
	busy  sync.Mutex
	extra atomic.Int64 // the last task that has been taken, of those beyond one a worker
}

// A seat is where a helper is offered work. Helper i always starts with task i, so
// that from batch to batch a task finds its data in the same core's cache.
type seat struct {
	_        Gap
	state    atomic.Int32
	tasks    int
	task     func(int)
	panicked any

	wake, done chan struct{} // for a side that has stopped spinning; a stale token is harmless
}

// The states of a seat.
const (
	idle = iota
	offered
	taken
)

// New starts n helpers.
func New(n int) *Pool {
	if n < 1 {
		return nil
	}
	p := &Pool{seats: make([]seat, n+1), stop: make(chan struct{})}
	for i := 1; i <= n; i++ {
		p.seats[i].wake, p.seats[i].done = make(chan struct{}, 1), make(chan struct{}, 1)
		p.helpers.Go(func() { p.help(i) })
	}
	return p
}

// Width returns how many tasks can run at once, the caller's included.
func (p *Pool) Width() int {
	if p == nil {
		return 1
	}
	return len(p.seats)
}

// Run calls task(0) to task(n-1) and returns when all have. It raises a task's
// panic in the caller. What helpers are busy or slow to take, the caller does.
func (p *Pool) Run(n int, task func(int)) {
	if p == nil || n < 2 || !p.busy.TryLock() {
		for i := range n {
			task(i)
		}
		return
	}
	defer p.busy.Unlock()
	seats := p.seats[:min(n, len(p.seats))]
	p.extra.Store(int64(len(seats) - 1))
	for i := range seats {
		s := &seats[i]
		s.tasks, s.task = n, task
		s.state.Store(offered)
		ring(s.wake)
	}
	for i := range seats {
		p.take(i)
	}
	var cause any
	for i := range seats {
		s := &seats[i]
		for !Spin(func() bool { return s.state.Load() == idle }) {
			<-s.done
		}
		if s.panicked != nil {
			cause, s.panicked = s.panicked, nil
		}
	}
	if cause != nil {
		panic(cause)
	}
}

func (p *Pool) help(i int) {
	for s := &p.seats[i]; ; {
		select {
		case <-s.wake:
		case <-p.stop:
			return
		}
		for Spin(func() bool { return s.state.Load() == offered }) {
			p.take(i)
		}
	}
}

// take does the work that is offered at a seat, unless someone else has taken it.
func (p *Pool) take(i int) {
	s := &p.seats[i]
	if s.state.Load() != offered || !s.state.CompareAndSwap(offered, taken) {
		return
	}
	defer func() {
		s.panicked = recover()
		s.state.Store(idle)
		ring(s.done)
	}()
	for s.task(i); s.tasks > len(p.seats); s.task(i) {
		if i = int(p.extra.Add(1)); i >= s.tasks {
			return
		}
	}
}

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// Close stops the helpers and waits for them.
func (p *Pool) Close() {
	if p != nil {
		close(p.stop)
		p.helpers.Wait()
	}
}
