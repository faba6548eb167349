package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

func batchOf(t *testing.T, columns string, rows ...[]any) table.Batch {
	builder := table.NewBuilder(table.MustSchema(columns))
	for _, row := range rows {
		require.NoError(t, builder.AppendRow(row...))
	}
	b, err := builder.Batch()
	require.NoError(t, err)
	return b
}

// Stored feeds depend on these numbers, which are FNV-1a hashes modulo 1000.
func TestPartitionsNeverChange(t *testing.T) {
	for _, c := range []struct {
		columns string
		row     []any
		text    []string
		want    uint32
	}{
		{"a SYMBOL", []any{"a"}, []string{"a"}, 0xe40c292c % 1000},
		{"a STRING", []any{"a"}, []string{"a"}, 0xe40c292c % 1000},
		{"a SYMBOL", []any{"foobar"}, []string{"foobar"}, 0xbf9cf968 % 1000},
		{"a SYMBOL, b STRING", []any{"foo", "bar"}, []string{"foo", "bar"}, 0xbf9cf968 % 1000},
		{"a SYMBOL", []any{nil}, []string{""}, 0x811c9dc5 % 1000},
		{"a LONG", []any{nil}, []string{""}, 0x811c9dc5 % 1000},
		{"a LONG", []any{-42}, []string{"-42"}, uint32(partitionOf("-42", 1000))},
		{"a DOUBLE", []any{-42.0}, []string{"-42"}, uint32(partitionOf("-42", 1000))},
		{"a DOUBLE", []any{math.Copysign(0, -1)}, []string{"0"}, uint32(partitionOf("0", 1000))},
		{"a BOOL", []any{true}, []string{"true"}, uint32(partitionOf("true", 1000))},
		{"a TIMESTAMP", []any{time.Unix(1, 5)}, []string{"1000000005"}, uint32(partitionOf("1000000005", 1000))},
	} {
		b := batchOf(t, c.columns, c.row)
		j := &Job{name: "j", settings: settings{Key: b.Schema().Names(), Partitions: 1000}}
		got, err := (&router{settings: j.settings}).route(b)
		require.NoError(t, err)
		assert.Equal(t, []uint32{c.want}, got, "%s %v", c.columns, c.row)
		subject, err := j.Subject("s", c.text...)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("weir.j.in.%d.s", c.want), subject)
	}
}

func TestServerMappingsPartitionAlike(t *testing.T) {
	mapping, err := server.NewSubjectTransform("trades.*.*", "weir.j.in.{{partition(8,1,2)}}.trades")
	require.NoError(t, err)
	j := &Job{name: "j", settings: settings{Key: []string{"venue", "sym"}, Partitions: 8}}
	for i := range 100 {
		want, err := j.Subject("trades", "XNYS", fmt.Sprint("é", i))
		require.NoError(t, err)
		assert.Equal(t, want, mapping.TransformSubject(fmt.Sprint("trades.XNYS.é", i)))
	}
}

func TestSettingsAreRecorded(t *testing.T) {
	j := loneJob(t, 3)
	ctx, conn := bounded(t), j.client.Conn()
	again, err := Open(ctx, conn, Config{Name: "test"})
	require.NoError(t, err)
	assert.Equal(t, Config{Name: "test", Key: []string{"sym"}, Partitions: 3, Replicas: 1}, again.Config())

	for want, config := range map[string]Config{
		"created with partitions 3, not 4":  {Name: "test", Partitions: 4},
		"created with key [sym], not [id]":  {Name: "test", Key: []string{"id"}},
		"created with replicas 1, not 3":    {Name: "test", Replicas: 3},
		"job other: there is no such job":   {Name: "other"},
		`"a.b" is not a valid job name`:     {Name: "a.b"},
		`">" is not a valid job name`:       {Name: ">"},
		"must be from 1 to 1024":            {Name: "big", Partitions: 1025},
		"must name distinct columns":        {Name: "twice", Key: []string{"a", "a"}},
		"not supported in non-clustered mo": {Name: "three", Key: []string{"a"}, Replicas: 3},
	} {
		_, err := Open(ctx, conn, config)
		assert.ErrorContains(t, err, want)
	}
	for _, source := range []string{"", "*", ">", "a.b", "a b", "a\r\nPUB"} {
		assert.ErrorContains(t, j.Publisher().End(ctx, source), "not a valid source name")
		assert.ErrorContains(t, j.Publisher().Publish(ctx, source, newMarket().next(1)), "not a valid source name")
	}
}

// oneStep stores the output of a step over trades.
func oneStep(step operator.Config) WorkerConfig {
	return WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("trades", table.MustSchema(tradeColumns)).Then("step", step)
		return g, nil
	}}
}

func TestGraphsThatAreRefused(t *testing.T) {
	j, count := loneJob(t, 1), expr.List("n = count()")
	refused := func(config WorkerConfig, want string) {
		t.Helper()
		_, err := j.Worker(bounded(t), config)
		assert.ErrorContains(t, err, want)
	}
	refused(oneStep(status.Config{Key: []string{"id"}}), `step: key [id] does not include the partition column "sym"`)
	refused(oneStep(timeseries.Config{Key: []string{"sym"}, Size: time.Second, Metrics: count}), "wall clock")
	refused(oneStep(timeseries.Config{Key: []string{"sym"}, Time: "time", Size: time.Second, Metrics: count, Emit: "batch"}), "emit: batch")
	refused(WorkerConfig{}, "needs a function")
	refused(WorkerConfig{Graph: func(int) (*dag.Graph, error) { return nil, errors.New("broken") }}, "broken")
	refused(WorkerConfig{Graph: func(int) (*dag.Graph, error) { panic("oops") }}, "oops")

	first := oneStep(status.Config{Key: []string{"sym"}})
	with := func(change func(*WorkerConfig)) WorkerConfig {
		config := first
		change(&config)
		return config
	}
	refused(with(func(c *WorkerConfig) { c.Outputs = []string{"stpe"} }), `did you mean "step"`)
	refused(with(func(c *WorkerConfig) { c.Formats = map[string]tableio.Options{"trade": {}} }), `did you mean "trades"`)
	_, err := j.Worker(bounded(t), first)
	require.NoError(t, err)
	refused(oneStep(status.Config{Key: []string{"sym", "id"}}), "step has changed")
	refused(with(func(c *WorkerConfig) { c.Outputs = []string{"trades"} }), "its outputs are")
	refused(with(func(c *WorkerConfig) { c.Formats = map[string]tableio.Options{"trades": {Zone: "+01:00"}} }), "its formats are")
}

func TestPublisherStopsAfterAnUnfinishedCall(t *testing.T) {
	s := servers.JetStream(t, server.Options{})
	publisher, b := openJob(t, s.ClientURL(), 2).Publisher(), newMarket().next(10)
	assert.ErrorContains(t, publisher.Publish(bounded(t), "trades", batchOf(t, "sim SYMBOL", []any{"A"})), `partition key: no column "sym"`)
	require.NoError(t, publisher.Publish(bounded(t), "trades", b), "a call that sent nothing does not stop it")

	s.Shutdown()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, publisher.Publish(ctx, "trades", b), context.DeadlineExceeded)
	assert.ErrorContains(t, publisher.Publish(bounded(t), "trades", b), "may be stored in part")
}
