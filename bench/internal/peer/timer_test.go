package peer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContendersTakeTurnsAndTheLeastTimeCounts(t *testing.T) {
	times := []float64{5, 2, 3, 4, 6, 1}
	next := func() (float64, error) {
		seconds := times[0]
		times = times[1:]
		return seconds, nil
	}
	least, err := Alternate(3, next, next)
	require.NoError(t, err)
	require.Equal(t, []float64{3, 1}, least)
}
