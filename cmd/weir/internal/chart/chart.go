// Package chart plots columns over time: a panel for each, with a line for each key.
// Rows with an open, a high, a low and a close get a panel of candles for each key first.
package chart

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// More than this cannot be told apart in one picture. The rest is left out, with a note.
const (
	maxKeys    = 10
	maxMetrics = 12
)

// A line is thinned to two points in each of this many slices of time, which is
// about one for each pixel.
const timeSlices = 1500

// maxValue keeps the length of an axis finite. What is beyond it is a gap, like Inf.
const maxValue = 1e300

// Spec names the columns to plot.
type Spec struct {
	Title   string
	Time    string   // a Timestamp column; if empty, rows are numbered instead
	Key     []string // may be empty
	Metrics []string // Double, Long or Bool columns
}

// Chart gathers rows, in memory that does not grow with their number.
type Chart struct {
	spec             Spec
	timeAt           int
	keyAt, metricsAt []int
	candleAt         []int // of open, high, low and close, or nil

	series   []*series // in order of appearance
	rows     int64
	moreKeys bool

	first, last int64 // of the times that are drawn
}

// series is one key's lines, by metric.
type series struct {
	key   []*column.Vector // of one row
	label string
	lines [][]point

	candles candles
}

// point has a y of NaN where the line is broken.
type point struct {
	at int64
	y  float64
}

// New returns an empty chart for rows of schema.
func New(schema *table.Schema, spec Spec) (c *Chart, err error) {
	c = &Chart{timeAt: -1, candleAt: candleColumns(schema), first: math.MaxInt64, last: math.MinInt64}
	spec.Metrics = slices.DeleteFunc(slices.Clone(spec.Metrics), func(name string) bool { return slices.Contains(c.candleAt, schema.Index(name)) })
	if len(spec.Metrics) == 0 && c.candleAt == nil {
		return nil, errors.New("it has no column of numbers to plot")
	}
	c.spec = spec
	if spec.Time != "" {
		if c.timeAt, err = schema.Find(spec.Time, column.Timestamp); err != nil {
			return nil, err
		}
	}
	for _, name := range spec.Metrics[:min(len(spec.Metrics), maxMetrics)] {
		at, err := schema.Find(name, column.Double, column.Long, column.Bool)
		if err != nil {
			return nil, err
		}
		c.metricsAt = append(c.metricsAt, at)
	}
	c.keyAt, _, err = schema.FindAll(spec.Key)
	return c, err
}

// Append adds rows of the chart's schema, in any order of time.
func (c *Chart) Append(b table.Batch) error {
	columns := b.Columns()
	for row := range b.Len() {
		c.rows++
		at := c.rows
		if c.timeAt >= 0 {
			if at = columns[c.timeAt].Longs()[row]; columns[c.timeAt].IsNull(row) {
				continue
			}
		}
		s := c.seriesOf(columns, row)
		if s == nil {
			continue
		}
		c.first, c.last = min(c.first, at), max(c.last, at)
		if c.candleAt != nil {
			price := func(i int) float64 { return number(columns[c.candleAt[i]], row) }
			s.candles.add(candle{at, at, price(0), price(1), price(2), price(3)})
		}
		for m, line := range s.lines {
			if len(line) >= 16*timeSlices {
				line = thin(line)
			}
			s.lines[m] = append(line, point{at, number(columns[c.metricsAt[m]], row)})
		}
	}
	return nil
}

func (c *Chart) seriesOf(columns []*column.Vector, row int) *series {
next:
	for _, s := range c.series {
		for i, at := range c.keyAt {
			if !columns[at].Same(row, s.key[i], 0) {
				continue next
			}
		}
		return s
	}
	if len(c.series) == maxKeys {
		c.moreKeys = true
		return nil
	}
	s := &series{lines: make([][]point, len(c.metricsAt))}
	var parts []string
	for _, at := range c.keyAt {
		s.key = append(s.key, columns[at].Slice(row, row+1).Clone())
		if columns[at].IsNull(row) {
			parts = append(parts, "null")
		} else {
			parts = append(parts, columns[at].Text(row))
		}
	}
	s.label, c.series = strings.Join(parts, ", "), append(c.series, s)
	return s
}

func number(v *column.Vector, row int) float64 {
	switch {
	case v.IsNull(row):
	case v.Type() == column.Long:
		return float64(v.Longs()[row])
	case v.Type() == column.Bool && v.Bools().Get(row):
		return 1
	case v.Type() == column.Bool:
		return 0
	case math.Abs(v.Doubles()[row]) <= maxValue:
		return v.Doubles()[row]
	}
	return math.NaN()
}

// thin sorts a line by time and, if it is long, keeps only the lowest and the
// highest point of each slice of time, so that no spike is lost.
func thin(line []point) []point {
	slices.SortStableFunc(line, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	if len(line) <= 2*timeSlices {
		return line
	}
	first, kept := line[0].at, line[:0]
	width := uint64(line[len(line)-1].at-first)/timeSlices + 1
	sliceOf := func(p point) uint64 { return uint64(p.at-first) / width }
	for from, to := 0, 0; from < len(line); from = to {
		low, high := from, from
		for ; to < len(line) && sliceOf(line[to]) == sliceOf(line[from]); to++ {
			if line[to].y < line[low].y || math.IsNaN(line[low].y) {
				low = to
			}
			if line[to].y > line[high].y || math.IsNaN(line[high].y) {
				high = to
			}
		}
		if kept = append(kept, line[min(low, high)]); low != high {
			kept = append(kept, line[max(low, high)])
		}
	}
	return kept
}

// Note says what the chart leaves out, or is empty.
func (c *Chart) Note() string {
	var parts []string
	if c.moreKeys {
		parts = append(parts, fmt.Sprintf("%d keys", maxKeys))
	}
	if len(c.spec.Metrics) > maxMetrics {
		parts = append(parts, fmt.Sprintf("%d of %d metrics", maxMetrics, len(c.spec.Metrics)))
	}
	if parts == nil {
		return ""
	}
	return "only the first " + strings.Join(parts, " and ") + " are shown"
}
