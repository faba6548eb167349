package rank

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/stat"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/table"
)

// formulas is a cross-section's metrics and filter, compiled.
type formulas struct {
	inputs  []*term.Term
	outputs []*term.Term  // the metrics, then the filter if there is one
	fields  []table.Field // of the metrics
}

func compile(c CrossSection, data *table.Schema) (f formulas, err error) {
	functions := stat.Aggregates()
	functions["rank"], functions["denseRank"] = ranking1(fillRanks, column.Long), ranking1(fillDenseRanks, column.Long)
	functions["pctRank"], functions["ntile"] = ranking1(fillPctRanks, column.Double), ntile
	var g *term.Graph
	functions["zscore"] = func(call *term.Call) (column.Type, error) { return zscore(call, g, functions) }
	g = term.NewGraph(term.Scope{Columns: data.Fields(), Functions: functions})
	f.inputs = g.Columns()
	for _, m := range c.Metrics {
		metric, err := g.Define(m.Name, m.Expr)
		if err == nil && data.Index(m.Name) >= 0 {
			err = errors.New("the input has a column of that name, which is passed on: give the metric another")
		}
		if err != nil {
			return f, fmt.Errorf("metric %q: %w", cmp.Or(m.Name, m.Expr), err)
		}
		f.outputs, f.fields = append(f.outputs, metric), append(f.fields, table.Field{Name: m.Name, Type: metric.Type})
	}
	if c.Filter != "" {
		filter, err := g.Condition(c.Filter)
		if err != nil {
			return f, fmt.Errorf("filter: %w", err)
		}
		f.outputs = append(f.outputs, filter)
	}
	return f, nil
}

// ranking1 returns a function of where its one argument stands in the group.
func ranking1(fill rankFiller, result column.Type) term.Function {
	return func(c *term.Call) (column.Type, error) {
		c.Data = fill
		return result, c.Arity(1, 1, "x")
	}
}

func ntile(c *term.Call) (column.Type, error) {
	if err := c.Arity(2, 2, "x, n"); err != nil {
		return 0, err
	}
	tiles, err := c.Integer(1, 1, math.MaxInt32)
	c.Args, c.Data = c.Args[:1], tileFiller(int(tiles))
	return column.Long, err
}

// zscore is a call whose value is its argument, (x - avg(x)) / std(x).
func zscore(c *term.Call, g *term.Graph, functions map[string]term.Function) (column.Type, error) {
	if err := c.Arity(1, 1, "x"); err != nil {
		return 0, err
	}
	x, err := c.AsDouble(0)
	if err != nil {
		return 0, err
	}
	mean, meanErr := g.Call("avg", functions["avg"], x)
	deviation, err := g.Call("std", functions["std"], x)
	if err := cmp.Or(meanErr, err); err != nil {
		return 0, err
	}
	if x, err = c.Apply("-", x, mean); err != nil {
		return 0, err
	}
	c.Args[0], err = c.Apply("/", x, deviation)
	return column.Double, err
}

// An evaluator computes formulas over the rows of many groups at once.
type evaluator struct {
	program *term.Program
	stages  []*stage

	ends    []int   // where each group's rows end
	groupOf []int32 // by row
	zeros   []int64
	slots   []aggregate.Slot
	args    []*column.Vector
	ranker  ranker
}

// A stage is calls that do not depend on each other.
type stage struct {
	results    map[*term.Step]*column.Builder
	aggregates []*term.Step
	set        *aggregate.Set
}

func newEvaluator(f formulas) *evaluator {
	e := &evaluator{program: term.NewProgram(f.inputs, f.outputs)}
	for _, steps := range e.program.Stages() {
		s := &stage{results: map[*term.Step]*column.Builder{}}
		var calls []*term.Term
		for _, call := range steps {
			s.results[call] = column.NewBuilder(call.Term.Type)
			if _, ok := call.Term.Data.(*aggregate.Definition); ok {
				s.aggregates, calls = append(s.aggregates, call), append(calls, call.Term)
			}
		}
		s.set = aggregate.NewSet(calls)
		e.stages = append(e.stages, s)
	}
	return e
}

// run returns the outputs, borrowed until the next call. The rows of each group are
// together, in order of first arrival, and end where ends says. No group is empty.
func (e *evaluator) run(data []*column.Vector, ends []int) ([]*column.Vector, error) {
	n := ends[len(ends)-1]
	e.ends, e.groupOf, e.zeros = ends, grow.Scratch(e.groupOf, n), grow.To(e.zeros, n, 0)
	from := 0
	for group, to := range ends {
		fill(e.groupOf[from:to], int32(group))
		from = to
	}
	e.ranker.forget()
	return e.program.Run(n, data, e.compute)
}

func fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

func (e *evaluator) compute(number int, steps []*term.Step) error {
	s := e.stages[number]
	for _, call := range steps {
		switch data := call.Term.Data.(type) {
		case rankFiller:
			call.Result = e.ranker.rank(s.results[call], data, call.Term.Args[0], call.Args[0], e.ends)
		case nil: // zscore
			call.Result = call.Args[0]
		}
	}
	if len(s.aggregates) > 0 {
		e.aggregate(s)
	}
	return nil
}

// aggregate computes a stage's aggregates for each group, and gives them to its rows.
func (e *evaluator) aggregate(s *stage) {
	e.args = e.args[:0]
	for _, arg := range s.set.Arguments() {
		call := s.aggregates[slices.IndexFunc(s.aggregates, func(call *term.Step) bool { return slices.Contains(call.Term.Args, arg) })]
		e.args = append(e.args, call.Args[slices.Index(call.Term.Args, arg)])
	}
	s.set.Begin()
	s.set.Bind(e.args, e.zeros, e.zeros) // so that the rows' own order is what counts
	targets, from := s.set.Room(len(e.groupOf)), 0
	e.slots = e.slots[:0]
	for _, to := range e.ends {
		slot := s.set.New()
		fill(targets[from:to], slot)
		e.slots, from = append(e.slots, slot), to
	}
	s.set.Added(len(targets))
	for _, slot := range e.slots {
		s.set.EmitLast(slot)
		s.set.Release(slot)
	}
	for i, byGroup := range s.set.Run() {
		call := s.aggregates[i]
		byRow := s.results[call]
		byRow.Reset()
		byRow.AppendRows(byGroup.Finish(), e.groupOf)
		call.Result = byRow.Vector()
	}
}
