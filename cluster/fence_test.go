package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

// takeOver starts a run of partition 0 without a lease, for a test to drive step by step.
func takeOver(t *testing.T, j *Job, config WorkerConfig) *partitionRun {
	w, err := j.Worker(bounded(t), config)
	require.NoError(t, err)
	owner, err := w.newPartitionRun(0)
	require.NoError(t, err)
	require.NoError(t, owner.resume(bounded(t)))
	t.Cleanup(owner.run.Close)
	return owner
}

// step applies up to n more messages.
func step(t *testing.T, owner *partitionRun, n int) {
	ctx := bounded(t)
	for range n {
		m, err := owner.log.At(ctx, owner.position.Load()+1)
		require.NoError(t, err)
		if m == nil {
			return
		}
		require.NoError(t, owner.apply(ctx, natslog.Entry{Sequence: m.Sequence, Time: m.Time, Subject: m.Subject, Header: m.Header, Data: m.Data}))
	}
}

// changeOwners lets owners come and go at random points. Each of the old ones then tries to go on.
func changeOwners(t *testing.T, j *Job, config WorkerConfig) {
	ctx, random := bounded(t), rand.New(rand.NewPCG(3, 4))
	var old *partitionRun
	for range 25 {
		owner := takeOver(t, j, config)
		if old != nil {
			step(t, old, 2)
			require.ErrorIs(t, old.outbox.mark(ctx, 0), natslog.ErrConflict)
			require.ErrorIs(t, old.checkpoint(ctx), natslog.ErrConflict)
		}
		step(t, owner, random.IntN(3))
		if random.IntN(2) == 0 { // often in the middle of a replay
			require.NoError(t, owner.checkpoint(ctx))
		}
		step(t, owner, 1+random.IntN(8))
		require.NoError(t, owner.outbox.flush(ctx, owner.position.Load()))
		step(t, owner, 1)
		old = owner
	}
}

func TestOwnersThatComeAndGo(t *testing.T) {
	j, market := loneJob(t, 1), newMarket()
	publisher := j.Publisher()
	for range 60 {
		require.NoError(t, publisher.Publish(bounded(t), "trades", market.next(30)))
	}
	changeOwners(t, j, tradesConfig())
	startWorker(t, j, tradesConfig())
	finishAndCompare(t, j, market.trades)
}

// Rows are known by their number, so a grouped merge must keep its order across keys through a restore.
func TestGroupedMergeReplaysInOneOrder(t *testing.T) {
	const columns = "sym SYMBOL, n LONG"
	config := WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g, schema := dag.New(), table.MustSchema(columns)
		g.Add("merged", merge.Config{Using: "n", GroupBy: []string{"sym"}}, g.Source("a", schema), g.Source("b", schema))
		return g, nil
	}}
	run := func(disturb bool) []string {
		j, ctx, random := loneJob(t, 1), bounded(t), rand.New(rand.NewPCG(5, 6))
		publisher := j.Publisher()
		for i := range 60 {
			var rows [][]any
			for k := range 10 {
				rows = append(rows, []any{fmt.Sprint(random.IntN(20)), 10*i + k})
			}
			source := string("ab"[random.IntN(2)])
			require.NoError(t, publisher.Publish(ctx, source, batchOf(t, columns, rows...)))
			if i%7 == 0 {
				require.NoError(t, publisher.Idle(ctx, source))
			}
		}
		if disturb {
			changeOwners(t, j, config)
		}
		startWorker(t, j, config)
		require.NoError(t, publisher.End(ctx, "a"))
		require.NoError(t, publisher.End(ctx, "b"))
		require.NoError(t, publisher.Wait(ctx))
		return slices.Concat(stored(t, j, "merged")[0], stored(t, j, "merged.rejected")[0])
	}
	want := run(false)
	require.Len(t, want, 600)
	assert.Equal(t, want, run(true))
}

