package main

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sumsPipeline = `
sources:
  in: {columns: {sym: SYMBOL, n: LONG}, badRows: reject}
steps:
  - {name: sums, reactive: {key: sym, metrics: {total: cumsum(n)}}}
`

func fileWith(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func linesOf(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestOperatingAJob(t *testing.T) {
	start, path, cursor := firstTry(t), fileWith(t, "sums.yaml", sumsPipeline), filepath.Join(t.TempDir(), "cursor")
	publish := func(rows string, flags ...string) *daemon {
		return start(strings.NewReader("sym,n\n"+rows), append([]string{"publish", path, "--in", "in=-"}, flags...)...)
	}
	worker := func(path string) *daemon { return start(nil, "worker", path, "--lease", "1s", "--metrics", "off") }
	tail := func() string { return start(nil, "tail", "sums", "--stored", "--cursor", cursor).output() }

	publish("A,1\nA,x\n", "--key", "sym", "--partitions", "2").output()
	assert.Regexp(t, `(?m)^sums +sym +2 +1 +-$`, start(nil, "job", "list").output())
	assert.Regexp(t, `(?s)\n0 +- +2 +0 +open\n1 +- +0 +0 +open\n.*No worker has run yet`, start(nil, "job", "status", "sums").output())
	stays, leaves := worker(path), worker(fileWith(t, "sums.yaml", sumsPipeline))
	publish("A,2\n", "--wait").output()
	stays.await(&stays.stderr, "took a partition")
	assert.Regexp(t, fmt.Sprintf(`(?s):%d +0 .*in.rejected +1\nsums +2\n`, os.Getpid()), start(nil, "job", "status", path).output())
	assert.Equal(t, "sym,n,total\nA,1,1\nA,2,3\n", tail())

	require.NoError(t, os.WriteFile(path, []byte(sumsPipeline+"  - {name: counts, reactive: {key: sym, metrics: {rows: cumcount(n)}}}"), 0o600))
	assert.Contains(t, worker(path).failure(), "use weir job upgrade")
	assert.Contains(t, start(nil, "job", "upgrade", path).failure(), "use --rebuild counts; to go on without it, --start-empty counts")
	assert.Equal(t, "job sums has been upgraded\n", start(nil, "job", "upgrade", path, "--rebuild", "counts").output())
	assert.Contains(t, leaves.failure(), "start the worker with the new file")
	assert.Equal(t, "job sums runs this pipeline already\n", start(nil, "job", "upgrade", path).output())
	publish("A,3\n", "--wait", "--end").output()
	assert.Equal(t, "sym,n,total,rows\nA,3,6,3\n", start(nil, "tail", "sums", "--stored").output())
	assert.Equal(t, "sym,n,total\n", start(nil, "tail", "sums", "--stored", "--print", "sums", "--cursor", cursor).output())
	assert.Contains(t, start(nil, "tail", "sums", "--cursor", cursor).failure(), "the cursor belongs to another job or output")
	assert.Contains(t, publish("A,4\n", "--wait").failure(), "job sums has ended")

	assert.Zero(t, stays.stop())
	assert.Regexp(t, `\n0 +- +0 +1 +ended\n1 +- +0 +0 +ended\n`, start(nil, "job", "status", "sums").output())
	start(nil, "job", "delete", "sums").output()
	assert.Len(t, linesOf(start(nil, "job", "list").output()), 1)
	for _, args := range [][]string{{"status", "sums"}, {"delete", "sums"}, {"upgrade", path}} {
		assert.Contains(t, start(nil, append([]string{"job"}, args...)...).failure(), "there is no such job")
	}
}

func TestPublishHeartbeatAndTailCursor(t *testing.T) {
	start, cursor := firstTry(t), filepath.Join(t.TempDir(), "cursor")
	path := fileWith(t, "counts.yaml", `
sources: {in: {columns: {time: TIMESTAMP}}}
steps: [{name: counts, timeseries: {time: time, size: 1d, metrics: {rows: count()}}}]`)
	start(nil, "worker", path, "--partitions", "1", "--lease", "1s", "--metrics", "off")
	pipe, feed := io.Pipe()
	publish := start(pipe, "publish", path, "--in", "in=-", "--heartbeat", "500ms", "--partitions", "1")
	_, err := io.WriteString(feed, "time\n2020-01-01 10:00\n")
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Len(c, linesOf(start(nil, "job", "list").output()), 2) }, time.Minute, 5*time.Millisecond)
	tail := start(nil, "tail", "counts", "--cursor", cursor)
	tail.await(&tail.stdout, "2020-01-02T00:00:00Z,1\n")
	assert.Zero(t, tail.stop())
	require.NoError(t, feed.Close())
	publish.output()
	assert.Len(t, linesOf(start(nil, "tail", "counts", "--cursor", cursor, "--stored").output()), 1)
	assert.Contains(t, start(nil, "publish", path, "--in", "in="+fileWith(t, "in.csv", "time\n"), "--heartbeat", "1s").failure(), "no source is read from a pipe")
}

