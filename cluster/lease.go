package cluster

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

const (
	priorityGroup = "owner"
	maxWorkers    = 2 * maxPartitions
)

var errLeaseLost = errors.New("JetStream has given the partition to another worker")

// lease is JetStream's word on who holds a partition: a pinned consumer of the job's
// token. Nobody acknowledges the token, so it is delivered again and again, and only
// to the pinned client. One that stops asking loses the pin to one that is waiting.
//
// The input is not read through this consumer, since a new owner starts from its
// checkpoint and not from what was last acknowledged.
type lease struct {
	control  *natslog.Log
	consumer jetstream.Consumer
	term     time.Duration
	token    jetstream.Msg // the newest delivery
}

func (j *Job) lease(ctx context.Context, partition int, term time.Duration) (*lease, error) {
	consumer, err := j.consumer(ctx, jetstream.ConsumerConfig{
		Durable: "partition-" + strconv.Itoa(partition), FilterSubject: j.controlSubject("token"), AckWait: term / 4,
		PriorityPolicy: jetstream.PriorityPolicyPinned, PriorityGroups: []string{priorityGroup}, PinnedTTL: term,
	})
	return &lease{control: j.control, consumer: consumer, term: term}, err
}

func (j *Job) consumer(ctx context.Context, config jetstream.ConsumerConfig) (consumer jetstream.Consumer, err error) {
	config.MaxWaiting = maxWorkers
	err = j.client.Retry(ctx, "create the consumer "+config.Durable, func(ctx context.Context) (err error) {
		consumer, err = j.control.Stream.CreateOrUpdateConsumer(ctx, config)
		return finalIfRefused(err)
	})
	return consumer, err
}

// pull waits up to d for a message, and does not fail fast in an outage.
func pull(ctx context.Context, consumer jetstream.Consumer, d time.Duration, options ...jetstream.FetchOpt) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, d)
	defer cancel()
	start := time.Now()
	m, err := consumer.Next(append(options, jetstream.FetchContext(ctx))...)
	if err != nil && !errors.Is(err, jetstream.ErrPinIDMismatch) {
		natslog.Sleep(ctx, d/4-time.Since(start))
	}
	return m, err
}

// ask takes the lease if it is free, and renews it if it is held.
func (l *lease) ask(ctx context.Context) error {
	token, err := pull(ctx, l.consumer, l.term/2, jetstream.FetchPriorityGroup(priorityGroup))
	if err == nil {
		l.token = token
	}
	return err
}

// keep renews the lease until ctx ends or it is lost. Silence is no loss: during an
// outage nobody else gets it either, and if someone does, fencing takes care of that.
func (l *lease) keep(ctx context.Context) error {
	for ctx.Err() == nil {
		// A new leader of the consumer knows no pins, and pins whoever asks first.
		if errors.Is(l.ask(ctx), jetstream.ErrPinIDMismatch) && l.ask(ctx) != nil {
			return errLeaseLost
		}
	}
	return nil
}

// release spares the next owner the wait for the lease to run out, if it can.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.term/2)
	defer cancel()
	if l.control.Stream.UnpinConsumer(ctx, l.consumer.CachedInfo().Name, priorityGroup) == nil {
		_ = l.token.Nak() // else it comes round by itself
	}
}
