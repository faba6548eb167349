package timeseries_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/timeseries"
)

func TestRecoverAfterFollowsAFeedThatHasMovedOn(t *testing.T) {
	for name, c := range map[string]struct {
		recoverAfter           int
		in, accepted, rejected string
	}{
		"never, without it":        {0, "0 1 \n 100 2 \n 101 4 \n 102 8", "0 1", "2 \n 4 \n 8"},
		"at once":                  {1, "0 1 \n 100 2", "0 1 \n 100 2", ""},
		"at the third":             {3, "0 1 \n 100 2 \n 102 4 \n 101 8 \n 103 16", "0 1 \n 100 24", "2 \n 4"},
		"not if they disagree":     {2, "0 1 \n 100 2 \n 200 4 \n 100 8 \n 105 16", "0 1 \n 100 16", "2 \n 4 \n 8"},
		"a good row ends the run":  {2, "0 1 \n 100 2 \n 1 4 \n 101 8", "0 5", "2 \n 8"},
		"a null time does not":     {2, "0 1 \n 100 2 \n - 4 \n 101 8", "0 1 \n 100 8", "2 \n 4"},
		"again at the next outage": {2, "0 1 \n 100 2 \n 101 4 \n 200 8 \n 201 16", "0 1 \n 100 4 \n 200 16", "2 \n 8"},
	} {
		t.Run(name, func(t *testing.T) {
			config := summing(timeseries.Config{Size: 10 * second, Clock: timeseries.ClockStream, MaxJump: 5 * second, RecoverAfter: c.recoverAfter})
			got := optest.Feed(t, config, optest.Rows(t, plain, c.in))
			optest.Equal(t, "window_start total \n"+c.accepted, got.Rows)
			optest.Equal(t, "v \n"+c.rejected, got.Rejected)
			if c.rejected != "" {
				require.Regexp(t, `maxJump \(5s\) past the newest, 1970-01-01T00:00:00Z.*recoverAfter`, got.Rejected.Column("reason").Text(0))
			}
		})
	}
}

func TestTTLForgetsAnEndlessWindow(t *testing.T) {
	config := summing(timeseries.Config{TTL: 10 * second}, "k")
	got := optest.Feed(t, config, optest.Rows(t, keyed, `
		A 5  1
		A 1  2
		B 14 4
		A 6  8
		B 16 16
		A 6  32
		A 17 64`))
	optest.Equal(t, "k total status \n A 1 NEW \n A 3 UPDATE \n B 4 NEW \n A 11 UPDATE \n B 20 UPDATE \n A 64 NEW", got.Rows)
	optest.Equal(t, "k \n A", got.Finals)
	optest.Equal(t, "v \n 32", got.Rejected)
	require.Contains(t, got.Rejected.Column("reason").Text(0), "raise ttl")
	optest.Equal(t, "k total \n B 20 \n A 64", got.State)
}

func TestACorrectionDoesNotReachAnEndlessWindowThatWasForgotten(t *testing.T) {
	got := optest.Feed(t, summing(timeseries.Config{TTL: 10 * second}, "k"), optest.Rows(t, revised(t), `
		1 A 1  1 NEW
		2 A 2  2 NEW
		3 B 20 4 NEW
		1 - -  - DELETE
		2 B 20 8 UPDATE`))
	optest.Equal(t, "k total status \n A 1 NEW \n A 3 UPDATE \n B 4 NEW \n B 12 UPDATE", got.Rows)
	optest.Equal(t, "id \n 1", got.Rejected)
	require.EqualValues(t, 1, got.Stats.Counts["unmatchedUpdates"])
}

func TestTTLKeepsEndlessWindowsFlatOnEndlessKeys(t *testing.T) {
	bytesAfter := func(keys int) int {
		var events []optest.Event
		for from := 0; from < keys; from += 500 {
			var rows [][]any
			for key := from; key < from+500; key++ {
				rows = append(rows, []any{key, nil, time.Unix(int64(key), 0), 1.0, "NEW"})
			}
			events = append(events, optest.Event{Rows: optest.Batch(t, revised(t), rows)})
		}
		return optest.Once(t, optest.Case{Config: summing(timeseries.Config{TTL: time.Minute}, "id"), Events: events}).Stats.Bytes
	}
	require.LessOrEqual(t, bytesAfter(30_000), bytesAfter(6_000)*5/4)
}

func TestWindowsWaitForTheWindowsThatTheyRead(t *testing.T) {
	const stream = timeseries.ClockStream
	delayed := timeseries.Config{Delay: 8 * second, Clock: stream, Emit: timeseries.EmitImmediate}
	for name, c := range map[string]struct {
		first, second timeseries.Config
		sent          string // before the input ends
		rejected      int
	}{
		"under a delay":              {first: delayed, sent: "0 11"},
		"under a retain":             {first: timeseries.Config{Retain: 8 * second, Clock: stream}, sent: "0 11"},
		"of a key that may be quiet": {},
		"of their own key only":      {second: timeseries.Config{Key: []string{"k"}}, sent: "0 1"},
		"unless they have a delay":   {first: delayed, second: timeseries.Config{Delay: second}, sent: "0 3", rejected: 1},
	} {
		t.Run(name, func(t *testing.T) {
			c.first.Size = 2 * second
			c.second.Size, c.second.Time, c.second.Metrics = 10*second, "window_start", expr.List("all = sum(total)")
			got := optest.Run(t, optest.Case{
				Config: summing(c.first, "k"), Then: []operator.Config{c.second}, KeepOpen: true,
				Events: []optest.Event{{Rows: optest.Rows(t, keyed, "A 1 1 \n B 9 2 \n A 13 4 \n B 8 8 \n A 19 16")}},
			})
			optest.Equal(t, "window_start all \n"+c.sent, got.Rows)
			require.Equal(t, c.rejected, got.Rejected.Len())
		})
	}
}

func TestFillSkipsTheGapOfOneKeyAndGoesOn(t *testing.T) {
	config := summing(timeseries.Config{Size: second, Fill: timeseries.FillPrevious}, "k")
	got := optest.Feed(t, config, optest.Rows(t, keyed, "A 0 1 \n B 0 2 \n A 3000000 4 \n B 2 8 \n A 3000002 16"))
	optest.Equal(t, "k window_start total \n A 0 1 \n B 0 2 \n B 1 2 \n A 3000000 4 \n A 3000001 4 \n B 2 8 \n A 3000002 16", got.Rows)
	require.Zero(t, got.Rejected.Len())
	require.EqualValues(t, 1, got.Stats.Counts["skippedFills"])
}
