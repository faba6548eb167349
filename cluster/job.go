package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cluster/internal/natslog"
)

const (
	defaultPartitions = 8
	maxPartitions     = 1024
	maxReplicas       = 5

	// layoutVersion covers the subjects, headers and records that a job is stored as.
	layoutVersion = 1
	settingsKey   = "weir.settings"
	controlPrefix = "weir-job-"
)

var (
	// ErrNoJob is returned by Open for a job that does not exist, if it is not told how to create it.
	ErrNoJob = errors.New("there is no such job")
	// ErrStoreFull is in the error of a write for which JetStream has no room.
	ErrStoreFull = natslog.ErrStoreFull
	// ErrGap is in the error for input or results that were removed before they were read.
	ErrGap = errors.New("there is a gap")

	errNilContext = errors.New("the context is nil")
)

var jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Config describes a job. Whoever opens it first records the settings for good.
// Later, a setting left at zero means the recorded one, and any other is refused.
type Config struct {
	// Name is up to 64 letters, digits, _ and -. The job's subjects start with "weir.NAME.".
	Name string
	// Key names the columns that rows are partitioned by. A job is created only if it is
	// given, or if Partitions is 1, which needs no key.
	Key []string
	// Partitions is the most workers that can share the job. The default is 8.
	Partitions int
	// Replicas is how many servers keep each log. The default is 3, or 1 on a lone server.
	Replicas int
	// MaxAge is how long input and results are kept. The default is for ever. It must
	// be longer than any outage of the workers.
	MaxAge time.Duration
	// Domain is the JetStream domain that holds the job, if not that of the server which
	// the connection leads to. It is not recorded.
	Domain string
	// Logger hears of partitions that come and go, and of outages. The default is [slog.Default].
	Logger *slog.Logger
}

// settings are the part of a Config that is recorded.
type settings struct {
	Version    int           `json:"version"`
	Key        []string      `json:"key"`
	Partitions int           `json:"partitions"`
	Replicas   int           `json:"replicas"`
	MaxAge     time.Duration `json:"maxAge"`
	// ID tells the job from earlier ones of the same name. The oldest jobs have none.
	ID string `json:"id,omitempty"`
}

// Job is a partitioned feed with its results and checkpoints. It is safe for
// concurrent use, and needs no closing.
type Job struct {
	name     string
	settings settings
	client   *natslog.Client
	control  *natslog.Log // settings, leases and checkpoints
	// updating keeps a change of the control stream apart from the creation of its consumers.
	// nats-server 2.15 has a data race between the two.
	updating sync.RWMutex
}

// Open returns the named job, and creates its streams if it is new. Credentials
// and TLS belong to the connection, which stays the caller's. Make it with
// nats.MaxReconnects(-1) to wait out an outage of any length.
//
// Here and everywhere in this package, a request that JetStream does not answer
// is tried again until ctx ends.
func Open(ctx context.Context, conn *nats.Conn, config Config) (*Job, error) {
	j, err := newJob(ctx, conn, config)
	if err != nil {
		return nil, err
	}
	if err := j.openControl(ctx, config); err != nil {
		return nil, j.wrap(err)
	}
	if err := j.checkSettings(config); err != nil {
		return nil, j.wrap(err)
	}
	if err := j.createLogs(ctx); err != nil {
		return nil, j.wrap(err)
	}
	return j, nil
}

// newJob returns a job that has yet to be opened.
func newJob(ctx context.Context, conn *nats.Conn, config Config) (*Job, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	client, err := newClient(ctx, conn, config.Domain, cmp.Or(config.Logger, slog.Default()).With("job", config.Name))
	if err != nil {
		return nil, err
	}
	return &Job{name: config.Name, client: client, control: &natslog.Log{Client: client, Name: controlPrefix + config.Name}}, nil
}

