package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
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

	// errCodeNoPeers is JetStream's answer while too few servers have joined.
	errCodeNoPeers = 10005
)

// ErrNoJob is returned by Open for a job that does not exist, if no key is given to create it with.
var ErrNoJob = errors.New("there is no such job")

var jobName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Config describes a job. Whoever opens it first records the settings for good.
// Later, a setting left at zero means the recorded one, and any other is refused.
type Config struct {
	// Name is up to 64 letters, digits, _ and -. The job's subjects start with "weir.NAME.".
	Name string
	// Key names the columns that rows are partitioned by. A job is created only if it is given.
	Key []string
	// Partitions is the most workers that can share the job. The default is 8.
	Partitions int
	// Replicas is how many servers keep each log. The default is 3, or 1 on a lone server.
	Replicas int
	// MaxAge is how long input and results are kept. The default is for ever. It must
	// be longer than any outage of the workers.
	MaxAge time.Duration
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
}

// Job is a partitioned feed with its results and checkpoints. It is safe for
// concurrent use, and needs no closing.
type Job struct {
	name     string
	settings settings
	client   natslog.Client
	control  *natslog.Log // settings, leases and checkpoints
}

// Open returns the named job, and creates its streams if it is new. Credentials
// and TLS belong to the connection, which stays the caller's. Make it with
// nats.MaxReconnects(-1) to wait out an outage of any length.
//
// Here and everywhere in this package, a request that JetStream does not answer
// is tried again until ctx ends.
func Open(ctx context.Context, conn *nats.Conn, config Config) (*Job, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if conn == nil {
		return nil, errors.New("the NATS connection is nil")
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	j := &Job{name: config.Name, client: natslog.Client{JetStream: js, Logger: cmp.Or(config.Logger, slog.Default()).With("job", config.Name)}}
	if err := j.openControl(ctx, config); err != nil {
		return nil, j.wrap(err)
	}
	if err := j.admits(config); err != nil {
		return nil, j.wrap(err)
	}
	if err := j.createLogs(ctx); err != nil {
		return nil, j.wrap(err)
	}
	return j, nil
}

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

func (j *Job) admits(c Config) error {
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

// openControl finds or creates the stream whose metadata holds the settings. Of
// several that create it at once, JetStream lets one win.
func (j *Job) openControl(ctx context.Context, c Config) error {
	replicas := 1
	if j.client.Conn().ConnectedClusterName() != "" {
		replicas = 3
	}
	wanted := settings{layoutVersion, c.Key, cmp.Or(c.Partitions, defaultPartitions), cmp.Or(c.Replicas, replicas), c.MaxAge}
	record, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	j.control = &natslog.Log{Client: j.client, Name: "weir-job-" + j.name}
	err = j.client.Retry(ctx, "open "+j.control.Name, func(ctx context.Context) (err error) {
		if j.control.Stream, err = j.client.Stream(ctx, j.control.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return finalIfRefused(err)
		}
		if len(c.Key) == 0 {
			return natslog.Permanent(ErrNoJob)
		}
		j.control.Stream, err = j.client.CreateStream(ctx, jetstream.StreamConfig{
			Name: j.control.Name, Subjects: []string{j.controlSubject(">")}, Replicas: wanted.Replicas,
			Metadata: map[string]string{settingsKey: string(record)},
		})
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return err
		}
		return finalIfRefused(err)
	})
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(j.control.Stream.CachedInfo().Config.Metadata[settingsKey]), &j.settings); err != nil {
		return fmt.Errorf("the stream %s does not hold a job's settings: %w", j.control.Name, err)
	}
	return nil
}

// finalIfRefused tells a server that says no from one that is not ready.
func finalIfRefused(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok || refusal.ErrorCode == errCodeNoPeers:
		return err
	case refusal.Code != 503, refusal.ErrorCode == jetstream.JSErrCodeJetStreamNotEnabled, refusal.ErrorCode == jetstream.JSErrCodeJetStreamNotEnabledForAccount:
		return natslog.Permanent(err)
	}
	return err
}

// createLogs gives each partition a stream for its input and one for its results:
// sequences then have no holes, and the partitions' leaders spread over the servers.
// The token that leases deliver comes last, and so says that all are there.
func (j *Job) createLogs(ctx context.Context) error {
	if token, err := j.control.Last(ctx, j.controlSubject("token")); err != nil || token != nil {
		return err
	}
	err := j.eachPartition(ctx, func(ctx context.Context, p int) error {
		for _, kind := range []logKind{input, results} {
			config := jetstream.StreamConfig{Name: j.stream(kind, p), Subjects: []string{j.subject(kind, p, ">")}, Replicas: j.settings.Replicas, MaxAge: j.settings.MaxAge}
			err := j.client.Retry(ctx, "create "+config.Name, func(ctx context.Context) error {
				_, err := j.client.CreateStream(ctx, config)
				return finalIfRefused(err)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := j.control.AppendToSubject(ctx, nats.NewMsg(j.controlSubject("token")), 0); !errors.Is(err, natslog.ErrConflict) {
		return err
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
