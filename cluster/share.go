package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// share works out how many partitions a worker should hold. Workers know nothing of
// each other: each keeps a request waiting at a consumer that never delivers, and
// JetStream says how many are waiting. Those with less than an even share wait at a
// second one as well. While any does, the limit is the even share rounded down, and
// otherwise rounded up.
//
// A wrong count, as after a change of leader, only moves a partition needlessly.
type share struct {
	partitions      int
	term            time.Duration
	workers, hungry jetstream.Consumer
}

func (j *Job) share(ctx context.Context, term time.Duration) (*share, error) {
	queue := func(name string) (jetstream.Consumer, error) {
		return j.consumer(ctx, jetstream.ConsumerConfig{Durable: name, FilterSubject: j.controlSubject("nothing")})
	}
	workers, err := queue("workers")
	if err != nil {
		return nil, err
	}
	hungry, err := queue("hungry")
	return &share{j.settings.Partitions, term, workers, hungry}, err
}

// watch calls limit with the current limit until ctx ends. It returns how many
// partitions the worker then holds.
func (s *share) watch(ctx context.Context, limit func(int) (held int)) {
	defer s.queueAt(ctx, s.workers)()
	var stopAsking func()
	for tick := time.Tick(s.term / 8); ; {
		select {
		case <-tick:
		case <-ctx.Done():
		}
		hungry := false
		if low, most, err := s.count(ctx); err == nil {
			hungry = limit(most) < low
		}
		if hungry && stopAsking == nil {
			stopAsking = s.queueAt(ctx, s.hungry)
		} else if !hungry && stopAsking != nil {
			stopAsking()
			stopAsking = nil
		}
		if !hungry && ctx.Err() != nil {
			return
		}
	}
}

// count returns what every worker is due, and the most that one may hold now.
func (s *share) count(ctx context.Context) (low, most int, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.term/2)
	defer cancel()
	workers, workersErr := s.workers.Info(ctx)
	hungry, hungryErr := s.hungry.Info(ctx)
	if err := errors.Join(workersErr, hungryErr); err != nil {
		return 0, 0, err
	}
	n := max(workers.NumWaiting, 1)
	if low = s.partitions / n; hungry.NumWaiting > 0 && low > 0 {
		return low, low, nil
	}
	return low, (s.partitions + n - 1) / n, nil
}

// queueAt keeps a request waiting at a consumer until stop is called.
func (s *share) queueAt(ctx context.Context, consumer jetstream.Consumer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		for ctx.Err() == nil {
			_, _ = pull(ctx, consumer, s.term/2) // it can only time out
		}
	})
	return func() {
		cancel()
		waiting.Wait()
	}
}
