package timeseries

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
)

// FillEach returns the Fill that has a rule for each metric, by name: [FillEmpty], which is the
// default, [FillPrevious], a number, "true", "false", "null", or the name of the metric whose
// previous value it takes.
func FillEach(rules map[string]Fill) Fill {
	if len(rules) == 0 {
		return FillEmpty
	}
	text, _ := json.Marshal(rules) // texts cannot fail
	return Fill(text)
}

// Where a metric of a blank window comes from, if not from a metric of the window before.
const (
	fromNoRows   = -1
	fromConstant = -2
)

// fillRules says what each metric of a blank window is.
type fillRules struct {
	from      []int
	constants []*column.Vector // of one row; null where there is none

	// Of the rows that are about to be sent: the memo of each blank, and that of its source.
	memos, sources []int32
	slots          []int32
}

func newFillRules(fill Fill, metrics []table.Field) (*fillRules, error) {
	var names []string
	for _, metric := range metrics {
		names = append(names, metric.Name)
	}
	var each map[string]Fill
	_, notNumber := strconv.ParseFloat(string(fill), 64)
	if notNumber != nil && fill != "" && fill != FillEmpty && fill != FillPrevious && (json.Unmarshal([]byte(fill), &each) != nil || each == nil) {
		return nil, fmt.Errorf("fill cannot be %q (want empty, previous, a number, or a rule for each metric)", fill)
	}
	for _, name := range slices.Sorted(maps.Keys(each)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("fill: %w", suggest.Missing("metric", name, names))
		}
	}
	r := new(fillRules)
	for i, metric := range metrics {
		rule := fill
		switch {
		case each != nil:
			rule = each[metric.Name]
		case notNumber == nil && metric.Type != column.Double && metric.Type != column.Long:
			rule = "null"
		}
		constant := column.NewBuilder(metric.Type)
		from, err := readRule(cmp.Or(rule, FillEmpty), metrics, i, constant)
		if err != nil {
			return nil, err
		}
		if constant.Len() == 0 {
			constant.AppendNull()
		}
		r.from, r.constants = append(r.from, from), append(r.constants, constant.Vector())
	}
	return r, nil
}

// readRule returns where metric i comes from, and appends its constant if it has one.
func readRule(rule Fill, metrics []table.Field, i int, constant *column.Builder) (from int, err error) {
	metric, text := metrics[i], string(rule)
	named := slices.IndexFunc(metrics, func(f table.Field) bool { return f.Name == text })
	x, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case rule == FillEmpty:
		return fromNoRows, nil
	case rule == FillPrevious:
		return i, nil
	case rule == "null":
	case notNumber == nil && metric.Type == column.Double:
		constant.AppendDouble(x)
	case notNumber == nil && metric.Type == column.Long:
		if x != math.Trunc(x) || math.Abs(x) >= 1<<63 {
			return 0, fmt.Errorf("fill %s does not fit the metric %q, which is a LONG: write it as double(...)", rule, metric.Name)
		}
		constant.AppendLong(int64(x))
	case (rule == "true" || rule == "false") && metric.Type == column.Bool:
		constant.AppendBool(rule == "true")
	case named >= 0 && metrics[named].Type == metric.Type:
		return named, nil
	case named >= 0:
		return 0, fmt.Errorf("fill: the metric %q is a %v, so it cannot take %q, which is a %v", metric.Name, metric.Type, text, metrics[named].Type)
	case notNumber == nil || rule == "true" || rule == "false":
		return 0, fmt.Errorf("fill %s does not fit the metric %q, which is a %v", rule, metric.Name, metric.Type)
	default:
		choices := []string{string(FillEmpty), string(FillPrevious), "null"}
		for _, f := range metrics {
			choices = append(choices, f.Name)
		}
		return 0, fmt.Errorf("fill: the rule for %q cannot be %q%s", metric.Name, text, suggest.Hint(text, choices))
	}
	return fromConstant, nil
}

// repeats reports whether some metric comes from the window before.
func (r *fillRules) repeats() bool { return slices.Max(r.from) >= 0 }

// overrides reports whether some metric is not that of no rows.
func (r *fillRules) overrides() bool { return r.repeats() || slices.Contains(r.from, fromConstant) }

// fill adds a window that has no rows.
func (o *output) fill(w id) {
	r, flag := &o.all[w], rowstate.New
	if r.is(sent) {
		flag = rowstate.Update
	}
	r.flags |= sent | sentClosed
	o.panes.set.EmitLast(aggregate.Empty)
	o.add(w, flag)
	if rules := o.memos.rules; rules != nil {
		source := int32(none)
		if o.filler.previous {
			source = cmp.Or(o.filler.sourceOf(w), none)
		}
		rules.memos, rules.sources = append(rules.memos, r.other), append(rules.sources, source)
	}
}

// apply rewrites the memos of the blanks, which hold the metrics of no rows so far, and
// reports whether there were any.
func (r *fillRules) apply(m *memos) bool {
	if r == nil || len(r.memos) == 0 {
		return false
	}
	r.slots, m.vectors = grow.To(r.slots, len(r.memos), fillMemo), m.vectors[:0]
	for c, b := range m.recalled {
		b.Reset()
		switch from := r.from[c]; from {
		case fromNoRows:
			m.store.AppendColumn(b, c, r.memos)
		case fromConstant:
			m.store.AppendColumn(b, c, r.slots[:len(r.memos)])
		default:
			m.store.AppendColumn(b, from, r.sources)
		}
		m.vectors = append(m.vectors, b.Vector())
	}
	m.store.Put(r.memos, m.vectors, nil)
	r.memos, r.sources = r.memos[:0], r.sources[:0]
	return true
}
