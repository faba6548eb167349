// Command devices keeps thermometer readings in a stream store, queries it, and
// follows each room's temperature and heating as one state. The data is made up.
//
//	go run ./examples/devices
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries/store"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func at(minute int) time.Time { return time.Date(2026, 1, 5, 8, minute, 0, 0, time.UTC) }

func run(ctx context.Context, w io.Writer) error {
	readings, err := store.New(store.Config{Fields: table.MustSchema("temp DOUBLE")})
	if err != nil {
		return err
	}
	devices, err := table.NewKeyed(table.MustSchema("source SYMBOL, room SYMBOL"), "source")
	if err != nil {
		return err
	}
	if err := errors.Join(devices.AppendRow("t1", "kitchen"), devices.AppendRow("t2", "study")); err != nil {
		return err
	}

	g := dag.New()
	changes := g.Source("changes", readings.ChangeSchema())
	switches := g.Source("switches", table.MustSchema("timestamp TIMESTAMP, source SYMBOL, room SYMBOL, turned SYMBOL"))
	rooms := follow(g, changes, switches, devices, w)
	running, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer running.Close()
	readings.Subscribe(changes.Append)

	read := func(minute int, device, tag string, temp float64) error {
		return readings.AppendEntry(ctx, store.Entry{Timestamp: at(minute), Source: device, Tags: []string{tag}, Values: []any{temp}})
	}
	fmt.Fprint(w, "Made-up readings. A room should not be heated above 25 degrees.\n\n")
	if err := errors.Join(
		switches.AppendRow(ctx, at(0), "h1", "kitchen", "on"),
		read(1, "t1", "indoor", 21),
		read(2, "t2", "indoor", 27),
		read(3, "t3", "outdoor", 30),
		// The kitchen gets hot while its heating is on.
		read(10, "t1", "indoor", 26),
		// The heating comes on in a study that is hot.
		switches.AppendRow(ctx, at(15), "h2", "study", "on"),
		read(20, "t1", "indoor", 23),
		// The same key again overwrites the entry: the study was not hot after all.
		read(2, "t2", "indoor", 22),
		running.Finish(ctx),
	); err != nil {
		return err
	}

	found, err := readings.Query(store.Query{From: at(0), To: at(20), Tags: []string{"indoor"}})
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nIndoor readings before 08:20:\n\n%v\n", found)
	state, err := rooms.State(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "\nThe state of each room:\n\n%v\n", state)
	return nil
}

// follow builds one state per room from two feeds, and raises an alert on it.
func follow(g *dag.Graph, changes, switches *dag.Source, devices *table.Keyed, w io.Writer) *dag.Node {
	// Both feeds get the same columns and row key, with null for what they do not know.
	temps := changes.
		Then("indoor", operator.Filter{Where: `hasTag(tags, "indoor")`}).
		Then("placed", merge.Lookup{Table: devices}).
		Then("temps", operator.Select{Columns: expr.List("timestamp", "source", "room", "reading = temp", "turned = symbol(nil)")})
	heaters := switches.
		Then("padded", operator.Select{Columns: expr.List("timestamp", "source", "room", "reading = double(nil)", "turned")}).
		Then("heaters", status.Config{Key: []string{"timestamp", "source"}, Time: "timestamp", TTL: time.Hour})

	const history = 100 // of each room's rows can be corrected
	room := []string{"room"}
	rooms := g.Add("merged", merge.Config{Using: "timestamp"}, temps, heaters).
		Then("rooms", reactive.Config{Key: room, Time: "timestamp", History: history, Metrics: expr.List("temp = ffill(reading)", "heating = ffill(turned)")})
	rooms.Then("alerts", reactive.Trigger{
		Key: room, Time: "timestamp", History: history, When: `temp > 25 and heating == "on"`,
		Action: func(_ context.Context, rows table.Batch) error {
			alerts, err := table.Structs[struct {
				Timestamp    time.Time
				Room, Status string
				Temp         float64
			}](rows)
			for _, a := range alerts {
				fmt.Fprintf(w, "%s alert at %s: the %s is at %g degrees with its heating on\n", a.Status, a.Timestamp.Format("15:04"), a.Room, a.Temp)
			}
			return err
		},
	})
	return rooms
}
