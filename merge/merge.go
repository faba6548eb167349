package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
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
	feeds, err := newFeeds(inputs, c.MaxBuffered, c.IdleAfter)
	if err != nil {
		return nil, err
	}
	p, err := c.plan(inputs)
	if err != nil {
		return nil, err
	}
	switch t := p.schema.Field(p.using).Type; t {
	case column.String:
		return newEngine(newMerger(p, feeds, textScale())), nil
	case column.Double:
		return newEngine(newMerger(p, feeds, doubleScale())), nil
	default:
		return newEngine(newMerger(p, feeds, longScale(t))), nil
	}
}

func newEngine[K rank](m merger[K]) operator.Operator {
	if len(m.groupAt) > 0 {
		return newGrouped(m)
	}
	return newSorted(m)
}

// plan is a Config that has been checked against its inputs. Positions are in
// the output, which has the first input's columns and then the label.
type plan struct {
	schema     *table.Schema
	using      int
	groupAt    []int
	groupTypes []column.Type
	arrival    bool
	columnAt   [][]int            // by input and output column: the input's column
	labels     *column.Dictionary // the inputs' names; nil without a label
	revised    bool

	keySchema *table.Schema // nil without a row key
	keyAt     []int         // the row key, whose last column is the label
	keyOrder  [][]int       // by input and row key column: its place in the input's row key
}

func (c Config) plan(inputs []operator.Input) (*plan, error) {
	p, first := &plan{arrival: c.Ties == TiesArrival}, inputs[0].Schema
	if c.Ties != "" && c.Ties != TiesInput && !p.arrival {
		return nil, fmt.Errorf("ties is %q, but must be %s or %s", c.Ties, TiesInput, TiesArrival)
	}
	for _, input := range inputs {
		at, err := matchColumns(inputs[0], input)
		if err != nil {
			return nil, err
		}
		p.columnAt = append(p.columnAt, at)
	}
	if c.Using == "" {
		return nil, errors.New("using is missing: name the column that the inputs are sorted on")
	}
	var err error
	if p.using, err = first.Find(c.Using, column.Timestamp, column.Long, column.Double, column.String); err != nil {
		return nil, fmt.Errorf("using: %w", err)
	}
	if p.groupAt, p.groupTypes, err = first.FindAll(c.GroupBy); err != nil {
		return nil, fmt.Errorf("groupBy: %w", err)
	}
	if slices.Contains(p.groupAt, p.using) {
		return nil, fmt.Errorf("groupBy includes %q, the column in using, so no group would have anything to order", c.Using)
	}
	if slices.Contains(p.groupAt, first.StatusIndex()) {
		return nil, fmt.Errorf("groupBy includes the status column %q, which would part a row from its corrections", first.Revision().StatusColumn)
	}
	if p.schema, err = c.outputSchema(inputs); err != nil {
		return nil, err
	}
	p.revised = p.schema.StatusIndex() >= 0
	if p.schema.Len() > first.Len() {
		if p.labels, err = labelsOf(inputs); err != nil {
			return nil, err
		}
	}
	return p, p.locateRowKey(inputs)
}

// matchColumns returns where input has each of first's columns.
func matchColumns(first, input operator.Input) ([]int, error) {
	for _, pair := range [][2]operator.Input{{input, first}, {first, input}} {
		has, lacks := pair[0], pair[1]
		if status := has.Schema.Revision().StatusColumn; status != "" && lacks.Schema.StatusIndex() < 0 {
			return nil, fmt.Errorf("input %q has the status column %q, but %q is append-only; "+
				"put a status step after both, or select the same columns, merge, and tag the result", has.Name, status, lacks.Name)
		}
	}
	var at []int
	var missing []string
	for _, f := range input.Schema.Fields() {
		if first.Schema.Index(f.Name) < 0 {
			missing = append(missing, fmt.Sprintf("%q has the column %q and %q does not", input.Name, f.Name, first.Name))
			break
		}
	}
	for _, f := range first.Schema.Fields() {
		c := input.Schema.Index(f.Name)
		if c < 0 {
			missing = append(missing, fmt.Sprintf("%q has the column %q and %q does not", first.Name, f.Name, input.Name))
			break
		}
		if t := input.Schema.Field(c).Type; t != f.Type {
			missing = append(missing, fmt.Sprintf("column %q is %v in %q and %v in %q", f.Name, f.Type, first.Name, t, input.Name))
			break
		}
		at = append(at, c)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("the inputs' schemas differ: %s; bring them to one with a select step", strings.Join(missing, ", and "))
	}
	return at, nil
}

