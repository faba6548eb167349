package chains

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
)

func TestAStepThatWillRejectWhatItsInputAcceptsWarns(t *testing.T) {
	const (
		bounded = "status: {key: id, time: time, ttl: 1m}"
		overAll = "timeseries: {time: window_start, size: 1m, metrics: {high: max(total)}}"
		running = "reactive: {key: sym, metrics: {c: cumsum(x)}}"
	)
	sums := func(settings string) string { return bars(settings, "total: sum(x)") }
	for _, c := range []struct{ pipeline, want string }{
		{steps(sums("size: 10s")), ""},
		{steps(tagged, sums("size: 10s")), "out: it will reject corrections that s0 accepts, since it has no ttl: raise retain"},
		{steps(bounded, "filter: x > 0", "select: [id, sym, time, x]", sums("size: 10s, retain: 49s")), "since its ttl is 1m0s"},
		{steps(bounded, sums("size: 10s, delay: 5s, retain: 45s")), ""},
		{steps(tagged, "timeseries: {key: sym, metrics: {total: sum(x)}}"), ""},
		{steps(running), ""},
		{steps(bounded, running), "all but each key's newest 1 rows, which s0 accepts, since its ttl is 1m0s: set history"},
		{steps(bounded, "reactive: {key: sym, history: 50, metrics: {c: cumsum(x)}}"), ""},
		{steps(tagged, "reactive: {key: sym, history: 50, metrics: {c: cumsum(x)}}"), "since it has no ttl"},
		{steps("status: {key: sym}", running), ""},
		{steps(sums("size: 10s, retain: 1m"), "reactive: {key: sym, metrics: {c: cumsum(total)}}"), ""},
		{steps(sums("size: 10s, retain: 1m"), "reactive: {key: sym, history: 2, metrics: {c: cumsum(total)}}"), "its windows can change for 1m10s: raise history"},
		{steps(sums("size: 10s, retain: 1m"), "reactive: {key: sym, history: 8, metrics: {c: cumsum(total)}}"), ""},
		{steps(sums("size: 10s, clock: stream"), overAll), ""},
		{steps(sums("size: 10s"), overAll), "only a watermark or the end of the input closes its own: set clock: stream there"},
		{steps(sums("size: 10s, clock: stream, retain: 1m"), "timeseries: {time: window_start, size: 1m, delay: 1s, metrics: {n: count()}}"),
			"it may reject windows of s0 that come or change late"},
	} {
		warnings := build(t, c.pipeline, 1).Warnings()
		if c.want == "" {
			require.Empty(t, warnings, c.pipeline)
			continue
		}
		require.Len(t, warnings, 1, c.pipeline)
		require.ErrorContains(t, errors.Join(warnings...), c.want)
	}
}

// A's late bar changes the running total of B's first one, which is far behind B's clock by then.
func TestWindowsWaitForRowsThatAnotherKeyCanChange(t *testing.T) {
	g := build(t, steps(bars("size: 1s", "total: sum(x)"), "reactive: {metrics: {sofar: cumsum(total)}}",
		"timeseries: {time: window_start, key: sym, size: 5s, metrics: {high: max(sofar)}}"), 1)
	require.ErrorContains(t, errors.Join(g.Warnings()...), "out: it waits for the windows of s1")
	g.start().send("feed", "1 A 0 1 \n 2 B 1 2 \n 3 B 10 4 \n 4 B 20 8")
	out := g.node("out").Table()
	require.NoError(t, g.run.Finish(t.Context()))
	require.Empty(t, g.rejected)
	optest.Equal(t, "sym high \n B 3 \n A 1 \n B 7 \n B 15", concat(t, out))
}
