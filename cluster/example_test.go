package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
)

// The publisher, the worker and the reader would usually be different programs.
func Example() {
	url, stop := startNATS()
	defer stop()
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	check(err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(context.Background())
	schema := table.MustSchema("sym SYMBOL, size LONG")

	job, err := cluster.Open(ctx, conn, cluster.Config{Name: "volume", Key: []string{"sym"}, Partitions: 4})
	check(err)
	worker, err := job.Worker(ctx, cluster.WorkerConfig{Graph: func(int) (*dag.Graph, error) {
		g := dag.New()
		g.Source("trades", schema).
			Then("totals", reactive.Config{Key: []string{"sym"}, Metrics: expr.List("total = cumsum(size)")})
		return g, nil
	}})
	check(err)
	done := make(chan error)
	go func() { done <- worker.Run(ctx) }() // until ctx ends

	trades, err := table.FromSlices(schema, []string{"ELM", "ELM"}, []int64{100, 50})
	check(err)
	publisher := job.Publisher()
	check(publisher.Publish(ctx, "trades", trades))
	check(publisher.Wait(ctx))

	reader, err := job.Reader(ctx, cluster.ReaderConfig{Output: "totals"})
	check(err)
	defer reader.Close()
	totals, err := table.ReadAll(reader)
	check(err)
	fmt.Println(table.Values[int64](totals, "total"))

	cancel()
	check(<-done)
	// Output: [100 150] <nil>
}

func startNATS() (url string, stop func()) {
	folder, err := os.MkdirTemp("", "weir")
	check(err)
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: folder, NoSigs: true})
	check(err)
	s.Start()
	if !s.ReadyForConnections(nats.DefaultDrainTimeout) {
		log.Fatal("the server did not start")
	}
	return s.ClientURL(), func() {
		s.Shutdown()
		check(os.RemoveAll(folder))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
