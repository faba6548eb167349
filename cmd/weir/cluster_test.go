package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/natsurl"
)

const clusterExample = "../../examples/cluster/bars.yaml"

// daemon is a command that runs beside the test.
type daemon struct {
	t              *testing.T
	stdout, stderr sharedText
	interrupt      func()
	wait           func() int // returns the exit status
}

type sharedText struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func startDaemon(t *testing.T, stdin io.Reader, args ...string) *daemon {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	d, status := &daemon{t: t, interrupt: cancel}, make(chan int, 1)
	go func() { status <- execute(ctx, args, stdin, &d.stdout, &d.stderr) }()
	d.wait = sync.OnceValue(func() int { return <-status })
	t.Cleanup(func() { d.stop() })
	return d
}

func (d *daemon) stop() int {
	d.interrupt()
	return d.wait()
}

// await returns the first match of pattern in what the command writes to text.
func (d *daemon) await(text *sharedText, pattern string) (match string) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(c *assert.CollectT) {
		match = regexp.MustCompile(pattern).FindString(text.String())
		assert.NotEmpty(c, match, "no %s in %s%s", pattern, &d.stdout, &d.stderr)
	}, time.Minute, 5*time.Millisecond)
	return match
}

func (d *daemon) output() string {
	d.t.Helper()
	require.Zero(d.t, d.wait(), "%s", &d.stderr)
	return d.stdout.String()
}

func (d *daemon) failure() string {
	d.t.Helper()
	require.Equal(d.t, exitFailed, d.wait(), "%s", &d.stderr)
	return d.stderr.String()
}

// firstTry starts weir server, and returns a function that runs commands against it.
func firstTry(t *testing.T) func(stdin io.Reader, args ...string) *daemon {
	return serverOn(t, t.TempDir())
}

func serverOn(t *testing.T, data string) func(stdin io.Reader, args ...string) *daemon {
	s := startDaemon(t, nil, "server", "--data", data, "--port", "0")
	url := s.await(&s.stdout, `nats://127\.0\.0\.1:\d+`)
	return func(stdin io.Reader, args ...string) *daemon {
		return startDaemon(t, stdin, append(args, "--server", url)...)
	}
}

func TestTwoWorkersGiveWhatRunDoes(t *testing.T) {
	start := firstTry(t)
	first := start(nil, "worker", clusterExample, "--key", "sym", "--partitions", "4", "--lease", "1s")
	first.await(&first.stderr, `(?s)(took a partition.*){4}`)
	second := start(nil, "worker", clusterExample, "--lease", "1s")
	second.await(&second.stderr, `(?s)(took a partition.*){2}`)

	publish := start(nil, "publish", clusterExample, "--end", "--wait", "--batch-rows", "100")
	publish.output()
	assert.Contains(t, publish.stderr.String(), "trades: 710 rows published")
	for _, flags := range [][]string{{"--stored"}, {"--final"}} {
		got := start(nil, append([]string{"tail", "bars"}, flags...)...).output()
		args := []string{"run", clusterExample}
		if flags[0] == "--final" {
			args = append(args, "--final")
		}
		assert.ElementsMatch(t, strings.Split(startDaemon(t, nil, args...).output(), "\n"), strings.Split(got, "\n"))
	}

	response, err := http.Get(second.await(&second.stderr, `http://127\.0\.0\.1:\d+/metrics`))
	require.NoError(t, err)
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Regexp(t, `weir_node_rows_in_total\{node="bars",partition="\d",weir_job="bars"\} \d`, string(page))

	assert.Zero(t, second.stop())
	second.await(&second.stderr, `(?s)(handed over.*){2}`)
}

