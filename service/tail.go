package service

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const pollEvery = 50 * time.Millisecond

// tailReader reads a file as if it were a pipe. It ends once the file is read and another,
// with something in it, has the current name.
type tailReader struct {
	ctx     context.Context
	file    *os.File
	current string
	feed    *Feed
	// busyUntil is when the bytes that were read ahead can be taken as logged, in Unix nanoseconds.
	busyUntil atomic.Int64

	mu     sync.Mutex // a tableio.Reader reads ahead on a goroutine of its own
	offset int64
	head   []byte
	ended  bool
}

func (t *tailReader) Read(p []byte) (int, error) {
	for replaced := false; ; {
		n, info, err := t.readOnce(p)
		if n > 0 || err != nil {
			return n, err
		}
		if replaced { // and nothing more came in a last wait
			t.mu.Lock()
			defer t.mu.Unlock()
			t.ended = true
			return 0, io.EOF
		}
		named, err := os.Stat(t.current)
		replaced = err == nil && !os.SameFile(info, named) && named.Size() > 0
		if !replaced && time.Now().UnixNano() > t.busyUntil.Load() {
			t.feed.SetLag(0)
		}
		if !sleep(t.ctx, pollEvery) {
			return 0, context.Cause(t.ctx)
		}
	}
}

// readOnce checks after reading that the bytes are still those of the same file.
func (t *tailReader) readOnce(p []byte) (int, fs.FileInfo, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n, err := t.file.ReadAt(p, t.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	info, err := t.file.Stat()
	if err != nil {
		return 0, nil, err
	}
	if info.Size() < t.offset || !fingerprintOf(t.head).matches(t.file) {
		return 0, nil, errRewritten
	}
	t.head = append(t.head, p[:min(n, headBytes-len(t.head))]...)
	t.offset += int64(n)
	if left := info.Size() - t.offset; left > 0 {
		t.feed.setLag(left)
	}
	return n, info, nil
}

// busyFor keeps the file from counting as caught up for a time.
func (t *tailReader) busyFor(d time.Duration) { t.busyUntil.Store(time.Now().Add(d).UnixNano()) }

func (t *tailReader) fingerprint() fingerprint {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fingerprintOf(t.head)
}

// explain returns nil for the error of a file that was rotated while it was still empty.
func (t *tailReader) explain(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended && t.offset == 0 {
		return nil
	}
	return err
}
