package merge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
)

// Kind says which rows a [Join] gives.
type Kind string

// The kinds of join.
const (
	Inner Kind = "inner" // each pair of rows that match; the default
	Left  Kind = "left"  // those, and each left row that has no match, with nulls
	Full  Kind = "full"  // those, and each right row that has no match
	Semi  Kind = "semi"  // each left row that has a match, once and with its own columns only
	Anti  Kind = "anti"  // each left row that has none, likewise
)

// Join is SQL's join of two inputs, left and right. A change on either side revises
// every row that it affects, so the folded output is the join of the folded inputs.
//
// The output has the left columns, then the right ones but for the key. A right
// column whose name is taken gets its input's name and "_" in front.
//
// If both inputs are append-only, so is the output of an [Inner] or [Semi] join, and
// that of any join with Between. Otherwise it has a status column, and a row key made
// from those of the inputs. An input without one is numbered by arrival, in a column
// that has its name and "_row".
//
// The operator's state is the left rows that it keeps, in order of Key.
type Join struct {
	// Key names the columns that must be equal. A null matches nothing. It may be
	// empty only with Where or Between, or if an input is the versions of one row.
	Key []string
	// RightKey names those columns in the right input, if they are called otherwise.
	RightKey []string
	// Kind is [Inner] by default.
	Kind Kind
	// Where is a BOOL expression that must be true for two rows to match. It has the
	// names of an inner join's output.
	Where string
	// Time names the Timestamp column that Between is measured on, and RightTime that
	// of the right input, if it is called otherwise.
	Time, RightTime string
	// Between is the least and the most that the right time minus the left may be.
	// With it, rows are freed once they can no longer match.
	Between []time.Duration
	// Delay is how far behind the newest time of its input a row may come or be
	// corrected, with Between.
	Delay time.Duration
}

// Build implements [operator.Config].
func (c Join) Build(inputs ...operator.Input) (operator.Operator, error) {
	if err := checkJoinInputs("join", inputs); err != nil {
		return nil, err
	}
	c.Key, c.RightKey, c.Kind = slices.Clone(c.Key), slices.Clone(c.RightKey), cmp.Or(c.Kind, Inner)
	if len(c.RightKey) == 0 {
		c.RightKey = c.Key
	}
	if err := c.check(inputs); err != nil {
		return nil, err
	}
	keyAt, keyTypes, err := findJoinKey(inputs, c.Key, c.RightKey)
	if err != nil {
		return nil, err
	}
	j := &join{config: c, timed: len(c.Between) > 0, hasPairs: c.Kind != Semi && c.Kind != Anti, keyTypes: keyTypes, watermark: math.MinInt64}
	j.byExistence = !j.hasPairs && !j.timed && c.Where == ""
	j.revised = !j.timed && c.Kind != Inner && c.Kind != Semi || inputs[left].Schema.StatusIndex() >= 0 || inputs[right].Schema.StatusIndex() >= 0
	if j.timed {
		keyTypes = append(slices.Clone(keyTypes), column.Long)
	}
	j.index = keys.New(keyTypes)
	for i, input := range inputs {
		j.sides[i] = j.newSide(i, input, keyAt[i])
	}
	if j.timed {
		if err := j.setClocks(inputs); err != nil {
			return nil, err
		}
	}
	pair, err := j.pairLayout(inputs)
	if err != nil {
		return nil, err
	}
	if err := j.compileWhere(pair); err != nil {
		return nil, err
	}
	if err := j.buildOutput(inputs, pair); err != nil {
		return nil, err
	}
	j.sides[left].clear()
	j.sides[right].clear()
	j.Sharding = j.sharding()
	if j.timed {
		return intervalJoin{j}, nil
	}
	return j, nil
}

func (c Join) check(inputs []operator.Input) error {
	for _, input := range inputs {
		if input.Schema.Revision().Changelog {
			return changelogError(input)
		}
	}
	single := inputs[left].Schema.Revision().Single || inputs[right].Schema.Revision().Single
	switch {
	case !slices.Contains([]Kind{Inner, Left, Full, Semi, Anti}, c.Kind):
		return fmt.Errorf("kind is %q, but must be inner, left, full, semi or anti; for a right join, swap the inputs", c.Kind)
	case len(c.RightKey) != len(c.Key):
		return fmt.Errorf("rightKey is %v, but must have a column for each in key %v", c.RightKey, c.Key)
	case len(c.Key) == 0 && c.Where == "" && len(c.Between) == 0 && !single:
		return errors.New(`key is missing: name the columns that must be equal, or set where: "true" to pair every row with every other`)
	case len(c.Between) == 0 && (c.Time != "" || c.RightTime != "" || c.Delay != 0):
		return errors.New("time, rightTime and delay need between, the range of the right time minus the left")
	case len(c.Between) == 0:
		return nil
	case c.Time == "":
		return errors.New("between needs time, the column that it is measured on")
	case c.Delay < 0:
		return fmt.Errorf("delay is %v, but must not be negative", c.Delay)
	}
	return checkBetween(c.Between)
}

func (j *join) newSide(i int, input operator.Input, keyAt []int) *joinSide {
	stream, kind := rowstate.Of(input.Schema), j.config.Kind
	s := &joinSide{name: input.Name, stream: stream, keyAt: keyAt, dataAt: stream.Data(), lookup: j.index.NewInput()}
	s.showsUnmatched = kind == Full || i == left && (kind == Left || kind == Anti)
	s.showsMatched = i == left && kind == Semi
	inRowKey := j.revised && (i == left || j.hasPairs)
	s.identified, s.numbered = inRowKey && stream.Keyed, inRowKey && !stream.Keyed
	if stream.Status >= 0 || s.identified {
		s.resolver = rowstate.NewResolver(stream)
	}
	s.removable = j.timed || s.resolver != nil
	return s
}

func (j *join) setClocks(inputs []operator.Input) (err error) {
	c := j.config
	names := [2]string{c.Time, cmp.Or(c.RightTime, c.Time)}
	for i, s := range j.sides {
		if s.timeAt, err = inputs[i].Schema.Find(names[i], column.Timestamp); err != nil {
			return fmt.Errorf("time: input %q: %w", s.name, err)
		}
		s.flags = rowstate.NewFlagReader(s.stream)
		s.delay, s.newest, s.horizon = c.Delay, math.MinInt64, math.MinInt64
		from := s.stream.Horizon
		switch lag, overWindows := from.Windows.LagOf(names[i], nil, true); {
		case overWindows && c.Delay == 0:
			s.delay = lag
		case overWindows && c.Delay < lag:
			j.Warnf("it may reject windows of %s that come or change late: raise delay (%v), or leave it out to wait for them", s.name, c.Delay)
		case !overWindows && s.stream.Status >= 0 && from.Reach > c.Delay:
			j.Warnf("it will reject corrections that %s accepts, since %s: raise delay (%v) here, or set a ttl there", s.name, from.Source, c.Delay)
		}
	}
	j.sides[left].farthest, j.sides[right].farthest = int64(c.Between[1]), -int64(c.Between[0])
	j.least, j.most = int64(c.Between[0]), int64(c.Between[1])
	j.cells = column.NewBuilder(column.Long)
	return nil
}
