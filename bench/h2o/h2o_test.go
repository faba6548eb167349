package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuestionsHaveTheirSizes(t *testing.T) {
	var out strings.Builder
	b := benchmark{rows: 20_000, alone: true, out: &out}
	require.NoError(t, b.run(t.Context()))
	require.Equal(t, 2+15, strings.Count(out.String(), "\n"))
	for _, want := range []string{"by id1 | 100 |", "two v3 by id6 | 400 |", "medium left on id2 | 20000 |", "big inner on id3 | 18000 |"} {
		require.Contains(t, out.String(), want)
	}
}

func TestAnswersAreThoseOfDuckDB(t *testing.T) {
	python := os.Getenv("WEIR_PYTHON")
	if python == "" {
		t.Skip("WEIR_PYTHON does not name a Python that has polars and duckdb")
	}
	b := benchmark{rows: 20_000, python: python, out: new(strings.Builder)}
	require.NoError(t, b.run(t.Context()))
	require.Len(t, b.ratios, 15)
}
