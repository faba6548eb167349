package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table/tableio"
)

type workerFlags struct {
	jobFlags
	worker  cluster.WorkerConfig
	memory  byteSize
	metrics string
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker PIPELINE",
		Short: "Run a pipeline on a share of a job's partitions",
		Long: `Run a pipeline on a share of a job's partitions. Start as many as you like.
On Ctrl-C or SIGTERM a worker checkpoints its partitions and hands them over.`,
		Example: "  weir worker bars.yaml --key sym --metrics 9464",
		Args:    oneFile,
		RunE:    func(cmd *cobra.Command, args []string) error { return f.work(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.worker.Outputs, "output", nil, "store the rows of these `NODES` (default: the last step); rejected rows always are")
	flags.DurationVar(&f.worker.CheckpointEvery, "checkpoint-every", 0, "time between checkpoints (default 10s)")
	flags.DurationVar(&f.worker.Lease, "lease", 0, "how long a silent worker keeps its partitions (default 4s)")
	flags.Var(&f.memory, "memory", "fail if one partition's steps hold more than `SIZE`, such as 500MB")
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics at `[HOST:]PORT`, or off (default: a free port on "+loopback+")")
	f.addTo(cmd)
	return cmd
}

func (f *workerFlags) work(cmd *cobra.Command, path string) error {
	p, err := loadPipeline(path, nil)
	if err != nil {
		return err
	}
	if err := inferColumns(cmd, p); err != nil {
		return err
	}
	config := f.worker
	config.Graph = func(int) (*dag.Graph, error) { return p.Build(dag.Config{MemoryBudget: int64(f.memory)}) }
	if len(config.Outputs) == 0 {
		config.Outputs = []string{p.Last()}
	}
	config.Formats = map[string]tableio.Options{}
	for _, s := range p.Sources {
		config.Formats[s.Name] = s.Options
	}
	g, err := config.Graph(0)
	if err != nil {
		return err
	}
	job, conn, err := f.openFor(cmd, p, g)
	if err != nil {
		return err
	}
	defer conn.Close()
	worker, err := job.Worker(cmd.Context(), config)
	if err != nil {
		return err
	}
	if f.metrics != "off" {
		listener, err := net.Listen("tcp", metricsAddress(f.metrics))
		if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		defer serveMetrics(listener, worker)()
		newLogger(cmd).Info("weir: serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	}
	return worker.Run(cmd.Context())
}

// metricsAddress is on loopback unless the flag names a host.
func metricsAddress(flag string) string {
	if port := strings.TrimPrefix(flag, ":"); !strings.Contains(port, ":") {
		return net.JoinHostPort(loopback, cmp.Or(port, "0"))
	}
	return flag
}

func serveMetrics(listener net.Listener, worker *cluster.Worker) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(worker, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it returns when it is closed
	return func() { _ = server.Close() }
}
