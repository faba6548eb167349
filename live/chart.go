package live

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/ohlc"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/table"
)

const (
	maxSeries = 500
	maxPoints = 600
	// candles is the metric that stands for open, high, low and close together.
	candles = "open, high, low, close"
)

// chart is one metric of one series over time or, if the rows have no time, of each row.
type chart struct {
	AllSeries []string `json:"allSeries"`
	Series    string   `json:"series"`
	Metrics   []string `json:"metrics"`
	Metric    string   `json:"metric"`
	Timed     bool     `json:"timed"`
	Points    []point  `json:"points"`
}

type point struct {
	At      float64    `json:"at"` // milliseconds since 1970
	Label   string     `json:"label,omitempty"`
	Values  []*float64 `json:"values"` // one, or a candle's four and perhaps its volume
	Revised bool       `json:"revised,omitempty"`
}

// newChart charts the given rows, or returns nil if they have no numbers. A series or a
// metric that is not there gives way to the first.
func newChart(s snapshot, rows []int32, revision table.Revision, series, metric string) *chart {
	schema := s.rows.Schema()
	timeAt, keyAt, metrics := roles(schema, revision)
	if len(metrics) == 0 || len(rows) == 0 {
		return nil
	}
	c := &chart{Metrics: metrics, Timed: timeAt >= 0, AllSeries: []string{}, Points: []point{}}
	var parts []string
	if at := ohlc.Find(metrics); at != nil && c.Timed {
		for _, i := range at {
			parts = append(parts, metrics[i])
		}
		if slices.Contains(metrics, "volume") {
			parts = append(parts, "volume")
		}
		c.Metrics = append([]string{candles}, metrics...)
	}
	c.Metric = c.Metrics[max(slices.Index(c.Metrics, metric), 0)]
	if c.Metric != candles || parts == nil {
		parts = []string{c.Metric}
	}
	rows = slices.Clone(rows)
	if c.Timed {
		rows = c.keepSeries(s.rows, rows, keyAt, series)
		times := s.rows.Columns()[timeAt]
		rows = slices.DeleteFunc(rows, func(row int32) bool { return times.IsNull(int(row)) })
		slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(times.Longs()[a], times.Longs()[b]) })
	}
	for _, row := range rows[max(len(rows)-maxPoints, 0):] {
		p := point{Revised: s.isRevised(int(row))}
		if c.Timed {
			p.At = float64(s.rows.Columns()[timeAt].Longs()[row]) / 1e6
		} else {
			p.Label = label(s.rows, keyAt, int(row))
		}
		for _, name := range parts {
			p.Values = append(p.Values, number(s.rows.Column(name), int(row)))
		}
		c.Points = append(c.Points, p)
	}
	return c
}

// addedMetric returns the first DOUBLE that a step adds to bars, such as an indicator, or else nothing.
func (n *node) addedMetric() string {
	if inputs := n.Inputs(); len(inputs) > 0 && ohlc.Find(inputs[0].Schema().Names()) != nil {
		for _, field := range n.Schema().Fields() {
			if field.Type == column.Double && inputs[0].Schema().Index(field.Name) < 0 {
				return field.Name
			}
		}
	}
	return ""
}

// roles picks the time, the columns that tell series apart, and the metrics, DOUBLEs first.
// A row key that goes with a time, as that of windows does, names the series. Otherwise the first SYMBOL does.
func roles(schema *table.Schema, revision table.Revision) (timeAt int, keyAt []int, metrics []string) {
	types := schema.Types()
	if timeAt = schema.Index(revision.Time); timeAt < 0 {
		timeAt = slices.Index(types, column.Timestamp)
	}
	keyed := timeAt < 0 || slices.Contains(revision.RowKey, schema.Field(timeAt).Name)
	var longs []string
	for c, field := range schema.Fields() {
		switch {
		case slices.Contains(revision.RowKey, field.Name):
			if keyed && c != timeAt {
				keyAt = append(keyAt, c)
			}
		case field.Type == column.Double:
			metrics = append(metrics, field.Name)
		case field.Type == column.Long:
			longs = append(longs, field.Name)
		}
	}
	if symbol := slices.Index(types, column.Symbol); keyAt == nil && symbol >= 0 && symbol != schema.StatusIndex() {
		keyAt = []int{symbol}
	}
	return timeAt, keyAt, append(metrics, longs...)
}

// keepSeries lists the series among the rows, and returns the rows of the wanted one.
func (c *chart) keepSeries(b table.Batch, rows []int32, keyAt []int, wanted string) []int32 {
	if keyAt == nil {
		return rows
	}
	var types []column.Type
	for _, at := range keyAt {
		types = append(types, b.Schema().Field(at).Type)
	}
	index := keys.New(types)
	ids := index.Assign(b.Columns(), keyAt)
	seen, byLabel := make([]bool, index.Cap()), map[string]int32{}
	for _, row := range rows {
		if id := ids[row]; !seen[id] {
			seen[id] = true
			if text := label(b, keyAt, int(row)); len(byLabel) < maxSeries || text == wanted {
				byLabel[text] = id
			}
		}
	}
	c.AllSeries = slices.Sorted(maps.Keys(byLabel))
	c.Series = c.AllSeries[max(slices.Index(c.AllSeries, wanted), 0)]
	chosen := byLabel[c.Series]
	return slices.DeleteFunc(rows, func(row int32) bool { return ids[row] != chosen })
}

// number is nil where a chart has a gap.
func number(v *column.Vector, row int) *float64 {
	const largest = 1e300 // keeps the length of an axis finite
	switch {
	case v.IsNull(row):
	case v.Type() == column.Long:
		return new(float64(v.Longs()[row]))
	case math.Abs(v.Doubles()[row]) <= largest:
		return new(v.Doubles()[row])
	}
	return nil
}
