package tableio

import (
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

// The choices. By default, such a time is a bad cell.
const (
	ClockEarlier ClockChange = "earlier"
	ClockLater   ClockChange = "later"
	ClockInOrder ClockChange = cell.InOrder // for a repeated time, the one that the rows before it lead up to
)

// Quote says how CSV cells are quoted.
type Quote string

// QuoteNone makes a quote text like any other. By default, " quotes a cell.
const QuoteNone Quote = "none"

// ExtraCells says what becomes of CSV cells beyond the header's last.
type ExtraCells string

// ExtraCellsIgnore leaves them out. By default, they make a bad row.
const ExtraCellsIgnore ExtraCells = "ignore"

// Options say how to read. The zero value works out the format, the layout and
// the column types from the input, and stops at the first bad row.
type Options struct {
	// Schema declares the columns. They are found by name, whatever the letter
	// case and spacing, and other columns are ignored. If nil, it is inferred.
	Schema *table.Schema
	// From says where declared columns are, if not under their own names. Each is at
	// another name, or at a path such as "data.b.0.0" into JSON objects and arrays or
	// Arrow and Parquet structs. The cells at several are joined with a space.
	From map[string][]string
	// Name is what errors call the input. Open defaults it to the path.
	Name string
	// Format defaults to what the path's extension or the first bytes say.
	Format Format
	// BatchRows is the most rows in a batch: by default 4096.
	BatchRows int
	// Workers, if over 1, is how many goroutines decode a file ahead of Read, until
	// it ends or Close is called. The batches and errors are the same for any number.
	Workers int

	// Rows is the path of an array in each JSON message, whose elements are the rows.
	// Paths then start at the element or, after "$.", at the message.
	Rows string
	// Flatten infers a column "a.b" for each field b of an object or a struct a.
	Flatten bool
	// Continued says that the input follows another of the same feed, so that it is no
	// error if none of its JSON objects has one of the declared keys.
	Continued bool

	// Encoding names the character set of text with no byte-order mark, such as
	// "windows-1252" or "shift_jis". The default is UTF-8.
	Encoding string
	// Delimiter is the character between CSV cells, "tab", or "spaces" for any run of
	// spaces and tabs. By default it is whichever of comma, semicolon, tab and | fits.
	Delimiter string
	// Quote says how CSV cells are quoted.
	Quote Quote
	// Comment starts the lines that are skipped.
	Comment string
	// ExtraCells settles rows that are longer than the header.
	ExtraCells ExtraCells
	// HeaderLine is the line of the CSV header, counted from 1. By default it is
	// looked for, below any title.
	HeaderLine int
	// NoHeader says that a CSV file starts with its data, or that JSON rows are arrays.
	// The cells are named column1, column2 and so on. A declared column with no From
	// takes the cell after the last one that was taken.
	NoHeader bool
	// Nulls are words that mean null in any column, beside the usual ones.
	Nulls []string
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

	// OnBadRow, if set, is called from Read or Decode with each row that cannot be read,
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
