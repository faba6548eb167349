package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table/tableio"
)

const (
	defaultMaxBody    = 32 << 20
	defaultMaxBacklog = 64 << 20
	// embeddedJob is fixed, so that renaming the pipeline file keeps the state.
	embeddedJob = "serve"
	// openTimeout is how long the start waits for JetStream. Later outages are waited out.
	openTimeout = time.Minute
)

// Config says how to run a pipeline. It needs one of Data and Conn.
type Config struct {
	// Data is the folder of an embedded JetStream server.
	Data string
	// Conn leads to a JetStream of the caller's, on which several services can share a job.
	Conn *nats.Conn
	// Job describes the job on Conn. Its name defaults to that of the pipeline's file, and
	// without a key it has one partition.
	Job cluster.Config
	// Outputs names what is stored on Conn besides the sinks' outputs. The default is the last step.
	Outputs []string
	// TrimResults removes the results on Conn that all sinks have taken, as is always done
	// in Data. They are otherwise kept for other readers.
	TrimResults bool

	// Upgrade says what to do with state that a changed pipeline cannot take.
	Upgrade cluster.Upgrade
	// KeepInput is how long input is kept after a checkpoint has covered it, for rebuilds.
	KeepInput time.Duration
	// SkipFiles leaves the sources' files unread. Otherwise each is read at the first start.
	SkipFiles bool
	// WorkerOnly makes the service one more worker of a job on Conn, with its share of the
	// connectors. It reads no file, refuses a changed pipeline, and trims input only under KeepInput.
	WorkerOnly bool
	// AcceptGap lets the job and its connectors go on past rows that were removed before they were read.
	AcceptGap bool
	// CheckpointEvery and Lease are those of [cluster.WorkerConfig].
	CheckpointEvery, Lease time.Duration
	// MemoryBudget is that of each partition's [dag.Config].
	MemoryBudget int64
	// MaxBacklog is how many bytes of input may wait to be applied before posts are refused
	// and connectors pause. The default is 64 MiB.
	MaxBacklog int64

	HTTP HTTPConfig
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// HTTPConfig says where to serve, and to whom.
type HTTPConfig struct {
	// Listen is HOST:PORT, or "" to serve nothing. Any host but a loopback one needs a Token.
	Listen string
	// Token, if set, must come with every request but those for /healthz, as a bearer token
	// or as the password of basic authentication.
	Token string
	// Hosts are names that requests may give besides localhost, such as a proxy's. With a
	// token, any may be given.
	Hosts []string
	// TLS, if set, makes it HTTPS.
	TLS *tls.Config
	// MaxBody is the most bytes in a post. The default is 32 MiB.
	MaxBody int64
}

func (c Config) withDefaults(p *pipeline.Pipeline) Config {
	c.Logger, c.MaxBacklog = cmp.Or(c.Logger, slog.Default()), cmp.Or(c.MaxBacklog, defaultMaxBacklog)
	c.HTTP.MaxBody = cmp.Or(c.HTTP.MaxBody, defaultMaxBody)
	c.Job.Logger = cmp.Or(c.Job.Logger, c.Logger)
	if c.Conn == nil {
		c.Job = cluster.Config{Name: embeddedJob, Partitions: 1, Logger: c.Job.Logger}
	}
	c.Job.Name = cmp.Or(c.Job.Name, jobNameOf(p))
	return c
}

func jobNameOf(p *pipeline.Pipeline) string {
	return strings.TrimSuffix(filepath.Base(p.Path), filepath.Ext(p.Path))
}

func (c Config) validate(ctx context.Context, p *pipeline.Pipeline) error {
	switch {
	case ctx == nil || p == nil:
		return errors.New("the context or the pipeline is nil")
	case (c.Data == "") == (c.Conn == nil):
		return errors.New("a service needs either a data folder or a NATS connection")
	case c.Conn == nil && (c.WorkerOnly || len(c.Outputs) > 0 || len(c.Job.Key) > 0 || c.Job.Name != "" || c.Job.Domain != "" ||
		c.Job.Partitions > 1 || c.Job.Replicas > 1 || c.Job.MaxAge != 0):
		return errors.New("a job's settings and outputs are for a NATS server, not for a data folder")
	case c.MaxBacklog < 0 || c.HTTP.MaxBody < 0:
		return errors.New("the limits on the backlog and on a body must be positive")
	}
	return nil
}

// withColumns returns a copy of p in which every source has its columns, but for those
// that are to be left, since they may be pipes. left may be nil.
func (c Config) withColumns(ctx context.Context, p *pipeline.Pipeline, left func(pipeline.Source) bool) (_ *pipeline.Pipeline, err error) {
	own := *p
	own.Sources = slices.Clone(p.Sources)
	for i, s := range own.Sources {
		if left != nil && left(s) {
			own.Sources[i] = unfed(s)
		} else if from, ok := s.Origin.(pipeline.JobOutput); ok {
			own.Sources[i].Options.Schema, err = c.columnsOfStage(ctx, s, from)
		} else if lacksColumns(s) {
			err = fmt.Errorf("a %s source has no file to infer its columns from; declare them", s.Kind)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if err := own.Infer(ctx, c.reading()); err != nil {
		return nil, err
	}
	for i, s := range p.Sources {
		s.Options.Schema = own.Sources[i].Options.Schema
		own.Sources[i] = s
	}
	return &own, nil
}

func lacksColumns(s pipeline.Source) bool {
	_, isLive := s.Origin.(Source)
	_, isOpener := s.Origin.(pipeline.Opener)
	return isLive && !isOpener && s.File == "" && s.Options.Schema == nil
}

// unfed returns a source with its columns and settings, and nothing to open.
func unfed(s pipeline.Source) pipeline.Source {
	return pipeline.Source{Name: s.Name, Options: s.Options, Config: s.Config, Line: s.Line}
}

func (c Config) reading() pipeline.RunConfig {
	return pipeline.RunConfig{BatchRows: uploadRows, OnNote: func(note string) { c.Logger.Info("weir: " + note) }}
}

// worker returns what a worker of the pipeline runs, and a graph like the worker's.
func (c Config) worker(p *pipeline.Pipeline) (cluster.WorkerConfig, *dag.Graph, error) {
	w := cluster.WorkerConfig{
		ClockedGraph: func(_ int, clock dag.Clock) (*dag.Graph, error) {
			return p.Build(dag.Config{Clock: clock, MemoryBudget: c.MemoryBudget, Logger: c.Logger})
		},
		Outputs: slices.Clone(c.Outputs), Formats: map[string]tableio.Options{}, MaxAhead: map[string]cluster.TimeLimit{},
		CheckpointEvery: c.CheckpointEvery, Lease: c.Lease, Alone: c.Data != "", AcceptGap: c.AcceptGap,
	}
	g, err := p.Build(dag.Config{})
	if err != nil {
		return w, nil, err
	}
	if w.Alone {
		w.Outputs = []string{cluster.Malformed} // only sinks can read the others
	} else if len(w.Outputs) == 0 {
		w.Outputs = []string{p.Last()}
	}
	for _, sink := range p.Sinks {
		w.Outputs = append(w.Outputs, sink.From)
	}
	for _, s := range p.Sources {
		if s.BadRows == pipeline.BadRowsReject {
			s.Options.OnBadRow = func(*tableio.RowError) error { return nil } // the worker rejects it
		}
		w.Formats[s.Name] = s.Options
		if column, err := s.TimeColumn(); err == nil && s.WallClock.MaxAhead > 0 {
			w.MaxAhead[s.Name] = cluster.TimeLimit{Column: column, Limit: s.WallClock.MaxAhead}
		}
	}
	return w, g, nil
}

// openJob opens a job. If it is to be created, check first says whether it can be run.
func openJob(ctx context.Context, conn *nats.Conn, config cluster.Config, check func(cluster.Config) error) (*cluster.Job, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, errors.New("JetStream did not answer in time; is it enabled, and are enough servers up?"))
	defer cancel()
	_, err := cluster.Open(ctx, conn, cluster.Config{Name: config.Name, Domain: config.Domain, Logger: config.Logger})
	if errors.Is(err, cluster.ErrNoJob) && (len(config.Key) > 0 || config.Partitions == 1) {
		err = check(config)
	}
	if err != nil {
		return nil, err
	}
	return cluster.Open(ctx, conn, config)
}

// Upgrade makes a pipeline that of an existing job on config.Conn, as [cluster.Job.Upgrade]
// does, and returns the job and whether anything changed. [Open] does so by itself.
func Upgrade(ctx context.Context, p *pipeline.Pipeline, config Config) (job *cluster.Job, changed bool, err error) {
	if err := config.validate(ctx, p); err != nil {
		return nil, false, err
	}
	config = config.withDefaults(p)
	job, err = openJob(ctx, config.Conn, config.Job, func(cluster.Config) error { return cluster.ErrNoJob })
	if err != nil {
		return nil, false, err
	}
	p, err = config.withColumns(ctx, p, nil)
	if err != nil {
		return nil, false, err
	}
	worker, _, err := config.worker(p)
	if err != nil {
		return nil, false, err
	}
	changed, err = job.Upgrade(ctx, worker, config.Upgrade)
	return job, changed, err
}