func (c Config) outputSchema(inputs []operator.Input) (*table.Schema, error) {
	revision, err := commonRevision(inputs)
	if err != nil {
		return nil, err
	}
	label, fields := c.Label, inputs[0].Schema.Fields()
	if label == "" && slices.ContainsFunc(inputs, func(in operator.Input) bool { return in.Schema.Revision().Keyed() }) {
		label = defaultLabel
	}
	if label != "" {
		if inputs[0].Schema.Index(label) >= 0 {
			return nil, fmt.Errorf("label: the inputs already have a column %q; name another", label)
		}
		fields = append(fields, table.Field{Name: label, Type: column.Symbol})
	}
	switch {
	case revision.Keyed():
		revision.RowKey, revision.Group = append(revision.RowKey, label), nil
	case revision.StatusColumn == "":
		revision.Group = nil
	case label == "":
		return nil, errors.New("the inputs have a status column but no row key, so an UPDATE could replace another input's row; " +
			"declare their rowKey, or set label and use it in the key of later steps")
	case len(revision.Group) == 0:
		revision.Group = append(slices.Clone(c.GroupBy), label)
	case !includes(revision.Group, c.GroupBy):
		return nil, fmt.Errorf("an UPDATE replaces the newest row with the same %v, which groupBy %v may move; give the inputs a rowKey", revision.Group, c.GroupBy)
	default:
		revision.Group = append(revision.Group, label)
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return schema.WithRevision(revision)
}

// commonRevision returns what holds for the rows of all inputs.
func commonRevision(inputs []operator.Input) (table.Revision, error) {
	common := inputs[0].Schema.Revision()
	for _, input := range inputs[1:] {
		r := input.Schema.Revision()
		differ := func(what string, a, b any) error {
			return fmt.Errorf("inputs must be corrected in the same way, but %s is %v in %q and %v in %q", what, a, inputs[0].Name, b, input.Name)
		}
		switch sameKey := sameSet(r.RowKey, common.RowKey) && r.Single == common.Single; {
		case r.StatusColumn != common.StatusColumn:
			return common, differ("the status column", common.StatusColumn, r.StatusColumn)
		case r.Changelog != common.Changelog:
			return common, differ("changelog", common.Changelog, r.Changelog)
		case !sameKey && r.StatusColumn == "":
			common.RowKey, common.Single = nil, false
		case !sameKey:
			return common, differ("the row key", common.RowKey, r.RowKey)
		case r.StatusColumn != "" && len(r.RowKey) == 0 && !sameSet(r.Group, common.Group):
			return common, differ("the group of an UPDATE", common.Group, r.Group)
		}
		if r.Time != common.Time {
			common.Time = ""
		}
		common.Windowed = common.Windowed && r.Windowed
	}
	return common, nil
}

func includes(all, some []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func sameSet(a, b []string) bool { return includes(a, b) && includes(b, a) }

func labelsOf(inputs []operator.Input) (*column.Dictionary, error) {
	names, seen := make([]string, len(inputs)), map[string]bool{}
	for i, input := range inputs {
		if seen[input.Name] {
			return nil, fmt.Errorf("two inputs are called %q, so the label could not tell them apart", input.Name)
		}
		names[i], seen[input.Name] = input.Name, true
	}
	return column.NewDictionary(column.Strings(names)), nil
}

func (p *plan) locateRowKey(inputs []operator.Input) (err error) {
	rowKey := p.schema.Revision().RowKey
	if len(rowKey) == 0 {
		return nil
	}
	for _, input := range inputs {
		var order []int
		for _, name := range rowKey[:len(rowKey)-1] {
			order = append(order, slices.Index(input.Schema.Revision().RowKey, name))
		}
		p.keyOrder = append(p.keyOrder, order)
	}
	if p.keyAt, _, err = p.schema.FindAll(rowKey); err != nil {
		return err
	}
	p.keySchema, err = p.schema.Select(rowKey...)
	return err
}
