package tableio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

var errEnough = errors.New("the rest of the sample is not needed")

func (t *textReader) openJSON(s *settings, in sample) error {
	v := &jsonSurvey{settings: s, in: in}
	if s.Schema != nil {
		v.names = s.Schema.Names()
	} else if err := v.findNames(); err != nil {
		return err
	}
	if err := v.survey(); err != nil {
		return err
	}
	rows, err := newSurveyedRows(s, v.names, v.surveys, true)
	if err != nil {
		return err
	}
	t.rowBuilder, t.syntax = rows, newJSONSyntax(rows, t.in)
	return nil
}

// jsonSurvey gathers the keys of the sample and what their values show.
type jsonSurvey struct {
	settings *settings
	in       sample
	names    []string
	surveys  []*survey

	// What the last pass over the sample met.
	rows  int
	fault error
}

// each calls visit with each row of the sample, which frame then holds.
func (v *jsonSurvey) each(frame *jsonFrame, visit func(line int) error) error {
	var rowless jsonKeys // of the messages that lack the array
	v.rows = 0
	opened, messages := false, 0
	for b, line, faults := v.in.text, 1, 0; faults < headRows; {
		n, got, err := frame.next(b, v.in.whole)
		opened = opened || frame.rows.open || got == itemRow
		switch bad, isBad := errors.AsType[*RowError](err); {
		case errors.Is(err, io.EOF) || errors.Is(err, textscan.ErrIncomplete):
		case err != nil:
			if isBad {
				err = errors.New(bad.Reason)
			}
			v.fault, faults = cmp.Or(v.fault, fmt.Errorf("line %d: %w", line, err)), faults+1
		case got == itemRow:
			v.rows++
			if err := visit(line); errors.Is(err, errEnough) {
				return nil
			} else if err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		case got == itemEmpty && v.settings.Rows != "" && !opened && b[0] == '{':
			opened, messages = frame.costs[frame.rows.cell] != absent, messages+1
			rowless.add("", frame.row.Members, true, headRows)
		}
		if n == 0 {
			break
		}
		line += textscan.CountLines(b[:n])
		b = b[n:]
	}
	if !opened && messages > 0 && (v.in.whole || messages >= headRows) {
		return fmt.Errorf("rows: the messages have %w", suggest.Missing("key", v.settings.Rows, rowless.names))
	}
	return nil
}

// jsonKeys gathers the names of values, in order.
type jsonKeys struct {
	names []string
	seen  map[string]keyUse
	last  []string // at the top of the last object, whose keys usually repeat
}

type keyUse uint8

const (
	usedForNull keyUse = 1 << iota
	usedForValue
	usedForObject // which was flattened
)

// add takes the members of an object, up to a limit on the names.
func (k *jsonKeys) add(prefix string, members []textscan.Member, flatten bool, limit int) {
	const deepest = 64
	if k.seen == nil {
		k.seen = map[string]keyUse{}
	}
	for _, m := range members {
		if len(m.Key) == 0 || len(k.names) >= limit {
			continue
		}
		name, use := prefix+string(m.Key), usedForValue
		if m.Kind == textscan.Null {
			use = usedForNull
		} else if flatten && m.Kind == textscan.Nested && m.Text[0] == '{' && strings.Count(name, ".") < deepest {
			use = usedForObject
		}
		if k.seen[name] == 0 {
			k.names = append(k.names, name)
		}
		k.seen[name] |= use
		if use == usedForObject {
			var inside textscan.JSON
			_, _ = inside.Scan(m.Text) // it has been checked
			k.add(name+".", inside.Members, flatten, limit)
		}
	}
}

// repeats reports whether an object has the keys of the one before.
func (k *jsonKeys) repeats(members []textscan.Member) bool {
	if slices.EqualFunc(k.last, members, func(name string, m textscan.Member) bool { return name == string(m.Key) }) {
		return true
	}
	k.last = k.last[:0]
	for _, m := range members {
		k.last = append(k.last, string(m.Key))
	}
	return false
}

func (v *jsonSurvey) findNames() error {
	var keys jsonKeys
	s, width := v.settings, 0
	frame := newJSONFrame(s, plan{})
	err := v.each(frame, func(int) error {
		if frame.isArray {
			width = max(width, len(frame.row.Members))
		} else if s.Flatten || !keys.repeats(frame.row.Members) {
			keys.add("", frame.row.Members, s.Flatten, table.MaxColumns+1)
		}
		if len(keys.names) > table.MaxColumns {
			return fmt.Errorf("there are more than %d keys, which is the limit on columns; declare those that you need", table.MaxColumns)
		}
		return nil
	})
	for i := range width {
		v.names = append(v.names, fmt.Sprintf("column%d", i+1))
	}
	for _, name := range keys.names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("key %s %w", quote(name), errNotUTF8)
		}
		if use := keys.seen[name]; use&usedForValue != 0 || use&usedForObject == 0 {
			v.names = append(v.names, name)
		}
	}
	switch {
	case err != nil || len(v.names) > 0:
		return err
	case v.fault != nil:
		return v.fault
	case v.in.whole:
		return errors.New("there are no keys to infer columns from; declare the columns")
	}
	return textscan.ErrIncomplete
}

