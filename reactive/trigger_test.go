package reactive_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

func TestTriggerUnderCorrections(t *testing.T) {
	feed := optest.Rows(t, optest.Revised(t, "id LONG, sym SYMBOL, time TIMESTAMP, x LONG, status SYMBOL", "id"), `
		1 a 0  9 NEW
		2 a 1  9 NEW
		3 b 1  9 NEW
		4 a 2  0 NEW
		5 a 9  9 NEW
		6 a 9  0 NEW
		7 a 10 9 NEW
		7 a 10 8 UPDATE
		1 a 0  0 UPDATE`)
	config := reactive.Trigger{Key: bySym, When: "x > 5", Time: "time", Cooldown: 10 * time.Second, History: 10}
	optest.Equal(t, `id x status
		1 9 NEW
		3 9 NEW
		7 9 NEW
		7 8 UPDATE
		1 9 DELETE
		2 9 NEW
		7 8 DELETE`, optest.Feed(t, config, feed).Rows)

	called := table.NewBuilder(feed.Schema())
	config.Action = func(_ context.Context, alerts table.Batch) error {
		called.AppendRange(alerts, 0, alerts.Len())
		return nil
	}
	optest.Once(t, optest.Case{Config: config, Events: []optest.Event{{Rows: feed}}})
	got, err := called.Batch()
	require.NoError(t, err)
	optest.Equal(t, "id status\n1 NEW\n3 NEW\n7 NEW\n1 DELETE\n2 NEW\n7 DELETE", got)
}

func TestMutedTriggerOnlyWarmsUp(t *testing.T) {
	ctx, g, errAlert := t.Context(), dag.New(), errors.New("alert")
	feed := g.Source("feed", table.MustSchema("x LONG"))
	feed.Then("high", reactive.Trigger{When: "x > 5", Action: func(context.Context, table.Batch) error { return errAlert }})
	run, err := g.Start(ctx)
	require.NoError(t, err)
	defer run.Close()

	require.NoError(t, run.Mute(ctx, true))
	require.NoError(t, feed.AppendRow(ctx, 9))
	require.NoError(t, run.Mute(ctx, false))
	require.NoError(t, feed.AppendRow(ctx, 9), "the condition rose while muted")
	require.NoError(t, feed.AppendRow(ctx, 0))
	require.ErrorIs(t, feed.AppendRow(ctx, 9), errAlert)
}
