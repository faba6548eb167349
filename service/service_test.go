package service

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
)

func TestFilesAreReadOnceAndBeforePosts(t *testing.T) {
	s := newSite(t, `
sources:
  in: {file: trades.csv}
  venues: {file: venues.csv}
steps:
  - {name: priced, from: [in, venues], lookup: {key: venue}}
sinks: [{folder: out}]
`)
	s.write("venues.csv", "Venue,fee\nX,2\n")
	s.write("trades.csv", "venue,n\nX,1\n")
	for _, n := range []string{"2", "3"} {
		r := s.start(Config{})
		r.send("venue,n\nX," + n)
		_, err := s.open(Config{})
		require.ErrorContains(t, err, "another process is using the data")
		r.stop()
	}
	assert.Equal(t, []string{"X,1,2", "X,2,2", "X,3,2"}, s.rows("out"))
}

func TestAFileWithABadRowStopsTheStartAndGoesOnOnceMended(t *testing.T) {
	s := newSite(t, "sources: {in: {file: in.csv, columns: {n: LONG}}}\nsinks: [{folder: out}]")
	s.write("in.csv", "n\n1\n2\nx\n")
	service, err := s.open(Config{})
	require.NoError(t, err)
	require.ErrorContains(t, service.Run(t.Context()), "line 4")
	s.write("in.csv", "n\n1\n2\n3\n")
	r := s.start(Config{})
	r.send("n\n4")
	r.stop()
	assert.Equal(t, []string{"1", "2", "3", "4"}, s.rows("out"))
}

func TestChangedPipeline(t *testing.T) {
	text := func(steps string) string {
		return "sources: {in: {columns: {n: LONG}}}\nsteps:\n- {name: sum, reactive: {metrics: {total: cumsum(n)}}}\n" + steps + "\nsinks: [{name: last, folder: out}]"
	}
	s := newSite(t, text(""))
	run := func(config Config, n string) {
		config.KeepInput = time.Hour
		r := s.start(config)
		r.send("n\n" + n)
		r.stop()
	}
	run(Config{}, "1\n2")

	s.write("test.yaml", text("- {name: count, reactive: {metrics: {rows: cumcount(n)}}}"))
	_, err := s.open(Config{})
	var mismatch *dag.MismatchError
	require.ErrorAs(t, err, &mismatch)
	require.Equal(t, []string{"count"}, mismatch.Nodes)
	run(Config{Upgrade: cluster.Upgrade{Rebuild: mismatch.Nodes}}, "3")

	empty := Config{Upgrade: cluster.Upgrade{StartEmpty: []string{"sum"}}}
	run(empty, "4")
	run(empty, "5") // the same command again is only a restart
	assert.Equal(t, []string{"1,1", "2,3", "3,6,3", "4,4,4", "5,9,5"}, s.rows("out"))
}

func TestANewMetricIsNullInOpenWindowsUnlessItIsRebuilt(t *testing.T) {
	text := func(metrics string) string {
		return `
sources: {in: {columns: {time: TIMESTAMP, n: LONG}}}
steps:
  - {name: bars, timeseries: {time: time, size: 1m, metrics: {` + metrics + `}}}
  - {name: running, reactive: {metrics: {all: cumsum(total)}}}
sinks: [{folder: out}]`
	}
	for high, rebuild := range map[string][]string{"": nil, "7": {"bars"}} {
		s := newSite(t, text("total: sum(n)"))
		r := s.start(Config{KeepInput: time.Hour})
		r.send("time,n\n2026-01-05T09:30:00Z,1\n2026-01-05T09:31:00Z,7")
		r.stop()
		s.write("test.yaml", text("total: sum(n), high: max(n)"))
		r = s.start(Config{KeepInput: time.Hour, Upgrade: cluster.Upgrade{Rebuild: rebuild}})
		r.send("time,n\n2026-01-05T09:31:30Z,2\n2026-01-05T09:32:00Z,0")
		r.stop()
		assert.Equal(t, []string{
			"2026-01-05T09:30:00Z,2026-01-05T09:31:00Z,1,1",
			"2026-01-05T09:31:00Z,2026-01-05T09:32:00Z,9," + high + ",10",
		}, s.rows("out"))
	}
}

func TestTheWallClockClosesWindowsOfASilentFleet(t *testing.T) {
	s := newSite(t, `
sources:
  in: {columns: {time: TIMESTAMP, n: LONG}, heartbeat: 300ms, maxAhead: 1m}
steps:
  - {name: events, timeseries: {time: time, size: 1s, delay: 1h, retain: 1h, metrics: {total: sum(n)}}}
  - {name: arrivals, from: in, timeseries: {size: 100ms, metrics: {total: sum(n)}}}
  - {name: byArrival, select: [total]}
sinks:
  - {from: events, folder: events, every: 1ms}
  - {from: byArrival, folder: arrivals, every: 1ms}
  - {from: in.rejected, folder: rejected, every: 1ms}
`)
	now := time.Now().UTC()
	s.start(Config{}).send(fmt.Sprintf("time,n\n%s,1\n%s,2\n%[1]s,4\n", now.Format(time.RFC3339Nano), now.Add(time.Hour).Format(time.RFC3339)))
	s.awaitRows("arrivals", "5")
	eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `,5,NEW\]$`, fmt.Sprint(s.rows("events")))
		assert.Regexp(c, `its time is more than maxAhead`, fmt.Sprint(s.rows("rejected")))
	})
}

func TestSettingsThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"sinks: [{webhook: 'ftp://127.0.0.1/'}]":                              "must be a URL that starts with http://",
		"sinks: [{webhook: '${WEIR_TEST_UNSET}'}]":                            "WEIR_TEST_UNSET is not set",
		"sinks: [{webhook: 'http://127.0.0.1/', headers: {A: \"b\\nC: d\"}}]": `the header "A" has a character`,
		"  other: {job: first}":                                               "only on a NATS server",
	} {
		s := newSite(t, "sources:\n  in: {columns: {n: LONG}}\n"+text)
		_, err := s.open(Config{})
		require.ErrorContains(t, err, want)
		_, err = os.Stat(s.path("state"))
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
	_, err := newSite(t, copyPipeline).open(Config{Job: cluster.Config{Key: []string{"n"}}})
	assert.ErrorContains(t, err, "for a NATS server, not for a data folder")
	undeclared := newSite(t, "sources: {in: {topic: {}}}")
	undeclared.registry.Sources = map[string]any{"topic": topicConfig{}}
	_, err = undeclared.open(Config{})
	assert.ErrorContains(t, err, "in: a topic source has no file to infer its columns from")
	_, err = Open(t.Context(), nil, Config{})
	assert.ErrorContains(t, err, "nil")
}
