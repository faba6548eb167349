package codemap

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// numbered is a dictionary of one code, which it shares with no other.
type numbered int

func (numbered) Len() int                          { return 1 }
func (d numbered) SharesCodes(other numbered) bool { return d == other }

func TestTheLastTwoDictionariesAreRemembered(t *testing.T) {
	var c Cache[numbered]
	known := func(d numbered) bool {
		entry := c.Bind(d)[0]
		if entry == Unknown {
			c.Set(0, int32(d))
			return false
		}
		require.EqualValues(t, d, entry)
		return true
	}
	require.Equal(t, []bool{false, false, true, true, false, true, false}, []bool{known(1), known(2), known(1), known(2), known(3), known(2), known(1)})
	c.Clear()
	require.Equal(t, []bool{false, false}, []bool{known(1), known(2)})
}
