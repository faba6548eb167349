package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file works out the output of a merge or a union.

// matchColumns returns where input has each of first's columns.
func matchColumns(first, input operator.Input) ([]int, error) {
	for _, pair := range [][2]operator.Input{{input, first}, {first, input}} {
		has, lacks := pair[0], pair[1]
		if status := has.Schema.Revision().StatusColumn; status != "" && lacks.Schema.StatusIndex() < 0 {
			return nil, fmt.Errorf("input %q has the status column %q, but %q is append-only; "+
				"put a status step after both, or select the same columns, combine them, and tag the result", has.Name, status, lacks.Name)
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

func combinedSchema(inputs []operator.Input, label string, groupBy []string) (*table.Schema, error) {
	revision, err := commonRevision(inputs)
	if err != nil {
		return nil, err
	}
	fields := inputs[0].Schema.Fields()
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
		revision.Group = append(slices.Clone(groupBy), label)
	case !step.Among(groupBy, revision.Group):
		return nil, fmt.Errorf("an UPDATE replaces the newest row with the same %v, which groupBy %v may move; give the inputs a rowKey", revision.Group, groupBy)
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
		switch sameKey := step.SameNames(r.RowKey, common.RowKey) && r.Single == common.Single; {
		case r.StatusColumn != common.StatusColumn:
			return common, differ("the status column", common.StatusColumn, r.StatusColumn)
		case r.Changelog != common.Changelog:
			return common, differ("changelog", common.Changelog, r.Changelog)
		case !sameKey && r.StatusColumn == "":
			common.RowKey, common.Single = nil, false
		case !sameKey:
			return common, differ("the row key", common.RowKey, r.RowKey)
		case r.StatusColumn != "" && len(r.RowKey) == 0 && !step.SameNames(r.Group, common.Group):
			return common, differ("the group of an UPDATE", common.Group, r.Group)
		}
		if r.Time != common.Time {
			common.Time = ""
		}
		common.Windowed = common.Windowed && r.Windowed
	}
	return common, nil
}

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

func (c *combiner) locateRowKey(inputs []operator.Input) (err error) {
	rowKey := c.schema.Revision().RowKey
	if len(rowKey) == 0 {
		return nil
	}
	for _, input := range inputs {
		var order []int
		for _, name := range rowKey[:len(rowKey)-1] {
			order = append(order, slices.Index(input.Schema.Revision().RowKey, name))
		}
		c.keyOrder = append(c.keyOrder, order)
	}
	c.keySchema, err = c.schema.Select(rowKey...)
	return err
}

func combinedHorizon(inputs []operator.Input) (to rowstate.Horizon) {
	bounded := true
	for _, input := range inputs {
		from := rowstate.Of(input.Schema).Horizon
		if from.Reach > to.Reach {
			to.Reach, to.Source = from.Reach, from.Source
		}
		to.Resends, bounded = to.Resends || from.Resends, bounded && 0 < from.Reach && from.Reach < rowstate.Forever
	}
	to.Resends = to.Resends && bounded
	return to
}
