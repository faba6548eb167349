package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const saverVariable = "WEIR_TEST_KEEP_SAVING"

// Each run adds one to the count of every key, so in a whole checkpoint all agree.
func TestKilledDuringSaves(t *testing.T) {
	const keys, kills = 5000, 10
	if os.Getenv(saverVariable) != "" {
		for {
			mustRun(t, "run count.yaml --load state --save state")
		}
	}
	self, err := os.Executable()
	require.NoError(t, err)
	unpack(t, `-- count.yaml --
sources:
  feed: {file: keys.csv, columns: {n: LONG}}
steps:
  - {name: counted, reactive: {key: n, metrics: {runs: cumcount(n)}}}
-- none.csv --
n
-- keys.csv --
`+numbers(0, keys, 1))
	mustRun(t, "run count.yaml --save state")

	random, runs, midSave := rand.New(rand.NewPCG(1, 2)), 1, 0
	for round := 0; midSave < kills; round++ {
		require.Less(t, round, 50*kills, "too few kills came during a save")
		saver := exec.CommandContext(t.Context(), self, "-test.run=^TestKilledDuringSaves$")
		saver.Env, saver.Stdout = append(os.Environ(), saverVariable+"=1"), os.Stderr
		require.NoError(t, saver.Start())
		for deadline := time.Now().Add(time.Minute); !isSaving(); {
			require.True(t, time.Now().Before(deadline), "no save began")
		}
		if round%2 == 1 {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		}
		require.NoError(t, saver.Process.Kill())
		require.Error(t, saver.Wait())
		if isSaving() {
			midSave++
		}
		for _, leftover := range unfinishedFiles() {
			require.NoError(t, os.Remove(leftover))
		}

		state := mustRun(t, "run count.yaml --load state --in feed=none.csv --print counted.state")
		saved, err := strconv.Atoi(state[strings.LastIndex(state, ",")+1 : len(state)-1])
		require.NoError(t, err)
		require.GreaterOrEqual(t, saved, runs)
		require.Equal(t, keys, strings.Count(state, ","+strconv.Itoa(saved)+"\n"))
		runs = saved
	}
}

func unfinishedFiles() []string {
	names, _ := filepath.Glob(".*")
	return names
}

func isSaving() bool {
	for _, name := range unfinishedFiles() {
		if info, err := os.Stat(name); err == nil && info.Size() > 0 {
			return true
		}
	}
	return false
}
