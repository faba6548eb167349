package dag

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/table"
)

// A reader pushes back once it holds this much.
const (
	readerRows    = 1 << 16
	readerBatches = 1 << 10
)

// Reader hands a stream's rows to another goroutine. Once it holds 65,536 rows or
// 1,024 batches, appends to the sources that feed it wait, before they change
// anything, until it has been read or closed.
type Reader struct {
	stream *Stream
	sink   *sink
	full   atomic.Bool

	mu      sync.Mutex
	queue   []table.Batch
	rows    int
	err     error         // what follows the queue
	changed chan struct{} // closed and replaced when anything above changes
}

// Reader returns a new reader of the stream.
func (s *Stream) Reader() *Reader {
	r := &Reader{stream: s, changed: make(chan struct{})}
	r.sink = &sink{take: r.take, end: func() { r.end(io.EOF) }}
	if s.schema == nil {
		r.err = errors.Join(s.node.err, errBrokenInput)
		return r
	}
	s.addSink(r.sink)
	s.node.graph.mu.Lock()
	defer s.node.graph.mu.Unlock()
	s.eachSource(func(src *source) { src.readers.add(r) })
	return r
}

// Schema returns the stream's schema.
func (r *Reader) Schema() *table.Schema { return r.stream.schema }

// Read waits for the next batch, which is the caller's to keep. After the last it
// returns io.EOF if the stream ended, or else what stopped the run.
func (r *Reader) Read() (table.Batch, error) {
	for {
		stopped, cause := r.stream.node.graph.stopped(), error(nil)
		if run := r.stream.node.graph.run.Load(); run != nil {
			cause = run.Err()
		}
		r.mu.Lock()
		if len(r.queue) > 0 {
			b := r.queue[0]
			r.queue[0], r.queue, r.rows = table.Batch{}, r.queue[1:], r.rows-b.Len()
			r.announce()
			r.mu.Unlock()
			return b, nil
		}
		err, changed := r.err, r.changed
		r.mu.Unlock()
		if err != nil {
			return table.Batch{}, err
		}
		if cause != nil {
			return table.Batch{}, cause
		}
		select {
		case <-changed:
		case <-stopped:
		}
	}
}

// All yields the batches until the stream ends, or an error last. Leaving the
// loop closes the reader.
func (r *Reader) All() iter.Seq2[table.Batch, error] {
	return func(yield func(table.Batch, error) bool) {
		defer r.Close()
		for {
			if b, err := r.Read(); errors.Is(err, io.EOF) || !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// Close detaches the reader and discards what it holds. The run goes on.
func (r *Reader) Close() {
	g := r.stream.node.graph
	g.mu.Lock()
	r.stream.sinks.remove(func(k *sink) bool { return k == r.sink })
	r.stream.eachSource(func(src *source) { src.readers.remove(func(other *Reader) bool { return other == r }) })
	g.mu.Unlock()
	r.end(io.EOF)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue, r.rows = nil, 0
}

func (r *Reader) take(_ context.Context, b table.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.queue, r.rows = append(r.queue, b.Clone()), r.rows+b.Len()
		r.announce()
	}
	return nil
}

func (r *Reader) end(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
		r.announce()
	}
}

func (r *Reader) announce() {
	r.full.Store(r.err == nil && (r.rows >= readerRows || len(r.queue) >= readerBatches))
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *Reader) waitForRoom(ctx context.Context, run *Run) error {
	for r.full.Load() {
		r.mu.Lock()
		full, changed := r.full.Load(), r.changed
		r.mu.Unlock()
		if !full {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-run.ctx.Done():
			return run.Err()
		}
	}
	return nil
}

// Records is [Stream.Reader] as an Arrow record reader. Releasing it closes it;
// its records need no releasing, and stay valid.
func (s *Stream) Records() array.RecordReader {
	r := &recordReader{reader: s.Reader()}
	r.references.Store(1)
	return r
}

type recordReader struct {
	reader     *Reader
	references atomic.Int64
	record     arrow.Record
	err        error
}

func (r *recordReader) Retain() { r.references.Add(1) }

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.reader.Close()
	}
}

func (r *recordReader) Schema() *arrow.Schema {
	if r.reader.Schema() == nil {
		return nil
	}
	return r.reader.Schema().Arrow()
}

func (r *recordReader) Next() bool {
	b, err := r.reader.Read()
	r.record = b.Arrow()
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return err == nil
}

func (r *recordReader) Record() arrow.Record { return r.record }
func (r *recordReader) Err() error           { return r.err }
