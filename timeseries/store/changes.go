package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/table"
)

// ErrUnsent is wrapped, along with the cause, by the error of a write that was
// applied but whose changes the subscriber has not taken. They are kept, and sent
// by [Store.Flush] or before the next write. Any other error means that the
// write changed nothing.
var ErrUnsent = errors.New("the write was stored, but its changes have not been sent")

// ChangeSchema returns the schema of the changes: an entry's columns and a
// status column, with the row key timestamp and source.
func (s *Store) ChangeSchema() *table.Schema { return s.changes }

// Subscribe has the changes of every later write sent to send, in order and one
// call at a time. It is usually the Append of a graph source made with
// [Store.ChangeSchema]. A DELETE carries the entry's last values. Purge and
// Load send nothing.
//
// A write calls send before it returns, with no lock held, unless another write
// is doing so: then that one sends the changes of both. So send, and any callback
// that it leads to, may read and write the store.
//
// There is one subscriber. Another takes its place, and gets any changes that
// are still unsent; nil discards them.
func (s *Store) Subscribe(send func(context.Context, table.Batch) error) {
	f := &s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.send = send
	if send == nil {
		f.queue, f.rows, f.failed = nil, 0, false
	}
}

// Flush returns when the subscriber has taken the changes of all writes so far.
// It must not be called by the subscriber, or by a callback that it leads to.
func (s *Store) Flush(ctx context.Context) error {
	f := &s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	for upTo := f.queued; f.sending && f.sent < upTo; {
		if _, err := f.awaitProgress(ctx, nil); err != nil {
			return err
		}
	}
	return f.deliver(ctx)
}

// write calls change with the store locked, and then sends what it recorded.
func (s *Store) write(ctx context.Context, change func(changes *table.Builder) error) error {
	if err := s.feed.admit(ctx); err != nil {
		return err
	}
	if err := s.commit(change); err != nil {
		return err
	}
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if err := s.feed.deliver(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	return nil
}

func (s *Store) commit(change func(*table.Builder) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes *table.Builder
	if s.feed.subscribed() {
		changes = table.NewBuilder(s.changes)
	}
	if err := change(changes); err != nil || changes == nil || changes.Len() == 0 {
		return err
	}
	s.feed.push(changes)
	return nil
}

const (
	// backlogRows is how many unsent changes make a write wait for the subscriber.
	backlogRows = 1 << 16
	// patience is how long it waits without progress. It may be the very
	// callback that the subscriber is waiting for, so it cannot wait for ever.
	patience = time.Second
)

// feed is the queue of changes. Whichever write finds nobody sending them does.
type feed struct {
	mu           sync.Mutex
	send         func(context.Context, table.Batch) error
	queue        []*table.Builder
	rows         int
	queued, sent int64 // writes
	sending      bool
	failed       bool          // the head of the queue was refused
	stalled      bool          // patience has run out since the last progress
	progress     chan struct{} // closed at the next progress; nil if nobody waits
}

func (f *feed) subscribed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.send != nil
}

func (f *feed) push(changes *table.Builder) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.send != nil {
		f.queue, f.rows = append(f.queue, changes), f.rows+changes.Len()
		f.queued++
	}
}

// admit keeps the queue bounded: it refuses a write while the subscriber fails,
// and holds it up while the subscriber is behind.
func (f *feed) admit(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.sending && f.rows > backlogRows && !f.stalled {
		moved, err := f.awaitProgress(ctx, time.After(patience))
		if err != nil {
			return err
		}
		f.stalled = !moved
	}
	if f.failed {
		if err := f.deliver(ctx); err != nil {
			return fmt.Errorf("nothing was written, because earlier changes are still unsent: %w", err)
		}
	}
	return context.Cause(ctx)
}

// awaitProgress, like deliver, is called with f.mu held, and lets go of it meanwhile.
func (f *feed) awaitProgress(ctx context.Context, timeout <-chan time.Time) (bool, error) {
	if f.progress == nil {
		f.progress = make(chan struct{})
	}
	progress := f.progress
	f.mu.Unlock()
	defer f.mu.Lock()
	select {
	case <-progress:
		return true, nil
	case <-timeout:
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// deliver empties the queue, unless another call is at it.
func (f *feed) deliver(ctx context.Context) (err error) {
	for !f.sending && len(f.queue) > 0 && err == nil {
		send, changes := f.send, f.queue[0]
		f.sending = true
		f.mu.Unlock()
		err = call(ctx, send, changes)
		f.mu.Lock()
		f.sending, f.stalled, f.failed = false, false, err != nil
		if err == nil && len(f.queue) > 0 && f.queue[0] == changes {
			f.queue[0] = nil
			f.queue, f.rows = f.queue[1:], f.rows-changes.Len()
		}
		f.sent = f.queued - int64(len(f.queue))
		if f.progress != nil {
			close(f.progress)
			f.progress = nil
		}
	}
	return err
}

func call(ctx context.Context, send func(context.Context, table.Batch) error, changes *table.Builder) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the subscriber panicked: %v", cause)
		}
	}()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	b, err := changes.Batch()
	if err != nil {
		return err
	}
	return send(ctx, b)
}
