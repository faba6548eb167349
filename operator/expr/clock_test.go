package expr_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// The model watches a clock, a quarter of an hour at a time, and starts a step whenever the
// clock shows another one, or comes round to the start of the same.
func TestTruncateFollowsTheClock(t *testing.T) {
	const tick = 15 * time.Minute
	for _, c := range [][2]string{
		{"America/New_York", "2026-03-08"}, {"America/New_York", "2026-11-01"}, {"America/New_York", "2040-12-31"},
		{"America/Havana", "2026-03-08"}, {"America/Havana", "2026-11-01"}, // midnight is skipped, and repeated
		{"America/Santiago", "2026-04-05"}, {"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"},
		{"Pacific/Apia", "2011-12-30"}, {"Asia/Kathmandu", "2026-01-01"}, {"Europe/Paris", "1960-01-01"},
	} {
		zone, err := cell.LoadZone(c[0])
		require.NoError(t, err)
		around, err := time.Parse(time.DateOnly, c[1])
		require.NoError(t, err)
		var times []time.Time
		for i := range 96 * 6 {
			times = append(times, around.Add(time.Duration(i-96*4)*tick))
		}
		batch, err := table.FromSlices(table.MustSchema("t TIMESTAMP"), times)
		require.NoError(t, err)
		eval := func(source string, args ...any) []int64 {
			p, err := expr.Compile(fmt.Sprintf(source, args...), batch.Schema())
			require.NoError(t, err)
			v, err := p.Eval(batch)
			require.NoError(t, err)
			return v.Longs()
		}
		shown := func(t time.Time) time.Duration {
			_, offset := t.In(zone).Zone()
			return time.Duration(t.Unix()+int64(offset))*time.Second + 36500*24*time.Hour
		}
		for i, got := range eval("timeOfDay(t, %q)", c[0]) {
			require.Equal(t, shown(times[i])%(24*time.Hour), time.Duration(got), "%v", c)
		}
		for _, step := range []time.Duration{tick, time.Hour, 2 * time.Hour, 4 * time.Hour, 24 * time.Hour} {
			got, start := eval("truncate(t, %q, %q)", step, c[0]), time.Time{}
			for i, now := range times {
				if before := shown(now.Add(-tick)); before/step != shown(now)/step || (before+tick)%step == 0 {
					start = now
				}
				if !start.IsZero() {
					require.Equal(t, start, time.Unix(0, got[i]).UTC(), "%v by %v at %v", c, step, now)
				}
			}
		}
	}
}
