package main

import (
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/weir/weir/internal/encoding/grid"
	"github.com/weir/weir/table"
)

// An aligned table is written after this many rows or this long, so that a short
// one is measured whole, and a slow or endless one still shows as it goes.
const (
	alignRows  = 10_000
	alignDelay = 100 * time.Millisecond
)

// aligned prints rows for people.
type aligned struct {
	w io.Writer

	mu    sync.Mutex
	lines *grid.Grid
	timer *time.Timer // set while rows are waiting
	err   error
}

func newAligned(w io.Writer, schema *table.Schema) *aligned {
	return &aligned{w: w, lines: grid.New(schema.Names(), schema.Types())}
}

func (a *aligned) Append(b table.Batch) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.lines.Add(b.Columns(), b.Len()); a.lines.Len() >= alignRows {
		a.flush()
	} else if a.timer == nil {
		a.timer = time.AfterFunc(alignDelay, func() { _ = a.Close() }) // the next call returns its error
	}
	return a.err
}

func (a *aligned) Finish() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.flush()
	return a.err
}

// Close writes the rows that are waiting, but no header without any.
func (a *aligned) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.flush()
	}
	return a.err
}

func (a *aligned) flush() {
	if a.timer != nil {
		a.timer.Stop()
	}
	a.timer, a.err = nil, cmp.Or(a.err, a.lines.Flush(a.w))
}
