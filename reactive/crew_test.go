package reactive_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

// requireSameWithWorkers compares the rows, state and checkpoint with one worker's.
func requireSameWithWorkers(t *testing.T, config reactive.Config, feed []table.Batch, hosts ...host) {
	t.Helper()
	run := func(out host) (sent, state table.Batch, saved []byte) {
		op := build(t, config, feed[0].Schema())
		out.rows = table.NewBuilder(op.Schema())
		for _, b := range feed {
			require.NoError(t, op.Push(0, b, &out))
		}
		require.Equal(t, out.workers > 1, out.forks > 0)
		sent, err := out.rows.Batch()
		require.NoError(t, err)
		state, err = op.(operator.Stateful).State()
		require.NoError(t, err)
		saved, err = op.(operator.Saver).Save()
		require.NoError(t, err)
		return sent, state, saved
	}
	wantSent, wantState, wantSaved := run(host{workers: 1})
	for _, out := range hosts {
		sent, state, saved := run(out)
		optest.Identical(t, wantSent, sent, "rows")
		optest.Identical(t, wantState, state, "state")
		require.Equal(t, wantSaved, saved)
	}
}

func TestWorkersGiveTheSameBits(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 4)), keys: 70}
	var rows []model.Row
	for id := range int64(3000) {
		rows = append(rows, g.row(id))
	}
	b := optest.Batch(t, table.MustSchema(randomColumns), rows)
	config := reactive.Config{Key: []string{"sym"}, Metrics: metricsOf(formulas()), Filter: "changed(tag)", Functions: ownFunctions()}
	requireSameWithWorkers(t, config, []table.Batch{b.Slice(0, 1000), b.Slice(1000, 1100), b.Slice(1100, 3000)},
		host{workers: 2}, host{workers: 3}, host{workers: 8})
}

// A slow worker loses its keys, a group at a time, until it has no rows at all.
func TestKeysMoveBetweenWorkers(t *testing.T) {
	var feed []table.Batch
	for i, b := range ticks(t, 100, 40) {
		feed = append(feed, b.Slice(0, 512+i))
	}
	config := reactive.Config{Key: []string{"sym"}, Metrics: expr.List(
		"a = ema(price, 20)", "b = mstd(price, 20)", "c = mmax(price, 200)", "d = cumcount(size)", "e = 1", "f = price", "g = a > price",
		"h = mmed(size, 30)")}
	requireSameWithWorkers(t, config, feed,
		host{workers: 2, slow: map[int]bool{0: true}}, host{workers: 2, slow: map[int]bool{1: true}}, host{workers: 3, slow: map[int]bool{1: true}})
}

// So little work is shared only until it has been timed.
func TestCheapRunsGoBackToOneWorker(t *testing.T) {
	config := reactive.Config{Key: []string{"sym"}, Metrics: expr.List("a = ema(price, 20)")}
	requireSameWithWorkers(t, config, ticks(t, 40, 100), host{workers: 2})
}

// host is an Output with several workers.
type host struct {
	operator.Discard
	rows           *table.Builder
	workers, forks int
	slow           map[int]bool
}

func (h *host) Emit(b table.Batch) error {
	h.rows.AppendRange(b, 0, b.Len())
	return nil
}

func (h *host) Workers() int { return h.workers }

func (h *host) Parallel(n int, task func(int)) {
	h.forks++
	var tasks sync.WaitGroup
	for i := range n {
		tasks.Go(func() {
			if h.slow[i] {
				time.Sleep(time.Millisecond)
			}
			task(i)
		})
	}
	tasks.Wait()
}
