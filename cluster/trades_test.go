package cluster

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const tradeColumns = "sym SYMBOL, id LONG, time TIMESTAMP, price DOUBLE, cancelled BOOL"

// tradesConfig turns trades into bars and a running average, all open to correction.
func tradesConfig() WorkerConfig {
	return WorkerConfig{Outputs: []string{"signals", "tagged"}, Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("trades", table.MustSchema(tradeColumns)).
			Then("tagged", status.Config{Key: []string{"sym", "id"}, DeleteWhen: "cancelled"}).
			Then("bars", timeseries.Config{
				Time: "time", Key: []string{"sym"}, Size: time.Minute, Retain: 3 * time.Minute,
				Metrics: expr.List("high = max(price)", "mean = avg(price)", "n = count()"),
			}).
			Then("signals", reactive.Config{Key: []string{"sym"}, Metrics: expr.List("trend = ema(mean, 3)")})
		return g, nil
	}}
}

type trade struct {
	Sym       string
	ID        int64
	Time      time.Time
	Price     float64
	Cancelled bool
}

// market makes trades, a second apart. One in four corrects or cancels an earlier
// one, sometimes too late.
type market struct {
	random *rand.Rand
	trades []trade
}

func newMarket() *market { return &market{random: rand.New(rand.NewPCG(1, 2))} }

func (m *market) next(n int) table.Batch {
	for range n {
		id := len(m.trades)
		t := trade{Sym: fmt.Sprint("S", m.random.IntN(12)), ID: int64(id), Time: time.Unix(int64(id), 0)}
		if id > 0 && m.random.IntN(4) == 0 {
			t = m.trades[id-1-m.random.IntN(min(id, 300))]
			t.Cancelled = m.random.IntN(5) == 0
		}
		t.Price = 100 + m.random.NormFloat64()
		m.trades = append(m.trades, t)
	}
	return tradeBatch(m.trades[len(m.trades)-n:]...)
}

func tradeBatch(trades ...trade) table.Batch {
	b, err := table.FromStructs(table.MustSchema(tradeColumns), trades)
	if err != nil {
		panic(err)
	}
	return b
}

func partitionOf(key string, partitions int) int {
	hash := fnv.New32a()
	hash.Write([]byte(key))
	return int(hash.Sum32() % uint32(partitions))
}

// lines returns a line for each row, with all the digits of its numbers.
func lines(rows table.Rows) []string {
	var all []string
	for b := range rows.Batches() {
		for row := range b.Len() {
			line := ""
			for _, v := range b.Columns() {
				line += fmt.Sprint(" ", v.Value(row))
			}
			all = append(all, line[1:])
		}
	}
	return all
}

// stored returns an output's rows by partition, and checks that their ids count up from 0.
func stored(t testing.TB, j *Job, output string) [][]string {
	r, err := j.Reader(bounded(t), ReaderConfig{Output: output})
	require.NoError(t, err)
	defer r.Close()
	rows := make([][]string, j.settings.Partitions)
	for {
		b, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows
		}
		require.NoError(t, err)
		id := r.ID()
		require.EqualValues(t, len(rows[id.Partition]), id.Row, "the next row of %s in partition %d", output, id.Partition)
		rows[id.Partition] = append(rows[id.Partition], lines(b)...)
	}
}

// finishAndCompare ends the feed, and requires that the stored results are those
// of one plain graph for each partition, given its trades in one batch.
func finishAndCompare(t testing.TB, j *Job, trades []trade) {
	ctx, publisher := bounded(t), j.Publisher()
	require.NoError(t, publisher.End(ctx, "trades"))
	require.NoError(t, publisher.Wait(ctx))

	shares := make([][]trade, j.settings.Partitions)
	for _, trade := range trades {
		p := partitionOf(trade.Sym, len(shares))
		shares[p] = append(shares[p], trade)
	}
	outputs := []string{"signals", "tagged", "tagged.rejected", "bars.rejected"}
	want := map[string][][]string{}
	for p, share := range shares {
		g, _ := tradesConfig().Graph(p)
		tables := map[string]*table.Table{}
		for _, output := range outputs {
			stream, err := g.Stream(output)
			require.NoError(t, err)
			tables[output] = stream.Table()
		}
		run, err := g.Start(ctx)
		require.NoError(t, err)
		require.NoError(t, g.Nodes()[0].Source().Append(ctx, tradeBatch(share...)))
		require.NoError(t, run.Finish(ctx))
		run.Close()
		for _, output := range outputs {
			want[output] = append(want[output], lines(tables[output]))
		}
	}
	for _, output := range outputs {
		total := 0
		for p, got := range stored(t, j, output) {
			for row := range min(len(got), len(want[output][p])) {
				if got[row] != want[output][p][row] {
					require.Equal(t, want[output][p][row], got[row], "row %d of %s in partition %d", row, output, p)
				}
			}
			require.Equal(t, len(want[output][p]), len(got), "rows of %s in partition %d", output, p)
			total += len(got)
		}
		require.NotZero(t, total, "the feed is too tame to give rows of %s", output)
	}
}
