package merge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/operator"
)

// Ties says in which order rows of equal value leave a merge.
type Ties string

// The tie rules.
const (
	// TiesInput, the default, puts the input that is listed first first. A row
	// waits until the inputs listed before its own are past its value.
	TiesInput Ties = "input"
	// TiesArrival releases a row as soon as every other input has reached its
	// value. The order of ties then depends on how the inputs take turns.
	TiesArrival Ties = "arrival"
)

const defaultLabel = "input"

// Config merges two or more sorted inputs of one schema into one sorted stream.
// A row is held until no other input can still send one that belongs before it.
//
// On append-only inputs, a row that is null or goes backwards is rejected. On
// inputs with a status column, such a row and every UPDATE and DELETE keep
// their place behind the row that their input sent before them.
//
// The operator's state is the rows that it holds, in order.
type Config struct {
	// Using names the column that the inputs are sorted on: a Timestamp, Long,
	// Double or String.
	Using string
	// GroupBy names columns whose groups are each ordered on their own.
	GroupBy []string
	// Label names a column to add, which holds the name of each row's input and
	// joins the row key. Inputs with row keys always get one, by default "input".
	Label string
	// Ties is the rule for rows of equal value.
	Ties Ties
	// MaxBuffered is how many rows of one input may be held before its sources
	// refuse more with [operator.ErrFull]. Zero is no limit.
	MaxBuffered int `checkpoint:"-"`
	// IdleAfter is how long an input may be silent, by the wall clock, before
	// it is no longer waited for. Zero is for ever.
	IdleAfter time.Duration `checkpoint:"-"`
}

// Build implements [operator.Config].
func (c Config) Build(inputs ...operator.Input) (operator.Operator, error) {
	if len(inputs) < 2 {
		return nil, fmt.Errorf("a merge takes two or more inputs, but has %d: list them in from", len(inputs))
	}
	states, err := newInputStates(inputs, c.MaxBuffered, c.IdleAfter)
	if err != nil {
		return nil, err
	}
	p, err := c.plan(inputs)
	if err != nil {
		return nil, err
	}
	if p.combiner, err = newCombiner(inputs, c.Label, c.GroupBy); err != nil {
		return nil, err
	}
	switch t := p.schema.Field(p.using).Type; t {
	case column.String:
		return newEngine(newMerger(p, states, textRanking())), nil
	case column.Double:
		return newEngine(newMerger(p, states, doubleRanking())), nil
	default:
		return newEngine(newMerger(p, states, longRanking(t))), nil
	}
}

func newEngine[K rank](m merger[K]) operator.Operator {
	if len(m.groupAt) > 0 {
		return newGrouped(m)
	}
	return newSorted(m)
}

// plan is a Config that has been checked against its inputs. Positions are in the output.
type plan struct {
	*combiner
	using      int
	groupAt    []int
	groupTypes []column.Type
	arrival    bool
}

func (c Config) plan(inputs []operator.Input) (p plan, err error) {
	first := inputs[0].Schema
	p.arrival = c.Ties == TiesArrival
	if c.Ties != "" && c.Ties != TiesInput && !p.arrival {
		return p, fmt.Errorf("ties is %q, but must be %s or %s", c.Ties, TiesInput, TiesArrival)
	}
	if c.Using == "" {
		return p, errors.New("using is missing: name the column that the inputs are sorted on")
	}
	if p.using, err = first.Find(c.Using, column.Timestamp, column.Long, column.Double, column.String); err != nil {
		return p, fmt.Errorf("using: %w", err)
	}
	if p.groupAt, p.groupTypes, err = first.FindAll(c.GroupBy); err != nil {
		return p, fmt.Errorf("groupBy: %w", err)
	}
	if slices.Contains(p.groupAt, p.using) {
		return p, fmt.Errorf("groupBy includes %q, the column in using, so no group would have anything to order", c.Using)
	}
	if slices.Contains(p.groupAt, first.StatusIndex()) {
		return p, fmt.Errorf("groupBy includes the status column %q, which would part a row from its corrections", first.Revision().StatusColumn)
	}
	return p, nil
}
