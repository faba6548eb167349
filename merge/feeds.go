package merge

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/operator"
)

// feeds knows which inputs are worth waiting for, and which have sent too much.
type feeds struct {
	inputs      []feed
	maxBuffered int
	idleAfter   time.Duration
	started     bool // the timers run; they start afresh after a restore
}

type feed struct {
	name        string
	held        int
	idle, ended bool
	heard       time.Time
}

func (f *feed) awaited() bool { return !f.idle && !f.ended }

func newFeeds(inputs []operator.Input, maxBuffered int, idleAfter time.Duration) (feeds, error) {
	f := feeds{maxBuffered: maxBuffered, idleAfter: idleAfter}
	if maxBuffered < 0 {
		return f, fmt.Errorf("maxBuffered is %d, but must be positive, or 0 for no limit", maxBuffered)
	}
	if idleAfter < 0 {
		return f, fmt.Errorf("idleAfter is %v, but must be positive, or 0 to wait for ever", idleAfter)
	}
	for _, input := range inputs {
		f.inputs = append(f.inputs, feed{name: input.Name})
	}
	return f, checkSchemas(inputs)
}

func checkSchemas(inputs []operator.Input) error {
	for _, input := range inputs {
		if input.Schema == nil {
			return fmt.Errorf("input %q has no schema", input.Name)
		}
	}
	return nil
}

// Full implements [operator.Buffering].
func (f *feeds) Full(input int) bool {
	return f.maxBuffered > 0 && f.inputs[input].held > f.maxBuffered
}

func (f *feeds) held() (rows int) {
	for i := range f.inputs {
		rows += f.inputs[i].held
	}
	return rows
}

// hearRows notes that an input has sent rows, which ends its idleness.
func (f *feeds) hearRows(input int, out operator.Output) {
	woke := f.inputs[input].idle
	f.inputs[input].idle = false
	if f.idleAfter > 0 {
		f.inputs[input].heard = f.now(out)
		if woke {
			f.schedule(out)
		}
	}
}

// hear notes a signal, and reports whether some input is no longer awaited.
func (f *feeds) hear(input int, s operator.Signal, out operator.Output) (changed bool) {
	var now time.Time
	if f.idleAfter > 0 {
		now = f.now(out)
	}
	switch s.(type) {
	case operator.Watermark:
		f.inputs[input].heard = now
	case operator.Idle:
		f.inputs[input].idle, changed = true, true
	case operator.End:
		f.inputs[input].ended, changed = true, true
	case operator.Tick:
		if f.idleAfter == 0 {
			break
		}
		for i := range f.inputs {
			if in := &f.inputs[i]; in.awaited() && now.Sub(in.heard) >= f.idleAfter {
				in.idle, changed = true, true
			}
		}
		f.schedule(out)
	}
	return changed
}

// now reads the clock. An input that is being refused does not count as silent.
func (f *feeds) now(out operator.Output) time.Time {
	now := out.Now()
	if !f.started || f.maxBuffered > 0 {
		for i := range f.inputs {
			if !f.started || f.Full(i) {
				f.inputs[i].heard = now
			}
		}
	}
	if !f.started {
		f.started = true
		f.schedule(out)
	}
	return now
}

func (f *feeds) schedule(out operator.Output) {
	var next time.Time
	for i := range f.inputs {
		in := &f.inputs[i]
		if due := in.heard.Add(f.idleAfter); in.awaited() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	out.WakeAt(next)
}

func (f *feeds) checkReplayable() error {
	if f.idleAfter > 0 {
		return errors.New("idleAfter depends on the wall clock, so a replay could give other results")
	}
	return nil
}

func (f *feeds) saveFeeds(w *wire.Writer) {
	w.Int(len(f.inputs))
	for _, in := range f.inputs {
		w.Bool(in.idle)
		w.Bool(in.ended)
	}
}

func (f *feeds) loadFeeds(r *wire.Reader) {
	if n := r.Int(); n != len(f.inputs) {
		r.Failf("saved state has %d inputs, not %d", n, len(f.inputs))
	}
	for i := range f.inputs {
		f.inputs[i].idle, f.inputs[i].ended = r.Bool(), r.Bool()
	}
}
