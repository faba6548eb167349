package tableio

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// settings are Options that have been checked.
type settings struct {
	Options
	encoding encoding.Encoding
	dialect  textscan.Dialect // whose Delimiter is 0 to find it
	mark     byte             // 0 to find it
	times    cell.Times
}

func newSettings(o Options) (*settings, error) {
	s := &settings{Options: o}
	var encodingErr, delimiterErr, markErr, timesErr error
	s.encoding, encodingErr = findEncoding(o.Encoding)
	s.dialect = textscan.Dialect{Delimiter: ' ', Runs: o.Delimiter == "spaces", NoQuotes: o.Quote == QuoteNone, Comment: o.Comment}
	if !s.dialect.Runs {
		s.dialect.Delimiter, delimiterErr = parseDelimiter(o.Delimiter)
	}
	s.times, timesErr = cell.NewTimes(cell.TimeSettings{
		Zone: o.Zone, TimeFormat: o.TimeFormat, Epoch: string(o.Epoch),
		DateOrder: string(o.DateOrder), ClockChange: string(o.ClockChange),
	})
	switch o.Decimal {
	case "":
	case DecimalPoint, ".":
		s.mark = '.'
	case DecimalComma, ",":
		s.mark = ','
	default:
		markErr = fmt.Errorf("decimal is %q; it must be point or comma", o.Decimal)
	}
	return s, errors.Join(o.Format.validate(), encodingErr, delimiterErr, markErr, timesErr, o.validateLayout(), o.validateFrom())
}

func (o Options) validateLayout() error {
	switch {
	case o.BatchRows < 0:
		return fmt.Errorf("batchRows is %d; it must be at least 1", o.BatchRows)
	case o.HeaderLine < 0:
		return fmt.Errorf("headerLine is %d; lines count from 1", o.HeaderLine)
	case o.HeaderLine > 0 && o.NoHeader:
		return errors.New("headerLine and noHeader cannot both be set")
	case o.Quote != "" && o.Quote != `"` && o.Quote != QuoteNone:
		return fmt.Errorf(`quote is %q; it must be none, or be left out for "`, o.Quote)
	case o.ExtraCells != "" && o.ExtraCells != ExtraCellsIgnore:
		return fmt.Errorf("extraCells is %q; it must be ignore, or be left out", o.ExtraCells)
	case o.Comment != strings.TrimSpace(o.Comment) || strings.ContainsAny(o.Comment, "\r\n"):
		return fmt.Errorf(`comment is %q; it must be a mark such as "#", with no space around it`, o.Comment)
	case o.Rows != "" && o.Format != "" && o.Format != JSONLines:
		return fmt.Errorf("%w, and the format is %s", errRowsNeedJSON, o.Format)
	}
	return nil
}

func (o Options) validateFrom() error {
	for _, name := range slices.Sorted(maps.Keys(o.From)) {
		if o.Schema == nil {
			return errors.New("from is for declared columns")
		}
		if _, err := o.Schema.Find(name); err != nil {
			return fmt.Errorf("from: %w", err)
		}
		if from := o.From[name]; len(from) == 0 || slices.Contains(from, "") {
			return fmt.Errorf("column %q: from needs a name or a path, or a list of them", name)
		}
	}
	return nil
}

// isNull reports whether a trimmed cell is one of Nulls.
func (s *settings) isNull(text []byte) bool {
	for _, word := range s.Nulls {
		if word == string(text) {
			return true
		}
	}
	return false
}

func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		name = "utf-8"
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("encoding %q is not known; give a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk", name)
	}
	if found == unicode.UTF8 {
		return encoding.Nop, nil // its decoder would replace the bad bytes that must be reported
	}
	return found, nil
}

func parseDelimiter(text string) (byte, error) {
	const allowed = ",;\t| :~^!#$%&*/=@\\\x01\x1f"
	switch {
	case text == "":
		return 0, nil
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) == 1 && strings.IndexByte(allowed, text[0]) >= 0:
		return text[0], nil
	}
	return 0, fmt.Errorf(`delimiter is %q; it must be "tab", "spaces" or one character such as "," or ";" or "|"`, text)
}

// batchRows keeps the default batch of a very wide table to a few million cells.
func (s *settings) batchRows(columns int) int {
	if s.BatchRows > 0 {
		return s.BatchRows
	}
	return min(4096, 1<<22/columns)
}

func (s *settings) note(format string, args ...any) {
	if s.OnNote != nil {
		s.OnNote(withName(s.Name, fmt.Sprintf(format, args...)))
	}
}

// reject gives a bad row to OnBadRow, and returns an error if reading must stop.
func (s *settings) reject(bad *RowError) error {
	bad.Name = s.Name
	if s.OnBadRow == nil {
		return bad
	}
	return s.OnBadRow(bad)
}

// rejectAt is reject for any error in text that starts on a line.
func (s *settings) rejectAt(err error, line int, text []byte) error {
	bad, ok := errors.AsType[*RowError](err)
	if !ok {
		return fmt.Errorf("line %d: %w", line, err)
	}
	bad.Line, bad.Text = line, string(bytes.TrimRight(text, "\r\n"))
	return s.reject(bad)
}

// describe puts the input's name before an error that does not have it.
func (s *settings) describe(err error) error {
	if _, named := errors.AsType[*RowError](err); named || s.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

// noteSettings tells of settings that are allowed, but seldom meant.
func (s *settings) noteSettings() {
	if s.Zone == "Local" {
		s.note("zone Local is this machine's, so the times will differ on another; name the zone, such as Europe/Paris")
	}
}

// checkEpoch notes times that fall in 1970 but would be recent under a larger unit.
// It reports whether b had a time to judge by.
func (s *settings) checkEpoch(b table.Batch) (judged bool) {
	const year = 365 * 24 * int64(time.Hour)
	units := []Epoch{EpochNanos, EpochMicros, EpochMillis, EpochSeconds}
	given := slices.Index(units, s.Epoch)
	if given < 0 {
		return true
	}
	for i, v := range b.Columns() {
		if v.Type() != column.Timestamp {
			continue
		}
		row := 0
		for row < v.Len() && (v.IsNull(row) || v.Longs()[row] == 0) {
			row++
		}
		if row == v.Len() {
			continue
		}
		judged = true
		for unit, nanos := given+1, v.Longs()[row]; unit < len(units) && 0 < nanos && nanos < year/5; unit++ {
			nanos *= 1000
			if nanos > 10*year {
				s.note("column %s has the time %s under epoch %s; its numbers look like %s", quote(b.Schema().Field(i).Name), v.Text(row), s.Epoch, units[unit])
			}
		}
	}
	return judged
}
