//go:build unix

package connector_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	natsclient "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/connector/mqtt"
	"github.com/weir/weir/connector/nats"
	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/service"
)

// patience bounds every wait. Nothing waits for it unless something is wrong.
const patience = 90 * time.Second

// With the first set, the test binary serves the site in that folder.
const (
	siteVariable   = "WEIR_TEST_SITE"
	serverVariable = "WEIR_TEST_SERVER"
	gapVariable    = "WEIR_TEST_ACCEPT_GAP"

	acceptGap     = gapVariable + "=yes"
	wrongPassword = "PASSWORD=not-" + servers.Password
)

func registry() pipeline.Registry {
	return pipeline.Registry{
		Sources: map[string]any{"kafka": kafka.Source{}, "mqtt": mqtt.Source{}, "nats": nats.Source{}},
		Sinks:   map[string]any{"kafka": kafka.Sink{}, "mqtt": mqtt.Sink{}, "nats": nats.Sink{}, "postgres": postgres.Sink{}},
	}
}

func TestMain(m *testing.M) {
	folder := os.Getenv(siteVariable)
	if folder == "" {
		os.Exit(m.Run())
	}
	if err := serve(folder); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(folder string) error {
	go func() { // a test that dies closes the pipe
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	p, err := registry().Load(filepath.Join(folder, "test.yaml"))
	if err != nil {
		return err
	}
	config := service.Config{CheckpointEvery: 700 * time.Millisecond, AcceptGap: os.Getenv(gapVariable) != "", HTTP: service.HTTPConfig{Listen: "127.0.0.1:0"}}
	if url := os.Getenv(serverVariable); url == "" {
		config.Data = filepath.Join(folder, "state")
	} else {
		config.WorkerOnly, config.Lease, config.Job = true, 2*time.Second, cluster.Config{Key: []string{"sym"}, Partitions: 4}
		config.Conn, err = natsclient.Connect(url, natsclient.MaxReconnects(-1), natsclient.ReconnectWait(50*time.Millisecond), natsclient.Timeout(patience))
		if err != nil {
			return err
		}
		defer config.Conn.Close()
	}
	s, err := service.Open(ctx, p, config)
	if err != nil {
		return err
	}
	fmt.Println(s.URL())
	return s.Run(ctx)
}

// site is a folder with a pipeline file, in which processes come and go.
type site struct {
	*testing.T
	folder string
	random *rand.Rand
}

// newSite takes a pipeline in which CONNECTION stands for some settings.
func newSite(t *testing.T, connection, text string) *site {
	s := &site{t, t.TempDir(), rand.New(rand.NewPCG(1, 2))}
	s.setPipeline(connection, text)
	t.Cleanup(func() {
		assert.NotContains(t, s.log(), servers.Password)
		assert.NotContains(t, s.log(), "DATA RACE")
		assert.NotContains(t, s.log(), "panic")
		if t.Failed() {
			t.Log(s.log())
		}
	})
	return s
}

func (s *site) setPipeline(connection, text string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.folder, "test.yaml"), []byte(strings.ReplaceAll(text, "CONNECTION", connection)), 0o600))
}

func (s *site) log() string {
	text, _ := os.ReadFile(filepath.Join(s.folder, "log")) // there is none before the first process
	return string(text)
}

func (s *site) eventually(check func(c *assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, patience, 20*time.Millisecond)
}

// rows returns the lines of a folder's CSV files, sorted, without their headers.
func (s *site) rows(folder string) (rows []string) {
	paths, err := filepath.Glob(filepath.Join(s.folder, folder, "[^.]*"))
	require.NoError(s, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(s, err)
		rows = append(rows, strings.Split(strings.TrimSpace(string(text)), "\n")[1:]...)
	}
	slices.Sort(rows)
	return rows
}

// await waits until got gives exactly some lines, in any order.
func (s *site) await(want []string, got func() []string) {
	s.Helper()
	want = slices.Sorted(slices.Values(want))
	s.eventually(func(c *assert.CollectT) {
		lines := slices.Sorted(slices.Values(got()))
		if len(want) < 50 || assert.Equal(c, len(want), len(lines), "lines") {
			assert.Equal(c, want, lines)
		}
	})
}