func TestLivePipeWithALookupTableAndABadRow(t *testing.T) {
	folder, start := t.TempDir(), firstTry(t)
	path := filepath.Join(folder, "fees.yaml")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "venues.csv"), []byte("venue,fee\nX,2\n"), 0o600))
	require.NoError(t, os.WriteFile(path, []byte(`
sources:
  trades: {columns: {sym: SYMBOL, venue: SYMBOL, size: LONG}, badRows: reject}
  venues: {file: venues.csv}
steps:
  - {name: priced, from: [trades, venues], lookup: {key: venue}}
`), 0o600))
	start(nil, "publish", path, "--key", "sym", "--partitions", "2").output()
	start(nil, "worker", path, "--lease", "1s", "--metrics", "off")
	tail := start(nil, "tail", path, "--ids")

	pipe, feed := io.Pipe()
	publish := start(pipe, "publish", path, "--in", "trades=-", "--wait")
	_, err := io.WriteString(feed, "sym,venue,size\nA,X,1\nB,X,2\nA,X,many\n")
	require.NoError(t, err)
	tail.await(&tail.stdout, "A,X,1,2,0,0\n")
	tail.await(&tail.stdout, "B,X,2,2,1,0\n")
	require.NoError(t, feed.Close())
	publish.output()
	assert.Zero(t, tail.stop())
	assert.Contains(t, start(nil, "tail", "fees", "--stored", "--print", "trades.rejected").output(), "A,X,many")
}

func TestJobsThatAreRefused(t *testing.T) {
	start := firstTry(t)
	assert.Contains(t, start(nil, "worker", clusterExample).failure(), "there is no such job; to create it, name the columns to partition by with --key")
	assert.Contains(t, start(nil, "publish", clusterExample, "--key", "id").failure(), `bars: key [sym] does not include the partition column "id"`)
	assert.Contains(t, start(nil, "worker", clusterExample, "--key", "sym", "--max-age", "10s").failure(), "the maximum age, 10s, must be more than")
	start(nil, "publish", clusterExample, "--key", "sym", "--partitions", "2").output()
	assert.Contains(t, start(nil, "worker", clusterExample, "--partitions", "3").failure(), "it was created with partitions 2, not 3")
	assert.Contains(t, start(nil, "tail", "bars", "--stored").failure(), "no worker has run yet")
	assert.Contains(t, start(nil, "tail", "*").failure(), "not a valid job name")
}

func TestPasswordsAreNeverShown(t *testing.T) {
	s, err := server.NewServer(&server.Options{
		Host: loopback, Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, Username: "ann", Password: "right/secret",
	})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(time.Minute))
	host := s.Addr().String()
	startDaemon(t, nil, "publish", clusterExample, "--key", "sym", "--server", "nats://ann:right%2Fsecret@"+host).output()
	refusal := startDaemon(t, nil, "tail", "bars", "--server", "nats://ann:wrong-secret@"+host).failure()
	assert.Equal(t, "weir: connecting to "+host+": nats: Authorization Violation\n", refusal)

	for _, user := range []string{"ann:right/secret", "secret/x", "secret#x", "secret?x", "ann:sec ret", "ann:secret%", "secret,x"} {
		_, err := natsurl.Hosts("nats://" + user + "@" + host)
		require.ErrorContains(t, err, "percent-encoded", user)
		assert.NotContains(t, err.Error(), "ret")
	}
	hosts, err := natsurl.Hosts("secret@" + host + ", tls://ann:sec@ret@" + host)
	require.NoError(t, err)
	assert.Equal(t, host+", "+host, hosts)
}

func TestMetricsStayOnLoopbackUnlessAHostIsNamed(t *testing.T) {
	for flag, want := range map[string]string{"": "127.0.0.1:0", "9464": "127.0.0.1:9464", ":9464": "127.0.0.1:9464", "0.0.0.0:9464": "0.0.0.0:9464"} {
		assert.Equal(t, want, listenAddress(flag))
	}
}

func TestServerSaysWhyItCannotStart(t *testing.T) {
	s := startDaemon(t, nil, "server", "--data", t.TempDir(), "--port", "0")
	port := strings.TrimSpace(s.await(&s.stdout, `\d+\n`))
	assert.Contains(t, startDaemon(t, nil, "server", "--data", t.TempDir(), "--port", port).failure(), "is a server running already?")

	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Contains(t, startDaemon(t, nil, "server", "--data", file, "--port", "0").failure(), "storage directory")
}
