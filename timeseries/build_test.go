package timeseries_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func TestBuildErrors(t *testing.T) {
	type config = timeseries.Config
	metric := func(definition string) config { return config{Size: second, Metrics: expr.List(definition)} }
	own := func(a timeseries.Aggregate) config {
		return config{Aggregates: map[string]timeseries.Aggregate{"mine": a}}
	}
	for want, c := range map[string]config{
		"metrics is empty": {Metrics: []expr.Named{}},
		"size is -1s":      {Size: -second},
		`emit cannot be "imediate" .*"immediate"`:                {Size: second, Emit: "imediate"},
		`calendar cannot be "decade".*day, week`:                 {Calendar: "decade"},
		"size cannot be used with gap":                           {Size: second, Gap: second},
		"size cannot be used with calendar":                      {Size: second, Calendar: timeseries.Day},
		"closed: right cannot be used with gap":                  {Gap: second, Closed: timeseries.ClosedRight},
		`fill cannot be "prev"`:                                  {Size: second, Fill: "prev"},
		`fill 0.5 does not fit the metric "n"`:                   {Size: second, Fill: timeseries.FillWith(0.5)},
		`fill: no metric "m"`:                                    {Size: second, Fill: timeseries.FillEach(map[string]timeseries.Fill{"m": "0"})},
		`rule for "n" cannot be "prevous" .*"previous"`:          {Size: second, Fill: timeseries.FillEach(map[string]timeseries.Fill{"n": "prevous"})},
		`"n" is a LONG, so it cannot take "a"`:                   {Size: second, Metrics: expr.List("n = count()", "a = avg(v)"), Fill: timeseries.FillEach(map[string]timeseries.Fill{"n": "a"})},
		"with zone it must divide a day":                         {Size: 7 * time.Hour, Zone: "UTC"},
		"step cannot be used with hours":                         {Size: 2 * second, Step: second, Hours: []string{"09:00-10:00"}},
		"hours needs size or calendar":                           {Hours: []string{"09:00-10:00"}},
		"days needs hours":                                       {Size: second, Days: []string{"mon"}},
		`hours: "9-17" is not a span`:                            {Size: second, Hours: []string{"9-17"}},
		"hours: 17:00-26:00 goes past 24:00":                     {Size: second, Hours: []string{"17:00-26:00"}},
		"hours: 09:00-12:00 overlaps 11:00-13:00":                {Size: second, Hours: []string{"11:00-13:00", "09:00-12:00"}},
		"hours: 09:00-22:00 overlaps the next day's 21:00-02:00": {Size: second, Hours: []string{"21:00-02:00", "09:00-22:00"}},
		`days: "weekdays" is not a day`:                          {Size: second, Hours: []string{"09:00-10:00"}, Days: []string{"weekdays"}},
		`except: "2026-02-30" is not a date`:                     {Size: second, Hours: []string{"09:00-10:00"}, Except: timeseries.Exceptions{"2026-02-30": nil}},
		"except: 2026-01-05: 09:00-18:00 overlaps the next":      {Size: second, Hours: []string{"17:00-16:00"}, Except: timeseries.Exceptions{"2026-01-05": {"09:00-18:00"}}},
		"until cannot be used with size":                         {Until: "count() > 1", Size: second},
		"until cannot be used with delay":                        {Until: "count() > 1", Delay: second},
		"until: .* must be BOOL":                                 {Until: "count()"},
		"until: .* inside an aggregate":                          {Until: "v > 1"},
		"until: it needs an aggregate":                           {Until: "true"},
		"until: it cannot depend on bar":                         {Until: "count() > bar"},
		"step needs size":                                        {Step: second},
		"zone needs size or calendar":                            {Gap: second, Zone: "UTC"},
		`zone "Mars/Base" is not known`:                          {Calendar: timeseries.Day, Zone: "Mars/Base"},
		`zone "Local" is not known`:                              {Calendar: timeseries.Day, Zone: "Local"},
		"delay needs size, calendar, gap":                        {Delay: second},
		"emit: close needs size":                                 {Emit: timeseries.EmitClose},
		"maxJump needs clock: stream":                            {Size: second, MaxJump: second},
		"every needs emit: periodic":                             {Size: second, Every: second},
		"emit: periodic needs every":                             {Size: second, Emit: timeseries.EmitPeriodic},
		"resend needs emit: periodic":                            {Size: second, Resend: true},
		"closedColumn needs emit":                                {Size: second, ClosedColumn: "done"},
		"size 24h0m0s and step 1ms .* 100000":                    {Size: 24 * time.Hour, Step: time.Millisecond},
		`time: column "v" is DOUBLE`:                             {Time: "v"},
		`key: no column "kk" .*"k"`:                              {Key: []string{"kk"}},
		`key includes the status column "k"`:                     {Key: []string{"k"}, StatusColumn: "k"},
		"rowKey needs statusColumn":                              {RowKey: []string{"k"}},
		`metric "high": no column "tme" .*"time"`:                metric("high = max(tme)"),
		`metric "v": .* inside an aggregate`:                     metric("v"),
		"percentile needs a number from 0 to 100":                metric("p = percentile(v, 101)"),
		"sum needs DOUBLE, LONG or BOOL here, not SYMBOL":        metric("s = sum(k)"),
		`write wavg\(x, w\)`:                                     metric("w = wavg(v)"),
		`two columns are called "window_end"`:                    metric("window_end = count()"),
		`aggregate "mine": a Fold needs Add`:                     own(timeseries.Fold[int]{}),
		`aggregate "mine": its Args is 5`:                        own(timeseries.Collect{Args: 5, Result: drawdown}),
		`aggregate "mine": the state \[\]int may`:                own(timeseries.Fold[[]int]{Add: first[[]int, []float64], Merge: first[[]int, []int], Result: null[[]int]}),
		`aggregate "mine" needs .* Fold or a Collect`:            own(nil),
	} {
		if c.Metrics == nil {
			c.Metrics = expr.List("n = count()")
		}
		_, err := operator.NewRunner(c, keyed)
		require.Error(t, err, want)
		require.Regexp(t, want, err.Error())
	}
}

func first[A, B any](a A, _ B) A    { return a }
func null[S any](S) (float64, bool) { return 0, false }

func TestInputsThatCannotBeHonoured(t *testing.T) {
	changelog, err := revised(t).WithRevision(table.Revision{StatusColumn: "flag", RowKey: []string{"id"}, Changelog: true})
	require.NoError(t, err)
	_, err = operator.NewRunner(summing(timeseries.Config{}), changelog)
	require.ErrorContains(t, err, "changelog")
	_, err = operator.NewRunner(summing(timeseries.Config{StatusColumn: "k"}), revised(t))
	require.ErrorContains(t, err, `the input's status column is "flag"`)
}

func TestPartition(t *testing.T) {
	partition := func(c timeseries.Config, in *table.Schema) error {
		op, err := c.Build(operator.Input{Schema: in})
		require.NoError(t, err)
		by, err := op.(operator.Partitioner).Partition([]string{"k"})
		require.True(t, err != nil || by[0] == "k")
		return err
	}
	good := summing(timeseries.Config{Size: second, Clock: timeseries.ClockStream}, "k")
	require.NoError(t, partition(good, keyed))
	require.ErrorContains(t, partition(good, revised(t)), "rowKey")
	require.ErrorContains(t, partition(summing(good), keyed), "key []")
	arrival, batch := good, good
	arrival.Time, batch.Emit = "", timeseries.EmitBatch
	require.ErrorContains(t, partition(arrival, keyed), "wall clock")
	require.ErrorContains(t, partition(batch, keyed), "emit: batch")
}