func (s *site) awaitRows(folder string, want ...string) {
	s.Helper()
	s.await(want, func() []string { return s.rows(folder) })
}

// process is a service in a process of its own.
type process struct {
	site *site
	cmd  *exec.Cmd
	url  string
	wait func() error
}

// spawn returns once the service listens.
func (s *site) spawn(env ...string) *process {
	self, err := os.Executable()
	require.NoError(s, err)
	log, err := os.OpenFile(filepath.Join(s.folder, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(s, err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), []string{siteVariable + "=" + s.folder, "PASSWORD=" + servers.Password}, env), log
	_, err = cmd.StdinPipe()
	require.NoError(s, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, cmd.Start())
	require.NoError(s, log.Close())
	p := &process{site: s, cmd: cmd, wait: sync.OnceValue(cmd.Wait)}
	s.Cleanup(p.kill)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(s, err)
	p.url = strings.TrimSpace(line)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be gone already
	_ = p.wait()
}

// killSoon kills it at a random moment, while it is likely to be busy.
func (p *process) killSoon() {
	time.Sleep(time.Duration(p.site.random.IntN(60)) * time.Millisecond)
	p.kill()
}

func (p *process) signal(s syscall.Signal) { require.NoError(p.site, p.cmd.Process.Signal(s)) }

func (p *process) terminate() {
	p.signal(syscall.SIGTERM)
	require.NoError(p.site, p.wait())
}

// connector returns the status of a source or a sink.
func (p *process) connector(name string) service.ConnectorStatus {
	response, err := http.Get(p.url + "/connectors")
	require.NoError(p.site, err)
	defer response.Body.Close() //nolint:errcheck // it is only read
	var all []service.ConnectorStatus
	require.NoError(p.site, json.NewDecoder(response.Body).Decode(&all))
	at := slices.IndexFunc(all, func(c service.ConnectorStatus) bool { return c.Name == name })
	require.GreaterOrEqual(p.site, at, 0, name)
	require.NotContains(p.site, all[at].Error, servers.Password)
	return all[at]
}

// awaitError waits until a connector shows an error that has some text.
func (p *process) awaitError(name, text string) {
	p.site.Helper()
	p.site.eventually(func(c *assert.CollectT) {
		shown := p.connector(name).Error
		assert.NotEmpty(c, shown)
		assert.Contains(c, shown, text)
	})
}

// awaitWork waits until a connector has moved a row.
func (p *process) awaitWork(name string) {
	p.site.Helper()
	p.site.eventually(func(c *assert.CollectT) { assert.Positive(c, p.connector(name).Rows) })
}

// post sends JSON to the source "in".
func (p *process) post(body string) {
	response, err := http.Post(p.url+"/sources/in", "application/json", strings.NewReader(body))
	require.NoError(p.site, err)
	require.NoError(p.site, response.Body.Close())
	require.Equal(p.site, http.StatusOK, response.StatusCode)
}

// counter makes messages of one number each.
type counter struct{ sent []string }

func (c *counter) next(n int) (messages []string) {
	for range n {
		c.sent = append(c.sent, fmt.Sprint(len(c.sent)))
		messages = append(messages, `{"n": `+c.sent[len(c.sent)-1]+`}`)
	}
	return messages
}

// inbox collects what a sink sends, as a consumer that must act once would.
type inbox struct {
	mu        sync.Mutex
	numbers   map[int64]string // by row id
	addresses []string
}

func (in *inbox) add(t *testing.T, address string, body []byte) {
	var row struct {
		N  json.Number
		ID int64 `json:"_row"`
	}
	assert.NoError(t, json.Unmarshal(body, &row))
	in.mu.Lock()
	defer in.mu.Unlock()
	if earlier, isRepeat := in.numbers[row.ID]; isRepeat {
		assert.Equal(t, earlier, row.N.String(), "row %d came again with another value", row.ID)
		return
	}
	if in.numbers == nil {
		in.numbers = map[int64]string{}
	}
	in.numbers[row.ID], in.addresses = row.N.String(), append(in.addresses, address)
}

func (in *inbox) rows() (numbers []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.numbers {
		numbers = append(numbers, n)
	}
	return numbers
}

func (in *inbox) where() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.addresses)
}

func distinct(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }
