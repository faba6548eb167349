package optest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// chain hosts operators one after the other, as a graph would.
type chain struct {
	t       testing.TB
	stages  []*stage
	now     time.Time
	workers int
}

// stage is an operator and its Output.
type stage struct {
	operator.Discard
	*chain
	config   operator.Config
	inputs   []operator.Input
	op       operator.Operator
	next     *stage
	ended    []bool
	wake     time.Time
	form     *form
	rows     *table.Table
	finals   *table.Table
	sides    map[string]*table.Table
	rejected *step.Rejections
	result   Result
}

func newChain(t testing.TB, c Case, workers int) *chain {
	t.Helper()
	ch, inputs := &chain{t: t, now: time.Unix(0, 0), workers: max(workers, 1)}, c.Inputs
	for i, config := range append([]operator.Config{c.Config}, c.Then...) {
		s := ch.newStage(config, inputs)
		if !c.IllFormed {
			s.form = newForm(s.op.Schema())
		}
		if i > 0 {
			ch.stages[i-1].next = s
		}
		ch.stages, inputs = append(ch.stages, s), []operator.Input{{Name: fmt.Sprint("step", i), Schema: s.op.Schema()}}
	}
	ch.tick()
	return ch
}

func (ch *chain) newStage(config operator.Config, inputs []operator.Input) *stage {
	op, err := config.Build(inputs...)
	require.NoError(ch.t, err)
	s := &stage{chain: ch, config: config, inputs: inputs, op: op, ended: make([]bool, len(inputs)), rows: table.New(op.Schema())}
	var names []string
	var schemas []*table.Schema
	for _, input := range inputs {
		names, schemas = append(names, input.Name), append(schemas, input.Schema)
	}
	s.rejected, err = step.NewRejections(names, schemas)
	require.NoError(ch.t, err)
	if rowKey := op.Schema().Revision().RowKey; len(rowKey) > 0 {
		keys, err := op.Schema().Select(rowKey...)
		require.NoError(ch.t, err)
		s.finals = table.New(keys)
	}
	if diverter, ok := op.(operator.Diverter); ok {
		s.sides = map[string]*table.Table{}
		for name, schema := range diverter.Sides() {
			s.sides[name] = table.New(schema)
		}
	}
	return s
}

func (ch *chain) first() *stage { return ch.stages[0] }

func (ch *chain) tick() {
	for _, s := range ch.stages {
		if slices.Contains(s.ended, false) {
			require.NoError(ch.t, s.op.Signal(0, operator.Tick{}, s))
		}
	}
}

// wait moves the clock on by d, stopping wherever an operator asked to be woken.
func (ch *chain) wait(d time.Duration) {
	for until := ch.now.Add(d); d > 0; {
		var due *stage
		for _, s := range ch.stages {
			if !s.wake.IsZero() && !s.wake.After(until) && (due == nil || s.wake.Before(due.wake)) {
				due = s
			}
		}
		if due == nil {
			ch.now = until
			return
		}
		if due.wake.After(ch.now) {
			ch.now = due.wake
		}
		due.wake = time.Time{}
		require.NoError(ch.t, due.op.Signal(0, operator.Tick{}, due))
	}
}

// restoreIf replaces every operator by a new one restored from its saved state.
func (ch *chain) restoreIf(wanted bool) {
	if !wanted {
		return
	}
	for _, s := range ch.stages {
		require.Implements(ch.t, (*operator.Saver)(nil), s.op)
		state, err := s.op.(operator.Saver).Save()
		require.NoError(ch.t, err)
		s.op, err = s.config.Build(s.inputs...)
		require.NoError(ch.t, err)
		require.NoError(ch.t, s.op.(operator.Saver).Restore(state))
		s.wake = time.Time{}
		clear(state)
	}
	ch.tick()
}

