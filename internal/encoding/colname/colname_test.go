package colname_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/encoding/colname"
)

func TestBind(t *testing.T) {
	positions, err := colname.Bind([]string{"T", "t", "café", "last_price"}, []string{"t", "Last\u00a0Price ", "CAFE\u0301", "T"})
	require.NoError(t, err)
	require.Equal(t, []int{3, 0, 2, 1}, positions)

	_, err = colname.Bind([]string{"t", "T"}, []string{"t"})
	require.ErrorContains(t, err, `no column "T"`)
}

func TestDistinct(t *testing.T) {
	require.Equal(t,
		[]string{"a", "a_3", "a_2", "column4_2", "column4", "a_4", "column7"},
		colname.Distinct([]string{"a", "a", "a_2", "", "column4", "a", ""}))
}
