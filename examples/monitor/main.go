// Command monitor watches made-up room temperatures. It drops readings that
// were delivered twice, raises an alert when a room has risen 25 degrees within a
// minute, and lets the alert switch a second state: that of the room's fan.
//
//	go run ./examples/monitor
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

type alert struct {
	Room string    `weir:"room"`
	Time time.Time `weir:"time"`
	Rise float64   `weir:"rise"`
}

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	g, room := dag.New(), []string{"room"}
	commands := g.Source("commands", table.MustSchema("room SYMBOL, time TIMESTAMP, fan SYMBOL"))
	fans := commands.Then("fans", reactive.Config{Key: room, Metrics: expr.List(`starts = cumsum(rising(fan == "on"))`)})

	readings := g.Source("readings", table.MustSchema("room SYMBOL, time TIMESTAMP, celsius DOUBLE"))
	fresh := readings.Then("fresh", status.Dedup{Key: []string{"room", "time"}, Time: "time", TTL: time.Hour})
	fresh.Then("overheating", reactive.Trigger{
		Key: room, Time: "time", Cooldown: 5 * time.Minute,
		Metrics: expr.List(`rise = celsius - tmmin(time, celsius, "1m")`),
		When:    "rise >= 25",
		Action: func(ctx context.Context, rows table.Batch) error {
			alerts, err := table.Structs[alert](rows)
			if err != nil {
				return err
			}
			for _, a := range alerts {
				fmt.Fprintf(w, "%s  %s rose %.0f degrees within a minute\n", a.Time.Format(time.TimeOnly), a.Room, a.Rise)
				if err := commands.AppendRow(ctx, a.Room, a.Time, "on"); err != nil {
					return err
				}
			}
			return nil
		},
	})

	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	fmt.Fprint(w, "Made-up readings. The attic warms slowly; the kitchen does not.\n\n")
	if err := feed(ctx, readings, commands); err != nil {
		return err
	}
	state, err := fans.State(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\n%d duplicate readings were dropped. The fans now:\n\n", fresh.Stats().In-fresh.Stats().Out)
	return table.Print(w, state)
}

// feed sends a reading for each room every 20 seconds, and every fourth one twice.
func feed(ctx context.Context, readings, commands *dag.Source) error {
	start := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	rooms := []struct {
		name    string
		celsius [8]float64
	}{
		{"attic", [8]float64{20, 25, 30, 35, 40, 45, 50, 55}},
		{"kitchen", [8]float64{21, 21, 22, 35, 49, 63, 66, 67}},
	}
	for _, room := range rooms {
		if err := commands.AppendRow(ctx, room.name, start, "off"); err != nil {
			return err
		}
	}
	for _, i := range []int{0, 0, 1, 2, 3, 4, 4, 5, 6, 7} {
		for _, room := range rooms {
			if err := readings.AppendRow(ctx, room.name, start.Add(time.Duration(i)*20*time.Second), room.celsius[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
