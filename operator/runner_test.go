package operator_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func TestRunner(t *testing.T) {
	schema := table.MustSchema("n LONG, reason STRING")
	runner, err := operator.NewRunner(merge.Config{Using: "n", MaxBuffered: 1}, schema, schema)
	require.NoError(t, err)

	out, err := runner.Push(0, optest.Rows(t, schema, "2 a\n1 b\n3 c"))
	require.NoError(t, err)
	require.Zero(t, out.Len())
	_, err = runner.Push(0, optest.Rows(t, schema, "4 d"))
	require.ErrorIs(t, err, operator.ErrFull)
	_, err = runner.Push(2, optest.Rows(t, schema, "4 d"))
	require.ErrorContains(t, err, "no input 2")
	_, err = runner.Push(1, optest.Rows(t, table.MustSchema("n LONG"), "4"))
	require.ErrorContains(t, err, `no column "reason"`)

	out, err = runner.Finish()
	require.NoError(t, err)
	optest.Equal(t, "n\n2\n3", out)
	rejected, err := runner.Rejected()
	require.NoError(t, err)
	require.Equal(t, []string{"n", "reason", "input", "reason_"}, rejected.Schema().Names())
	optest.Equal(t, "n reason input\n1 b in0", rejected)
	_, err = runner.Push(1, optest.Rows(t, schema, "4 d"))
	require.ErrorContains(t, err, "has ended")
}
