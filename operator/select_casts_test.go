package operator_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

func TestSelectCountsTextThatCastsMakeNull(t *testing.T) {
	var checkpoint bytes.Buffer
	var counts map[string]int64
	for _, texts := range [][]any{{"1", nil, "1.5", "n/a"}, {"?", "2"}} {
		g := dag.New()
		source := g.Source("in", table.MustSchema("x STRING"))
		step := source.Then("cast", operator.Select{Columns: expr.List("a = long(x)", "b = double(x)", "c = symbol(x)")})
		run, err := g.Start(t.Context())
		require.NoError(t, err)
		if checkpoint.Len() > 0 {
			require.NoError(t, run.Load(t.Context(), &checkpoint))
		}
		for _, text := range texts {
			require.NoError(t, source.AppendRow(t.Context(), text))
		}
		require.NoError(t, run.Save(t.Context(), &checkpoint))
		counts = step.Stats().Counts
		run.Close()
	}
	require.Equal(t, map[string]int64{`nullCasts long("1.5")`: 3, `nullCasts double("n/a")`: 2}, counts)
}
