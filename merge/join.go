package merge

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// The inputs of a join.
const (
	left = iota
	right
)

func newJoinKey(key []string, inputs []operator.Input) (joinKey, error) {
	var k joinKey
	for side, input := range inputs {
		var err error
		if k.at[side], k.types, err = input.Schema.FindAll(key); err != nil {
			return k, fmt.Errorf("key: input %q: %w", input.Name, err)
		}
		if slices.Contains(k.at[side], input.Schema.StatusIndex()) {
			return k, fmt.Errorf("key includes the status column of input %q", input.Name)
		}
	}
	for i, b := range k.types {
		if a := inputs[left].Schema.Field(k.at[left][i]).Type; a != b && (!a.IsText() || !b.IsText()) {
			return k, fmt.Errorf("key: column %q is %v in %q and %v in %q; cast one with a select step", key[i], a, inputs[left].Name, b, inputs[right].Name)
		}
		k.symbols = append(k.symbols, newSymbols(len(inputs)))
	}
	return k, nil
}

// joinedSchema returns the left columns, corrected as before, and then the
// right ones but for those in shared, along with their positions on the right.
func joinedSchema(inputs []operator.Input, shared []string) (*table.Schema, []int, error) {
	l, r := inputs[left], inputs[right]
	if l.Schema.Revision().Changelog {
		return nil, nil, fmt.Errorf("input %q is a changelog, whose retractions must repeat what was sent; put the changelog step after the join", l.Name)
	}
	fields := l.Schema.Fields()
	var added []int
	for c, f := range r.Schema.Fields() {
		if c == r.Schema.StatusIndex() || slices.Contains(shared, f.Name) {
			continue
		}
		if l.Schema.Index(f.Name) >= 0 {
			f.Name = r.Name + "_" + f.Name
		}
		fields, added = append(fields, f), append(added, c)
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; rename one with a select step", err)
	}
	if schema, err = schema.WithRevision(l.Schema.Revision()); err == nil {
		step.KeepHorizon(schema, l.Schema, nil)
	}
	return schema, added, err
}
