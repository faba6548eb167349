package dag_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

func TestCloseAfterAFailedStart(t *testing.T) {
	g := dag.New()
	g.Source("ticks", nil)
	run, err := g.Start(t.Context())
	require.Error(t, err)
	require.NotPanics(t, run.Close)
}

func TestAppendAfterReplayPointsToKeepOpen(t *testing.T) {
	g, schema := dag.New(), table.MustSchema("n LONG")
	ticks := g.Source("ticks", schema)
	run, err := g.Start(t.Context())
	require.NoError(t, err)
	defer run.Close()
	require.NoError(t, run.Replay(t.Context(), dag.Feed{Source: ticks, Reader: table.NewReader(table.New(schema))}))
	err = ticks.AppendRow(t.Context(), 1)
	require.ErrorIs(t, err, dag.ErrEnded)
	require.ErrorContains(t, err, "KeepOpen")
}

func TestSaveAfterTheRunsContextSaysWhichContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	run, err := dag.New().Start(ctx)
	cancel()
	require.NoError(t, err)
	defer run.Close()
	err = run.Save(t.Context(), &bytes.Buffer{})
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "given to Start")
}

func TestOtherNamesForTheMeanSuggestTheMean(t *testing.T) {
	g := dag.New()
	ticks := g.Source("ticks", table.MustSchema("price DOUBLE"))
	require.ErrorContains(t, ticks.Then("a", timeseries.Config{Metrics: expr.List("m = mean(price)")}).Err(), `did you mean "avg"`)
	require.ErrorContains(t, ticks.Then("b", reactive.Config{Metrics: expr.List("m = sma(price, 3)")}).Err(), `did you mean "mavg"`)
}

func TestStructsRefusesAStructThatItCannotFill(t *testing.T) {
	rows := dag.New().Source("ticks", table.MustSchema("price DOUBLE")).Table()
	require.NoError(t, rows.AppendRow(1.5))
	_, err := table.Structs[struct{ _ float64 }](rows)
	require.ErrorContains(t, err, "no exported field")
}
