package chart

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"

	"github.com/weir/weir/table"
)

func chartOf(t *testing.T, rows ...[]any) *Chart {
	t.Helper()
	all := table.New(table.MustSchema("key STRING, time TIMESTAMP, y DOUBLE"))
	for _, row := range rows {
		require.NoError(t, all.AppendRow(row...))
	}
	c, err := New(all.Schema(), Spec{Title: "title", Time: "time", Key: []string{"key"}, Metrics: []string{"y"}})
	require.NoError(t, err)
	require.NoError(t, table.Copy(c, table.NewReader(all)))
	return c
}

// textsOf returns the texts in the chart's SVG, which must be well formed.
func textsOf(t *testing.T, c *Chart) []string {
	t.Helper()
	var svg bytes.Buffer
	require.NoError(t, c.WriteSVG(&svg))
	require.NotRegexp(t, "NaN|Inf", svg.String())
	var parsed struct {
		Texts  []string `xml:"g>text"`
		Turned []string `xml:"g>g>text"`
	}
	require.NoError(t, xml.Unmarshal(svg.Bytes(), &parsed))
	return append(parsed.Texts, parsed.Turned...)
}

func TestKeysStayText(t *testing.T) {
	at := time.Unix(1, 0)
	texts := textsOf(t, chartOf(t,
		[]any{"</text><script>", at, 1}, []any{`$\frac{1$`, at, 2}, []any{"a\x00\nb\xff", at, 3},
		[]any{nil, at, 4}, []any{strings.Repeat("x", 500), at, 5}))
	require.Subset(t, texts, []string{"</text><script>", `$\frac{1$`, `"a\x00\nb\xff"`, "null", strings.Repeat("x", 39) + "…"})
}

func TestAwkwardValuesAreDrawn(t *testing.T) {
	early, late := time.Unix(0, math.MinInt64+1), time.Unix(0, math.MaxInt64)
	for _, ys := range [][2]any{
		{nil, math.NaN()}, {math.Inf(1), 1}, {-math.MaxFloat64, math.MaxFloat64}, {-1e300, 1e300},
		{0, 0}, {0, 5e-324}, {1e-200, 2e-200}, {1e17, 1e17 + 16}, {0.3, math.Nextafter(0.3, 1)},
	} {
		for _, end := range []time.Time{early, early.Add(1), late} {
			require.Contains(t, textsOf(t, chartOf(t, []any{"a", early, ys[0]}, []any{"a", end, ys[1]})), "title")
		}
	}
	empty := chartOf(t, []any{"a", nil, 1})
	require.Contains(t, textsOf(t, empty), "no rows")
	require.NoError(t, empty.WritePNG(io.Discard))
}

func TestLongLinesAreThinnedButKeepTheirSpikes(t *testing.T) {
	rows := make([][]any, 60_000)
	for i := range rows {
		rows[i] = []any{"a", time.Unix(int64(i), 0), i % 7}
	}
	rows[123][2], rows[45_678][2] = 1000, -1000
	c := chartOf(t, rows...)
	require.LessOrEqual(t, len(c.series[0].lines[0]), 16*timeSlices)
	c.span()
	line := c.series[0].lines[0]
	require.LessOrEqual(t, len(line), 2*timeSlices)
	require.Subset(t, line, []point{{123e9, 1000}, {45_678e9, -1000}})
}

func TestKeysThatAreLeftOutAreMentioned(t *testing.T) {
	var rows [][]any
	for _, key := range "abcdefghijk" {
		rows = append(rows, []any{string(key), time.Unix(0, 0), 1})
	}
	require.Empty(t, chartOf(t, rows[:10]...).Note())
	require.Contains(t, textsOf(t, chartOf(t, rows...)), "1970-01-01, UTC; only the first 10 keys are shown")
}

func TestTicksAreRound(t *testing.T) {
	labels := func(ticks []plot.Tick) (all string) {
		for _, tick := range ticks {
			all += tick.Label + "|"
		}
		return all
	}
	require.Equal(t, "-0.2|0.0|0.2|0.4|", labels(numberTicks(-0.25, 0.55, 5)))
	start := time.Date(2026, 1, 15, 9, 47, 0, 0, time.UTC).UnixNano()
	require.Equal(t, "10:00|10:15|10:30|", labels(timeTicks(start, start+int64(50*time.Minute), 4)))
	require.Equal(t, "Apr 2026|Jul 2026|Oct 2026|", labels(timeTicks(start, start+int64(300*24*time.Hour), 4)))
}
