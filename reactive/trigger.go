package reactive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/running"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// Trigger describes a step that raises an alert at each row where a condition is
// true and was not on the key's row before. The alerts are its output: the
// input's columns, then the metrics.
//
// Alerts are exact under corrections, cool-down included: a correction can
// withdraw one, or raise one at an earlier row.
type Trigger struct {
	// Key names the columns that the condition is followed by.
	Key []string
	// When is the condition. It can call state functions and name Metrics.
	When string
	// Cooldown drops an alert less than this after the key's last one, by Time.
	Cooldown time.Duration
	// Action is called with new alerts and, with the status DELETE, withdrawn ones.
	// An UPDATE to an alert that still stands goes only to the output. Action is
	// not called while the run is muted, and an error from it stops the run. The
	// batch is borrowed; ctx lets it append to the graph's sources.
	Action func(ctx context.Context, alerts table.Batch) error `checkpoint:"-"`

	// These are as in [Config].
	Metrics      []expr.Named
	ResetOn      string
	Time         string
	History      int
	TTL          time.Duration
	StatusColumn string
	RowKey       []string
	Define       []expr.Named        `checkpoint:"-"`
	Functions    map[string]Function `checkpoint:"-"`
}

// Build implements [operator.Config].
func (t Trigger) Build(inputs ...operator.Input) (operator.Operator, error) {
	p, err := newPlan(Config{
		Key: t.Key, Metrics: t.Metrics, ResetOn: t.ResetOn, Time: t.Time, History: t.History, TTL: t.TTL,
		StatusColumn: t.StatusColumn, RowKey: t.RowKey, Define: t.Define, Functions: t.Functions,
	}, inputs, t.compileAlert)
	if err != nil {
		return nil, err
	}
	if t.Action == nil {
		return p.build(), nil
	}
	a := &actor{action: t.Action, news: table.NewBuilder(p.output)}
	a.act = func(ctx context.Context) error { return a.action(ctx, a.alerts) }
	e := p.build()
	e.HostLink().Sharding = nil // the action is called in the order of the rows
	return &trigger{e, a}, nil
}

func (t Trigger) compileAlert(g *term.Graph, p *plan) (*term.Term, error) {
	when, err := g.Condition(t.When)
	if err != nil {
		return nil, fmt.Errorf("when: %w", err)
	}
	switch {
	case t.Cooldown < 0:
		return nil, fmt.Errorf("cooldown is %v, but must be positive", t.Cooldown)
	case t.Cooldown == 0:
		return g.Call("an alert", running.Rising(0), when)
	case p.timeAt < 0 || p.data.Field(p.timeAt).Type != column.Timestamp:
		return nil, errors.New("cooldown needs time, the TIMESTAMP column that it is measured on")
	}
	return g.Call("an alert", running.Rising(t.Cooldown), when, p.inputs[p.timeAt])
}

// trigger is an engine whose output passes through an actor.
type trigger struct {
	engine
	actor *actor
}

func (t *trigger) Push(input int, b table.Batch, out operator.Output) error {
	t.actor.Output = out
	return t.engine.Push(input, b, t.actor)
}

// An actor calls a trigger's action with the rows that are emitted through it.
type actor struct {
	operator.Output
	action func(context.Context, table.Batch) error
	act    func(context.Context) error
	alerts table.Batch
	news   *table.Builder
}

func (a *actor) Emit(b table.Batch) (err error) {
	if err := a.Output.Emit(b); err != nil {
		return err
	}
	if at := b.Schema().StatusIndex(); at >= 0 {
		a.news.Reset()
		for row, flag := range b.Columns()[at].Codes() {
			if flag != rowstate.Update {
				a.news.AppendRange(b, row, row+1)
			}
		}
		if b, err = a.news.Batch(); err != nil {
			return err
		}
	}
	a.alerts = b
	if b.Len() == 0 {
		return nil
	}
	return a.Act(a.act)
}
