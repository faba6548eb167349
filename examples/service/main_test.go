package main

import (
	"iter"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// signals starts the service once for each stop, and feeds it up to that offset.
func signals(t *testing.T, stops ...int64) string {
	t.Helper()
	var out strings.Builder
	checkpoint := filepath.Join(t.TempDir(), "service.state")
	var previous int64
	for _, stop := range stops {
		messages := func(after int64) iter.Seq2[int64, trade] {
			require.Equal(t, previous, after, "where it resumes")
			return func(yield func(int64, trade) bool) {
				for offset := after + 1; offset <= stop && yield(offset, message(offset)); offset++ {
					previous = offset
				}
			}
		}
		require.NoError(t, serve(t.Context(), messages, checkpoint, &out))
	}
	return out.String()
}

func TestRestartsGiveTheSignalsOfAnUnbrokenRun(t *testing.T) {
	unbroken := signals(t, 8000)
	require.Contains(t, unbroken, "NEW")
	require.Contains(t, unbroken, "DELETE", "a correction withdraws a signal")
	require.Equal(t, unbroken, signals(t, 1, 444, 1000, 2517, 2518, 4203, 6789, 8000))
}
