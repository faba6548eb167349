package metrics_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/cluster/metrics"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

func ExampleNewCollector() {
	g := dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG"))
	trades.Then("unique", status.Dedup{Key: []string{"id"}})

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(g, nil))

	ctx := context.Background()
	run, err := g.Start(ctx)
	check(err)
	defer run.Close()
	for _, id := range []int{1, 2, 1} {
		check(trades.AppendRow(ctx, id))
	}
	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if unique := family.Metric[len(family.Metric)-1]; unique.Counter != nil {
			fmt.Println(family.GetName(), unique.Counter.GetValue())
		}
	}
	// Output:
	// weir_node_events_total 1
	// weir_node_rows_in_total 3
	// weir_node_rows_out_total 2
	// weir_node_rows_rejected_total 0
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
