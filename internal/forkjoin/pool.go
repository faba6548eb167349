// Package forkjoin runs the few tasks of one batch side by side.
package forkjoin

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Spin polls ready for a few hundred microseconds, and reports whether it became
// true. Putting a thread to sleep and waking it costs about as much as a batch
// does, so a worker spins before it blocks.
func Spin(ready func() bool) bool {
	const rounds, polls = 400, 500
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

// Pool is some helper goroutines. A nil Pool has none.
type Pool struct {
	wake    []chan struct{}
	current atomic.Pointer[job]
	busy    sync.Mutex
	helpers sync.WaitGroup
	stop    chan struct{}
}

type job struct {
	task     func(int)
	claimed  []atomic.Bool
	left     atomic.Int32
	done     chan struct{}
	panicked atomic.Pointer[any]
}

// New starts n helpers.
func New(n int) *Pool {
	if n < 1 {
		return nil
	}
	p := &Pool{stop: make(chan struct{})}
	for i := range n {
		wake := make(chan struct{}, 1)
		p.wake = append(p.wake, wake)
		p.helpers.Go(func() { p.help(i+1, wake) })
	}
	return p
}

// Width returns how many tasks can run at once, the caller's included.
func (p *Pool) Width() int {
	if p == nil {
		return 1
	}
	return len(p.wake) + 1
}

// Run calls task(0) to task(n-1) and returns when all have. It raises a task's
// panic in the caller. If the helpers are busy, the caller does all the work.
func (p *Pool) Run(n int, task func(int)) {
	if p == nil || n < 2 || !p.busy.TryLock() {
		for i := range n {
			task(i)
		}
		return
	}
	defer p.busy.Unlock()
	j := &job{task: task, claimed: make([]atomic.Bool, n), done: make(chan struct{})}
	j.left.Store(int32(n))
	p.current.Store(j)
	for _, wake := range p.wake {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	j.work(0)
	if !Spin(func() bool { return j.left.Load() == 0 }) {
		<-j.done
	}
	if cause := j.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

func (p *Pool) help(first int, wake chan struct{}) {
	var last *job
	for {
		select {
		case <-wake:
		case <-p.stop:
			return
		}
		for Spin(func() bool { return p.current.Load() != last }) {
			last = p.current.Load()
			last.work(first)
		}
	}
}

// work starts each participant at a task of its own, so that from batch to batch
// a task finds its data in the same core's cache.
func (j *job) work(first int) {
	for k := range j.claimed {
		if i := (first + k) % len(j.claimed); j.claimed[i].CompareAndSwap(false, true) {
			j.run(i)
		}
	}
}

func (j *job) run(i int) {
	defer func() {
		if cause := recover(); cause != nil {
			j.panicked.Store(new(cause))
		}
		if j.left.Add(-1) == 0 {
			close(j.done)
		}
	}()
	j.task(i)
}

// Close stops the helpers and waits for them.
func (p *Pool) Close() {
	if p != nil {
		close(p.stop)
		p.helpers.Wait()
	}
}
