package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

// Flags are promised for good: the list may gain lines, but none may change or go.
func TestFlagsStayAsPromised(t *testing.T) {
	const golden = "testdata/flags.golden"
	var got strings.Builder
	commands := newRoot().Commands()
	for _, cmd := range commands {
		commands = append(commands, cmd.Commands()...)
	}
	for _, cmd := range commands {
		fmt.Fprintln(&got, strings.TrimPrefix(cmd.CommandPath(), "weir "))
		flags := cmd.Flags()
		flags.SortFlags = true
		flags.VisitAll(func(f *pflag.Flag) {
			short := ""
			if f.Shorthand != "" {
				short = " -" + f.Shorthand
			}
			fmt.Fprintf(&got, "  --%s%s %s %q\n", f.Name, short, f.Value.Type(), f.DefValue)
		})
	}
	if *update {
		writeFile(t, golden, got.String())
	}
	require.Equal(t, readFile(t, golden), got.String(), "after adding a flag, run this test with -update")
}
