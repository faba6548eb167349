package kafka_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// A registry lets a pipeline file name the connector, and service.Open then runs it. Building
// the graph checks the settings without connecting.
func Example() {
	registry := pipeline.Registry{
		Sources: map[string]any{"kafka": kafka.Source{}},
		Sinks:   map[string]any{"kafka": kafka.Sink{}},
	}
	p, err := registry.Parse([]byte(`
sources:
  trades:
    columns: {sym: SYMBOL, price: DOUBLE}
    kafka: {brokers: "127.0.0.1:9092", topic: trades}
sinks:
  - kafka: {brokers: "127.0.0.1:9092", topic: prices, key: sim}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, err = p.Build(dag.Config{})
	fmt.Println(err)
	// Output: line 7: sink: kafka: key: no column "sim" (did you mean "sym"?)
}
