//go:build unix

package service

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// With the first set, the test binary serves the site in that folder.
const (
	siteVariable       = "WEIR_TEST_SITE"
	checkpointVariable = "WEIR_TEST_CHECKPOINT_EVERY"
	fileLimitVariable  = "WEIR_TEST_FILE_LIMIT"
)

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
	if limit, _ := strconv.ParseUint(os.Getenv(fileLimitVariable), 10, 64); limit > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	p, err := pipeline.Load(filepath.Join(folder, "test.yaml"))
	if err != nil {
		return err
	}
	every, _ := time.ParseDuration(os.Getenv(checkpointVariable))
	s, err := Open(ctx, p, Config{Data: filepath.Join(folder, "state"), SkipFiles: true, CheckpointEvery: every, HTTP: HTTPConfig{Listen: "127.0.0.1:0"}})
	if err != nil {
		return err
	}
	fmt.Println(s.URL())
	return s.Run(ctx)
}

// process is a service in a process of its own.
type process struct {
	*exec.Cmd
	url  func() string // "" if it died before it listened
	wait func() error
}

func (s *site) spawn(env ...string) *process {
	self, err := os.Executable()
	require.NoError(s, err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(append(os.Environ(), siteVariable+"="+s.folder), env...), &s.log
	_, err = cmd.StdinPipe()
	require.NoError(s, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, cmd.Start())
	p := &process{cmd, sync.OnceValue(func() string {
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		return strings.TrimSpace(line)
	}), sync.OnceValue(cmd.Wait)}
	s.Cleanup(func() {
		p.kill()
		assert.NotContains(s, s.log.String(), "DATA RACE")
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may be gone already
	_ = p.wait()
}

func (s *site) terminate(p *process) {
	require.NoError(s, p.Process.Signal(syscall.SIGTERM))
	require.NoError(s, p.wait(), "%s", &s.log)
}

const tradesPipeline = `
sources:
  in: {file: trades.arrows, columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, price: DOUBLE, size: LONG}}
steps:
  - {name: tagged, status: {key: id, time: time, ttl: 3m}}
  - name: bars
    timeseries: {time: time, key: sym, size: 1m, retain: 1m, metrics: {high: max(price), vwap: "wavg(price, size)", trades: count()}}
  - {name: market, from: tagged, timeseries: {time: time, size: 10s, retain: 1m, metrics: {volume: sum(size)}}}
`

// market makes trades of 500 symbols, 10 ms apart. One in fifty corrects an earlier one, sometimes too late.
type market struct {
	random *rand.Rand
	next   int64
}

func newMarket() *market { return &market{random: rand.New(rand.NewPCG(1, 2))} }

func (m *market) batch(t testing.TB, n int) table.Batch {
	ids, syms, times, prices, sizes := make([]int64, n), make([]string, n), make([]time.Time, n), make([]float64, n), make([]int64, n)
	for i := range n {
		ids[i] = m.next
		if m.random.IntN(50) == 0 {
			ids[i] = max(m.next-m.random.Int64N(12_000), 0)
		} else {
			m.next++
		}
		syms[i], times[i] = "S"+strconv.Itoa(int(ids[i]*7919%500)), time.UnixMilli(1_767_600_000_000+10*ids[i])
		prices[i], sizes[i] = float64(10_000+m.random.IntN(500))/100, 1+m.random.Int64N(900)
	}
	b, err := table.FromSlices(table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE, size LONG"), ids, syms, times, prices, sizes)
	require.NoError(t, err)
	return b
}

var contentTypes = map[tableio.Format]string{
	tableio.ArrowStream: "application/vnd.apache.arrow.stream", tableio.JSONLines: "application/x-ndjson", tableio.CSV: "text/csv",
}

// postUntilStored does what a client should: it sends the same body under the same key until the answer is 200.
func postUntilStored(t testing.TB, url func() string, key int, format tableio.Format, body string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		code, answer, err := request(http.DefaultClient, http.MethodPost, url()+"/sources/in", strings.NewReader(body),
			"Content-Type", contentTypes[format], "Idempotency-Key", strconv.Itoa(key))
		if err == nil && code == http.StatusOK {
			return
		}
		if err == nil && code != http.StatusTooManyRequests && code != http.StatusServiceUnavailable || time.Now().After(deadline) {
			t.Fatal(code, answer, err)
		}
	}
}

func TestKilledAtRandomTheFilesEqualThoseOfARun(t *testing.T) {
	posts, kills, most := 60, 25, 10_000
	if isRacing() {
		posts, kills, most = 30, 8, 3000
	}
	outputs := map[string]string{"tagged": "arrow", "bars": "parquet", "market": "csv", "market.rejected": "jsonl"}
	text := tradesPipeline + "sinks:\n"
	for output, format := range outputs {
		text += fmt.Sprintf("  - {from: %s, folder: %[1]s, format: %s, every: 30ms}\n", output, format)
	}
	s, market, random := newSite(t, text), newMarket(), rand.New(rand.NewPCG(3, 4))

	// A kill comes a random time after each start, and the posts wait for their share of kills.
	var current atomic.Pointer[process]
	var killed atomic.Int64
	var killing sync.WaitGroup
	defer killing.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	current.Store(s.spawn(checkpointVariable + "=70ms"))
	killing.Go(func() {
		random := rand.New(rand.NewPCG(5, 6))
		for longest := 200 * time.Millisecond; ; longest += 10 * time.Millisecond { // so a slow machine gets through too
			if random.IntN(5) > 0 { // else it may die while it recovers
				current.Load().url()
			}
			if !sleep(ctx, time.Duration(random.Int64N(int64(longest)))) {
				return
			}
			current.Load().kill()
			assert.Equal(t, -1, current.Load().ProcessState.ExitCode(), "%s", &s.log)
			current.Store(s.spawn(checkpointVariable + "=70ms"))
			killed.Add(1)
		}
	})
	all := table.New(market.batch(t, 0).Schema())
	for i := range posts {
		format, rows := []tableio.Format{tableio.ArrowStream, tableio.JSONLines, tableio.CSV}[i%3], 1+random.IntN(most)
		if format == tableio.ArrowStream {
			rows *= 8 // several messages
		}
		b := market.batch(t, rows)
		require.NoError(t, all.Append(b))
		body := encode(t, b, format)
		for killed.Load() < int64(i*kills/posts) {
			time.Sleep(time.Millisecond)
		}
		postUntilStored(t, func() string { return current.Load().url() }, i, format, body)
	}
	stop()
	killing.Wait()
	current.Load().url()
	s.terminate(current.Load())
	t.Logf("%d rows, %d kills", all.Len(), killed.Load())

	require.NoError(t, tableio.WriteFile(s.path("trades.arrows"), all, tableio.WriteOptions{}))
	p, err := pipeline.Load(s.path("test.yaml"))
	require.NoError(t, err)
	runner, err := p.Open(t.Context(), pipeline.RunConfig{KeepOpen: true})
	require.NoError(t, err)
	defer runner.Close()
	want := map[string]*table.Table{}
	for output := range outputs {
		stream, err := runner.Graph().Stream(output)
		require.NoError(t, err)
		want[output] = stream.Table()
	}
	require.NoError(t, runner.Run())
	for output, rows := range want {
		require.NotZero(t, rows.Len(), output)
		requireSameRows(t, output, rows, s.readFolder(output, rows.Schema()))
	}
}

func (s *site) readFolder(folder string, schema *table.Schema) *table.Table {
	paths, err := filepath.Glob(filepath.Join(s.path(folder), "[^.]*"))
	require.NoError(s, err)
	all := table.New(schema)
	for _, path := range paths {
		in, err := pipeline.Source{File: path, Options: tableio.Options{Schema: schema}}.Open(s.Context(), pipeline.RunConfig{})
		require.NoError(s, err)
		require.NoError(s, table.Copy(all, in))
		require.NoError(s, in.Close())
	}
	return all
}

func requireSameRows(t *testing.T, name string, want, got table.Rows) {
	a, err := table.Concat(want)
	require.NoError(t, err)
	b, err := table.Concat(got)
	require.NoError(t, err)
	require.Equal(t, a.Len(), b.Len(), name)
	for i, v := range a.Columns() {
		for row := range a.Len() {
			if !v.Same(row, b.Columns()[i], row) {
				t.Fatalf("row %d of %s is\n%v, not\n%v", row, name, b.Slice(row, row+1), a.Slice(row, row+1))
			}
		}
	}
}

func TestKilledWhileFollowingAndRotating(t *testing.T) {
	const rounds, rows = 8, 20_000
	s, random, numbers := newSite(t, followPipeline), rand.New(rand.NewPCG(7, 8)), upTo(rounds*rows)
	for round := range rounds {
		if round%3 == 0 {
			_ = os.Rename(s.path("in.csv"), s.path(fmt.Sprint("in.csv.", round))) // at first there is none
			s.write("in.csv", "n,note\n")
		}
		s.appendTo("in.csv", strings.Join(numbers[round*rows:][:rows], ",a\n")+",a\n")
		p := s.spawn(checkpointVariable + "=50ms")
		p.url()
		if round == 0 { // it knows nothing of a file that it has never read
			s.awaitRows("out", numbers[:rows]...)
		}
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		p.kill()
	}
	p := s.spawn()
	eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, len(s.rows("out")), len(numbers)) })
	s.terminate(p)
	assert.True(t, strings.Join(numbers, " ") == strings.Join(s.rows("out"), " "), "%s", &s.log)
}

