package expiry_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/state/expiry"
	"github.com/weir/weir/table"
)

func TestSweepIsNeverEarlyAndAtMostATTLLate(t *testing.T) {
	const ttl, ids = 100, 300
	tracker, _, err := expiry.New(table.MustSchema("time TIMESTAMP"), "time", ttl)
	require.NoError(t, err)
	tracker.Grow(ids)
	random, latest, touched, swept := rand.New(rand.NewPCG(1, 2)), map[int32]int64{}, map[int32]int64{}, 0
	for now := range int64(5000) {
		tracker.See(now)
		for range random.IntN(4) {
			id, time := random.Int32N(1+random.Int32N(ids)), now-random.Int64N(ttl)
			if tracker.TouchInTime([]int32{id}, []int64{time}) == 0 {
				require.True(t, tracker.Expired(id))
				tracker.Touch(id, time)
			}
			latest[id], touched[id] = time, now
		}
		for _, id := range tracker.Sweep() {
			require.Contains(t, latest, id)
			require.LessOrEqual(t, latest[id], now-ttl)
			delete(latest, id)
			swept++
		}
		for id := range latest {
			if now > touched[id]+2*ttl {
				t.Fatalf("id %d, last touched at %d, is still held at %d", id, touched[id], now)
			}
		}
	}
	require.Greater(t, swept, 1000)
}
