package timeseries

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
)

// length returns the longest that a window can be, or a session's gap.
func (c Config) length() time.Duration {
	if c.Calendar != "" {
		return map[Calendar]time.Duration{Day: day, Week: 7 * day, Month: 31 * day, Quarter: 92 * day, Year: 366 * day}[c.Calendar] + 2*time.Hour
	}
	if c.Zone != "" && len(c.Hours) == 0 {
		return c.Size + min(c.Size, 2*time.Hour) // a change of clocks can repeat a part of it
	}
	return c.Size + c.Gap
}

// evenStride returns the time from the start of each window to the next, or 0 if that varies.
func (c Config) evenStride() time.Duration {
	if !c.zoned() {
		return c.Step
	}
	if len(c.Hours) > 0 || cmp.Or(c.Zone, "UTC") != "UTC" {
		return 0
	}
	return map[Calendar]time.Duration{Day: day, Week: 7 * day}[c.Calendar]
}

// followInput makes windows over windows wait for those, and warns of corrections that
// the input accepts and this step will not.
func (e *engine) followInput(name string) {
	c, from := e.config, e.input.stream.Horizon
	if c.endless() || e.input.byArrival {
		return
	}
	lag, overWindows := from.Windows.LagOf(c.Time, c.Key, e.clock.shared)
	switch waits := c.Delay + c.Retain; {
	case !overWindows:
		if e.panes.kept != nil && from.Reach > waits+c.length() {
			e.Warnf("it will reject corrections that %s accepts, since %s: raise retain (%v) here, or set a ttl of %v there",
				name, from.Source, c.Retain, waits+c.length())
		}
	case waits == 0:
		e.clock.delay = int64(lag)
		if lag == rowstate.Forever {
			e.Warnf("it waits for the windows of %s, which rows cannot tell it have all come, so only a watermark or the end "+
				"of the input closes its own: set clock: stream there, or delay or retain here", name)
		}
	case waits < lag:
		e.Warnf("it may reject windows of %s that come or change late: raise retain (%v) here, or leave out delay and retain to wait for them", name, c.Retain)
	}
}

// publishHorizon tells the steps downstream how far back the output can change.
func (e *engine) publishHorizon() {
	c, h := e.config, &rowstate.Of(e.output.schema).Horizon
	if c.endless() {
		*h = step.ReachOf(c.TTL)
		return
	}
	h.Windows = &rowstate.Windows{Start: startColumn, End: endColumn, OwnClocks: !e.clock.shared, Key: c.Key}
	// When a window is sent, the clock is at its end or, if it is sent early, no more
	// than delay before its start. The oldest that can change ends retain before the clock.
	behind := e.table.retain
	if !e.sender.onClose {
		behind = plus(behind, e.clock.delay)
		if c.Step > 0 {
			behind = plus(behind, max(int64(c.Size-c.Step), 0))
		}
	}
	stride := int64(cmp.Or(c.Step, c.length()))
	switch {
	case c.Gap > 0 && (c.revisable() || e.clock.shared):
		behind = maxTime // a session can be of any length
	case behind > 0 && c.zoned():
		behind = plus(behind, int64(c.length())) // its bounds are at no even stride
	case behind > 0:
		behind = plus(behind, stride-1)
		if behind != maxTime {
			behind -= behind % stride
		}
	}
	h.Windows.Lag, h.Windows.Unsealed = time.Duration(behind), behind/stride+reduce.OneIf(!e.sender.onClose)
	if even := c.evenStride(); even > 0 {
		h.Windows.Ahead = c.Retain.Truncate(even)
	}
	h.Windows.Retained = h.Windows.Ahead
	if c.zoned() && e.sender.onClose {
		h.Windows.Retained = h.Windows.Lag
	}
	if c.revisable() {
		h.Reach = time.Duration(plus(e.clock.delay, int64(c.Retain+c.length())))
		h.Source = fmt.Sprintf("its windows can change for %v", h.Reach)
	}
}
