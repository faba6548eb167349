// Package peer runs the Python programs that weir is timed against, and times both sides alike.
//
// A benchmark embeds a script, and calls the script's functions through a [Session]. Tables go
// both ways as Arrow files in the session's folder. The script imports harness.py first, which
// sets the number of threads and has what scripts share, and ends with harness.serve(globals()).
package peer

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

//go:embed harness.py
var harness string

// PythonFlag defines -python, for [Config.Python].
func PythonFlag() *string {
	return flag.String("python", os.Getenv("WEIR_PYTHON"),
		"a Python that has the peers; by default $WEIR_PYTHON, or one that micromamba installs from conda-forge into the user's cache folder")
}

// install returns a Python that has the peers, which it fetches the first time.
func install(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "weir-peers")
	python := filepath.Join(prefix, "bin", "python")
	if exec.CommandContext(ctx, python, "-c", "import polars, duckdb, pyarrow, talib").Run() == nil {
		return python, nil
	}
	create := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge",
		"python=3.11", "polars=1.44", "python-duckdb=1.5", "pyarrow", "numpy", "ta-lib")
	create.Stdout, create.Stderr = os.Stderr, os.Stderr
	if err := create.Run(); err != nil {
		return "", fmt.Errorf("installing the peers with micromamba: %w; or pass -python", err)
	}
	return python, nil
}

// Config says what a session runs.
type Config struct {
	Python  string // the interpreter; if empty, one is installed
	Script  string // the program's text
	Threads int    // for Polars and DuckDB; default 1
	Timer   Timer  // how harness.best times
}

// Session is a running script.
type Session struct {
	// Folder is the script's working directory. Close removes it.
	Folder string

	command  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// Start runs the script in a new temporary folder.
func Start(ctx context.Context, c Config) (_ *Session, err error) {
	if c.Python == "" {
		if c.Python, err = install(ctx); err != nil {
			return nil, err
		}
	}
	s := new(Session)
	if s.Folder, err = os.MkdirTemp("", "weir-peers"); err != nil {
		return nil, err
	}
	if err := s.start(ctx, c); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.Folder))
	}
	return s, nil
}

func (s *Session) start(ctx context.Context, c Config) error {
	for name, text := range map[string]string{"harness.py": harness, "script.py": c.Script} {
		if err := os.WriteFile(filepath.Join(s.Folder, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	s.command = exec.CommandContext(ctx, c.Python, filepath.Join(s.Folder, "script.py"),
		strconv.Itoa(max(c.Threads, 1)), fmt.Sprint(c.Timer.Turn.Seconds()), strconv.FormatBool(c.Timer.CPU))
	s.command.Stderr = os.Stderr
	output, err := s.command.StdoutPipe()
	if err != nil {
		return err
	}
	s.replies = json.NewDecoder(output)
	if s.requests, err = s.command.StdinPipe(); err != nil {
		return err
	}
	return s.command.Start()
}

// Put writes rows as NAME.arrow, for harness.load.
func (s *Session) Put(name string, rows table.Rows) error {
	return tableio.WriteFile(filepath.Join(s.Folder, name+".arrow"), rows, tableio.WriteOptions{})
}

// Get reads the NAME.arrow that the script wrote.
func (s *Session) Get(name string) (*table.Table, error) {
	return tableio.ReadFile(filepath.Join(s.Folder, name+".arrow"), tableio.Options{})
}

// Call calls one of the script's functions, and decodes what it returns into reply, unless that
// is nil. Both ways go as JSON. An exception ends the script, with its traceback on standard error.
func (s *Session) Call(reply any, function string, args ...any) error {
	if reply == nil {
		reply = new(any)
	}
	err := json.NewEncoder(s.requests).Encode(append([]any{function}, args...))
	if err == nil {
		err = s.replies.Decode(reply)
	}
	if err != nil {
		return fmt.Errorf("the peers' script failed in %s: %w", function, err)
	}
	return nil
}

// Timed returns a contender for [Alternate] that calls a function which returns seconds.
func (s *Session) Timed(function string, args ...any) Contender {
	return func() (seconds float64, err error) {
		err = s.Call(&seconds, function, args...)
		return seconds, err
	}
}

// Close ends the script.
func (s *Session) Close() error {
	return errors.Join(s.requests.Close(), s.command.Wait(), os.RemoveAll(s.Folder))
}
