package tableio

import (
	"bytes"
	"errors"
	"unicode"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// kind is what a cell looks like.
type kind uint8

const (
	kindNull kind = iota
	kindText
	kindCode // digits that would not survive as a number, such as 000001
	kindNumber
	kindTime
	kindBool
	kinds
)

// Text is a SYMBOL unless a value is longer than maxSymbolBytes, or the sample
// has more than manySymbols values and they hardly repeat.
const (
	maxSymbolBytes = 64
	manySymbols    = 1 << 14
)

// surelyText is how many words a column may show before the rest go unexamined.
const surelyText = 1000

// survey gathers what the sample shows of one column: its type, unless that is
// declared, and its decimal mark and date order.
type survey struct {
	settings *settings
	declared column.Type
	probe    cell.Numbers
	times    cell.Times

	counts [kinds]int
	first  [kinds]example

	point, comma markCounts
	fractional   bool // there is an exponent, a NaN or an infinity

	orderless int // declared times that start with the year, or are numbers
	amounts   int // texts such as $10.5
	longest   int
	distinct  map[string]struct{}
}

type example struct {
	line int
	text string
}

// markCounts counts numbers by what they say of one mark.
type markCounts struct {
	present   int // it is in them
	proof     int // they can be read only if it is the decimal mark
	ambiguous int // it could be either
}

func newSurvey(s *settings, declared column.Type) *survey {
	return &survey{settings: s, declared: declared, times: s.times, probe: cell.Numbers{Currency: declared != 0}}
}

// add takes a cell that might be of any type.
func (v *survey) add(text []byte, line int) {
	text = textscan.Trim(text)
	if v.settings.isNull(text) {
		return
	}
	switch v.declared {
	case 0:
		if v.counts[kindText] > surelyText {
			v.count(kindText, text, line)
		} else {
			v.count(v.classify(text), text, line)
		}
	case column.Double, column.Long:
		v.number(text)
	case column.Timestamp:
		v.isTime(text)
		if cell.NumberLen(text[:min(len(text), 4)]) == 4 && !bytes.ContainsAny(text[:4], ".-") {
			v.orderless++
		}
	}
}

// enoughRows is how often a survey of declared columns checks whether it can stop.
const enoughRows = 1000

// settled reports whether the rest of the sample can be left unread: every declared
// column's date order is known or not needed, and so is the decimal mark.
func settled(s *settings, surveys []*survey, mayHaveCommas bool) bool {
	const plenty = 100
	var point, comma, numbers int
	for _, v := range surveys {
		switch v.declared {
		case 0:
			return false
		case column.Timestamp:
			if v.times.Order == "" && s.TimeFormat == "" && v.orderless < plenty {
				return false
			}
		case column.Double, column.Long:
			point, comma, numbers = point+v.point.proof, comma+v.comma.proof, numbers+1
		}
	}
	return s.mark != 0 || numbers == 0 || comma == 0 && (point >= plenty || !mayHaveCommas) || point == 0 && comma >= plenty
}

func (v *survey) count(k kind, text []byte, line int) {
	if v.counts[k]++; v.counts[k] == 1 {
		v.first[k] = example{line, quote(text)}
	}
	v.longest = max(v.longest, len(text))
	if k != kindText && k != kindCode || len(text) > maxSymbolBytes || len(v.distinct) > manySymbols {
		return
	}
	if v.distinct == nil {
		v.distinct = map[string]struct{}{}
	}
	if _, seen := v.distinct[string(text)]; !seen {
		v.distinct[string(text)] = struct{}{}
	}
}

func (v *survey) classify(text []byte) kind {
	switch {
	case cell.IsNull(text) || isSpreadsheetError(text) || v.settings.isNull(text):
		return kindNull
	case cell.IsNaN(text):
		v.fractional = true
		return kindNull
	case v.settings.TimeFormat != "" && v.settings.Epoch == "" && v.isTime(text):
		return kindTime
	case isCode(text):
		return kindCode
	case v.number(text):
		return kindNumber
	case v.isTime(text):
		return kindTime
	case bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")):
		return kindBool
	}
	if number := bytes.TrimFunc(text, isUnit); len(number) < len(text) {
		if _, err := (&cell.Numbers{PreferPoint: true}).Float(number); err == nil {
			v.amounts++
		}
	}
	return kindText
}

func isUnit(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) }

func (v *survey) isTime(text []byte) bool {
	_, err := v.times.Parse(text)
	return err == nil || errors.Is(err, cell.ErrAmbiguous)
}

// number reports whether text is a number, and notes what it says of the marks.
func (v *survey) number(text []byte) bool {
	if _, n := cell.ScanFloat(text, '.'); n == len(text) && n > 0 {
		point := bytes.IndexByte(text, '.')
		if point < 0 {
			return true
		}
		if couldGroup := point == n-4; !couldGroup {
			v.point.present++
			v.point.proof++
			return true
		}
	}
	v.probe.Mark = 0
	_, err := v.probe.Float(text)
	if err != nil && !errors.Is(err, cell.ErrAmbiguous) {
		return false
	}
	v.point.add(text, '.', v.probe.Mark, err != nil)
	v.comma.add(text, ',', v.probe.Mark, err != nil)
	v.fractional = v.fractional || bytes.ContainsAny(text, "eEnN∞")
	return true
}

