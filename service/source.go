package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
)

// Source is the config of a registered source that a service reads live, such as a Kafka topic.
type Source interface {
	// Run connects, and appends records to feed until ctx ends. After an error it is called
	// again with a new feed, so it need not reconnect by itself. If it returns nil, it is done
	// until the next start. Its calls of the feed's Append must not overlap.
	//
	// A source that can be read again from an offset gives each record its Split and Offset,
	// and starts at [Feed.Offsets]. Every row is then applied once, through any crash. Any
	// other source acknowledges records after Append has returned. None is then lost, and
	// those that the other side sends again count again.
	Run(ctx context.Context, feed *Feed) error
}

// sourceRunner runs a source's connector and its heartbeat.
type sourceRunner struct {
	connector
	spec   pipeline.Source
	source Source // nil if there is only a heartbeat
	// caughtUp is the last time at which the connector was known to have no lag, in Unix
	// nanoseconds, or caughtUpNow.
	caughtUp atomic.Int64
}

const caughtUpNow = -1

func (s *Service) planSources() error {
	for _, spec := range s.pipeline.Sources {
		r := &sourceRunner{connector: connector{service: s, status: ConnectorStatus{Name: spec.Name, Role: "source", Kind: spec.Kind, Node: spec.Name}}, spec: spec}
		switch origin := spec.Origin.(type) {
		case Source:
			r.source = origin
		case pipeline.Follow:
			r.source = followSource(origin)
		case pipeline.JobOutput:
			r.source = stageSource(origin)
		case nil, pipeline.Opener: // it is read as a file is
		default:
			return fmt.Errorf("%s: a %s source is neither a service.Source nor a pipeline.Opener", spec.Name, spec.Kind)
		}
		if r.source != nil || spec.WallClock.Heartbeat > 0 {
			s.sources = append(s.sources, r)
		}
	}
	return nil
}

func (r *sourceRunner) run(stopping context.Context) error {
	return r.exclusively(stopping, func(held context.Context) {
		var beating sync.WaitGroup
		defer beating.Wait()
		ctx, stop := context.WithCancel(held)
		defer stop()
		defer context.AfterFunc(stopping, stop)()
		if r.spec.WallClock.Heartbeat > 0 {
			beating.Go(func() { _ = r.retry(ctx, func() error { return r.beat(ctx) }) }) // it ends only with ctx
		}
		if r.source == nil || r.retry(ctx, func() error { return r.attempt(ctx, held) }) == nil {
			r.caughtUp.Store(caughtUpNow)
		}
		<-ctx.Done()
	})
}

func (r *sourceRunner) attempt(ctx, held context.Context) error {
	feed, err := newFeed(ctx, r)
	if err != nil {
		return err
	}
	defer r.setCaughtUp(false)
	err = r.source.Run(ctx, feed)
	saving, cancel := context.WithTimeout(held, drainTime)
	defer cancel()
	return errors.Join(err, feed.save(saving, 0))
}

func (r *sourceRunner) setCaughtUp(is bool) {
	if is {
		r.caughtUp.Store(caughtUpNow)
	} else {
		r.caughtUp.CompareAndSwap(caughtUpNow, time.Now().UnixNano())
	}
}

// beat does not pass the time at which the connector fell behind or failed, since the rows
// that it has yet to read would then be late.
func (r *sourceRunner) beat(ctx context.Context) error {
	return heartbeat(ctx, r.service.job.Publisher(), r.spec, r.spec.WallClock.Heartbeat, func() time.Time {
		if status, err := r.service.status.get(); err == nil && hasEnded(status) {
			return time.Time{}
		}
		switch at := r.caughtUp.Load(); {
		case at == caughtUpNow, r.source == nil:
			return time.Now()
		case at > 0:
			return time.Unix(0, at)
		}
		return time.Time{}
	})
}

func hasEnded(status cluster.Status) bool {
	for _, p := range status.Partitions {
		if !p.Ended {
			return false
		}
	}
	return true
}

// heartbeat advances a source's time at every beat, until ctx ends, to what now gave at the
// beat before. So rows have one beat to arrive, or the source's watermark delay if that is
// longer. The zero time skips a beat.
func heartbeat(ctx context.Context, publisher *cluster.Publisher, source pipeline.Source, every time.Duration, now func() time.Time) error {
	column, err := source.TimeColumn()
	if err != nil {
		return err
	}
	more := max(source.Config.Watermark.Delay-every, 0)
	for sent := (time.Time{}); ; {
		reached := now()
		if !sleep(ctx, every) {
			return nil
		}
		if !reached.After(sent) {
			continue
		}
		if err := publisher.Advance(ctx, source.Name, column, reached.Add(-more)); err != nil {
			return unlessStopped(ctx, err)
		}
		sent = reached
	}
}
