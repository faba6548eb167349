package timeseries

import (
	"strconv"
	"time"

	"github.com/weir/weir/operator/expr"
)

// Config describes a window step. At most one of Size, Calendar, Gap and Until
// gives the windows their shape; with none, each key has one endless window.
type Config struct {
	// Time names the Timestamp column that places a row. Without it, the time of
	// the row's arrival does.
	Time string
	// Key names the columns that rows are grouped by.
	Key []string
	// Metrics are expressions over aggregates, such as "last(price) / first(price) - 1".
	Metrics []expr.Named

	// Size is the length of a window.
	Size time.Duration
	// Step is the time from one window's start to the next. The default is Size.
	Step time.Duration
	// Offset moves the grid of windows from the Unix epoch or, on a Calendar,
	// from midnight by the wall clock.
	Offset time.Duration
	// Closed says which end of a window belongs to it.
	Closed Closed
	// Calendar makes windows of a day, a week, a month, a quarter or a year in Zone.
	Calendar Calendar
	// Zone is a name such as "Europe/Paris", or an offset such as "+05:30". The
	// default is UTC. With Size, which must then divide a day, windows keep to its clock.
	Zone string
	// Hours confines windows to spans of Zone's clock, such as "09:30-16:00". The grid of
	// Size starts again at each open. Other rows go to the side output [Outside].
	Hours []string
	// Days are those that have Hours, such as "sat" or "sun-thu". The default is "mon-fri".
	Days []string
	// Except has the holidays and half days.
	Except Exceptions
	// Gap makes sessions, which end when a key has had no row for so long.
	Gap time.Duration
	// Until makes bars, each of which ends with the row that makes this condition over
	// aggregates true, such as "sum(size) >= 100".
	Until string

	// Delay holds the clock back from the newest time, to wait for late rows.
	Delay time.Duration
	// Clock says whose newest time moves a key's clock.
	Clock Clock
	// Retain is how long after closing a window can still change.
	Retain time.Duration
	// MaxJump, under ClockStream, rejects a row whose time is more than this past
	// the newest so far.
	MaxJump time.Duration
	// RecoverAfter, if it is set, accepts the row that makes so many in a row that
	// MaxJump would reject, each within MaxJump of the one before.
	RecoverAfter int
	// TTL, for endless windows by Key, forgets a key once the stream's newest Time is
	// this far past the key's. Its window is then final, and the key starts afresh.
	TTL time.Duration

	// Emit says when results are sent.
	Emit Emit
	// Every is the period of EmitPeriodic, by the wall clock.
	Every time.Duration
	// Resend makes EmitPeriodic send every open window, changed or not.
	Resend bool
	// ClosedColumn adds a Bool column of this name, and sends each window once
	// more as it closes.
	ClosedColumn string
	// Fill sends a key's empty windows too.
	Fill Fill

	// StatusColumn and RowKey declare how the input's rows correct earlier ones,
	// where its schema does not say so. See table.Revision.
	StatusColumn string
	RowKey       []string

	// Aggregates are your own, by the names that Metrics call them by.
	Aggregates map[string]Aggregate `checkpoint:"-"`
}

// Closed says which end of a window belongs to it.
type Closed string

// The values of Closed.
const (
	ClosedLeft  Closed = "left"  // [start, end); the default
	ClosedRight Closed = "right" // (start, end]
)

// Calendar is a unit of the wall clock.
type Calendar string

// The values of Calendar.
const (
	Day     Calendar = "day"
	Week    Calendar = "week" // from Monday
	Month   Calendar = "month"
	Quarter Calendar = "quarter" // from January, April, July and October
	Year    Calendar = "year"
)

// Clock says whose newest time moves a key's clock.
type Clock string

// The values of Clock.
const (
	ClockKey    Clock = "key"    // the key's own; the default
	ClockStream Clock = "stream" // that of any key
)

// Emit says when results are sent.
type Emit string

// The values of Emit.
const (
	EmitClose     Emit = "close"     // once, on closing; the default
	EmitImmediate Emit = "immediate" // after each row
	EmitBatch     Emit = "batch"     // after each batch
	EmitPeriodic  Emit = "periodic"  // every Config.Every, and on closing
)

// Fill says what an empty window holds: [FillEmpty], [FillPrevious], a number,
// which [FillWith] spells, or a rule for each metric, which [FillEach] does.
type Fill string

// The values of Fill that are not numbers.
const (
	FillEmpty    Fill = "empty"    // the metrics over no rows
	FillPrevious Fill = "previous" // the metrics of the key's window before
)

// FillWith returns the Fill that sets the metrics of an empty window to x.
func FillWith(x float64) Fill { return Fill(strconv.FormatFloat(x, 'g', -1, 64)) }