func TestADiskThatRefusesWritesEndsTheServiceAndLosesNothing(t *testing.T) {
	s := newSite(t, copyPipeline)
	p, acknowledged := s.spawn(fileLimitVariable+"=1000000"), 0
	body := "n\n" + strings.Join(upTo(10_000), "\n")
	for ; ; acknowledged++ {
		if code, _, _ := request(http.DefaultClient, http.MethodPost, p.url()+"/sources/in", strings.NewReader(body), "Content-Type", "text/csv"); code != http.StatusOK {
			break
		}
	}
	require.Error(t, p.wait())
	require.Contains(t, s.log.String(), "the data folder cannot be written")
	s.start(Config{}).stop()
	require.NotZero(t, acknowledged)
	assert.Contains(t, []int{10_000 * acknowledged, 10_000 * (acknowledged + 1)}, len(s.rows("out")))
}

// Memory and disk rise and fall with each checkpoint, so their peaks are compared. Rows are
// wide, so that the first tenth of the input, 80 MB, takes two rounds of trimming.
func TestMemoryAndDiskAreFlatOverTenTimesTheInput(t *testing.T) {
	if isRacing() {
		t.Skip("the race detector has memory of its own")
	}
	const rows, tenth = 4000, 20
	text := strings.Replace(tradesPipeline, "size: LONG", "size: LONG, note: STRING", 1)
	text = strings.Replace(text, "steps:", "steps:\n  - {name: narrow, select: [id, sym, time, price, size]}", 1)
	s, market := newSite(t, text+"sinks: [{from: tagged, folder: out, format: arrows, every: 100ms}]"), newMarket()
	notes := column.Strings(slices.Repeat([]string{strings.Repeat("x", 1000)}, rows))
	schema := table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE, size LONG, note STRING")
	p := s.spawn()
	var memory, disk [10]int
	for i := range 10 * tenth {
		b, err := table.NewBatch(schema, append(market.batch(t, rows).Columns(), notes)...)
		require.NoError(t, err)
		postUntilStored(t, p.url, i, tableio.ArrowStream, encode(t, b, tableio.ArrowStream))
		for metric(t, p, "weir_partition_lag_messages{") > 16 { // the backlog has a limit of its own
			time.Sleep(5 * time.Millisecond)
		}
		memory[i/tenth] = max(memory[i/tenth], int(metric(t, p, "go_memstats_heap_inuse_bytes ")/1e6))
		disk[i/tenth] = max(disk[i/tenth], int(folderBytes(s.path("state"))/1e6))
	}
	s.terminate(p)
	t.Logf("peak MB in each tenth: heap %v, disk %v", memory, disk)
	assert.Less(t, memory[9], 2*memory[0])
	assert.Less(t, disk[9], 2*disk[0])
}

func metric(t testing.TB, p *process, prefix string) float64 {
	_, text, err := request(http.DefaultClient, http.MethodGet, p.url()+"/metrics", nil)
	require.NoError(t, err)
	_, rest, found := strings.Cut(text, "\n"+prefix)
	if !found {
		return 0
	}
	line, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
	require.NoError(t, err)
	return value
}

func folderBytes(folder string) (total float64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if err != nil {
			return nil //nolint:nilerr // as above
		}
		if info, err := entry.Info(); err == nil {
			total += float64(info.Size())
		}
		return nil
	})
	return total
}
