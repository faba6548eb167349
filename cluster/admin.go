package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// List returns the recorded settings of every job in a JetStream domain, by name. The
// domain "" is that of the server which the connection leads to.
func List(ctx context.Context, conn *nats.Conn, domain string) ([]Config, error) {
	client, err := newClient(ctx, conn, domain, slog.Default())
	if err != nil {
		return nil, err
	}
	var jobs []Config
	err = client.Retry(ctx, "list the jobs", func(ctx context.Context) error {
		jobs = nil
		streams := client.ListStreams(ctx, jetstream.WithStreamListSubject("weir.*.job.token"))
		for stream := range streams.Info() {
			name, named := strings.CutPrefix(stream.Config.Name, controlPrefix)
			if s, err := settingsOf(stream.Config); named && err == nil {
				jobs = append(jobs, (&Job{name: name, settings: s}).Config())
			}
		}
		return finalIfRefused(streams.Err())
	})
	slices.SortFunc(jobs, func(a, b Config) int { return cmp.Compare(a.Name, b.Name) })
	return jobs, err
}

// Delete removes a job for good, with its input, results and checkpoints. Its workers,
// publishers and readers then fail. Only the Name, Domain and Logger of config count.
// If it is interrupted, it can be called again.
func Delete(ctx context.Context, conn *nats.Conn, config Config) error {
	j, err := newJob(ctx, conn, config)
	if err != nil {
		return err
	}
	if err := j.openControl(ctx, Config{}); err != nil {
		return j.wrap(err)
	}
	err = j.eachPartition(ctx, func(ctx context.Context, p int) error {
		return errors.Join(j.deleteStream(ctx, j.stream(input, p)), j.deleteStream(ctx, j.stream(results, p)))
	})
	if err == nil {
		err = j.deleteStream(ctx, j.control.Name)
	}
	return j.wrap(err)
}

func (j *Job) deleteStream(ctx context.Context, name string) error {
	return j.client.Retry(ctx, "delete "+name, func(ctx context.Context) error {
		if err := j.client.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return finalIfRefused(err)
		}
		return nil
	})
}
