package merge

import (
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/operator"
)

// inputStates knows which inputs are worth waiting for, and which have sent too much.
type inputStates struct {
	inputs      []inputState
	maxBuffered int
	idleAfter   time.Duration
	started     bool      // the timers run
	latest      time.Time // the last reading of the clock
}

type inputState struct {
	name        string
	held        int
	idle, ended bool
	heard       time.Time
	silence     int64 // nanoseconds since heard, as saved: the timer goes on from there
}

func (s *inputState) awaited() bool { return !s.idle && !s.ended }

func newInputStates(inputs []operator.Input, maxBuffered int, idleAfter time.Duration) (inputStates, error) {
	s := inputStates{maxBuffered: maxBuffered, idleAfter: idleAfter}
	if maxBuffered < 0 {
		return s, fmt.Errorf("maxBuffered is %d, but must be positive, or 0 for no limit", maxBuffered)
	}
	if idleAfter < 0 {
		return s, fmt.Errorf("idleAfter is %v, but must be positive, or 0 to wait for ever", idleAfter)
	}
	for _, input := range inputs {
		s.inputs = append(s.inputs, inputState{name: input.Name})
	}
	return s, checkSchemas(inputs)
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
func (s *inputStates) Full(input int) bool {
	return s.maxBuffered > 0 && s.inputs[input].held > s.maxBuffered
}

func (s *inputStates) held() (rows int) {
	for i := range s.inputs {
		rows += s.inputs[i].held
	}
	return rows
}

// noteRows records that an input has sent rows, which ends its idleness.
func (s *inputStates) noteRows(input int, out operator.Output) {
	woke := s.inputs[input].idle
	s.inputs[input].idle = false
	if s.idleAfter > 0 {
		s.inputs[input].heard = s.now(out)
		if woke {
			s.schedule(out)
		}
	}
}

// noteSignal records a signal, and reports whether some input is no longer awaited.
func (s *inputStates) noteSignal(input int, signal operator.Signal, out operator.Output) (changed bool) {
	var now time.Time
	if s.idleAfter > 0 {
		now = s.now(out)
	}
	switch signal.(type) {
	case operator.Watermark:
		s.inputs[input].heard = now
	case operator.Idle:
		s.inputs[input].idle, changed = true, true
	case operator.End:
		s.inputs[input].ended, changed = true, true
	case operator.Tick:
		if s.idleAfter == 0 {
			break
		}
		for i := range s.inputs {
			if in := &s.inputs[i]; in.awaited() && now.Sub(in.heard) >= s.idleAfter {
				in.idle, changed = true, true
			}
		}
		s.schedule(out)
	}
	return changed
}

// now reads the clock. An input that is being refused does not count as silent.
func (s *inputStates) now(out operator.Output) time.Time {
	now := out.Now()
	if !s.started || s.maxBuffered > 0 {
		for i := range s.inputs {
			if s.Full(i) {
				s.inputs[i].heard = now
			} else if !s.started {
				s.inputs[i].heard = now.Add(-time.Duration(s.inputs[i].silence))
			}
		}
	}
	s.latest = now
	if !s.started {
		s.started = true
		s.schedule(out)
	}
	return now
}

func (s *inputStates) schedule(out operator.Output) {
	var next time.Time
	for i := range s.inputs {
		in := &s.inputs[i]
		if due := in.heard.Add(s.idleAfter); in.awaited() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	out.WakeAt(next)
}

func (s *inputStates) checkReplayable() error {
	if s.idleAfter > 0 {
		return errors.New("idleAfter depends on the wall clock, so a replay could give other results")
	}
	return nil
}

// saveInputs writes or reads a table with a row for each input, and returns it.
func (s *inputStates) saveInputs(snap *snapshot.Snapshot) *snapshot.Table {
	t := sharedTable(snap, "inputs", len(s.inputs))
	if t.Len() != len(s.inputs) {
		snap.Failf("has %d inputs, not %d", t.Len(), len(s.inputs))
		t = snap.Table("inputs") // which is now empty
	}
	t.Bools("idle", func(i int) *bool { return &s.inputs[i].idle })
	t.Bools("ended", func(i int) *bool { return &s.inputs[i].ended })
	if s.started {
		for i := range s.inputs {
			s.inputs[i].silence = int64(s.latest.Sub(s.inputs[i].heard))
		}
	}
	if s.idleAfter > 0 && (!t.Reading() || t.Has("silence")) {
		t.Longs("silence", func(i int) *int64 { return &s.inputs[i].silence })
	}
	return t
}
