package live_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/live"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func Example() {
	ctx, g, mux := context.Background(), dag.New(), http.NewServeMux()
	readings := g.Source("readings", table.MustSchema("device SYMBOL, value DOUBLE"))
	readings.Then("latest", status.Config{Key: []string{"device"}})

	page := live.New(g, live.Config{Title: "Devices"})
	defer page.Close()
	mux.Handle("/weir/", http.StripPrefix("/weir", page))

	server := httptest.NewServer(mux)
	defer server.Close()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()
	check(readings.AppendRow(ctx, "pump", 61))
	check(readings.AppendRow(ctx, "fan", 35))
	check(readings.AppendRow(ctx, "pump", 64))

	answer, err := http.Get(server.URL + "/weir/nodes/latest/state?sort=value+desc&format=csv")
	check(err)
	_, err = io.Copy(os.Stdout, answer.Body)
	check(err)
	check(answer.Body.Close())
	// Output:
	// device,value
	// pump,64
	// fan,35
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
