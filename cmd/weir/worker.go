package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/service"
)

// serviceFlags are those that weir worker and weir serve share.
type serviceFlags struct {
	jobFlags
	service service.Config
	memory  byteSize
}

func addOutputFlag(cmd *cobra.Command, outputs *[]string) {
	cmd.Flags().StringSliceVar(outputs, "output", nil, "store the rows of these `NODES` (default: the last step); those of sinks, and rejected rows, always are")
}

func (f *serviceFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	addDurationFlag(cmd, &f.service.KeepInput, "keep-input", "keep input for this `DURATION` after a checkpoint has covered it, for --rebuild")
	flags.DurationVar(&f.service.CheckpointEvery, "checkpoint-every", 0, "time between checkpoints (default 10s)")
	flags.Var(&f.memory, "memory", "fail if one partition's steps hold more than `SIZE`, such as 500MB")
	addAcceptGapFlag(cmd, &f.service.AcceptGap)
	addOutputFlag(cmd, &f.service.Outputs)
	flags.DurationVar(&f.service.Lease, "lease", 0, "how long a silent worker keeps its partitions (default 4s)")
	f.jobFlags.addTo(cmd)
}

func (f *serviceFlags) serviceConfig(cmd *cobra.Command) service.Config {
	config := f.service
	config.Job, config.MemoryBudget, config.Logger = f.job(cmd), int64(f.memory), newLogger(cmd)
	return config
}

type workerFlags struct {
	serviceFlags
	metrics string
	current atomic.Value // the http.Handler of the metrics
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker PIPELINE",
		Short: "Run a pipeline on a share of a job's partitions",
		Long: `Run a pipeline on a share of a job's partitions, with a share of its live sources and
sinks. Start as many as you like. On Ctrl-C or SIGTERM a worker checkpoints its partitions
and hands them over. After weir job upgrade it reads its pipeline file again.`,
		Example: "  weir worker bars.yaml --key sym --metrics 9464",
		Args:    oneFile,
		RunE:    func(cmd *cobra.Command, args []string) error { return withCreationHint(f.work(cmd, args[0])) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.metrics, "metrics", "", "serve /metrics at `[HOST:]PORT`, or off (default: a free port on "+loopback+")")
	f.addTo(cmd)
	return cmd
}

func (f *workerFlags) work(cmd *cobra.Command, path string) error {
	p, err := loadPipeline(path, nil)
	if err != nil {
		return err
	}
	config := f.serviceConfig(cmd)
	config.WorkerOnly = true
	config.Conn, err = f.connect(config.Logger)
	if err != nil {
		return err
	}
	defer config.Conn.Close()
	s, err := service.Open(cmd.Context(), p, config)
	if err != nil {
		return err
	}
	f.current.Store(s.MetricsHandler())
	if f.metrics != "off" {
		listener, err := net.Listen("tcp", listenAddress(f.metrics))
		if err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
		defer f.serveMetrics(listener)()
		config.Logger.Info("weir: serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	}
	for {
		if err := s.Run(cmd.Context()); !errors.Is(err, cluster.ErrUpgraded) {
			return err
		}
		config.Logger.Info("weir: the job has been upgraded; reading the pipeline file again", "path", path)
		p, err = loadPipeline(path, nil)
		if err == nil {
			s, err = service.Open(cmd.Context(), p, config)
		}
		if errors.Is(err, cluster.ErrOtherGraph) {
			return fmt.Errorf("the job has been upgraded, and %s is not its pipeline any more; start the worker with the new file", path)
		}
		if err != nil {
			return err
		}
		f.current.Store(s.MetricsHandler())
	}
}

// listenAddress is on loopback unless the flag names a host.
func listenAddress(flag string) string {
	if port := strings.TrimPrefix(flag, ":"); !strings.Contains(port, ":") {
		return net.JoinHostPort(loopback, cmp.Or(port, "0"))
	}
	return flag
}

func (f *workerFlags) serveMetrics(listener net.Listener) (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) { f.current.Load().(http.Handler).ServeHTTP(w, r) })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it returns when it is closed
	return func() { _ = server.Close() }
}
