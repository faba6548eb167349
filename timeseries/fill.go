package timeseries

import (
	"fmt"
	"math"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// filler opens the empty windows of each key as they close.
type filler struct {
	*windowTable
	grid     grid
	step     int64 // 0 on a calendar, whose windows are few
	previous bool  // an empty window repeats the last that had rows
	byKey    []filling
	skipped  int64 // gaps that were too long to fill
}

// filling is where a key stands in sending its empty windows.
type filling struct {
	next   span  // the window to send if it stays empty; at maxTime until there is one
	opened int64 // stands for when an empty window was opened
	memo   int32 // the metrics of the last window that had rows
}

var notFilling = filling{next: span{maxTime, maxTime}}

// due returns when a key's next empty window closes; never, if f is nil.
func (f *filler) due(key int32) int64 {
	if f == nil {
		return maxTime
	}
	return f.byKey[key].next.end
}

// from notes a row that is between windows, since it may be its key's first.
func (f *filler) from(key int32, t int64) {
	k := &f.byKey[key]
	if next := f.grid.after(t); next.end > f.keys[key].clock && next.start < k.next.start {
		if k.next.start == maxTime {
			k.opened = f.opening
		}
		k.next = next
	}
}

// stop returns how far to move a key's clock in one go. Filling stops at every window, so
// that a long silence is sent in order without being held in memory. It reports false,
// and skips the gap, if that would be too many windows.
func (f *filler) stop(key int32, due, clock int64) (to int64, fills bool) {
	if f.step == 0 || !beyond(clock, due, maxFilled, f.step) {
		return due, true
	}
	f.skipped++
	if k := &f.byKey[key]; k.next.start != maxTime {
		k.next = f.grid.after(clock)
	}
	return clock, false
}

// openNext opens a key's next window if it closes by the given clock, unless rows have.
func (f *filler) openNext(key int32, clock int64) {
	k, first := &f.byKey[key], f.keys[key].windows.first
	if k.next.end <= clock && (first == 0 || k.next.start < f.all[first].start) {
		w := f.open(key, k.next, first)
		f.all[w].opened, f.all[w].flags = k.opened, blank
	}
}

// passed moves past a window that has been sent.
func (f *filler) passed(w id) {
	r := &f.all[w]
	k := &f.byKey[r.key]
	if k.next.start == maxTime {
		k.opened = r.opened
	}
	k.next = f.grid.after(max(r.end, f.keys[r.key].clock))
	if !r.is(blank) && f.previous {
		k.memo, r.other = r.other, k.memo
	}
}

// fillRow returns the metrics of an empty window that has none before it: the
// number, if fill is one, or else null.
func fillRow(fill Fill, metrics []table.Field) ([]*column.Vector, error) {
	x, err := strconv.ParseFloat(string(fill), 64)
	isNumber := err == nil
	if !isNumber && fill != "" && fill != FillEmpty && fill != FillPrevious {
		return nil, fmt.Errorf("fill cannot be %q (want empty, previous or a number)", fill)
	}
	row := make([]*column.Vector, len(metrics))
	for i, metric := range metrics {
		b := column.NewBuilder(metric.Type)
		switch {
		case isNumber && metric.Type == column.Double:
			b.AppendDouble(x)
		case isNumber && metric.Type == column.Long:
			if x != math.Trunc(x) || math.Abs(x) >= 1<<63 {
				return nil, fmt.Errorf("fill %s does not fit the metric %q, which is a LONG: write it as double(...)", fill, metric.Name)
			}
			b.AppendLong(int64(x))
		default:
			b.AppendNull()
		}
		row[i] = b.Vector()
	}
	return row, nil
}
