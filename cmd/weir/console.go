package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir/weir/pipeline"
)

// progressPeriod is also how long a run takes before it shows any progress.
const progressPeriod = 200 * time.Millisecond

// console keeps rows, warnings and the progress bar out of each other's way.
type console struct {
	out, err                     io.Writer
	outIsTerminal, showsProgress bool

	mu  sync.Mutex
	bar *progressbar.ProgressBar // while it is on the screen
}

func newConsole(cmd *cobra.Command, quiet bool) *console {
	c := &console{out: cmd.OutOrStdout(), err: cmd.ErrOrStderr()}
	c.outIsTerminal, c.showsProgress = isTerminal(c.out), isTerminal(c.err) && !quiet
	return c
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printText writes a command's whole output.
func printText(cmd *cobra.Command, text string) error {
	if _, err := io.WriteString(cmd.OutOrStdout(), text); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return errNobodyReads
}

// printable escapes what could steer a terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, c := range text {
		if c != '\n' && c != '\t' && unicode.IsControl(c) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		} else {
			safe.WriteRune(c)
		}
	}
	return safe.String()
}

func (c *console) warnf(format string, args ...any) {
	fmt.Fprintln(c.stderr(), "weir:", printable(fmt.Sprintf(format, args...)))
}

func (c *console) stderr() io.Writer { return screen{c, c.err} }

func (c *console) stdout() io.Writer {
	if c.outIsTerminal {
		return screen{c, c.out}
	}
	return c.out
}

// screen is a writer that first takes the progress bar away.
type screen struct {
	*console
	w io.Writer
}

func (s screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clear()
	return s.w.Write(p)
}

func (c *console) clear() {
	if c.bar != nil {
		_ = c.bar.Clear() // decoration is not worth an error
		c.bar = nil
	}
}

// showProgress draws a bar on a terminal until hide is called.
func (c *console) showProgress(r *pipeline.Runner) (hide func()) {
	if !c.showsProgress {
		return func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		var bar *progressbar.ProgressBar
		for tick := time.Tick(progressPeriod); ; {
			select {
			case <-done:
				return
			case <-tick:
			}
			rows, read, total := progressOf(r)
			c.mu.Lock()
			if bar == nil {
				bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.err), progressbar.OptionSetWidth(30),
					progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(total > 0))
			}
			c.bar = bar
			bar.Describe(fmt.Sprintf("%d rows", rows))
			_ = bar.Set64(read)
			c.mu.Unlock()
		}
	})
	return func() {
		close(done)
		drawing.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.clear()
	}
}

// progressOf returns the rows and the bytes read so far, and the bytes in all, or
// -1 if an input does not say where it is.
func progressOf(r *pipeline.Runner) (rows, read, total int64) {
	known := true
	for _, in := range r.Inputs() {
		if n, err := r.Graph().Node(in.Name()); err == nil {
			rows += n.Stats().In
		}
		at, size, ok := in.Progress()
		read, total, known = read+at, total+size, known && ok
	}
	if !known {
		return rows, rows, -1
	}
	return rows, read, total + 1 // a bar that is full can no longer be cleared
}
