// Command weir runs pipeline files. See docs/command.md, or weir --help.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFailed      = 1
	exitInterrupted = 130
)

func main() {
	// Asking for SIGPIPE turns it into a failed write, so that unfinished files are removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// execute runs the command and returns its exit status. ctx ends on Ctrl-C.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil, errors.Is(err, errNobodyReads):
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "weir: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(stderr, "weir:", printable(strings.TrimSpace(err.Error())))
		return exitFailed
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Run streaming pipelines whose results stay exact under corrections",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newRunCommand(),
		newQueryCommand(),
		newCheckCommand(),
		newGraphCommand(),
		newSchemaCommand(),
		newServeCommand(),
		newServerCommand(),
		newPublishCommand(),
		newWorkerCommand(),
		newTailCommand(),
		newJobCommand(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}

// oneFile is for a command whose only argument is a file.
func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("want one file, not %d; usage: %s", len(args), cmd.UseLine())
	}
	return nil
}
