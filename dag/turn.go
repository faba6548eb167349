package dag

import "sync/atomic"

// A turn is held by whoever is feeding the graph. Taking it costs one atomic
// operation while nobody else wants it; otherwise it is handed on in order.
type turn struct {
	held    atomic.Bool
	waiting atomic.Int32
	front   chan struct{} // held by the waiter who is next
	freed   chan struct{}
}

func newTurn() *turn { return &turn{front: make(chan struct{}, 1), freed: make(chan struct{}, 1)} }

func (t *turn) tryTake() bool { return t.waiting.Load() == 0 && t.held.CompareAndSwap(false, true) }

// take waits for the turn. wait must block until it has sent on one channel or received
// from the other, or else give up with an error.
func (t *turn) take(wait func(send chan<- struct{}, receive <-chan struct{}) error) error {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	if err := wait(t.front, nil); err != nil {
		return err
	}
	defer func() { <-t.front }()
	for !t.held.CompareAndSwap(false, true) {
		if err := wait(nil, t.freed); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) takePatiently() {
	_ = t.take(func(send chan<- struct{}, receive <-chan struct{}) error {
		select {
		case send <- struct{}{}:
		case <-receive:
		}
		return nil
	})
}

func (t *turn) release() {
	if t.held.Store(false); t.waiting.Load() > 0 {
		select {
		case t.freed <- struct{}{}:
		default:
		}
	}
}
