package simd

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLastPositions(t *testing.T) {
	last := []int32{-1, -1, -1, -1}
	LastPositions(last, []int32{0, 2, 0, 3, 2, 2})
	require.Equal(t, []int32{2, -1, 5, 3}, last)
	require.Panics(t, func() { LastPositions(last, []int32{0, 0, 4, 0}) })
}
