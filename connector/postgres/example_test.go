package postgres_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// A registry lets a pipeline file name the connector, and service.Open then runs it. Building
// the graph checks the settings without connecting.
func Example() {
	registry := pipeline.Registry{
		Sinks: map[string]any{"postgres": postgres.Sink{URL: "${DATABASE_URL}"}},
	}
	p, err := registry.Parse([]byte(`
sources:
  trades:
    columns: {sym: SYMBOL, price: DOUBLE}
sinks:
  - postgres: {table: last_prices, key: sim}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, err = p.Build(dag.Config{})
	fmt.Println(err)
	// Output: line 6: sink: postgres: key: no column "sim" (did you mean "sym"?)
}
