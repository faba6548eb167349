// Command indicators times ten indicators over the bars of many symbols, in weir and in
// TA-Lib, on one thread. It checks that they agree, and prints the ratio.
//
//	go run ./bench/indicators [-symbols N] [-bars N] [-cpu] [-cpuprofile FILE]
//
// The bars are in order of time. TA-Lib takes one symbol at a time, so its time includes
// grouping them, by the faster of Polars and NumPy. Neither side keeps its results, and
// TA-Lib's are not put back in the order of the rows.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/bench/internal/workload"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

//go:embed peers.py
var script string

var metrics = expr.List(
	"sma = mavg(close, 50)",
	"ema = ema(close, 20)",
	"rsi = rsi(close, 14)",
	"macd = macd(close, 12, 26, 9).line", "signal = macd(close, 12, 26, 9).signal", "hist = macd(close, 12, 26, 9).hist",
	"upper = bbands(close, 20, 2).upper", "middle = bbands(close, 20, 2).middle", "lower = bbands(close, 20, 2).lower",
	"atr = atr(high, low, close, 14)",
	"adx = adx(high, low, close, 14)",
	"k = stoch(high, low, close, 14, 3, 3).k", "d = stoch(high, low, close, 14, 3, 3).d",
	"cci = cci(high, low, close, 20)",
	"obv = obv(close, volume)",
)

type options struct {
	symbols, bars, turns int
	timer                peer.Timer
	python, profile      string
}

func main() {
	o := options{timer: peer.Timer{Turn: 500 * time.Millisecond}}
	flag.IntVar(&o.symbols, "symbols", 1000, "symbols")
	flag.IntVar(&o.bars, "bars", 4000, "bars of each symbol")
	flag.IntVar(&o.turns, "turns", 5, "how often each side is timed")
	flag.BoolVar(&o.timer.CPU, "cpu", false, "count CPU time, which is steadier than the wall clock on a busy machine")
	flag.StringVar(&o.profile, "cpuprofile", "", "only write a profile of weir to this `file`")
	python := peer.PythonFlag()
	flag.Parse()
	log.SetFlags(0)
	o.python = *python
	runtime.GOMAXPROCS(1) // so that not even the garbage collector gets a second thread
	if err := run(context.Background(), o); err != nil {
		log.Fatal(err)
	}
}

// makeBars returns a random walk for each symbol, a minute's bars at a time.
func makeBars(symbols, bars int) (table.Batch, error) {
	b := table.NewBuilder(table.MustSchema("sym SYMBOL, time TIMESTAMP, high DOUBLE, low DOUBLE, close DOUBLE, volume DOUBLE"))
	c, random, logs := b.Columns(), rand.New(rand.NewPCG(1, 2)), make([]float64, symbols)
	names := make([]string, symbols)
	for sym := range names {
		names[sym] = fmt.Sprintf("S%04d", sym)
	}
	for bar := range bars {
		for sym, name := range names {
			logs[sym] += random.NormFloat64() / 500
			price := 100 * math.Exp(logs[sym])
			c[0].AppendText(name)
			c[1].AppendLong(int64(bar) * int64(time.Minute))
			c[2].AppendDouble(price + random.Float64()/4)
			c[3].AppendDouble(price - random.Float64()/4)
			c[4].AppendDouble(price)
			c[5].AppendDouble(float64(1 + random.IntN(9999)))
		}
	}
	return b.Batch()
}

func run(ctx context.Context, o options) (err error) {
	if o.symbols < 1 || o.bars < 1 || o.turns < 1 {
		return errors.New("-symbols, -bars and -turns must be at least 1")
	}
	bars, err := makeBars(o.symbols, o.bars)
	if err != nil {
		return err
	}
	records := workload.Records(bars)
	feed := func(sink func(*dag.Stream)) error {
		g := dag.New()
		source := g.Source("bars", bars.Schema())
		sink(source.Then("indicators", reactive.Config{Key: []string{"sym"}, Metrics: metrics}).Stream)
		_, err := workload.Feed(ctx, g, []*dag.Source{source}, records)
		return err
	}
	weir := o.timer.Timed(func() error { return feed(workload.Touch) })
	if o.profile != "" {
		return profile(o, weir)
	}
	session, err := peer.Start(ctx, peer.Config{Python: o.python, Script: script, Timer: o.timer})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	var theirs struct {
		Version string
		Totals  []total
	}
	if err := errors.Join(session.Put("bars", bars), session.Call(&theirs, "start")); err != nil {
		return err
	}
	if err := check(feed, theirs.Totals); err != nil {
		return err
	}
	seconds, err := peer.Alternate(o.turns, weir, session.Timed("grouping", "Polars"), session.Timed("grouping", "NumPy"), session.Timed("grouped"))
	if err != nil {
		return err
	}
	fmt.Printf("10 indicators, %d results, over %d symbols of %d bars; TA-Lib %s agrees\n", len(metrics), o.symbols, o.bars, theirs.Version)
	for i, name := range []string{"weir", "TA-Lib, grouped by Polars", "TA-Lib, grouped by NumPy", "TA-Lib, without the grouping"} {
		fmt.Printf("%-30s%6.1f ns a bar\n", name, 1e9*seconds[i]/float64(bars.Len()))
	}
	fmt.Printf("weir is %.2fx TA-Lib with its grouping, and %.2fx without\n", min(seconds[1], seconds[2])/seconds[0], seconds[3]/seconds[0])
	return nil
}

// A total is the number of a result's values, and the sum of their sizes.
type total struct {
	Count int
	Sum   float64
}

func check(feed func(sink func(*dag.Stream)) error, want []total) error {
	var kept *table.Table
	if err := feed(func(s *dag.Stream) { kept = s.Table() }); err != nil {
		return err
	}
	for m, metric := range metrics {
		var got total
		for b := range kept.Batches() {
			v := b.Column(metric.Name)
			for row, x := range v.Doubles() {
				if !v.IsNull(row) {
					got = total{got.Count + 1, got.Sum + math.Abs(x)}
				}
			}
		}
		if got.Count != want[m].Count || !(math.Abs(got.Sum-want[m].Sum) <= 1e-9*want[m].Sum) {
			return fmt.Errorf("%s: weir has %+v, and TA-Lib %+v", metric.Name, got, want[m])
		}
	}
	return nil
}

func profile(o options, weir peer.Contender) (err error) {
	file, err := os.Create(o.profile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	seconds, err := peer.Alternate(o.turns, weir)
	if err == nil {
		fmt.Printf("weir: %.1f ns a bar\n", 1e9*seconds[0]/float64(o.symbols*o.bars))
	}
	return err
}
