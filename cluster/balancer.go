package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// balancer works out how many partitions a worker should hold. Workers know nothing of
// each other: each keeps a request waiting at a consumer that never delivers, and
// JetStream says how many are waiting. Those with less than an even share wait at a
// second one as well. While any does, the limit is the even share rounded down, and
// otherwise rounded up.
//
// A wrong count, as after a change of leader, only moves a partition needlessly.
type balancer struct {
	partitions           int
	term                 time.Duration
	workers, underloaded jetstream.Consumer
}

func (j *Job) balancer(ctx context.Context, term time.Duration) (*balancer, error) {
	queue := func(name string) (jetstream.Consumer, error) {
		return j.consumer(ctx, jetstream.ConsumerConfig{Durable: name, FilterSubject: j.controlSubject("nothing")})
	}
	workers, err := queue("workers")
	if err != nil {
		return nil, err
	}
	underloaded, err := queue("hungry") // as jobs that exist name it
	return &balancer{j.settings.Partitions, term, workers, underloaded}, err
}

// watch calls limit with the current limit until ctx ends. It returns how many
// partitions the worker then holds.
func (b *balancer) watch(ctx context.Context, limit func(int) (held int)) {
	defer b.queueAt(ctx, b.workers)()
	var stopAsking func()
	for tick := time.Tick(b.term / 8); ; {
		select {
		case <-tick:
		case <-ctx.Done():
		}
		underloaded := false
		if low, most, err := b.count(ctx); err == nil {
			underloaded = limit(most) < low
		}
		if underloaded && stopAsking == nil {
			stopAsking = b.queueAt(ctx, b.underloaded)
		} else if !underloaded && stopAsking != nil {
			stopAsking()
			stopAsking = nil
		}
		if !underloaded && ctx.Err() != nil {
			return
		}
	}
}

// count returns what every worker is due, and the most that one may hold now.
func (b *balancer) count(ctx context.Context) (low, most int, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.term/2)
	defer cancel()
	workers, workersErr := b.workers.Info(ctx)
	underloaded, underloadedErr := b.underloaded.Info(ctx)
	if err := errors.Join(workersErr, underloadedErr); err != nil {
		return 0, 0, err
	}
	n := max(workers.NumWaiting, 1)
	low = b.partitions / n
	if underloaded.NumWaiting > 0 && low > 0 {
		return low, low, nil
	}
	return low, (b.partitions + n - 1) / n, nil
}

// queueAt keeps a request waiting at a consumer until stop is called.
func (b *balancer) queueAt(ctx context.Context, consumer jetstream.Consumer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		for ctx.Err() == nil {
			_, _ = pull(ctx, consumer, b.term/2) // it can only time out
		}
	})
	return func() {
		cancel()
		waiting.Wait()
	}
}
