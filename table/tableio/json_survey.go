package tableio

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// jsonSurvey gathers the keys of the sample and what their values show.
type jsonSurvey struct {
	settings *settings
	keys     *jsonKeys
	names    []string
	surveys  []*survey
	bare     []bool // the column has one of JSON's own numbers or booleans
	seen     []bool
	others   []string // keys that are not declared
	objects  int
}

func (t *textReader) openJSON(in sample) error {
	s := t.settings
	v := &jsonSurvey{settings: s, keys: newJSONKeys(nil)}
	if s.Schema != nil {
		v.keys = newJSONKeys(s.Schema.Names())
		for _, f := range s.Schema.Fields() {
			v.addColumn(f.Name, f.Type)
		}
	}
	var frame jsonFrame
	var fault error
	for b, line, faults := in.text, 1, 0; faults < headRows; {
		n, isObject, err := frame.next(b, in.whole)
		if err != nil && fault == nil && !errors.Is(err, io.EOF) && !errors.Is(err, textscan.ErrIncomplete) {
			if bad, ok := errors.AsType[*RowError](err); ok {
				err = errors.New(bad.Reason)
			}
			fault = fmt.Errorf("line %d: %w", line, err)
		}
		if err != nil {
			faults++
		} else if isObject {
			if err := v.add(&frame.JSON, line); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
		}
		if n == 0 {
			break
		}
		line += textscan.CountLines(b[:n])
		b = b[n:]
	}
	switch {
	case len(v.names) > 0:
	case fault != nil:
		return fault
	case in.whole:
		return errors.New("there are no keys to infer columns from; declare the columns")
	default:
		return textscan.ErrIncomplete
	}
	if err := v.checkMissing(in.whole); err != nil {
		return err
	}
	v.keepStringsAsText()
	rows, err := newSurveyedRows(s, v.names, v.surveys, true)
	if err != nil {
		return err
	}
	t.rowBuilder, t.syntax = rows, newJSONSyntax(s, rows)
	return nil
}

func (v *jsonSurvey) addColumn(name string, declared column.Type) {
	v.names, v.surveys = append(v.names, name), append(v.surveys, newSurvey(v.settings, declared))
	v.bare, v.seen = append(v.bare, false), append(v.seen, false)
}

func (v *jsonSurvey) add(object *textscan.JSON, line int) error {
	v.objects++
	for member, name := range object.Keys {
		at := v.keys.find(member, name).column
		switch {
		case at >= 0:
		case v.settings.Schema != nil || len(name) == 0:
			if len(v.others) < headRows && !slices.Contains(v.others, string(name)) {
				v.others = append(v.others, string(name))
			}
			continue
		case !utf8.Valid(name):
			return fmt.Errorf("key %s %w", quote(name), errNotUTF8)
		case len(v.names) == table.MaxColumns:
			return fmt.Errorf("there are more than %d keys, which is the limit on columns; declare those that you need", table.MaxColumns)
		default:
			at = len(v.names)
			v.keys.add(string(name), at)
			v.addColumn(string(name), 0)
		}
		v.seen[at] = true
		switch value, survey := object.Cells[member], v.surveys[at]; {
		case value.Kind == textscan.Quoted:
			survey.add(value.Text, line)
		case value.Kind == textscan.Null || survey.declared != 0:
		case value.Kind == textscan.Nested:
			survey.count(kindText, value.Text, line)
		case value.Text[0] == 't' || value.Text[0] == 'f':
			survey.count(kindBool, value.Text, line)
			v.bare[at] = true
		case isCode(value.Text):
			survey.count(kindCode, value.Text, line)
		default:
			survey.count(kindNumber, value.Text, line)
			_, whole := cell.ScanInt(value.Text)
			survey.fractional = survey.fractional || whole < len(value.Text) && !isMinLong(value.Text)
			v.bare[at] = true
		}
	}
	return nil
}

// keepStringsAsText takes the writer's word that "600519" is text, unless the
// column has real numbers too.
func (v *jsonSurvey) keepStringsAsText() {
	for i, survey := range v.surveys {
		if !v.bare[i] {
			if survey.point.present > 0 && survey.counts[kindText]+survey.counts[kindCode] == 0 {
				v.settings.note("column %s is read as text, because its numbers are in quotes; declare its type if that is wrong", quote(v.names[i]))
			}
			survey.counts[kindCode] += survey.counts[kindNumber] + survey.counts[kindBool]
			survey.counts[kindNumber], survey.counts[kindBool] = 0, 0
		}
	}
}

// checkMissing reports a declared column that no object of the sample has. In an
// input that goes on, it may be a rare key, unless it looks like a slip.
func (v *jsonSurvey) checkMissing(whole bool) error {
	for i, name := range v.names {
		if v.seen[i] || v.objects == 0 {
			continue
		}
		if _, slip := suggest.Nearest(name, v.others); whole || slip && v.objects >= headRows {
			return fmt.Errorf("the objects have %w", suggest.Missing("key", name, v.others))
		}
		v.settings.note("the first rows have %v, so that column is null until one does", suggest.Missing("key", name, v.others))
	}
	return nil
}
