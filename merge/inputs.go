package merge

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file has what the joins ask of their two inputs.

// The inputs of a join.
const (
	left = iota
	right
)

func checkJoinInputs(kind string, inputs []operator.Input) error {
	if len(inputs) != 2 {
		return fmt.Errorf("%s takes two inputs, from: [left, right], but has %d", kind, len(inputs))
	}
	return checkSchemas(inputs)
}

func changelogError(input operator.Input) error {
	return fmt.Errorf("input %q is a changelog, whose retractions must repeat what was sent; put the changelog step after the join", input.Name)
}

func checkBetween(between []time.Duration) error {
	const century = 100 * 365 * 24 * time.Hour
	switch {
	case len(between) != 2:
		return fmt.Errorf("between is %v, but must be two durations, the least and the most that the right time minus the left may be, as in [-5s, 0s]", between)
	case between[0] > between[1]:
		return fmt.Errorf("between is %v, but the least must come first", between)
	case between[0] < -century || between[1] > century:
		return fmt.Errorf("between is %v, but neither end may be more than 100 years", between)
	}
	return nil
}

// shifted is t + d, or the earliest or the latest time if that is out of range.
func shifted(t, d int64) int64 {
	if d < 0 {
		return max(t, math.MinInt64-d) + d
	}
	return min(t, math.MaxInt64-d) + d
}

// before is shifted by -d, for a d that is not negative.
func before(t int64, d time.Duration) int64 { return max(t, math.MinInt64+int64(d)) - int64(d) }

// findJoinKey returns where each input has the key, and the types of the right one's.
func findJoinKey(inputs []operator.Input, leftKey, rightKey []string) (at [2][]int, types []column.Type, err error) {
	for side, key := range [2][]string{leftKey, rightKey} {
		input := inputs[side]
		if at[side], types, err = input.Schema.FindAll(key); err != nil {
			return at, nil, fmt.Errorf("key: input %q: %w", input.Name, err)
		}
		if slices.Contains(at[side], input.Schema.StatusIndex()) {
			return at, nil, fmt.Errorf("key includes the status column of input %q", input.Name)
		}
	}
	for i, b := range types {
		if a := inputs[left].Schema.Field(at[left][i]).Type; a != b && (!a.IsText() || !b.IsText()) {
			return at, nil, fmt.Errorf("key: column %q is %v in %q and %v in %q; cast one with a select step", leftKey[i], a, inputs[left].Name, b, inputs[right].Name)
		}
	}
	return at, types, nil
}

// joinedFields returns the left columns and then the right ones but for the status and
// those in shared, along with their positions on the right.
func joinedFields(inputs []operator.Input, shared []string) (fields []table.Field, added []int) {
	l, r := inputs[left], inputs[right]
	fields = l.Schema.Fields()
	for c, f := range r.Schema.Fields() {
		if c == r.Schema.StatusIndex() || slices.Contains(shared, f.Name) {
			continue
		}
		if l.Schema.Index(f.Name) >= 0 {
			f.Name = r.Name + "_" + f.Name
		}
		fields, added = append(fields, f), append(added, c)
	}
	return fields, added
}

func newJoinedSchema(fields []table.Field) (*table.Schema, error) {
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, fmt.Errorf("%w; rename one with a select step", err)
	}
	return schema, nil
}

// extendedSchema returns fields, which start with the left input's, corrected as that is.
func extendedSchema(l operator.Input, fields []table.Field) (*table.Schema, error) {
	if l.Schema.Revision().Changelog {
		return nil, changelogError(l)
	}
	schema, err := newJoinedSchema(fields)
	if err != nil {
		return nil, err
	}
	if schema, err = schema.WithRevision(l.Schema.Revision()); err == nil {
		step.KeepHorizon(schema, l.Schema, nil)
	}
	return schema, err
}
