package tableio

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table"
)

// Decimal is the mark that starts a number's decimals.
type Decimal string

// The decimal marks. By default, the file's own numbers decide.
const (
	DecimalPoint Decimal = "point"
	DecimalComma Decimal = "comma"
)

// DateOrder says how to read a date such as 03/04/2026.
type DateOrder string

// The date orders. By default, the file's own dates decide.
const (
	DayFirst   DateOrder = cell.DayFirst
	MonthFirst DateOrder = cell.MonthFirst
)

// Epoch is the unit of times that are written as numbers.
type Epoch string

// The units. By default, a number is not a time.
const (
	EpochSeconds     Epoch = "s" // since 1970, in UTC, as are the next three
	EpochMillis      Epoch = "ms"
	EpochMicros      Epoch = "us"
	EpochNanos       Epoch = "ns"
	EpochSpreadsheet Epoch = "spreadsheet" // days since 30 December 1899, in Zone
)

// ClockChange says which instant a wall-clock time means if the clocks of its
// zone skipped it or showed it twice.
type ClockChange string

// The two instants. By default, such a time is a bad cell.
const (
	ClockEarlier ClockChange = "earlier"
	ClockLater   ClockChange = "later"
)

// Options say how to read. The zero value works out the format, the layout and
// the column types from the input, and stops at the first bad row.
type Options struct {
	// Schema declares the columns. They are found by name, whatever the letter
	// case and spacing, and other columns are ignored. If nil, it is inferred.
	Schema *table.Schema
	// Name is what errors call the input. Open defaults it to the path.
	Name string
	// Format defaults to what the path's extension or the first bytes say.
	Format Format
	// BatchRows is the most rows in a batch: by default 4096.
	BatchRows int

	// Encoding names the character set of text with no byte-order mark, such as
	// "windows-1252" or "shift_jis". The default is UTF-8.
	Encoding string
	// Delimiter is the character between CSV cells, or "tab". By default it is
	// whichever of comma, semicolon, tab and | fits the file.
	Delimiter string
	// HeaderLine is the line of the CSV header, counted from 1. By default it is
	// looked for, below any title.
	HeaderLine int
	// NoHeader says that a CSV file starts with its data. Declared columns are
	// then taken in order, and inferred ones are named column1, column2 and so on.
	NoHeader bool
	// Decimal is the decimal mark.
	Decimal Decimal

	// Zone is the zone of times that name none, such as "Europe/Paris" or
	// "+05:30". The default is UTC.
	Zone string
	// TimeFormat reads times in an uncommon spelling. It is in strftime's
	// notation ("%d/%m/%y %H:%M") or Go's ("02/01/06 15:04").
	TimeFormat string
	// Epoch is the unit of numbers in columns that are declared as TIMESTAMP.
	Epoch Epoch
	// DateOrder is the order of day and month in dates that end with the year.
	DateOrder DateOrder
	// ClockChange settles times that Zone skipped or repeated.
	ClockChange ClockChange

	// OnBadRow, if set, is called from Read with each row that cannot be read,
	// and reading goes on unless it returns an error.
	OnBadRow func(*RowError) error
	// OnNote, if set, is told of choices that the user may want to check, such
	// as lines skipped above the header.
	OnNote func(note string)
}

// Validate reports wrong settings without reading anything. Opening a reader
// makes the same checks.
func (o Options) Validate() error {
	_, err := newSettings(o)
	return err
}

// settings are Options that have been checked.
type settings struct {
	Options
	encoding  encoding.Encoding
	delimiter byte // 0 to find it
	mark      byte // 0 to find it
	times     cell.Times
}

func newSettings(o Options) (*settings, error) {
	s := &settings{Options: o}
	var encodingErr, delimiterErr, markErr, timesErr, countErr error
	s.encoding, encodingErr = findEncoding(o.Encoding)
	s.delimiter, delimiterErr = parseDelimiter(o.Delimiter)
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
	switch {
	case o.BatchRows < 0:
		countErr = fmt.Errorf("batchRows is %d; it must be at least 1", o.BatchRows)
	case o.HeaderLine < 0:
		countErr = fmt.Errorf("headerLine is %d; lines count from 1", o.HeaderLine)
	case o.HeaderLine > 0 && o.NoHeader:
		countErr = errors.New("headerLine and noHeader cannot both be set")
	}
	return s, errors.Join(o.Format.validate(), encodingErr, delimiterErr, markErr, timesErr, countErr)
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
	return 0, fmt.Errorf(`delimiter is %q; it must be "tab" or one character such as "," or ";" or "|"`, text)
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

// describe puts the input's name before an error that does not have it.
func (s *settings) describe(err error) error {
	if _, named := errors.AsType[*RowError](err); named || s.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}
