package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// PublishConfig says what [Publish] sends, and where.
type PublishConfig struct {
	// Conn and Job are as in a [Config], but a new job needs a key or a count of one partition.
	Conn *nats.Conn
	Job  cluster.Config
	// Sources names those to send. The default is all that have a file.
	Sources []string
	// Reading says how to open them.
	Reading pipeline.RunConfig
	// Heartbeat, if set, advances the time of each source that has one and is read from a
	// pipe, as the source's key heartbeat would, for as long as the pipe is open.
	Heartbeat time.Duration
	// End ends each source for good after its last row.
	End bool
	// Wait returns only when the results are stored. See [cluster.Publisher.Wait].
	Wait bool
}

// Publish sends the rows of a pipeline's files and pipes to a job, and returns how many of
// each source were stored, also with an error. Calling it again sends them again.
func Publish(ctx context.Context, p *pipeline.Pipeline, config PublishConfig) (map[string]int64, error) {
	if ctx == nil || p == nil {
		return nil, errors.New("the context or the pipeline is nil")
	}
	wanted := func(s pipeline.Source) bool {
		return slices.Contains(config.Sources, s.Name) || len(config.Sources) == 0 && s.File != ""
	}
	if !slices.ContainsFunc(p.Sources, wanted) {
		return nil, errors.New("no source has a file")
	}
	config.Job.Name, config.Reading.BatchRows = cmp.Or(config.Job.Name, jobNameOf(p)), cmp.Or(config.Reading.BatchRows, uploadRows)
	p, err := Config{Conn: config.Conn, Job: config.Job}.withDefaults(p).withColumns(ctx, p, wanted)
	if err != nil {
		return nil, err
	}
	u, err := openInputs(ctx, p, config.Reading, wanted)
	if err != nil {
		return nil, err
	}
	defer u.close()
	check := func(job cluster.Config) error { return checkPartitioning(u.runner.Graph(), job) }
	job, err := openJob(ctx, config.Conn, config.Job, check)
	if err != nil {
		return nil, err
	}
	if err := check(job.Config()); err != nil {
		return nil, err
	}
	switch status, err := job.Status(ctx); {
	case err != nil:
		return nil, err
	case hasEnded(status):
		return nil, fmt.Errorf("job %s has ended, and takes no more rows", config.Job.Name)
	}

	pub := &publication{config: config, publisher: job.Publisher(), rows: map[string]int64{}, stopBeating: map[string]func() error{}}
	defer pub.stopHeartbeats()
	if err := pub.startHeartbeats(ctx, job, p, u); err != nil {
		return nil, err
	}
	u.deliver = func(source string, d cluster.Delivery) error { return pub.deliver(ctx, source, d) }
	u.finished = func(source string) error { return pub.finish(ctx, source) }
	if err := u.run(); err != nil || !config.Wait {
		return pub.rows, err
	}
	return pub.rows, pub.publisher.Wait(ctx)
}

func checkPartitioning(g *dag.Graph, job cluster.Config) error {
	if job.Partitions == 1 {
		return nil
	}
	if err := g.CheckPartition(job.Key...); err != nil {
		return fmt.Errorf("the pipeline cannot run partitioned by %s: %w", strings.Join(job.Key, ", "), err)
	}
	return nil
}

// publication is one call of Publish.
type publication struct {
	config      PublishConfig
	publisher   *cluster.Publisher
	stopBeating map[string]func() error

	mu   sync.Mutex
	rows map[string]int64
}

func (pub *publication) startHeartbeats(ctx context.Context, job *cluster.Job, p *pipeline.Pipeline, u *uploader) error {
	why := errors.New("no source is read from a pipe")
	for _, in := range u.runner.Inputs() {
		pub.rows[in.Name()] = 0
		if !in.Live() || pub.config.Heartbeat <= 0 {
			continue
		}
		source := p.Sources[slices.IndexFunc(p.Sources, func(s pipeline.Source) bool { return s.Name == in.Name() })]
		source.Options.Schema = in.Schema()
		if _, err := source.TimeColumn(); err != nil {
			why = fmt.Errorf("%s: %w", source.Name, err)
			continue
		}
		var beating errgroup.Group
		ctx, stop := context.WithCancel(ctx)
		beating.Go(func() error { return heartbeat(ctx, job.Publisher(), source, pub.config.Heartbeat, time.Now) })
		pub.stopBeating[source.Name] = func() error {
			stop()
			return beating.Wait()
		}
	}
	if pub.config.Heartbeat > 0 && len(pub.stopBeating) == 0 {
		return fmt.Errorf("heartbeat: %w", why)
	}
	return nil
}

func (pub *publication) stopHeartbeats() {
	for _, stop := range pub.stopBeating {
		_ = stop() // finish has reported it, or another error came first
	}
}

func (pub *publication) deliver(ctx context.Context, source string, d cluster.Delivery) error {
	if err := pub.publisher.Deliver(ctx, source, cluster.Delivery{Rows: d.Rows, Rejected: d.Rejected}); err != nil {
		return err
	}
	pub.mu.Lock()
	defer pub.mu.Unlock()
	pub.rows[source] += int64(d.Rows.Len())
	return nil
}

func (pub *publication) finish(ctx context.Context, source string) error {
	if stop := pub.stopBeating[source]; stop != nil {
		if err := stop(); err != nil {
			return err
		}
	}
	if !pub.config.End {
		return nil
	}
	return pub.publisher.End(ctx, source)
}
