package column_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
)

func TestTextHasAnExponentWhereFilesDo(t *testing.T) {
	for x, want := range map[float64]string{1e-7: "0.0000001", 1e-9: "0.000000001", -9e-10: "-9e-10", 1e21: "1e+21"} {
		b := column.NewBuilder(column.Double)
		b.AppendDouble(x)
		require.Equal(t, want, b.Vector().Text(0))
	}
}
