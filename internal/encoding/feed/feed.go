// Package feed buffers an input for scanning, and can tell a pipe that has
// paused from one that has more to give.
package feed

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"sync/atomic"
	"time"
)

const (
	firstRead = 4 << 10 // so that a small input takes little memory
	readSize  = 256 << 10
	chunkSize = 32 << 10
	maxChunks = 64
)

// Forever is the patience that never runs out.
const Forever = time.Duration(1<<63 - 1)

// IsNil reports whether a reader, a writer or a table is nil, or a nil pointer.
func IsNil(x any) bool {
	v := reflect.ValueOf(x)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// MayPause reports whether reading r can wait on another program. Files on
// disk and bytes in memory cannot.
func MayPause(r io.Reader) bool {
	switch r := r.(type) {
	case interface{ Stat() (fs.FileInfo, error) }:
		info, err := r.Stat()
		return err != nil || !info.Mode().IsRegular()
	case io.Seeker, *bytes.Buffer:
		return false
	}
	return true
}

// Buffer holds the bytes that have been read and not yet consumed.
type Buffer struct {
	source io.Reader
	data   []byte
	start  int
	step   int   // how much the last Fill asked for
	err    error // io.EOF at the end

	// Only after Unread: bytes that come before the source's next, and its error.
	again    atomic.Pointer[Spool]
	laterErr error

	// Only for an input that may pause, which a goroutine reads ahead.
	full, empty chan []byte
	pumpErr     error // set before full is closed
	stop        <-chan struct{}
}

// New returns a buffer over r. If r may pause, a goroutine reads it, and ends
// with the input or at the first return of Read after stop is closed.
func New(r io.Reader, mayPause bool, stop <-chan struct{}) *Buffer {
	b := &Buffer{source: r, stop: stop}
	if mayPause {
		b.full, b.empty = make(chan []byte, maxChunks), make(chan []byte, maxChunks+2)
		go b.pump()
	}
	return b
}

// Bytes returns what has not been consumed. It is valid until the next Fill.
func (b *Buffer) Bytes() []byte { return b.data[b.start:] }

// Consume drops the first n of Bytes.
func (b *Buffer) Consume(n int) { b.start += n }

// AtEOF reports whether Bytes is all that is left of an input that ended well.
func (b *Buffer) AtEOF() bool { return b.err == io.EOF } //nolint:errorlint // a wrapped EOF is a failure

// Err returns why there will be no more bytes, or nil if there may be.
func (b *Buffer) Err() error { return b.err }

// Fill reads more, and reports whether it did or the input ended. It waits for
// at most *patience, from which it takes the time waited.
func (b *Buffer) Fill(patience *time.Duration) bool {
	if b.err != nil {
		return false
	}
	if b.start > 0 {
		b.data, b.start = b.data[:copy(b.data, b.Bytes())], 0
	}
	// Doubling keeps the rescanning of a long row linear.
	held := len(b.data)
	b.step = min(max(4*b.step, firstRead), readSize)
	want := held + max(held, b.step)
	if again := b.again.Load(); again != nil {
		b.data, b.err = ReadUpTo(again, b.data, want)
		if b.AtEOF() {
			b.err = cmp.Or(b.Close(), b.laterErr)
		}
		return true
	}
	if b.full == nil {
		b.data, b.err = ReadUpTo(b.source, b.data, want)
		return true
	}
	if !b.receive(patience) {
		return false
	}
	grace := time.Duration(held/readSize) * time.Millisecond
	for len(b.data) < want && b.err == nil {
		if !b.receive(&grace) {
			break
		}
	}
	return true
}

// ReadUpTo appends from r until data has size bytes or r gives an error, such as io.EOF.
func ReadUpTo(r io.Reader, data []byte, size int) (_ []byte, err error) {
	data = slices.Grow(data, size-len(data))
	for len(data) < size && err == nil {
		var n int
		n, err = r.Read(data[len(data):size])
		data = data[:len(data)+n]
	}
	return data, err
}

// Unread puts what was written to a spool back before Bytes, and takes the spool over.
func (b *Buffer) Unread(spool *Spool) error {
	rest := io.Reader(bytes.NewReader(b.Bytes()))
	if again := b.again.Load(); again != nil {
		rest = io.MultiReader(rest, again)
	} else {
		b.laterErr = b.err
	}
	_, copyErr := io.Copy(spool, rest)
	_, seekErr := spool.Seek(0, io.SeekStart)
	b.data, b.start, b.err = b.data[:0], 0, errors.Join(copyErr, seekErr, b.Close())
	b.again.Store(spool)
	return b.err
}

// Close frees the spool of Unread. It may be called from another goroutine.
func (b *Buffer) Close() error {
	if again := b.again.Swap(nil); again != nil {
		return again.Close()
	}
	return nil
}

func (b *Buffer) receive(patience *time.Duration) bool {
	var chunk []byte
	var open bool
	select {
	case chunk, open = <-b.full:
	default:
		if *patience <= 0 {
			return false
		}
		var timeout <-chan time.Time
		if *patience != Forever {
			began := time.Now()
			defer func() { *patience -= time.Since(began) }()
			timeout = time.After(*patience)
		}
		select {
		case chunk, open = <-b.full:
		case <-timeout:
			return false
		case <-b.stop:
			b.err = fs.ErrClosed
			return true
		}
	}
	if !open {
		b.err = b.pumpErr
		return true
	}
	b.data = append(b.data, chunk...)
	b.empty <- chunk
	return true
}

func (b *Buffer) pump() {
	defer close(b.full)
	for b.pumpErr == nil {
		var chunk []byte
		select {
		case <-b.stop:
			b.pumpErr = fs.ErrClosed
			return
		case chunk = <-b.empty:
		default:
			chunk = make([]byte, chunkSize)
		}
		var n int
		n, b.pumpErr = b.source.Read(chunk[:chunkSize])
		select {
		case b.full <- chunk[:n]:
		case <-b.stop:
			b.pumpErr = errors.Join(b.pumpErr, fs.ErrClosed)
		}
	}
}
