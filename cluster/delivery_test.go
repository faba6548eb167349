package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/servers"
	"github.com/weir/weir/table"
)

// copyConfig stores the rows of the source "in" as they come.
func copyConfig(columns string) WorkerConfig {
	return WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("in", table.MustSchema(columns))
		return g, nil
	}}
}

// Senders go back to earlier records, cut their deliveries anywhere, and die with some
// partitions served and others not. Records have many rows, and messages are small.
func TestRecordsThatComeAgainAreAppliedOnce(t *testing.T) {
	const columns, partitions, records = "sym LONG, note STRING", 3, 120
	j, ctx := openJob(t, servers.JetStream(t, server.Options{MaxPayload: 4096}).ClientURL(), partitions), bounded(t)
	random := rand.New(rand.NewPCG(9, 10))
	feed, want, wantRejected := make([][][]any, records), make([][]string, partitions), []string{}
	for record := range feed {
		for row := range random.IntN(3) * random.IntN(40) {
			sym, note := random.IntN(50), fmt.Sprint(record, "/", row, strings.Repeat(".", 200))
			p := partitionOf(fmt.Sprint(sym), partitions)
			feed[record], want[p] = append(feed[record], []any{sym, note}), append(want[p], fmt.Sprint(sym, " ", note))
		}
		if record%7 == 0 {
			wantRejected = append(wantRejected, fmt.Sprint("<nil> <nil> torn ", record))
		}
	}

	_, stop := startWorker(t, j, copyConfig(columns))
	for round, done := 0, 0; done < records; round++ {
		d, from, to := Delivery{Split: "topic/0"}, max(done-random.IntN(4), 0), min(done+1+random.IntN(6), records)
		var rows [][]any
		for record := from; record < to; record++ {
			rows, d.Offsets = append(rows, feed[record]...), append(d.Offsets, slices.Repeat([]int64{int64(1000 * record)}, len(feed[record]))...)
			if record%7 == 0 {
				d.Rejected, d.RejectedOffsets = append(d.Rejected, fmt.Sprint("torn ", record)), append(d.RejectedOffsets, int64(1000*record))
			}
		}
		d.Rows = batchOf(t, columns, rows...)
		publisher := j.Publisher()
		if random.IntN(2) == 0 {
			require.NoError(t, publisher.Deliver(ctx, "in", d))
			done = to
		} else {
			require.NoError(t, publisher.send(ctx, "in", func(origin) error {
				err := publisher.queueSplit(d.Rows, origin{id: hashOf("in", "", d.Split), offsets: d.Offsets})
				for i, w := range publisher.writers {
					publisher.writers[i].queue = w.queue[:random.IntN(len(w.queue)+1)]
				}
				return err
			}))
		}
		if round == 30 { // what has been seen is part of the checkpoint
			require.NoError(t, publisher.Wait(ctx))
			require.NoError(t, stop())
			startWorker(t, j, copyConfig(columns))
		}
	}
	require.NoError(t, j.Publisher().Wait(ctx))
	assert.Equal(t, want, stored(t, j, "in"))
	assert.Equal(t, wantRejected, stored(t, j, "in.rejected")[0])
}

func TestIdempotencyKey(t *testing.T) {
	const columns = "sym SYMBOL"
	j, ctx := loneJob(t, 1), bounded(t)
	w, _ := startWorker(t, j, copyConfig(columns))
	publisher := j.Publisher()
	first := Delivery{Rows: batchOf(t, columns, []any{"A"}), Rejected: []string{"torn"}, Key: "k", Digest: -5}
	require.NoError(t, publisher.Deliver(ctx, "in", first))
	require.NoError(t, j.Publisher().Deliver(ctx, "in", first))
	require.NoError(t, publisher.Deliver(ctx, "in", Delivery{Rows: batchOf(t, columns, []any{"B"}, []any{"C"}), Key: "k", Digest: 6}))
	require.ErrorContains(t, publisher.Wait(ctx), "its idempotency key was used for other rows")
	assert.Equal(t, [][]string{{"A"}}, stored(t, j, "in"))
	assert.Equal(t, [][]string{{"<nil> torn"}}, stored(t, j, "in.rejected"))
	digest, known := w.Digest("in", "k")
	assert.True(t, known)
	assert.EqualValues(t, -5, digest)
	assert.ErrorContains(t, publisher.Deliver(ctx, "in", Delivery{Rows: first.Rows, Split: "s"}), "needs an offset for each row")
}

func TestKeysAreForgottenByGenerationsAndFeedsAreNot(t *testing.T) {
	var d deduplicator
	repeats := func(o origin) bool {
		o.rows = 1
		repeated, err := d.admit(o)
		require.NoError(t, err)
		return repeated == 1
	}
	key := func(i int) origin { return origin{id: hashOf(fmt.Sprint(i)), keyed: true} }
	const keys = 2*rememberedOrigins + 1
	repeats(origin{id: hashOf("feed")})
	for i := range keys {
		repeats(key(i))
	}
	require.NoError(t, d.restore(d.save()))
	assert.True(t, repeats(key(keys-rememberedOrigins)))
	assert.True(t, repeats(origin{id: hashOf("feed")}))
	assert.False(t, repeats(key(0)))
}

func TestDamagedOrigins(t *testing.T) {
	id := hashOf("a").String()
	for _, header := range []string{"x", "00 false 0 0 1 0", id + " false 0 0 0 0", id + " false 0 0 1 9", id + " false 0 0 1 -1", id + " false 0 0 3 2", id + " false 0 0 1 3"} {
		_, _, err := decodeOrigin(header, []byte{0x80, 1, 1})
		assert.ErrorIs(t, err, errBadOrigin, header)
	}
}