func TestTwoStagesGiveWhatOneRunDoes(t *testing.T) {
	const second = "../../examples/cluster/market.yaml"
	start := firstTry(t)
	rows := linesOf(readFile(t, "../../examples/pipeline/trades.csv"))
	publish := func(from, to int, flags ...string) {
		text := strings.Join(append([]string{rows[0]}, rows[from:to]...), "\n")
		start(strings.NewReader(text), append([]string{"publish", clusterExample, "--in", "trades=-", "--batch-rows", "50", "--wait"}, flags...)...).output()
	}
	first := start(nil, "worker", clusterExample, "--key", "sym", "--partitions", "3", "--lease", "1s", "--metrics", "off")
	first.await(&first.stderr, "took a partition")
	publish(1, 400)
	awaitStatus := func(pattern string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			status := start(nil, "job", "status", "market")
			status.wait()
			assert.Regexp(c, pattern, status.stdout.String())
		}, time.Minute, 20*time.Millisecond)
	}
	stage := start(nil, "worker", second, "--partitions", "1", "--lease", "1s", "--metrics", "off", "--output", "market,bars")
	awaitStatus(`\nbars +[1-9]`)
	assert.Zero(t, stage.stop())
	start(nil, "worker", second, "--lease", "1s", "--metrics", "off", "--output", "market,bars")
	publish(400, len(rows), "--end")
	awaitStatus("ended")

	assert.ElementsMatch(t, linesOf(start(nil, "tail", "bars", "--stored").output()), linesOf(start(nil, "tail", "market", "--stored", "--print", "bars").output()))
	_, steps, _ := strings.Cut(readFile(t, second), "\nsteps:\n")
	whole := fileWith(t, "whole.yaml", readFile(t, clusterExample)+steps)
	want := startDaemon(t, nil, "run", whole, "--in", "trades=../../examples/pipeline/trades.csv", "--final").output()
	assert.ElementsMatch(t, linesOf(want), linesOf(start(nil, "tail", "market", "--final").output()))
}

// The first release made this job of two partitions from the example's first 500 trades. Its
// checkpoints cover 200, its worker was killed with the results of 400 stored, and the rest wait.
func TestJobOfTheFirstReleaseGoesOn(t *testing.T) {
	stored, err := zip.OpenReader("testdata/released-job.zip")
	require.NoError(t, err)
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, stored))
	require.NoError(t, stored.Close())
	start := serverOn(t, data)
	assert.Regexp(t, `(?m)^bars +sym +2 `, start(nil, "job", "status", "bars").output())
	assert.Len(t, linesOf(start(nil, "tail", "bars", "--stored").output()), 134)

	start(nil, "worker", clusterExample, "--lease", "1s", "--metrics", "off")
	rows := linesOf(readFile(t, "../../examples/pipeline/trades.csv"))
	start(strings.NewReader(strings.Join(append(rows[:1], rows[501:]...), "\n")), "publish", clusterExample, "--in", "trades=-", "--end", "--wait").output()
	assert.ElementsMatch(t, linesOf(startDaemon(t, nil, "run", clusterExample).output()), linesOf(start(nil, "tail", "bars", "--stored").output()))
}

func TestServe(t *testing.T) {
	const token = "0123456789abcdef"
	path := fileWith(t, "sums.yaml", sumsPipeline+"sinks: [{folder: out}]")
	folder, onServer := filepath.Dir(path), firstTry(t)
	flags := []string{"serve", path, "--listen", "0", "--token-file", fileWith(t, "token", token+"\r\n")}
	post := func(d *daemon, rows string) {
		request, err := http.NewRequest(http.MethodPost, d.await(&d.stdout, `http://127\.0\.0\.1:\d+`)+"/sources/in", strings.NewReader("sym,n\n"+rows))
		require.NoError(t, err)
		request.Header = http.Header{"Content-Type": {"text/csv"}, "Authorization": {"Bearer " + token}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.Zero(t, d.stop(), "%s", &d.stderr)
	}
	embedded := func() *daemon {
		return startDaemon(t, nil, append(flags, "--data", filepath.Join(folder, "state"))...)
	}
	post(embedded(), "A,1")
	post(embedded(), "A,2")
	files, err := filepath.Glob(filepath.Join(folder, "out", "sums_folder-*.csv"))
	require.NoError(t, err)
	require.Len(t, files, 2)
	assert.Equal(t, "sym,n,total\nA,2,3\n", readFile(t, files[1]))

	post(onServer(nil, append(flags, "--lease", "1s")...), "B,5")
	assert.Equal(t, "sym,n,total\nB,5,5\n", onServer(nil, "tail", "sums", "--stored").output())

	assert.Contains(t, onServer(nil, append(flags, "--data", folder)...).failure(), "--data and --server cannot go together")
	assert.Contains(t, startDaemon(t, nil, "serve", path, "--listen", "0.0.0.0:0").failure(), "needs a token; put one in $WEIR_TOKEN")
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(sumsPipeline, "key: sym", "key: n", 1)), 0o600))
	assert.Contains(t, embedded().failure(), "if the input was kept (see --keep-input), use --rebuild sums")
}

func TestConnectorsAreKnownToTheCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "all.yaml")
	require.NoError(t, os.WriteFile(path, []byte(`
sources:
  a: {columns: {n: LONG}, kafka: {brokers: "${BROKERS}", topic: t}}
  b: {columns: {n: LONG}, mqtt: {url: "${MQTT_URL}", topic: t}}
  c: {columns: {n: LONG}, nats: {url: "${NATS_URL}", subject: s}}
sinks:
  - {from: a, kafka: {brokers: "${BROKERS}", topic: u}}
  - {from: a, mqtt: {url: "${MQTT_URL}", topic: u}}
  - {from: b, nats: {url: "${NATS_URL}", subject: u}}
  - {from: c, postgres: {url: "${DATABASE_URL}", table: u}}
`), 0o600))
	assert.Contains(t, startDaemon(t, nil, "check", path).output(), "c: source")
	assert.Contains(t, startDaemon(t, nil, "graph", path).output(), "flowchart")
}
