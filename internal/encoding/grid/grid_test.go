package grid_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/grid"
)

func TestColumnsLineUpAcrossFlushes(t *testing.T) {
	var text strings.Builder
	g := grid.New([]string{"city", "n"}, []column.Type{column.String, column.Long})
	g.Add([]*column.Vector{column.Strings([]string{"東京都", "e\u0301"}), column.Longs([]int64{100, 2})}, 2)
	require.NoError(t, g.Flush(&text))
	g.Add([]*column.Vector{column.Strings([]string{"\n"}), column.Longs([]int64{3})}, 1)
	require.NoError(t, g.Flush(&text))
	require.Equal(t, "city      n\n東京都  100\ne\u0301         2\n\"\\n\"      3\n", text.String())
}
