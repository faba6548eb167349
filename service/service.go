package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/natsserver"
	"github.com/weir/weir/pipeline"
)

// drainTime bounds each step of a shutdown that waits for something outside the process.
const drainTime = 10 * time.Second

// Service is a pipeline that is ready to run. It is also a Prometheus collector.
type Service struct {
	config   Config
	pipeline *pipeline.Pipeline
	graph    *dag.Graph // built for its schemas, and never run
	embedded *natsserver.Server
	conn     *nats.Conn
	job      *cluster.Job
	worker   *cluster.Worker
	sources  []*sourceRunner
	sinks    []*sinkRunner
	server   *server // nil if nothing is served

	status  cached[cluster.Status]
	backlog cached[int64]
	started atomic.Bool
	closing sync.Once
}

// Open checks a pipeline, opens its job and listens. The first start and a restart are the
// same call. A pipeline that has changed takes over the old one's state, or is refused with
// a [*dag.MismatchError] for the nodes that cannot: see [Config.Upgrade].
func Open(ctx context.Context, p *pipeline.Pipeline, config Config) (*Service, error) {
	if err := config.validate(ctx, p); err != nil {
		return nil, err
	}
	s := &Service{config: config.withDefaults(p), conn: config.Conn}
	if err := s.open(ctx, p); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) open(ctx context.Context, p *pipeline.Pipeline) (err error) {
	s.pipeline, err = s.config.withColumns(ctx, p, nil)
	if err != nil {
		return err
	}
	var worker cluster.WorkerConfig
	worker, s.graph, err = s.config.worker(s.pipeline)
	if err != nil {
		return err
	}
	if err := errors.Join(s.planSources(), s.planSinks()); err != nil {
		return err
	}
	if s.config.HTTP.Listen != "" {
		s.server, err = newServer(s)
		if err != nil {
			return err
		}
		worker.Watch = s.server.pages.watch
	}
	if !s.config.WorkerOnly || s.config.KeepInput != 0 {
		worker.Trim = &cluster.Trim{KeepInput: s.config.KeepInput}
		if worker.Alone || s.config.TrimResults {
			worker.Trim.Consumed = s.sinkCursors
		}
	}
	if err := s.connect(ctx, worker); err != nil {
		return err
	}
	if !s.config.WorkerOnly {
		changed, err := s.job.Upgrade(ctx, worker, s.config.Upgrade)
		if err != nil {
			return err
		}
		if changed {
			s.config.Logger.Info("weir: the pipeline has changed, and goes on from the old one's state")
		}
	}
	s.worker, err = s.job.Worker(ctx, worker)
	if err != nil {
		return err
	}
	s.status = cached[cluster.Status]{maxAge: time.Second, fetch: s.job.Status}
	s.backlog = cached[int64]{maxAge: 50 * time.Millisecond, fetch: s.worker.Backlog}
	for _, sink := range s.sinks {
		if err := sink.register(ctx); err != nil {
			return err
		}
	}
	return nil
}

// connect starts the embedded server if there is to be one, and opens the job.
func (s *Service) connect(ctx context.Context, worker cluster.WorkerConfig) (err error) {
	if s.conn == nil {
		s.embedded, err = natsserver.Start(s.config.Data, natsserver.NoPort, s.config.Logger)
		if err != nil {
			return err
		}
		s.conn, err = nats.Connect("", nats.InProcessServer(s.embedded), nats.MaxReconnects(-1))
		if err != nil {
			return err
		}
	}
	job := s.config.Job
	s.job, err = openJob(ctx, s.conn, job, worker.Check)
	if errors.Is(err, cluster.ErrNoJob) && job.Partitions == 0 && !s.config.WorkerOnly {
		job.Partitions = 1
		s.job, err = openJob(ctx, s.conn, job, worker.Check)
	}
	return err
}

// URL returns where the service is served, or "".
func (s *Service) URL() string {
	if s.server == nil {
		return ""
	}
	return s.server.url
}

// Run runs the service until ctx ends, and closes it. It then stops taking input, applies
// what it has acknowledged, checkpoints, gives the sinks what is left, and returns nil.
//
// It waits out outages and retries connectors. It returns an error if a file cannot be read
// or the worker cannot go on: see [cluster.Worker.Run]. Nothing is lost by that.
func (s *Service) Run(ctx context.Context) error {
	if ctx == nil {
		return errors.New("the context is nil")
	}
	if s.started.Swap(true) {
		return errors.New("the service has been run or closed; open it again")
	}
	defer s.Close()
	// A failure stops everything at once. The end of ctx stops the groups one by one.
	alive, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	work, delivery, intake := newTaskGroup(alive, fail), newTaskGroup(alive, fail), newTaskGroup(alive, fail)
	work.run(s.worker.Run)
	if s.embedded != nil {
		work.run(s.watchEmbedded)
	}
	for _, sink := range s.sinks {
		delivery.run(sink.run)
	}
	intake.run(func(ctx context.Context) error { return s.takeInput(ctx, intake) })
	if s.server != nil {
		go func() { fail(s.server.serve()) }()
	}
	select {
	case <-ctx.Done():
	case <-alive.Done():
	}

	intake.stop()
	if !s.config.WorkerOnly {
		s.awaitBacklog(alive)
	}
	work.stop()
	delivery.stop()
	return context.Cause(alive)
}

func (s *Service) watchEmbedded(ctx context.Context) error {
	select {
	case err := <-s.embedded.Failed():
		s.conn.Close() // nothing more will be answered
		return fmt.Errorf("the data folder cannot be written: %w", err)
	case <-ctx.Done():
		return nil
	}
}

// takeInput reads the files, since they may be lookup tables, and then starts the other input.
func (s *Service) takeInput(ctx context.Context, intake *taskGroup) error {
	if !s.config.WorkerOnly && !s.config.SkipFiles {
		if err := s.readFiles(ctx); err != nil {
			return unlessStopped(ctx, err)
		}
	}
	for _, source := range s.sources {
		intake.run(source.run)
	}
	if s.server != nil {
		s.server.posts.acceptUntil(ctx)
	}
	return nil
}

// awaitBacklog returns when the results of all input so far are stored. Other processes
// may hold some of the partitions, so on a cluster it does not wait long.
func (s *Service) awaitBacklog(ctx context.Context) {
	if s.embedded == nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, drainTime)
		defer cancel()
	}
	if err := s.job.Publisher().Wait(ctx); errors.Is(err, context.DeadlineExceeded) {
		s.config.Logger.Warn("weir: stopping with input that is stored but not yet applied")
	}
}

// Close frees a service that is not running. [Service.Run] calls it.
func (s *Service) Close() {
	s.started.Store(true)
	s.closing.Do(func() {
		if s.server != nil {
			s.server.close()
		}
		if s.embedded != nil {
			s.conn.Close()
			s.embedded.Close()
		}
	})
}

// isOverloaded reports whether input should wait for the workers. If that is not known, the
// write itself will wait.
func (s *Service) isOverloaded() bool {
	bytes, err := s.backlog.get()
	return err == nil && bytes > s.config.MaxBacklog
}

func (s *Service) awaitRoom(ctx context.Context) {
	for ctx.Err() == nil && s.isOverloaded() {
		sleep(ctx, s.backlog.maxAge)
	}
}
