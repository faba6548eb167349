package timeseries

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/suggest"
)

// Limits, far above real use, on the work that one row can cause.
const (
	maxWindowsPerRow = 100_000
	maxFilled        = 1_000_000
)

// Limits on durations, which keep the arithmetic of windows from overflowing.
const (
	day               = 24 * time.Hour
	maxDuration       = 36_500 * day
	maxCalendarOffset = 31 * day
)

// check reports the first setting that is wrong whatever the input.
func (c Config) check() error {
	if len(c.Metrics) == 0 {
		return errors.New(`metrics is empty: give at least one, such as "n = count()"`)
	}
	for _, err := range []error{
		oneOf("closed", c.Closed, ClosedLeft, ClosedRight),
		oneOf("calendar", c.Calendar, Day, Week, Month, Quarter, Year),
		oneOf("clock", c.Clock, ClockKey, ClockStream),
		oneOf("emit", c.Emit, EmitClose, EmitImmediate, EmitBatch, EmitPeriodic),
		length("size", c.Size), length("step", c.Step), length("gap", c.Gap),
		length("delay", c.Delay), length("retain", c.Retain), length("maxJump", c.MaxJump), length("every", c.Every), length("ttl", c.TTL),
		c.checkCombinations(),
	} {
		if err != nil {
			return err
		}
	}
	if c.RecoverAfter < 0 {
		return fmt.Errorf("recoverAfter is %d, but must be positive", c.RecoverAfter)
	}
	if c.Step > 0 && (c.Size-1)/c.Step >= maxWindowsPerRow {
		return fmt.Errorf("size %v and step %v put a row in more than %d windows, which is the limit", c.Size, c.Step, maxWindowsPerRow)
	}
	if c.Size > 0 && c.Zone != "" && len(c.Hours) == 0 && day%c.Size != 0 {
		return fmt.Errorf("size is %v, but with zone it must divide a day: for longer windows, use calendar", c.Size)
	}
	if c.Calendar != "" && c.Offset.Abs() > maxCalendarOffset {
		return fmt.Errorf("offset is %v, but with calendar it can be at most 31d either way", c.Offset)
	}
	return nil
}

func oneOf[T ~string](setting string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("%s cannot be %q%s", setting, value, suggest.Hint(string(value), names))
}

func length(setting string, d time.Duration) error {
	if d < 0 || d > maxDuration {
		return fmt.Errorf("%s is %v, but must be from 0 to 36500d", setting, d)
	}
	return nil
}

// A setting is a part of a config, as an error names it, and whether it is there.
type setting struct {
	name string
	set  bool
}

func (c Config) checkCombinations() error {
	var (
		size, step   = setting{"size", c.Size > 0}, setting{"step", c.Step > 0}
		calendar     = setting{"calendar", c.Calendar != ""}
		gap          = setting{"gap", c.Gap > 0}
		grid         = setting{"size or calendar", size.set || calendar.set}
		windows      = setting{"size, calendar, gap or until", !c.endless()}
		retain, fill = setting{"retain", c.Retain > 0}, setting{"fill", c.Fill != ""}
		stream       = setting{"clock: stream", c.Clock == ClockStream}
		maxJump      = setting{"maxJump", c.MaxJump > 0}
		periodic     = setting{"emit: periodic", c.Emit == EmitPeriodic}
		every        = setting{"every", c.Every > 0}
		closedColumn = setting{"closedColumn", c.ClosedColumn != ""}
		ttl          = setting{"ttl", c.TTL > 0}
		zone, hours  = setting{"zone", c.Zone != ""}, setting{"hours", len(c.Hours) > 0}
		slides       = setting{"step", step.set && c.Step != c.Size}
		until        = setting{"until", c.Until != ""}
		early        = c.Emit != "" && c.Emit != EmitClose
	)
	for _, pair := range [][2]setting{
		{size, calendar}, {size, gap}, {calendar, gap}, {step, calendar}, {step, gap},
		{{"offset", c.Offset != 0}, gap}, {{"closed: right", c.Closed == ClosedRight}, gap},
		{until, size}, {until, calendar}, {until, gap}, {until, hours}, {until, fill}, {until, ttl}, {until, {"delay", c.Delay > 0}},
		{ttl, windows}, {fill, gap}, {slides, hours}, {slides, zone}, {{"offset", c.Offset != 0}, hours},
	} {
		if pair[0].set && pair[1].set {
			return fmt.Errorf("%s cannot be used with %s", pair[0].name, pair[1].name)
		}
	}
	for _, pair := range [][2]setting{
		{step, size}, {hours, grid}, {zone, grid}, {{"days", len(c.Days) > 0}, hours}, {{"except", len(c.Except) > 0}, hours},
		{{"offset", c.Offset != 0}, grid}, {{"closed: right", c.Closed == ClosedRight}, grid}, {fill, grid},
		{{"delay", c.Delay > 0}, windows}, {retain, windows}, {stream, windows}, {closedColumn, windows},
		{{"emit: close", c.Emit == EmitClose}, windows},
		{{"recoverAfter", c.RecoverAfter > 0}, maxJump}, {ttl, {"key", len(c.Key) > 0}}, {maxJump, stream}, {maxJump, {"time", c.Time != ""}},
		{periodic, every}, {every, periodic}, {{"resend", c.Resend}, periodic},
		{closedColumn, {"emit: immediate, batch or periodic (with emit: close, every window that is sent is closed)", early}},
	} {
		if pair[0].set && !pair[1].set {
			return fmt.Errorf("%s needs %s", pair[0].name, pair[1].name)
		}
	}
	return nil
}

func (c Config) endless() bool { return c.Size == 0 && c.Calendar == "" && c.Gap == 0 && c.Until == "" }
