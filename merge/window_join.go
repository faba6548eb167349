package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// WindowJoin joins two inputs, left and right. Each left row, in order, gets aggregates
// over the right rows of its key in a range of time around it. It is held until the right
// input is past that range. The output has the left columns, then the metrics.
//
// The right input must be append-only and sorted by time. The left may be late
// or corrected, and keeps its status column and row key.
//
// The operator's state is the left rows that it holds.
type WindowJoin struct {
	// Time names the Timestamp column of both inputs.
	Time string
	// Key names the columns that must be equal, if any.
	Key []string
	// Between is the least and the most that the right time minus the left may be.
	Between []time.Duration
	// Metrics are the columns to add. Inside an aggregate, a name is a column of the right
	// input. Outside, it is one of the left, or an earlier metric.
	Metrics []expr.Named
	// Retain is how far behind the newest left time a left row may be. One that is older is rejected.
	Retain time.Duration
	// Clock is [ClockStream] by default.
	Clock Clock
	// MaxBuffered is as in [Config].
	MaxBuffered int `checkpoint:"-"`
	// IdleAfter is as in [Config].
	IdleAfter time.Duration `checkpoint:"-"`
}

// Build implements [operator.Config].
func (c WindowJoin) Build(inputs ...operator.Input) (operator.Operator, error) {
	j, err := timeJoinConfig{
		kind: "windowJoin", time: c.Time, key: c.Key, retain: c.Retain, clock: c.Clock, maxBuffered: c.MaxBuffered, idleAfter: c.IdleAfter,
	}.build(inputs)
	if err != nil {
		return nil, err
	}
	if err := checkBetween(c.Between); err != nil {
		return nil, err
	}
	if len(c.Metrics) == 0 {
		return nil, errors.New("metrics is missing: name what to compute over the right rows, as in {n: count()}")
	}
	l := inputs[left].Schema
	w := &windowReader{least: int64(c.Between[0]), most: int64(c.Between[1]), leftAt: rowstate.Of(l).Data()}
	g := term.NewGraph(term.Scope{
		Columns: inputs[right].Schema.Fields(), Functions: stat.Aggregates(), Grouped: true, GroupColumns: rowstate.Pick(l.Fields(), w.leftAt),
	})
	fields := l.Fields()
	var metrics []*term.Term
	var spellings []string
	for _, m := range c.Metrics {
		if l.Index(m.Name) >= 0 {
			return nil, fmt.Errorf("metric %q has the name of a column of %q; name it otherwise", m.Name, inputs[left].Name)
		}
		t, err := g.Define(m.Name, m.Expr)
		if err != nil {
			return nil, fmt.Errorf("metric %q: %w", m.Name, err)
		}
		fields, metrics = append(fields, table.Field{Name: m.Name, Type: t.Type}), append(metrics, t)
	}
	if err := j.setSchema(inputs[left], fields); err != nil {
		return nil, err
	}
	calls := term.Calls(metrics...)
	w.set = aggregate.NewSet(calls)
	w.set.RowsFirst = true
	w.arguments = j.Watch(term.NewProgram(g.Columns(), w.set.Arguments()))
	w.metrics = j.Watch(term.NewProgram(slices.Concat(g.GroupColumns(), calls), metrics))
	var types []column.Type
	for _, argument := range w.set.Arguments() {
		spellings, types = append(spellings, argument.Spelling()), append(types, argument.Type)
	}
	// The state is the values of the arguments, so it fits any metrics that have the same ones.
	j.Spellings = map[string]string{"Metrics": strings.Join(slices.Sorted(slices.Values(spellings)), ", ")}
	s := newSeries(j, w, spellings, types)
	s.lead, j.right = w.most, s
	// Whether a left row must wait then depends on times alone, so all copies agree on it.
	if len(c.Key) > 0 && !j.perKey && c.MaxBuffered == 0 && c.IdleAfter == 0 {
		j.Sharding = &step.Sharding{Routes: []step.Route{{Key: j.keyAt[left]}, {Key: j.keyAt[right]}}, Whole: true}
	}
	return j, nil
}
