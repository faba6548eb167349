package live

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

// A tap keeps the newest part of one output. The graph writes to it, and requests copy from it.
// Its mutex is held only for those copies, never while a client is written to.
type tap struct {
	stream *dag.Stream
	epoch  string // tells this tap's event ids from those before a restart

	mu        sync.Mutex
	log       *changeLog    // nil once closed
	folded    *folded       // nil if the stream is append-only
	changed   chan struct{} // closed at the next change; nil while nobody waits for one
	listeners int
}

func newTap(stream *dag.Stream, rows int) *tap {
	t := &tap{stream: stream, epoch: strings.ToLower(rand.Text()[:8]), log: &changeLog{schema: stream.Schema(), keep: rows}}
	if schema := stream.Schema(); schema.StatusIndex() >= 0 {
		t.folded = newFolded(schema, rows)
		if len(schema.Revision().RowKey) > 0 {
			stream.EachFinal(t.finalize)
		}
	}
	stream.Each(t.take)
	return t
}

func (t *tap) take(_ context.Context, b table.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.log == nil {
		return nil
	}
	t.log.append(b, t.listeners > 0)
	if t.folded != nil {
		t.folded.apply(b)
	}
	t.wake()
	return nil
}

func (t *tap) finalize(_ context.Context, keys table.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.folded != nil {
		t.folded.finalize(keys)
	}
	return nil
}

func (t *tap) wake() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// close frees the rows. A graph's sinks cannot be removed, so the tap's stay and do nothing.
func (t *tap) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log, t.folded = nil, nil
	t.wake()
}

// eventID names the place after so many changes.
func (t *tap) eventID(changes int64) string { return t.epoch + "-" + strconv.FormatInt(changes, 10) }

// snapshot is a copy of rows, oldest first.
type snapshot struct {
	rows table.Batch
	// version is the id of the last change that the rows reflect; empty for a state.
	version string
	// revised says which rows have been updated, and earlier has their values before that, or
	// else their own. Both are empty unless they were asked for and the stream has corrections.
	revised []bool
	earlier table.Batch
}

// newest returns the newest rows with their corrections applied. If known is their version, it returns only that.
func (t *tap) newest(known string, withEarlier bool) (s snapshot, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.log == nil {
		return s, errClosed
	}
	switch version := t.eventID(t.log.end); {
	case version == known:
		return snapshot{version: version}, nil
	case t.folded != nil:
		s, err = t.folded.snapshot(withEarlier)
	default:
		s.rows, err = t.log.read(max(t.log.first, t.log.end-int64(t.log.keep)), t.log.end)
	}
	s.version = t.eventID(t.log.end)
	return s, err
}

// listen has the log keep more until stop is called, and returns the number of changes so far.
func (t *tap) listen() (end int64, stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.log != nil {
		end = t.log.end
	}
	t.listeners++
	return end, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.listeners--
	}
}

// after returns some changes from the given number on or, if those are gone, from the oldest that
// is kept. If there are none yet, it returns a channel that is closed when there are.
func (t *tap) after(from int64) (changes table.Batch, first int64, wait <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.log == nil {
		return changes, from, nil, errClosed
	}
	if from == t.log.end {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		return changes, from, t.changed, nil
	}
	first = max(from, t.log.first)
	changes, err = t.log.read(first, min(first+chunkRows, t.log.end))
	return changes, first, nil, err
}
