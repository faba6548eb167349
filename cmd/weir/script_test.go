package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// TestScripts replays each testdata/*.txt: a transcript, then files that each start
// with "-- name --". In the transcript, "# " starts a comment and "$ " a command:
// weir (with "< FILE" last for its standard input), cat or ls. The other lines are
// what the command prints, with "! " before standard error.
//
// Every script must give the same transcript at several batch sizes and worker counts.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		path, err := filepath.Abs(path)
		require.NoError(t, err)
		for _, flags := range []string{"", "--batch-rows=1", "--batch-rows=2 --workers=3"} {
			t.Run(filepath.Base(path)+flags, func(t *testing.T) {
				script := readFile(t, path)
				want := unpack(t, script)
				got := replay(t, want, strings.Fields(flags))
				if *update && flags == "" {
					writeFile(t, path, got+script[len(want):])
					return
				}
				require.Equal(t, want, got)
			})
		}
	}
}

var fileMarker = regexp.MustCompile(`(?m)^-- (.+) --\n`)

// unpack moves to a new folder with the script's files, and returns what is before them.
func unpack(t *testing.T, script string) string {
	t.Chdir(t.TempDir())
	parts := fileMarker.Split(script, -1)
	for i, marker := range fileMarker.FindAllStringSubmatch(script, -1) {
		writeFile(t, marker[1], parts[i+1])
	}
	return parts[0]
}

func replay(t *testing.T, transcript string, runFlags []string) string {
	var got strings.Builder
	for line := range strings.Lines(transcript) {
		command, isCommand := strings.CutPrefix(line, "$ ")
		if isCommand || strings.HasPrefix(line, "# ") {
			got.WriteString(line)
		}
		if isCommand {
			got.WriteString(perform(t, strings.Fields(command), runFlags))
		}
	}
	return got.String()
}

func perform(t *testing.T, words, runFlags []string) string {
	switch words[0] {
	case "cat":
		return readFile(t, words[1])
	case "ls":
		return strings.Join(listFiles(t), " ") + "\n"
	}
	args, stdin := words[1:], ""
	if at := slices.Index(args, "<"); at >= 0 {
		args, stdin = args[:at], readFile(t, args[at+1])
	}
	if args[0] == "run" {
		args = slices.Insert(args, 1, runFlags...)
	}
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	for line := range strings.Lines(stderr.String()) {
		stdout.WriteString(strings.TrimRight("! "+line, " \n") + "\n")
	}
	if status != 0 {
		fmt.Fprintf(&stdout, "[exit %d]\n", status)
	}
	return stdout.String()
}

// mustRun returns what a command that succeeds prints.
func mustRun(t *testing.T, command string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	require.Zero(t, execute(t.Context(), strings.Fields(command), strings.NewReader(""), &stdout, &stderr), "%s", &stderr)
	return stdout.String()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func listFiles(t *testing.T) []string {
	t.Helper()
	names, err := filepath.Glob("*")
	require.NoError(t, err)
	return names
}
