package service_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

// Printer is a sink that stores no position, and so gets each row at least once.
type Printer struct{ Column string }

func (p Printer) Open(context.Context, service.SinkTarget) (service.SinkWriter, error) { return p, nil }
func (Printer) Position() string                                                       { return "" }
func (Printer) Commit(context.Context, string) error                                   { return nil }
func (Printer) Close() error                                                           { return nil }

func (p Printer) Write(_ context.Context, id cluster.ID, b table.Batch) error {
	for row := range b.Len() {
		fmt.Println(id.Row+int64(row), b.Column(p.Column).Value(row))
	}
	return nil
}

func Example() {
	data, err := os.MkdirTemp("", "state")
	check(err)
	defer os.RemoveAll(data) //nolint:errcheck // it is temporary

	registry := pipeline.Registry{Sinks: map[string]any{"print": Printer{}}}
	p, err := registry.Parse([]byte(`
sources: {trades: {columns: {size: LONG}}}
steps: [{name: volume, reactive: {metrics: {total: cumsum(size)}}}]
sinks: [{print: {column: total}}]
`))
	check(err)

	for range 2 { // a first start, and a restart
		ctx, stop := context.WithCancel(context.Background())
		s, err := service.Open(ctx, p, service.Config{Data: data, HTTP: service.HTTPConfig{Listen: "127.0.0.1:0"}})
		check(err)
		go func() {
			defer stop()
			response, err := http.Post(s.URL()+"/sources/trades", "application/json", strings.NewReader(`[{"size": 5}, {"size": 2}]`))
			check(err)
			check(response.Body.Close())
		}()
		check(s.Run(ctx)) // until ctx ends
	}
	// Output:
	// 0 5
	// 1 7
	// 2 12
	// 3 14
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
