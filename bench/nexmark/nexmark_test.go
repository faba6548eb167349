package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// testTurns cross midnight, and so the end of a window.
const testTurns = 24

func load(t testing.TB, turns int, names ...string) (events, []query) {
	all, err := generate(turns)
	require.NoError(t, err)
	queries, err := loadQueries(names)
	require.NoError(t, err)
	return all, queries
}

func TestEveryQueryGivesRows(t *testing.T) {
	all, queries := load(t, 2)
	require.Len(t, queries, 23)
	for _, q := range queries {
		result, err := q.result(t.Context(), all)
		require.NoError(t, err, q.name)
		rows, err := table.Concat(result)
		require.NoError(t, err)
		assert.NotZero(t, rows.Len(), q.name)
	}
}

func TestResultsAreDuckDBs(t *testing.T) {
	python := os.Getenv("WEIR_PYTHON")
	if python == "" {
		t.Skip("this test needs a Python with duckdb, polars and pyarrow in $WEIR_PYTHON")
	}
	all, queries := load(t, testTurns)
	c, err := startChecker(t.Context(), python, all)
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Close()) }()
	for _, q := range queries {
		result, err := q.result(t.Context(), all)
		require.NoError(t, err, q.name)
		_, err = c.check(q, result)
		assert.NoError(t, err, q.name)
	}
	dollars, err := queries[0].result(t.Context(), all)
	require.NoError(t, err)
	_, err = c.check(queries[1], dollars)
	assert.ErrorContains(t, err, "weir lacks", "a wrong result is noticed")
}

func TestTheLogHasAFileForEachMinute(t *testing.T) {
	all, queries := load(t, testTurns, logQuery)
	folder := t.TempDir()
	require.NoError(t, queries[0].timed(t.Context(), all, folder))
	for name, want := range map[string]int{"2026-01-05T2359.csv": 92_000, "2026-01-06T0000.csv": 18_400} {
		rows, err := tableio.ReadFile(filepath.Join(folder, name), tableio.Options{})
		require.NoError(t, err)
		assert.Equal(t, want, rows.Len())
	}
}

// BenchmarkQueries is for profiles.
func BenchmarkQueries(b *testing.B) {
	all, queries := load(b, 200)
	for _, q := range queries {
		b.Run(q.name, func(b *testing.B) {
			folder := b.TempDir()
			for b.Loop() {
				require.NoError(b, q.timed(b.Context(), all, folder))
			}
		})
	}
}
