package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/cluster"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 10 * time.Second
	// bookmarkEvery is how stale a connector's bookmark may be after a crash.
	bookmarkEvery = time.Second
)

// ConnectorStatus is the status of a live source or a sink.
type ConnectorStatus struct {
	Name string `json:"name"`
	Role string `json:"role"` // "source" or "sink"
	Kind string `json:"kind"` // its key in the pipeline file, such as "folder"
	Node string `json:"node"` // the source that it feeds, or the output that it takes
	// Active is false while it has yet to start, or another process runs it.
	Active bool `json:"active"`
	// Rows and Failures count from the start of the process.
	Rows     int64 `json:"rows"`
	Failures int64 `json:"failures"`
	// Lag is the rows that a sink has yet to commit, or what a source says that it has yet to read.
	Lag int64 `json:"lag"`
	// Error is why it is being retried, or "".
	Error string `json:"error,omitempty"`
}

// connector runs a source or a sink, and keeps its status.
type connector struct {
	service *Service

	mu     sync.Mutex
	status ConnectorStatus
}

func (c *connector) update(change func(*ConnectorStatus)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.status)
}

func (c *connector) snapshot() ConnectorStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// key names its lease and its bookmark.
func (c *connector) key() string { return c.status.Role + " " + c.status.Name }

// exclusively calls task once no other process of the job does. See cluster.Job.Exclusive.
func (c *connector) exclusively(ctx context.Context, task func(held context.Context)) error {
	active := func(held context.Context) error {
		c.update(func(s *ConnectorStatus) { s.Active = true })
		defer c.update(func(s *ConnectorStatus) { s.Active, s.Error, s.Lag = false, "", 0 })
		task(held)
		return nil
	}
	if c.service.embedded != nil {
		return active(context.WithoutCancel(ctx))
	}
	return unlessStopped(ctx, c.service.job.Exclusive(ctx, c.key(), c.service.config.Lease, active))
}

// retry calls attempt until it returns nil or ctx ends. The pauses grow until it has worked again.
func (c *connector) retry(ctx context.Context, attempt func() error) (err error) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		err = guard(attempt)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if errors.Is(err, cluster.ErrGap) {
			err = fmt.Errorf("%w; to go on without them, start with --accept-gap", err)
		}
		c.update(func(s *ConnectorStatus) {
			if s.Error == "" {
				pause = firstRetry
			}
			if s.Error != err.Error() || pause == lastRetry {
				c.service.config.Logger.Warn("weir: a "+s.Role+" has failed, and will be retried", s.Role, s.Name, "error", err)
			}
			s.Failures, s.Error = s.Failures+1, err.Error()
		})
		if !sleep(ctx, pause) {
			return err
		}
	}
}

// worked notes that the connector has reached the other side, and has moved some rows.
func (c *connector) worked(rows int) {
	c.update(func(s *ConnectorStatus) {
		if s.Error != "" {
			c.service.config.Logger.Info("weir: a "+s.Role+" works again", s.Role, s.Name)
		}
		s.Rows, s.Error = s.Rows+int64(rows), ""
	})
}

func guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}

// Connectors returns the status of the live sources, and then of the sinks.
func (s *Service) Connectors() []ConnectorStatus {
	all := []ConnectorStatus{}
	for _, source := range s.sources {
		if source.source != nil {
			all = append(all, source.snapshot())
		}
	}
	for _, sink := range s.sinks {
		status := sink.snapshot()
		if status.Active {
			status.Lag = sink.lag()
		}
		all = append(all, status)
	}
	return all
}

// Describe implements [prometheus.Collector]. It sends nothing, since the metrics come and go.
func (s *Service) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector]. It gives the worker's metrics, the posts', and
// those of the connectors that this process runs.
func (s *Service) Collect(out chan<- prometheus.Metric) {
	s.worker.Collect(out)
	if s.server != nil {
		s.server.posts.answers.Collect(out)
	}
	for _, c := range s.Connectors() {
		if !c.Active {
			continue
		}
		labels := prometheus.Labels{"weir_job": s.config.Job.Name, "role": c.Role, "name": c.Name, "kind": c.Kind}
		send := func(name, help string, kind prometheus.ValueType, value int64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("weir_connector_"+name, help, nil, labels), kind, float64(value))
		}
		up := int64(1)
		if c.Error != "" {
			up = 0
		}
		send("up", "0 while the source or sink is being retried.", prometheus.GaugeValue, up)
		send("lag", "Rows that a sink has yet to commit, or what a source has yet to read.", prometheus.GaugeValue, c.Lag)
		send("rows_total", "Rows that a source has logged, or a sink has committed.", prometheus.CounterValue, c.Rows)
		send("failures_total", "Attempts that have failed.", prometheus.CounterValue, c.Failures)
	}
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// ExpandEnv replaces each ${NAME} in a setting by that environment variable, which must be
// set. That is how a pipeline file names a secret.
func ExpandEnv(setting string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(setting, func(match string) string {
		name := variable.FindStringSubmatch(match)[1]
		value, set := os.LookupEnv(name)
		if !set {
			err = fmt.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	return expanded, err
}