func (ch *chain) finish(keepOpen bool) Result {
	must := func(b table.Batch, err error) table.Batch {
		require.NoError(ch.t, err)
		return b
	}
	for _, s := range ch.stages {
		if stateful, ok := s.op.(operator.Stateful); ok {
			s.result.State = must(stateful.State())
		}
		if reporter, ok := s.op.(operator.Reporter); ok {
			s.result.Stats = reporter.Stats()
		}
	}
	for input, ended := range ch.first().ended {
		if !ended && !keepOpen {
			require.NoError(ch.t, ch.first().signal(input, operator.End{}))
		}
	}
	var results []Result
	for _, s := range ch.stages {
		s.result.Rows, s.result.Rejected = must(table.Concat(s.rows)), must(s.rejected.Batch())
		if s.finals != nil {
			s.result.Finals = must(table.Concat(s.finals))
		}
		s.result.Sides = map[string]table.Batch{}
		for name, side := range s.sides {
			s.result.Sides[name] = must(table.Concat(side))
		}
		results = append(results, s.result)
	}
	last := results[len(results)-1]
	last.Earlier = results[:len(results)-1]
	return last
}

func (s *stage) link() *step.Link {
	if linked, ok := s.op.(step.Linked); ok {
		return linked.HostLink()
	}
	return new(step.Link)
}

// passTags hands the tags that the operator has just set to the next one.
func (s *stage) passTags() {
	if s.next != nil {
		s.next.link().In = s.link().Out
	}
	s.link().Out = nil
}

func (s *stage) push(input int, b table.Batch) error {
	s.link().TagsWanted = s.next != nil
	return s.op.Push(input, b, s)
}

func (s *stage) signal(input int, signal operator.Signal) error {
	if err := s.op.Signal(input, signal, s); err != nil {
		return err
	}
	if _, end := signal.(operator.End); end {
		s.ended[input] = true
		if !slices.Contains(s.ended, false) && s.next != nil {
			return s.next.signal(0, signal)
		}
	}
	return nil
}

func (s *stage) Emit(b table.Batch) error {
	s.passTags()
	if b.Len() == 0 {
		return nil
	}
	if b.Schema() != s.op.Schema() && !b.Schema().Equal(s.op.Schema()) {
		return fmt.Errorf("emitted %v, but the operator's schema is %v", b.Schema(), s.op.Schema())
	}
	if err := s.form.checkRows(b); err != nil {
		return err
	}
	if err := s.rows.Append(b); err != nil || s.next == nil {
		return err
	}
	return s.next.push(0, b)
}

func (s *stage) Signal(signal operator.Signal) error {
	s.passTags()
	switch signal := signal.(type) {
	case operator.Watermark:
		s.result.Watermarks = slices.DeleteFunc(s.result.Watermarks, func(w Watermark) bool {
			return w.After == s.rows.Len() && w.Column == signal.Column
		})
		s.result.Watermarks = append(s.result.Watermarks, Watermark{s.rows.Len(), signal})
	case operator.Final:
		if s.finals == nil || !slices.Equal(signal.Keys.Schema().Types(), s.finals.Schema().Types()) {
			return fmt.Errorf("a Final has columns %v, but the row key is %v", signal.Keys.Schema(), s.op.Schema().Revision().RowKey)
		}
		s.form.finalize(signal.Keys)
		if err := s.finals.Append(signal.Keys); err != nil {
			return err
		}
	default:
		return fmt.Errorf("an operator may not send %T", signal)
	}
	if s.next == nil {
		return nil
	}
	return s.next.signal(0, signal)
}

func (s *stage) Reject(input int, b table.Batch, row int, reason string) {
	require.NotEmpty(s.t, reason)
	s.rejected.Add(input, b, row, reason)
}

func (s *stage) Divert(side string, b table.Batch) error { return s.sides[side].Append(b) }
func (s *stage) Now() time.Time                          { return s.now }
func (s *stage) WakeAt(t time.Time)                      { s.wake = t }
func (s *stage) Workers() int                            { return s.workers }

func (s *stage) Parallel(n int, task func(int)) {
	if s.workers == 1 {
		s.Discard.Parallel(n, task)
		return
	}
	var tasks sync.WaitGroup
	for i := range n {
		tasks.Go(func() { task(i) })
	}
	tasks.Wait()
}