func (c *markCounts) add(text []byte, mark, proven byte, ambiguous bool) {
	if proven == mark {
		c.proof++
	}
	if bytes.IndexByte(text, mark) >= 0 {
		c.present++
		if ambiguous {
			c.ambiguous++
		}
	}
}

// mark returns the decimal mark that the column shows, or 0. One mistyped 1,5
// must not turn a column of 1.234 into thousands.
func (v *survey) mark() byte {
	const outvoted = 10
	switch {
	case v.point.proof > v.comma.proof && v.comma.ambiguous <= outvoted*v.point.proof:
		return '.'
	case v.comma.proof > v.point.proof && v.point.ambiguous <= outvoted*v.comma.proof:
		return ','
	}
	return 0
}

// isCode reports whether text has digits that a number would lose or change:
// leading zeros, more than a LONG holds, or the plus or spaces of a phone number.
func isCode(text []byte) bool {
	digits := bytes.TrimLeft(text, "+-")
	for _, c := range digits {
		if (c < '0' || c > '9') && c != ' ' {
			return false
		}
	}
	const shortestPhone = 8
	if len(digits) < 2 {
		return false
	}
	_, n := cell.ScanInt(bytes.TrimPrefix(text, []byte("+")))
	return digits[0] == '0' || n == 0 && !isMinLong(text) ||
		bytes.IndexByte(digits, ' ') >= 0 || text[0] == '+' && len(digits) >= shortestPhone
}

// isSpreadsheetError matches #DIV/0! and its like, which are bad cells in a
// column of numbers and no reason to make it text.
func isSpreadsheetError(text []byte) bool {
	switch string(text) {
	case "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!":
		return true
	}
	return false
}

// verdict returns the column's type, given its decimal mark.
func (v *survey) verdict(name string, mark byte) column.Type {
	most, total := kindText, 0
	for k := kindText; k < kinds; k++ {
		if total += v.counts[k]; v.counts[k] > v.counts[most] {
			most = k
		}
	}
	switch unanimous := v.counts[most] == total; {
	case total == 0 && v.fractional:
		return column.Double
	case unanimous && most == kindTime:
		return column.Timestamp
	case unanimous && most == kindBool:
		return column.Bool
	case unanimous && most == kindNumber:
		if v.fractional || mark != ',' && v.point.present > 0 || mark != '.' && v.comma.present > 0 {
			return column.Double
		}
		return column.Long
	case most >= kindNumber && v.counts[kindCode] == 0:
		odd := kindText
		for odd == most || v.counts[odd] == 0 {
			odd++
		}
		v.settings.note("column %s is read as text, because line %d has %s; declare its type if that is wrong",
			quote(name), v.first[odd].line, v.first[odd].text)
	case v.amounts > 0 && 2*v.amounts >= min(total, surelyText):
		v.settings.note("column %s is read as text, because its numbers have a currency or percent sign, as in %s on line %d",
			quote(name), v.first[kindText].text, v.first[kindText].line)
	}
	if v.longest > maxSymbolBytes || len(v.distinct) > manySymbols {
		return column.String
	}
	return column.Symbol
}

// newSurveyedRows returns a builder for the declared or the surveyed schema, with
// each surveyed field's conventions set. A column that does not show its own takes those
// that the others agree on. With preferPoint, 1.234 is one and a bit unless the
// file has decimal commas.
func newSurveyedRows(s *settings, names []string, surveys []*survey, preferPoint bool) (*rowBuilder, error) {
	var anyPoint, anyComma, anyDayFirst, anyMonthFirst bool
	for _, v := range surveys {
		if v.counts[kindText]+v.counts[kindCode] == 0 {
			anyPoint, anyComma = anyPoint || v.mark() == '.', anyComma || v.mark() == ','
			anyDayFirst, anyMonthFirst = anyDayFirst || v.times.Order == cell.DayFirst, anyMonthFirst || v.times.Order == cell.MonthFirst
		}
	}
	marks, columns := make([]byte, len(surveys)), make([]table.Field, len(surveys))
	for i, v := range surveys {
		switch {
		case s.mark != 0:
			marks[i] = s.mark
		case v.mark() != 0:
			marks[i] = v.mark()
		case anyPoint && !anyComma && v.comma.proof == 0:
			marks[i] = '.'
		case anyComma && !anyPoint && v.point.proof == 0 && (!preferPoint || v.comma.ambiguous > 0):
			marks[i] = ','
		}
		if s.Schema == nil {
			columns[i] = table.Field{Name: names[i], Type: v.verdict(names[i], marks[i])}
		}
	}
	schema, err := s.Schema, error(nil)
	if schema == nil {
		schema, err = table.NewSchema(columns...)
	}
	if err == nil {
		schema, err = s.withStatus(schema)
	}
	if err != nil {
		return nil, err
	}
	rows := newRowBuilder(s, schema)
	for i, v := range surveys {
		f := &rows.fields[i]
		f.numbers.Mark, f.numbers.PreferPoint = marks[i], preferPoint && (anyPoint || !anyComma)
		switch {
		case v.times.Order != "":
			f.times.Order = v.times.Order
		case anyDayFirst && !anyMonthFirst:
			f.times.Order = cell.DayFirst
		case anyMonthFirst && !anyDayFirst:
			f.times.Order = cell.MonthFirst
		}
	}
	return rows, nil
}

// isMinLong matches the one LONG that cell.ScanInt does not take.
func isMinLong(text []byte) bool { return string(text) == "-9223372036854775808" }
