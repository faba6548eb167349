package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

// Codes of JetStream's errors that the client library has no names for.
const (
	errCodeNoPeers      = 10005 // too few servers have joined yet
	errCodeNotClustered = 10074 // a lone server was asked for replicas
)

// openControl finds or creates the stream whose metadata holds the settings. Of
// several that create it at once, JetStream lets one win.
func (j *Job) openControl(ctx context.Context, c Config) error {
	account, err := j.checkServer(ctx)
	if err != nil {
		return err
	}
	err = j.client.Retry(ctx, "open "+j.control.Name, func(ctx context.Context) (err error) {
		j.control.Stream, err = j.client.Stream(ctx, j.control.Name)
		if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return finalIfRefused(err)
		}
		if len(c.Key) == 0 && c.Partitions != 1 {
			return natslog.Permanent(ErrNoJob)
		}
		// Only JetStream can say whether it is clustered: the connected server may be a leaf node.
		wanted := settings{layoutVersion, c.Key, cmp.Or(c.Partitions, defaultPartitions), cmp.Or(c.Replicas, 3), c.MaxAge, rand.Text()}
		err = j.createControl(ctx, wanted, account)
		if hasCode(err, errCodeNotClustered) && c.Replicas == 0 {
			wanted.Replicas = 1
			err = j.createControl(ctx, wanted, account)
		}
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return err
		}
		return finalIfRefused(err)
	})
	if err != nil {
		return err
	}
	j.settings, err = settingsOf(j.control.Stream.CachedInfo().Config)
	return err
}

func settingsOf(control jetstream.StreamConfig) (s settings, err error) {
	if err := json.Unmarshal([]byte(control.Metadata[settingsKey]), &s); err != nil {
		return s, fmt.Errorf("the stream %s does not hold a job's settings: %w", control.Name, err)
	}
	return s, nil
}

// checkServer asks JetStream for its level, which came with 2.11, and not the connected
// server for its version: behind a leaf node the two can differ.
func (j *Job) checkServer(ctx context.Context) (account *jetstream.AccountInfo, err error) {
	err = j.client.Retry(ctx, "reach JetStream", func(ctx context.Context) (err error) {
		account, err = j.client.AccountInfo(ctx)
		return finalIfRefused(err)
	})
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return nil, fmt.Errorf("%w; if it is behind a leaf node, name its domain", err)
	case err == nil && account.API.Level < 1:
		return nil, errors.New("the JetStream server is older than 2.11, and so cannot pin a partition to a worker")
	}
	return account, err
}

func (j *Job) createControl(ctx context.Context, s settings, account *jetstream.AccountInfo) error {
	tier, tiered := account.Tiers[fmt.Sprint("R", s.Replicas)]
	if !tiered {
		tier = account.Tier
	}
	streams, consumers := 2*s.Partitions+1, s.Partitions+2
	if limit := tier.Limits.MaxStreams; limit > 0 && tier.Streams+streams > limit {
		return natslog.Permanent(fmt.Errorf("%d partitions need %d streams, and the account has room for %d", s.Partitions, streams, limit-tier.Streams))
	}
	if limit := tier.Limits.MaxConsumers; limit > 0 && consumers > limit {
		return natslog.Permanent(fmt.Errorf("%d partitions need %d consumers of one stream, and the account allows %d", s.Partitions, consumers, limit))
	}
	record, err := json.Marshal(s)
	if err != nil {
		return natslog.Permanent(err)
	}
	j.control.Stream, err = j.client.CreateStream(ctx, jetstream.StreamConfig{
		Name: j.control.Name, Subjects: []string{j.controlSubject(">")}, Replicas: s.Replicas,
		Metadata: map[string]string{settingsKey: string(record)},
	})
	return err
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}

// finalIfRefused tells a server that says no from one that is not ready.
func finalIfRefused(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok, refusal.ErrorCode == errCodeNoPeers, refusal.ErrorCode == jetstream.JSErrCodeStreamNotFound:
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
