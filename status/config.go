package status

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/step/finals"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Output says which rows a status step sends on.
type Output string

// The outputs.
const (
	// OutputAll, the default, sends every row with its tag: NEW the first time
	// that a key is seen, UPDATE ever after.
	OutputAll Output = "all"
	// OutputKeyChange sends the last row of each run of equal keys, untagged, when
	// the key changes or the input ends.
	OutputKeyChange Output = "keyChange"
)

// Config describes a step that tags rows by their key. Its state is the latest
// row of each key, in the order in which the keys first came. It never reads
// flags: a status column in its input becomes data.
type Config struct {
	// Key names the columns that identify a row. They are the output's row key.
	Key    []string
	Output Output
	// Column names the status column, which is added last. The default is "status".
	Column string
	// Time and TTL bound the state. A key is forgotten, and its row final, once the
	// newest time seen is TTL or more past the newest it has had; it returns as NEW. A
	// row whose time is null, or that old while its key is unknown, is rejected.
	Time string
	TTL  time.Duration
	// DeleteWhen is an expression that marks cancellations. Such a row is sent as
	// DELETE and its key removed; if the key is unknown, the row is rejected.
	DeleteWhen string
}

// Build implements [operator.Config].
func (c Config) Build(inputs ...operator.Input) (operator.Operator, error) {
	input, err := operator.OneInput(inputs)
	if err != nil {
		return nil, err
	}
	latest, err := newLatest(input, c.Key, c.Time, c.TTL)
	if err != nil {
		return nil, err
	}
	switch c.Output {
	case "", OutputAll:
		return c.buildTagger(input, latest)
	case OutputKeyChange:
		return c.buildKeyChange(input, latest)
	}
	return nil, fmt.Errorf("output is %q, but must be all or keyChange", c.Output)
}

func (c Config) buildTagger(input *table.Schema, latest *latest) (operator.Operator, error) {
	name := cmp.Or(c.Column, "status")
	if input.Index(name) >= 0 {
		return nil, fmt.Errorf("the input already has a column %q; name another for the tags with `column`", name)
	}
	schema, err := table.NewSchema(append(input.Fields(), table.Field{Name: name, Type: column.Symbol})...)
	if err != nil {
		return nil, err
	}
	t := &tagger{latest: latest, symbolAt: -1, status: column.NewBuilder(column.Symbol), updates: column.NewBuilder(column.Symbol)}
	if t.schema, err = schema.WithRevision(table.Revision{StatusColumn: name, RowKey: c.Key, Time: input.Revision().Time}); err != nil {
		return nil, err
	}
	if t.tagged, err = table.NewBuilder(t.schema).Batch(); err != nil {
		return nil, err
	}
	t.finals, rowstate.Of(t.schema).Horizon = finals.NewSender(t.schema), step.ReachOf(c.TTL)
	t.Sharding.LastingHandles = true
	if at := input.Index(c.Key[0]); len(c.Key) == 1 && input.Field(at).Type == column.Symbol && c.TTL == 0 && c.DeleteWhen == "" {
		t.symbolAt = at
	}
	if c.DeleteWhen != "" {
		graph := term.NewGraph(term.Scope{Columns: input.Fields()})
		condition, err := graph.Condition(c.DeleteWhen)
		if err != nil {
			return nil, fmt.Errorf("deleteWhen: %w", err)
		}
		t.deleteWhen = t.Watch(term.NewProgram(graph.Columns(), []*term.Term{condition}))
		t.Spell("DeleteWhen", condition)
	}
	return t, nil
}

func (c Config) buildKeyChange(input *table.Schema, latest *latest) (operator.Operator, error) {
	if c.Column != "" {
		return nil, errors.New("column does not go with output: keyChange, which adds no column")
	}
	if c.DeleteWhen != "" {
		return nil, errors.New("deleteWhen does not go with output: keyChange, which has no status column to say DELETE in")
	}
	schema, err := input.WithRevision(table.Revision{Time: input.Revision().Time})
	if err != nil {
		return nil, err
	}
	return &keyChange{latest: latest, schema: schema, held: table.NewBuilder(schema), out: table.NewBuilder(schema)}, nil
}
