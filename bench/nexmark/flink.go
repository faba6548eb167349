package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weir/weir/table/tableio"
)

//go:embed Peer.java
var peerSource string

// flink is a running Peer.java.
type flink struct {
	command  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// installFlink returns the folder of Flink's jars, which it fetches the first time.
func installFlink(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "weir-flink")
	jars := filepath.Join(prefix, "lib", "python3.11", "site-packages", "pyflink", "lib")
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	create := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "python=3.11", "apache-flink=2.1.0")
	create.Stdout, create.Stderr = os.Stderr, os.Stderr
	if err := create.Run(); err != nil {
		return "", fmt.Errorf("installing Flink with micromamba: %w; or pass -flink", err)
	}
	return jars, nil
}

// startFlink writes the events and the queries to a folder, and runs the peer there.
func startFlink(ctx context.Context, jars, folder string, all events, queries []query) (f *flink, err error) {
	if jars == "" {
		if jars, err = installFlink(ctx); err != nil {
			return nil, err
		}
	}
	if jars, err = filepath.Abs(jars); err != nil {
		return nil, err
	}
	files := map[string]string{"Peer.java": peerSource}
	for _, q := range queries {
		files[q.name+".sql"] = q.flink
	}
	for name := range all {
		rows, err := all.table(name)
		if err != nil {
			return nil, err
		}
		files[name+".columns"] = rows.Schema().String()
		if err := tableio.WriteFile(filepath.Join(folder, name+".tsv"), rows, tableio.WriteOptions{}); err != nil {
			return nil, err
		}
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	java := func(program string, args ...string) *exec.Cmd {
		command := exec.CommandContext(ctx, program, append([]string{"-cp", filepath.Join(jars, "*") + string(filepath.ListSeparator) + "."}, args...)...)
		command.Dir, command.Stderr = folder, os.Stderr
		return command
	}
	if err := java("javac", "-proc:none", "Peer.java").Run(); err != nil {
		return nil, fmt.Errorf("compiling the peer, which needs a JDK 17 on the path: %w", err)
	}
	// One collector thread, as on one core, and room enough that it seldom runs. No query pays for first touching it.
	f = &flink{command: java("java", "-XX:+UseSerialGC", "-XX:InitialRAMPercentage=20", "-XX:MaxRAMPercentage=50", "-XX:+AlwaysPreTouch",
		"-XX:-UseDynamicNumberOfCompilerThreads",
		"-Djava.io.tmpdir="+folder, "-Dorg.apache.logging.log4j.level=OFF", "--add-opens=java.base/java.util=ALL-UNNAMED", "Peer")}
	replies, err := f.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	f.replies = bufio.NewReader(replies)
	if f.requests, err = f.command.StdinPipe(); err != nil {
		return nil, err
	}
	return f, f.command.Start()
}

func (f *flink) ask(what string, q query, percent int) (answer float64, err error) {
	if _, err = fmt.Fprintln(f.requests, what, q.name, percent); err == nil {
		_, err = fmt.Fscanln(f.replies, &answer)
	}
	if err != nil {
		return 0, fmt.Errorf("the Flink peer failed: %w", err)
	}
	return answer, nil
}

// seconds runs a query on a fifth of the events to warm it up, then on all.
func (f *flink) seconds(q query) (float64, error) {
	if _, err := f.ask("time", q, 20); err != nil {
		return 0, err
	}
	return f.ask("time", q, 100)
}

// checkCount returns an error unless the folded result has so many rows.
func (f *flink) checkCount(q query, want int) error {
	if q.name == arrivalQuery { // Flink's windows go by the real clock, and its last are never sent
		return nil
	}
	got, err := f.ask("count", q, 100)
	if err == nil && int(got) != want {
		err = fmt.Errorf("there are %d rows from Flink, and %d from DuckDB", int(got), want)
	}
	return err
}

func (f *flink) close() error { return errors.Join(f.requests.Close(), f.command.Wait()) }
