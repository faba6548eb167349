package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/workload"
)

func TestWorkloadsAgreeWithPlainGo(t *testing.T) {
	for _, w := range workload.All() {
		data, err := w.Generate(workload.Shape{Rows: 200_000})
		require.NoError(t, err)
		for workers := 1; workers <= 3; workers++ {
			require.NoError(t, w.Check(t.Context(), data, workers))
		}
	}
}

func TestShapesAgreeWithPlainGo(t *testing.T) {
	for _, w := range named("status", "bars") {
		for _, v := range variants(40_000) {
			data, err := w.Generate(v.shape)
			require.NoError(t, err)
			require.NoError(t, w.Check(t.Context(), data, 1), v.name)
		}
	}
}

// Doubling the rows may add a few allocations for each batch, and none for each row.
func TestNoAllocationPerRow(t *testing.T) {
	const rows, perBatch = 400_000, 6
	for _, w := range workload.All() {
		var allocations [2]float64
		for i := range allocations {
			data, err := w.Generate(workload.Shape{Rows: (i + 1) * rows})
			require.NoError(t, err)
			allocations[i] = testing.AllocsPerRun(1, func() { require.NoError(t, w.Run(t.Context(), data, 1, workload.Touch)) })
		}
		require.LessOrEqual(t, (allocations[1]-allocations[0])/(rows/workload.RecordRows), float64(perBatch), w.Name)
	}
}

func TestOneRowDoesNotAllocate(t *testing.T) {
	const warmUp, rows = 60_000, 20_000
	data, err := named("revised")[0].Generate(workload.Shape{Rows: warmUp + rows + 1, Keys: 10})
	require.NoError(t, err)
	send := live(t, data, 10*time.Second, 0)
	for _, trade := range data.Trades[:warmUp] {
		send(trade)
	}
	next := warmUp
	require.Zero(t, testing.AllocsPerRun(rows, func() {
		send(data.Trades[next])
		next++
	}))
}