func newClient(ctx context.Context, conn *nats.Conn, domain string, logger *slog.Logger) (*natslog.Client, error) {
	switch {
	case ctx == nil:
		return nil, errNilContext
	case conn == nil:
		return nil, errors.New("the NATS connection is nil")
	case strings.ContainsAny(domain, ".*> \t\r\n"):
		return nil, fmt.Errorf("%q is not a valid JetStream domain", domain)
	}
	return natslog.NewClient(conn, domain, logger)
}

// ID tells the job from every other, also from those of the same name before it or on other
// servers. For a job of the first release it is only the name.
func (j *Job) ID() string { return strings.TrimSuffix(j.name+"/"+j.settings.ID, "/") }

// Config returns the job's recorded settings.
func (j *Job) Config() Config {
	return Config{Name: j.name, Key: slices.Clone(j.settings.Key), Partitions: j.settings.Partitions, Replicas: j.settings.Replicas, MaxAge: j.settings.MaxAge}
}

func (c Config) validate() error {
	switch {
	case !jobName.MatchString(c.Name):
		return fmt.Errorf("%q is not a valid job name: use up to 64 letters, digits, _ and -, starting with a letter or digit", c.Name)
	case c.Partitions < 0 || c.Partitions > maxPartitions:
		return fmt.Errorf("partitions is %d, but must be from 1 to %d", c.Partitions, maxPartitions)
	case c.Replicas < 0 || c.Replicas > maxReplicas:
		return fmt.Errorf("replicas is %d, but must be from 1 to %d", c.Replicas, maxReplicas)
	case c.MaxAge != 0 && c.MaxAge < time.Second:
		return fmt.Errorf("the maximum age is %v, but must be at least 1s", c.MaxAge)
	}
	for i, name := range c.Key {
		if name == "" || slices.Contains(c.Key[:i], name) {
			return fmt.Errorf("the key %q must name distinct columns", c.Key)
		}
	}
	return nil
}

func (j *Job) checkSettings(c Config) error {
	differs := func(setting string, recorded, given any) error {
		return fmt.Errorf("it was created with %s %v, not %v; that cannot change, so leave the setting out or use another job name", setting, recorded, given)
	}
	switch {
	case j.settings.Version != layoutVersion:
		return fmt.Errorf("it has layout version %d, and this build knows only %d", j.settings.Version, layoutVersion)
	case len(c.Key) > 0 && !slices.Equal(c.Key, j.settings.Key):
		return differs("key", j.settings.Key, c.Key)
	case c.Partitions != 0 && c.Partitions != j.settings.Partitions:
		return differs("partitions", j.settings.Partitions, c.Partitions)
	case c.Replicas != 0 && c.Replicas != j.settings.Replicas:
		return differs("replicas", j.settings.Replicas, c.Replicas)
	case c.MaxAge != 0 && c.MaxAge != j.settings.MaxAge:
		return differs("maximum age", j.settings.MaxAge, c.MaxAge)
	}
	return nil
}

// eachPartition calls f for several partitions at a time, until one fails.
func (j *Job) eachPartition(ctx context.Context, f func(ctx context.Context, p int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for p := range j.settings.Partitions {
		group.Go(func() error { return f(ctx, p) })
	}
	return group.Wait()
}

// logKind is which of a partition's two logs is meant, as its subjects spell it.
type logKind string

const (
	input   logKind = "in"
	results logKind = "out"
)

func (j *Job) stream(kind logKind, p int) string {
	return fmt.Sprintf("weir-%s-%d-%s", kind, p, j.name)
}

func (j *Job) openLog(ctx context.Context, kind logKind, p int) (*natslog.Log, error) {
	return j.client.Open(ctx, j.stream(kind, p))
}

func (j *Job) subject(kind logKind, p int, rest string) string {
	return "weir." + j.name + "." + string(kind) + "." + strconv.Itoa(p) + "." + rest
}

func (j *Job) controlSubject(rest string) string { return "weir." + j.name + ".job." + rest }

func (j *Job) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("job %s: %w", j.name, err)
}
