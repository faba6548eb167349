// Package metrics gives a graph's stats to Prometheus. It does not depend on NATS.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/dag"
)

type collector struct {
	graph                                               *dag.Graph
	in, out, rejected, keys, bytes, held, waits, events *prometheus.Desc
}

// NewCollector returns a collector of the [dag.Stats] of every node that g has at
// the time of a scrape. The labels, which may be nil, tell several graphs apart. A
// scrape never waits for the graph.
func NewCollector(g *dag.Graph, labels prometheus.Labels) prometheus.Collector {
	describe := func(name, help string, more ...string) *prometheus.Desc {
		return prometheus.NewDesc("weir_node_"+name, help, append([]string{"node"}, more...), labels)
	}
	return &collector{
		graph:    g,
		in:       describe("rows_in_total", "Rows that the node has taken in."),
		out:      describe("rows_out_total", "Rows that the node has emitted."),
		rejected: describe("rows_rejected_total", "Rows that the node could not apply."),
		keys:     describe("keys", "Keys that the node has state for."),
		bytes:    describe("state_bytes", "Memory that the node holds."),
		held:     describe("rows_held", "Rows that the node has yet to release."),
		waits:    describe("waiting", "1 for the input that keeps the node from releasing rows.", "input"),
		events:   describe("events_total", "Events that the node counts, such as duplicates.", "event"),
	}
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.in, c.out, c.rejected, c.keys, c.bytes, c.held, c.waits, c.events} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, n := range c.graph.Nodes() {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value int64, more ...string) {
			metric, err := prometheus.NewConstMetric(desc, kind, float64(value), append([]string{n.Name()}, more...)...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			out <- metric
		}
		stats := n.Stats()
		send(c.in, prometheus.CounterValue, stats.In)
		send(c.out, prometheus.CounterValue, stats.Out)
		send(c.rejected, prometheus.CounterValue, stats.Rejected)
		send(c.keys, prometheus.GaugeValue, int64(stats.Keys))
		send(c.bytes, prometheus.GaugeValue, int64(stats.Bytes))
		send(c.held, prometheus.GaugeValue, int64(stats.Held))
		if stats.WaitingFor != "" {
			send(c.waits, prometheus.GaugeValue, 1, stats.WaitingFor)
		}
		for event, count := range stats.Counts {
			send(c.events, prometheus.CounterValue, count, event)
		}
	}
}
