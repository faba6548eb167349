// Command service turns a made-up feed of trades, with corrections and
// cancellations, into one-minute bars and prints a signal when a fast average
// rises above a slow one. Stop it with Ctrl-C and start it again: it goes on from
// its checkpoint, with the same signals as if it had never stopped.
//
//	go run ./examples/service service.state
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

const saveEvery = 1000 // messages; a crash repeats the signals of at most so many

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: service CHECKPOINT")
	}
	fmt.Println("Signals from made-up trades. Ctrl-C saves and stops.")
	stop, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(context.Background(), madeUpFeed(stop.Done(), 2*time.Millisecond), os.Args[1], os.Stdout)
	cancel()
	if err != nil {
		log.Fatal(err)
	}
}

// serve runs until the feed stops. A shutdown must stop the feed and not ctx,
// since a run whose context has ended cannot be saved.
func serve(ctx context.Context, messages feed, checkpoint string, w io.Writer) error {
	g := dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE, cancelled BOOL"))
	trades.
		Then("tagged", status.Config{Key: []string{"id"}, DeleteWhen: "cancelled", Time: "time", TTL: 10 * time.Minute}).
		Then("bars", timeseries.Config{
			Time: "time", Key: []string{"sym"}, Size: time.Minute, Retain: 5 * time.Minute,
			Metrics: expr.List("close = last(price)"),
		}).
		Then("signals", reactive.Trigger{
			Key: []string{"sym"}, When: "ema(close, 3) > ema(close, 8)",
			Action: func(_ context.Context, signals table.Batch) error { return report(w, signals) },
		})
	run, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer run.Close() // and no Finish: open bars wait in the checkpoint for their other trades

	if err := run.LoadFile(ctx, checkpoint); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	last, _ := trades.Position()
	for offset, t := range messages(last) {
		if err := trades.At(offset).AppendRow(ctx, t.id, t.sym, t.time, t.price, t.cancelled); err != nil {
			return err
		}
		if offset%saveEvery == 0 {
			if err := run.SaveFile(ctx, checkpoint); err != nil {
				return err
			}
		}
	}
	return run.SaveFile(ctx, checkpoint)
}

// report prints signals: NEW ones, and as DELETE those that a correction withdrew.
func report(w io.Writer, rows table.Batch) error {
	signals, err := table.Structs[struct {
		Sym, Status string
		WindowEnd   time.Time
		Close       float64
	}](rows)
	for _, s := range signals {
		fmt.Fprintf(w, "%-6s  %s  %s turns up at %.2f\n", s.Status, s.WindowEnd.Format("Jan 2 15:04"), s.Sym, s.Close)
	}
	return err
}
