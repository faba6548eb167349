//go:build unix

package cluster

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// With these set, the test binary is a worker.
const (
	serverVariable = "WEIR_TEST_SERVER"
	graphVariable  = "WEIR_TEST_GRAPH"
)

func TestMain(m *testing.M) {
	url := os.Getenv(serverVariable)
	if url == "" {
		os.Exit(m.Run())
	}
	if err := work(url); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// work runs a worker until SIGTERM, and prints how many partitions it has whenever that changes.
func work(url string) error {
	go func() { // a test that dies closes the pipe
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	conn, err := dial(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	j, err := Open(ctx, conn, Config{Name: "test"})
	if err != nil {
		return err
	}
	config := tradesConfig()
	config.Lease, config.CheckpointEvery = 2*testLease, 700*time.Millisecond
	if os.Getenv(graphVariable) == "bars" {
		config = barsConfig()
	}
	w, err := j.Worker(ctx, config)
	if err != nil {
		return err
	}
	go func() {
		for held := 0; ; time.Sleep(5 * time.Millisecond) {
			if now := len(w.Partitions()); now != held {
				held = now
				fmt.Println(held)
			}
		}
	}()
	return w.Run(ctx)
}

// process is a worker in a process of its own.
type process struct {
	cmd    *exec.Cmd
	held   atomic.Int64
	exited chan struct{}
	err    error // once exited
}

func startProcess(t testing.TB, url, graph string) *process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{cmd: exec.Command(self), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), serverVariable+"="+url, graphVariable+"="+graph)
	var log bytes.Buffer
	p.cmd.Stderr = &log
	_, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := p.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			held, _ := strconv.ParseInt(lines.Text(), 10, 64)
			p.held.Store(held)
		}
		p.err = p.cmd.Wait()
		p.held.Store(0)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() || p.cmd.ProcessState.ExitCode() > 0 || bytes.Contains(log.Bytes(), []byte("DATA RACE")) {
			t.Errorf("worker %d: %v\n%s", p.cmd.Process.Pid, p.err, &log)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be gone already
	<-p.exited
}

func (p *process) signal(t testing.TB, s syscall.Signal) {
	require.NoError(t, p.cmd.Process.Signal(s))
}

// waitUntilShared waits until the workers run all partitions, in equal shares.
func waitUntilShared(t testing.TB, j *Job, workers ...*process) {
	t.Helper()
	waitFor(t, fmt.Sprintf("%d workers share the partitions", len(workers)), func() bool {
		for _, w := range workers {
			if int(w.held.Load()) != j.settings.Partitions/len(workers) {
				return false
			}
		}
		return true
	})
}
