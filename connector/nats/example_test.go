package nats_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/connector/nats"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// A registry lets a pipeline file name the connector, and service.Open then runs it. Building
// the graph checks the settings without connecting.
func Example() {
	registry := pipeline.Registry{
		Sources: map[string]any{"nats": nats.Source{}},
		Sinks:   map[string]any{"nats": nats.Sink{}},
	}
	p, err := registry.Parse([]byte(`
sources:
  trades:
    columns: {sym: SYMBOL, price: DOUBLE}
    nats: {url: "nats://127.0.0.1:4222", subject: trades.*, reply: true}
sinks:
  - nats: {url: "nats://127.0.0.1:4222", subject: "prices.{sim}"}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, err = p.Build(dag.Config{})
	fmt.Println(err)
	// Output: line 7: sink: nats: subject: no column "sim" (did you mean "sym"?)
}
