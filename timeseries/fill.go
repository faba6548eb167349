package timeseries

import (
	"fmt"
	"math"
	"strconv"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// filling is where a key stands in sending its empty windows.
type filling struct {
	next span  // the window to send if it stays empty; at never until there is one
	rank int64 // stands for when an empty window was opened
	memo int32 // the metrics of the last window that had rows
}

// fillFrom notes a row that is between windows, since it may be its key's first.
func (e *engine) fillFrom(g *group, t int64) {
	if next := e.grid.after(t); next.end > g.clock && next.start < g.filling.next.start {
		if g.filling.next.start == never {
			g.filling.rank = e.opened
			e.opened++
		}
		g.filling.next = next
	}
}

// fillNext opens a key's next window, which is about to close, unless rows have.
func (e *engine) fillNext(g *group) {
	if next := g.filling.next; g.windows.len() == 0 || next.start < g.windows.at(0).start {
		w := e.windows.get()
		*w = window{span: next, opened: g.filling.rank, group: g.id, blank: true}
		g.windows.insert(0, next.start, w)
	}
}

// filled moves past a window that has been sent.
func (e *engine) filled(g *group, w *window) {
	if g.filling.next.start == never {
		g.filling.rank = w.opened
	}
	g.filling.next = e.grid.after(max(w.end, g.clock))
	if !w.blank {
		g.filling.memo, w.memo = w.memo, g.filling.memo
	}
}

// ripenOrLeap is ripen on the way to clock, unless that would fill too many
// windows. No row can ask for that, but a watermark or the wall clock can.
func (e *engine) ripenOrLeap(g *group, to, clock int64) {
	if e.config.Fill == "" || e.config.Step == 0 || g.due > to || !beyond(clock, g.due, maxFilled, int64(e.config.Step)) {
		e.ripen(g, to, true)
		return
	}
	e.skippedFills++
	if e.ripen(g, clock, false); g.filling.next.start != never {
		g.filling.next = e.grid.after(clock)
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