func (v *jsonSurvey) survey() error {
	s, types, status := v.settings, make([]column.Type, len(v.names)), -1
	if s.Schema != nil {
		types, status = s.Schema.Types(), s.Schema.StatusIndex()
	}
	for _, t := range types {
		v.surveys = append(v.surveys, newSurvey(s, t))
	}
	frame := newJSONFrame(s, s.plan(v.names))
	unseen := slices.Clone(frame.plan.cells)
	if frame.changes != nil {
		frame.changes.bind(types, status)
		if status >= 0 {
			unseen[frame.plan.parts[status][0]] = ""
		}
	}
	var others jsonKeys
	var joined []byte
	var toldOfNesting bool
	bare, quotedNumbers := make([]bool, len(types)), false // the column has one of JSON's own numbers or booleans
	err := v.each(frame, func(line int) error {
		for i := range unseen {
			if frame.costs[i] != absent || frame.rows.incomplete {
				unseen[i] = ""
			}
		}
		if s.Schema != nil && v.rows <= headRows {
			others.add("", frame.row.Members, true, headRows)
		}
		for i, survey := range v.surveys {
			value := frame.value(i, &joined)
			if s.Schema == nil && !toldOfNesting && value.Kind >= textscan.Nested {
				toldOfNesting = v.noteNesting(v.names[i], value.Text)
			}
			bare[i] = survey.addJSON(*value, line) || bare[i]
			quotedNumbers = quotedNumbers || value.Kind == textscan.Quoted && (types[i] == column.Double || types[i] == column.Long)
		}
		if v.rows%enoughRows == 0 && slices.Max(unseen) == "" && settled(s, v.surveys, quotedNumbers) {
			return errEnough
		}
		return nil
	})
	if err != nil {
		return err
	}
	if s.Schema == nil {
		v.keepStringsAsText(bare)
		return nil
	}
	return v.checkMissing(unseen, slices.DeleteFunc(others.names, func(name string) bool { return slices.Contains(frame.plan.cells, name) }))
}

// noteNesting names the setting that would read inside an object or an array of them, and reports whether value is one.
func (v *jsonSurvey) noteNesting(name string, value []byte) bool {
	switch inside := value[1+textscan.JSONSpaces(value[1:]):]; {
	case value[0] == '{' && !v.settings.Flatten:
		v.settings.note("column %s holds objects, and is read as their text; set flatten, or declare columns with from, to read their fields", quote(name))
	case value[0] == '[' && len(inside) > 0 && inside[0] == '{' && v.settings.Rows == "" && v.settings.Format != Debezium:
		v.settings.note("column %s holds arrays of objects, and is read as their text; set rows to have a row for each object", quote(name))
	default:
		return false
	}
	return true
}

// addJSON takes a value, and reports whether it is one of JSON's own numbers or booleans.
func (v *survey) addJSON(value textscan.Cell, line int) (bare bool) {
	switch {
	case value.Kind == textscan.Quoted:
		v.add(value.Text, line)
	case value.Kind == textscan.Null || v.settings.isNull(value.Text):
	case v.declared != 0:
		v.orderless++
	case value.Kind != textscan.Bare:
		v.count(kindText, value.Text, line)
	case value.Text[0] == 't' || value.Text[0] == 'f':
		v.count(kindBool, value.Text, line)
		return true
	case isCode(value.Text):
		v.count(kindCode, value.Text, line)
	default:
		v.count(kindNumber, value.Text, line)
		_, whole := cell.ScanInt(value.Text)
		v.fractional = v.fractional || whole < len(value.Text) && !isMinLong(value.Text)
		return true
	}
	return false
}

// keepStringsAsText takes the writer's word that "600519" is text, unless the
// column has real numbers too.
func (v *jsonSurvey) keepStringsAsText(bare []bool) {
	for i, survey := range v.surveys {
		if !bare[i] {
			if survey.point.present > 0 && survey.counts[kindText]+survey.counts[kindCode] == 0 {
				v.settings.note("column %s is read as text, because its numbers are in quotes; declare its type if that is wrong", quote(v.names[i]))
			}
			survey.counts[kindCode] += survey.counts[kindNumber] + survey.counts[kindBool]
			survey.counts[kindNumber], survey.counts[kindBool] = 0, 0
		}
	}
}

// checkMissing reports a declared key that no row of the sample has. In an input that
// goes on, it may be a rare key, unless it looks like a slip. A missing path is null.
func (v *jsonSurvey) checkMissing(unseen, others []string) error {
	for _, name := range unseen {
		if name == "" || v.rows == 0 {
			continue
		}
		missing := suggest.Missing("key", name, others)
		if i := slices.IndexFunc(others, func(other string) bool { return strings.HasSuffix(other, "."+name) }); i >= 0 {
			missing = fmt.Errorf("no key %q (for the one inside, write from: %s)", name, others[i])
		}
		if _, slip := suggest.Nearest(name, others); !isPath(name) && !v.settings.Continued && (v.in.whole || slip && v.rows >= headRows) {
			return fmt.Errorf("the objects have %w", missing)
		}
		v.settings.note("the first rows have %v, so that column is null until one does", missing)
	}
	return nil
}
