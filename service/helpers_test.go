package service

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/natsserver"
	"github.com/weir/weir/pipeline"
)

// patience bounds every wait. Nothing waits for it unless something is wrong.
const patience = time.Minute

// copyPipeline sends the numbers of the source "in" to the folder out, without delay.
const copyPipeline = `
sources:
  in: {columns: {n: LONG}}
sinks:
  - {folder: out, every: 1ms}
`

// isRacing reports whether the race detector is on, which takes ten times the time and memory.
func isRacing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 5*time.Millisecond)
}

type logText struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// site is a folder with a pipeline file, in which services come and go.
type site struct {
	testing.TB
	folder   string
	registry pipeline.Registry
	log      logText
}

func newSite(t testing.TB, text string) *site {
	s := &site{TB: t, folder: t.TempDir()}
	s.write("test.yaml", text)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.folder, name) }

func (s *site) write(name, text string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s *site) open(config Config) (*Service, error) {
	p, err := s.registry.Load(s.path("test.yaml"))
	require.NoError(s, err)
	if config.Conn == nil {
		config.Data = s.path("state")
	}
	config.HTTP.Listen, config.Logger = cmp.Or(config.HTTP.Listen, "127.0.0.1:0"), slog.New(slog.NewTextHandler(&s.log, nil))
	return Open(s.Context(), p, config)
}

// running is a service that runs beside the test.
type running struct {
	*Service
	t    testing.TB
	stop func()
}

func (s *site) start(config Config) *running {
	s.Helper()
	service, err := s.open(config)
	require.NoError(s, err)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error)
	go func() { result <- service.Run(ctx) }()
	r := &running{service, s, sync.OnceFunc(func() {
		cancel()
		assert.NoError(s, <-result, "%s", &s.log)
	})}
	s.Cleanup(r.stop)
	return r
}

// rows returns the lines of a folder's CSV files, in order, without their headers.
func (s *site) rows(folder string) (rows []string) {
	paths, err := filepath.Glob(filepath.Join(s.path(folder), "[^.]*"))
	require.NoError(s, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(s, err)
		rows = append(rows, strings.Split(strings.TrimSpace(string(text)), "\n")[1:]...)
	}
	return rows
}

// awaitRows waits until a folder has exactly some rows.
func (s *site) awaitRows(folder string, want ...string) {
	s.Helper()
	eventually(s, func(c *assert.CollectT) { assert.Equal(c, want, s.rows(folder), "%s", &s.log) })
}

// request returns an answer's status and body. headers are names and values by turns.
func request(client *http.Client, method, url string, body io.Reader, headers ...string) (int, string, error) {
	r, err := http.NewRequest(method, url, body)
	if err != nil {
		return 0, "", err
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	response, err := client.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(text)), err
}

func (r *running) get(path string, headers ...string) (int, string) {
	code, text, err := request(http.DefaultClient, http.MethodGet, r.URL()+path, nil, headers...)
	require.NoError(r.t, err)
	return code, text
}

func (r *running) post(source, contentType, body string, headers ...string) (int, string) {
	code, text, err := request(http.DefaultClient, http.MethodPost, r.URL()+"/sources/"+source, strings.NewReader(body), append(headers, "Content-Type", contentType)...)
	require.NoError(r.t, err)
	return code, text
}

// send posts CSV to the source "in", which must take it.
func (r *running) send(csv string) {
	r.t.Helper()
	code, text := r.post("in", "text/csv", csv)
	require.Equal(r.t, http.StatusOK, code, text)
}

// startNATS returns the URL of a server on loopback.
func startNATS(t testing.TB) string {
	s, err := natsserver.Start(t.TempDir(), 0, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s.ClientURL()
}

func connect(t testing.TB, url string) *nats.Conn {
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}
