package main

import (
	"bufio"
	"context"
	"fmt"
	"image/png"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const copyPipeline = `-- copy.yaml --
sources:
  feed: {file: "-", columns: {n: LONG}}
`

// numbers returns a CSV file with one column.
func numbers(from, to, step int) string {
	text := []byte("n\n")
	for n := from; n < to; n += step {
		text = fmt.Appendln(text, n)
	}
	return string(text)
}

// piped is a command that is running between two pipes.
type piped struct {
	in     *io.PipeWriter
	out    *bufio.Reader
	status chan int
}

func startPiped(ctx context.Context, command string) piped {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	p := piped{in, bufio.NewReader(out), make(chan int, 1)}
	go func() {
		p.status <- execute(ctx, strings.Fields(command), stdin, stdout, io.Discard)
		_ = stdout.Close()
	}()
	return p
}

// exchange writes to the command, and waits for lines from it.
func (p piped) exchange(t *testing.T, send string, want ...string) {
	t.Helper()
	_, err := io.WriteString(p.in, send)
	require.NoError(t, err)
	for _, line := range want {
		got, err := p.out.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, line, strings.TrimSpace(got))
	}
}

func TestRowsOfASlowPipeComeOutAsTheyArrive(t *testing.T) {
	for _, flags := range []string{"", "--format table", "--workers 2"} {
		unpack(t, `-- merge.yaml --
sources:
  slow: {file: "-", columns: {n: LONG}}
  file: {file: file.csv}
steps:
  - {name: both, from: [slow, file], merge: {using: n}}
  - {name: out, select: n}
-- file.csv --
`+numbers(2, 7, 2))
		p := startPiped(t.Context(), "run merge.yaml "+flags)
		p.exchange(t, "n\n1\n", "n", "1")
		p.exchange(t, "5\n", "2", "4", "5")
		require.NoError(t, p.in.Close())
		rest, err := io.ReadAll(p.out)
		require.NoError(t, err)
		require.Equal(t, "6\n", string(rest))
		require.Zero(t, <-p.status)
	}
}

func TestInterruptionEndsTheWaitAndWritesNothing(t *testing.T) {
	for _, afterARow := range []bool{false, true} {
		unpack(t, copyPipeline)
		ctx, interrupt := context.WithCancel(t.Context())
		p := startPiped(ctx, "run copy.yaml --print feed --out feed=out.csv --save state")
		if afterARow {
			p.exchange(t, "n\n1\n", "n", "1")
		}
		interrupt()
		require.Equal(t, exitInterrupted, <-p.status)
		require.Equal(t, []string{"copy.yaml"}, listFiles(t))
		require.NoError(t, p.in.Close())
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestAClosedPipeEndsOnlyThePrinting(t *testing.T) {
	unpack(t, copyPipeline)
	rows := numbers(0, 10_000, 1)
	for _, command := range []string{
		"run copy.yaml", "run copy.yaml --format table", "run copy.yaml --format arrows", "check copy.yaml", "graph copy.yaml", "schema -",
		"run -q copy.yaml --print feed --out feed=out.csv",
	} {
		var stderr strings.Builder
		require.Zero(t, execute(t.Context(), strings.Fields(command), strings.NewReader(rows), closedPipe{}, &stderr), "%s: %s", command, &stderr)
		require.Empty(t, stderr.String(), command)
	}
	require.Equal(t, rows, readFile(t, "out.csv"))
}

func TestAMergeOfLongFilesHoldsFewRows(t *testing.T) {
	const rows = 30_000
	for name, b := range map[string]struct{ file, step string }{
		"alternating":    {numbers(1, 2*rows, 2), "select: n"},
		"starts late":    {numbers(10*rows, 10*rows+5, 1), "select: n"},
		"ends early":     {numbers(0, 5, 1), "select: n"},
		"mostly dropped": {numbers(0, 2*rows, 1), "filter: n > 59000"},
		"computed":       {numbers(0, rows, 1), "select: {n: n * 7}"},
	} {
		t.Run(name, func(t *testing.T) {
			unpack(t, fmt.Sprintf(`-- p.yaml --
sources: {a: {file: a.csv}, raw: {file: b.csv}}
steps:
  - {name: b, from: raw, %s}
  - {name: joined, from: [a, b], asof: {time: n, maxBuffered: 5000}}
  - {name: merged, from: [a, b], merge: {using: n, label: side, maxBuffered: 5000}}
-- a.csv --
%s-- b.csv --
%s`, b.step, numbers(0, 2*rows, 2), b.file))
			merged := mustRun(t, "run p.yaml --strict")
			require.Equal(t, rows, strings.Count(merged, ",a\n"))
			require.Equal(t, merged, mustRun(t, "run p.yaml --strict --batch-rows 333 --workers 3"))
		})
	}
}

func TestMemoryBudgetNamesTheLargestNode(t *testing.T) {
	unpack(t, copyPipeline+"steps: [{name: everything, status: {key: n}}]\n")
	var stderr strings.Builder
	args := strings.Fields("run -q copy.yaml --memory 50kB")
	require.Equal(t, exitFailed, execute(t.Context(), args, strings.NewReader(numbers(0, 20_000, 1)), io.Discard, &stderr))
	require.Regexp(t, "everything: .*memory budget.* of 50000 allowed", stderr.String())
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]byteSize{
		"4096": 4096, "500MB": 500e6, "1.5 GiB": 3 << 29, "2g": 2e9,
		"": 0, "0": 0, "-1MB": 0, "1mm": 0, "NaN": 0, "1e30": 0,
	} {
		var got byteSize
		require.Equal(t, want == 0, got.Set(text) != nil, text)
		require.Equal(t, want, got, text)
	}
}

func TestALinkToAnInputIsNotOverwritten(t *testing.T) {
	unpack(t, copyPipeline+"-- in.csv --\nn\n1\n")
	require.NoError(t, os.Symlink("in.csv", "link.csv"))
	file, err := os.Open("in.csv")
	require.NoError(t, err)
	for _, command := range []string{"run copy.yaml --in feed=in.csv --out feed=link.csv", "run copy.yaml --out feed=in.csv"} {
		var stderr strings.Builder
		require.Equal(t, exitFailed, execute(t.Context(), strings.Fields(command), file, io.Discard, &stderr))
		require.Contains(t, stderr.String(), "would overwrite the input of feed")
	}
	require.NoError(t, file.Close())
}

func TestPlotShowsTheCorrectedMetricsByKey(t *testing.T) {
	folder := t.TempDir()
	mustRun(t, fmt.Sprintf("run ../../examples/pipeline/bars.yaml --strict --out bars=%[1]s/a.svg --out bars=%[1]s/a.PNG --out tagged=%[1]s/b.svg", folder))
	bars, trades := readFile(t, folder+"/a.svg"), readFile(t, folder+"/b.svg")
	for _, text := range []string{"ALDER", "BIRCH", "CEDAR", "vwap", "volume", "49", "15:00", "2026-01-15, UTC"} {
		require.Contains(t, bars, ">"+text+"<")
	}
	require.NotContains(t, bars, ">200<", "the wrong prices would stretch the axis")
	require.Contains(t, trades, ">price<")
	require.NotContains(t, trades, ">id<")
	_, err := png.Decode(strings.NewReader(readFile(t, folder+"/a.PNG")))
	require.NoError(t, err)
}

func TestMessagesCannotSteerATerminal(t *testing.T) {
	require.Equal(t, "a\\x1b[2J\\r\nb é", printable("a\x1b[2J\r\nb é"))
}
