package rowstate_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/state/rowstate"
)

// A copy of a join picks the tags of both its inputs into one place.
func TestPickKeepsNothingOfAnotherStreamsTags(t *testing.T) {
	var picked rowstate.Tags
	require.Equal(t, &rowstate.Tags{Places: []int64{8}}, picked.Pick(&rowstate.Tags{Places: []int64{7, 8}}, []int32{1}))
	require.Equal(t, &rowstate.Tags{Handles: []int32{5, 4}}, picked.Pick(&rowstate.Tags{Handles: []int32{4, 5}}, []int32{1, 0}))
	require.Equal(t, &rowstate.Tags{Places: []int64{7}}, picked.Pick(&rowstate.Tags{Places: []int64{7}}, []int32{0}))
}
