package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCorrectionLeavesNoTrace(t *testing.T) {
	tables := func(slip float64) (before, after string) {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, slip))
		parts := strings.Split(out.String(), "\n\n")
		return strings.TrimSpace(parts[1]), strings.TrimSpace(parts[3])
	}
	clean, _ := tables(0)
	require.Len(t, strings.Split(clean, "\n"), 6)
	before, after := tables(10)
	require.NotEqual(t, clean, before)
	require.Equal(t, clean, after)
}
