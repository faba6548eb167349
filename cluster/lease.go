package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

const (
	priorityGroup = "owner"
	maxWorkers    = 2 * maxPartitions
	// maxLeases replaces a server's default of 1,000 consumers a stream.
	maxLeases = 4 * maxPartitions

	errCodeTooManyConsumers = 10026
)

var errLeaseLost = errors.New("JetStream has given the lease to another process")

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
	renewed  atomic.Pointer[time.Time]
}

func partitionLease(partition int) string { return "partition-" + strconv.Itoa(partition) }

func (j *Job) lease(ctx context.Context, name string, term time.Duration) (*lease, error) {
	consumer, err := j.consumer(ctx, jetstream.ConsumerConfig{
		Durable: name, FilterSubject: j.controlSubject("token"), AckWait: term / 4,
		PriorityPolicy: jetstream.PriorityPolicyPinned, PriorityGroups: []string{priorityGroup}, PinnedTTL: term,
	})
	return &lease{control: j.control, consumer: consumer, term: term}, err
}

func (j *Job) consumer(ctx context.Context, config jetstream.ConsumerConfig) (consumer jetstream.Consumer, err error) {
	config.MaxWaiting = maxWorkers
	err = j.client.Retry(ctx, "create the consumer "+config.Durable, func(ctx context.Context) (err error) {
		consumer, err = j.createConsumer(ctx, config)
		if !hasCode(err, errCodeTooManyConsumers) {
			return finalIfRefused(err)
		}
		if err := j.raiseConsumerLimit(ctx); err != nil {
			return finalIfRefused(err)
		}
		consumer, err = j.createConsumer(ctx, config)
		return finalIfRefused(err)
	})
	return consumer, err
}

func (j *Job) createConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	j.updating.RLock()
	defer j.updating.RUnlock()
	return j.control.Stream.CreateOrUpdateConsumer(ctx, config)
}

// raiseConsumerLimit gives the control stream a limit of its own, which overrides the
// server's default, though not the account's.
func (j *Job) raiseConsumerLimit(ctx context.Context) error {
	j.updating.Lock()
	defer j.updating.Unlock()
	raised := j.control.Stream.CachedInfo().Config
	raised.MaxConsumers = maxLeases
	_, err := j.client.UpdateStream(ctx, raised)
	return err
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
		l.renewed.Store(new(time.Now()))
	}
	return err
}

// isCurrent reports whether JetStream has confirmed a lease that is held within its term.
func (l *lease) isCurrent() bool { return time.Since(*l.renewed.Load()) < l.term }

// hold calls f while it renews the lease. The context of f ends if the lease is lost.
// Silence is no loss: during an outage nobody else gets it either, and if someone does,
// fencing takes care of that.
func (l *lease) hold(ctx context.Context, f func(context.Context) error) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	renewing.Go(func() {
		for ctx.Err() == nil {
			// A new leader of the consumer knows no pins, and pins whoever asks first.
			if errors.Is(l.ask(ctx), jetstream.ErrPinIDMismatch) && l.ask(ctx) != nil {
				stop(errLeaseLost)
			}
		}
	})
	err := f(ctx)
	if errors.Is(context.Cause(ctx), errLeaseLost) {
		return errLeaseLost
	}
	return err
}

// release spares the next owner the wait for the lease to run out, if it can. The nil
// lease is that of a worker that is alone.
func (l *lease) release(ctx context.Context) {
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.term/2)
	defer cancel()
	if l.control.Stream.UnpinConsumer(ctx, l.consumer.CachedInfo().Name, priorityGroup) == nil {
		_ = l.token.Nak() // else it comes round by itself
	}
}

// Exclusive runs a task, such as a connector, in one process of all that ask for the same
// name. It waits for its turn until ctx ends, calls task, and returns what that does.
// A term of 0 is the default of [WorkerConfig.Lease].
//
// The task is given a context that ends only if another process takes over, after which
// Exclusive waits again. So the task must watch ctx itself, and keeps its turn while it
// winds down. A process that was frozen may run on for a moment: a [Bookmark] fences it off.
func (j *Job) Exclusive(ctx context.Context, name string, term time.Duration, task func(held context.Context) error) error {
	if ctx == nil {
		return errNilContext
	}
	term = cmp.Or(term, defaultLease)
	if term < shortestLease {
		return fmt.Errorf("the lease is %v, but must be at least %v", term, shortestLease)
	}
	l, err := j.lease(ctx, "task-"+hashOf(name).String(), term)
	for err == nil && ctx.Err() == nil {
		if j.client.Conn().IsClosed() {
			return j.wrap(nats.ErrConnectionClosed)
		}
		if l.ask(ctx) != nil {
			continue
		}
		if err := l.hold(context.WithoutCancel(ctx), task); !errors.Is(err, errLeaseLost) {
			l.release(ctx)
			return err
		}
	}
	return cmp.Or(context.Cause(ctx), j.wrap(err))
}
