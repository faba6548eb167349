package main

import (
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/connector/mqtt"
	"github.com/weir/weir/connector/nats"
	"github.com/weir/weir/connector/postgres"
	"github.com/weir/weir/pipeline"
)

// connectors returns the sources and sinks that the command adds to the built-in ones.
func connectors() pipeline.Registry {
	return pipeline.Registry{
		Sources: map[string]any{"kafka": kafka.Source{}, "mqtt": mqtt.Source{}, "nats": nats.Source{}},
		Sinks:   map[string]any{"kafka": kafka.Sink{}, "mqtt": mqtt.Sink{}, "nats": nats.Sink{}, "postgres": postgres.Sink{}},
	}
}
