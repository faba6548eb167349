package mqtt_test

import (
	"fmt"
	"log"

	"github.com/weir/weir/connector/mqtt"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// A registry lets a pipeline file name the connector, and service.Open then runs it. Building
// the graph checks the settings without connecting.
func Example() {
	registry := pipeline.Registry{
		Sources: map[string]any{"mqtt": mqtt.Source{}},
		Sinks:   map[string]any{"mqtt": mqtt.Sink{}},
	}
	p, err := registry.Parse([]byte(`
sources:
  readings:
    columns: {device: SYMBOL, value: DOUBLE}
    mqtt: {url: "mqtt://127.0.0.1", topic: sensors/+, topicColumn: device}
sinks:
  - mqtt: {url: "mqtt://127.0.0.1", topic: "seen/{devise}"}
`))
	if err != nil {
		log.Fatal(err)
	}
	_, err = p.Build(dag.Config{})
	fmt.Println(err)
	// Output: line 7: sink: mqtt: topic: no column "devise" (did you mean "device"?)
}