func TestOlderCheckpointNeverReplacesNewer(t *testing.T) {
	j, ctx := openJob(t, servers.JetStream(t, server.Options{MaxPayload: 1024}).ClientURL(), 1), bounded(t)
	frozen, successor, newer := j.stateStore("0"), j.stateStore("0"), []byte(strings.Repeat("newer", 1000))
	var label int
	require.NoError(t, frozen.store(ctx, 1, []byte("first")))
	_, err := successor.load(ctx, &label)
	require.NoError(t, err)
	require.NoError(t, successor.store(ctx, 3, newer))
	require.ErrorIs(t, frozen.store(ctx, 2, []byte("older")), natslog.ErrConflict)

	state, err := j.stateStore("0").load(ctx, &label)
	require.NoError(t, err)
	assert.Equal(t, newer, state)
	assert.Equal(t, 3, label)

	require.NoError(t, successor.store(ctx, 4, []byte("last")))
	left, err := j.control.State(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 3, left.Msgs, "the token, one chunk and its commit")

	require.NoError(t, j.control.Stream.Purge(ctx, jetstream.WithPurgeSubject(successor.prefix+"chunk")))
	_, err = j.stateStore("0").load(ctx, &label)
	assert.ErrorContains(t, err, "has been removed")
}

func TestUnfinishedRowIsDropped(t *testing.T) {
	var parts assembler
	var whole []string
	for _, part := range []string{"2/2 tail", "1/3 a", "2/3 b", "1/2 c", "2/2 d", " e"} {
		header, data, _ := strings.Cut(part, " ")
		if row := parts.add(natslog.Entry{Header: nats.Header{partHeader: {header}}, Data: []byte(data)}); row != nil {
			whole = append(whole, string(row))
		}
	}
	assert.Equal(t, []string{"cd", "e"}, whole)
}

// lossy loses some requests and some answers, and delivers some requests much later.
type lossy struct {
	jetstream.JetStream
	mu      sync.Mutex
	random  *rand.Rand
	delayed []*nats.Msg
}

func (l *lossy) PublishMsg(ctx context.Context, m *nats.Msg, _ ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.delayed) > 0 && l.random.IntN(3) == 0 {
		_, _ = l.JetStream.PublishMsg(ctx, l.delayed[0]) // nobody waits for this answer any more
		l.delayed = l.delayed[1:]
	}
	switch l.random.IntN(6) {
	case 0:
		l.delayed = append(l.delayed, m)
	case 1:
		_, _ = l.JetStream.PublishMsg(ctx, m) // this is the answer that is lost
	default:
		return l.JetStream.PublishMsg(ctx, m)
	}
	return nil, nats.ErrTimeout
}

func TestLostAnswersAndLateRequests(t *testing.T) {
	j, market := loneJob(t, 2), newMarket()
	j.client.JetStream = &lossy{JetStream: j.client.JetStream, random: rand.New(rand.NewPCG(7, 8))}
	config := tradesConfig()
	config.CheckpointEvery = 50 * time.Millisecond
	startWorker(t, j, config)
	publisher := j.Publisher()
	for range 60 {
		require.NoError(t, publisher.Publish(bounded(t), "trades", market.next(30)))
	}
	finishAndCompare(t, j, market.trades)
}

func TestFollowOutlivesItsConsumer(t *testing.T) {
	j, ctx, market := loneJob(t, 1), bounded(t), newMarket()
	startWorker(t, j, tradesConfig())
	publisher := j.Publisher()
	require.NoError(t, publisher.Publish(ctx, "trades", market.next(900)))
	require.NoError(t, publisher.Wait(ctx))
	stream, err := j.client.Stream(ctx, j.stream(input, 0))
	require.NoError(t, err)
	require.NoError(t, stream.DeleteConsumer(ctx, <-stream.ConsumerNames(ctx).Name()))
	require.NoError(t, publisher.Publish(ctx, "trades", market.next(900)))
	finishAndCompare(t, j, market.trades)
}
