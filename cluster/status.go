package cluster

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

// Status is how far a job has got. It is read from JetStream, so no worker need be
// running. While one is, it may be a second old.
type Status struct {
	// Revision counts the job's upgrades.
	Revision int
	// Outputs names what is stored, the default output first. It is empty until a worker has run.
	Outputs    []string
	Partitions []PartitionStatus
}

// PartitionStatus is a partition's part of a [Status].
type PartitionStatus struct {
	// Owner is the [WorkerConfig.Name] of the worker that holds its lease, or "" if none does.
	Owner string
	// Lag is how many input messages have yet to be applied.
	Lag uint64
	// Rows is how many rows have ever been stored, by output. Rejected rows are among them.
	Rows map[string]int64
	// Ended says that every source has ended, so that only rejected messages can follow.
	Ended bool
}

// Status returns the job's status.
func (j *Job) Status(ctx context.Context) (Status, error) {
	if ctx == nil {
		return Status{}, errNilContext
	}
	var recorded plan
	if _, err := j.stateStore(planStore).loadLabel(ctx, &recorded); err != nil {
		return Status{}, j.wrap(err)
	}
	status := Status{recorded.Revision, recorded.storedNames(), make([]PartitionStatus, j.settings.Partitions)}
	err := j.eachPartition(ctx, func(ctx context.Context, p int) error {
		stored, err := j.storedProgress(ctx, p)
		if err != nil {
			return err
		}
		s := &status.Partitions[p]
		s.Rows, s.Ended = map[string]int64{}, stored.Ended
		for i, output := range recorded.Outputs {
			s.Rows[output.Name] = stored.rows(i)
		}
		log, err := j.openLog(ctx, input, p)
		if err != nil {
			return err
		}
		s.Lag, _ = unapplied(log.Stream.CachedInfo().State, stored.Input)
		held, err := j.isHeld(ctx, p)
		if held {
			s.Owner = stored.owner()
		}
		return err
	})
	return status, j.wrap(err)
}

// unapplied returns how many messages of a log come after a position, and about how large they are.
func unapplied(state jetstream.StreamState, position uint64) (messages, bytes uint64) {
	messages = state.LastSeq - min(position, state.LastSeq)
	return messages, min(messages, state.Msgs) * (state.Bytes / max(state.Msgs, 1))
}

// isHeld reports whether a worker holds a partition's lease.
func (j *Job) isHeld(ctx context.Context, partition int) (held bool, err error) {
	err = j.client.Retry(ctx, "look at a lease", func(ctx context.Context) error {
		consumer, err := j.control.Stream.Consumer(ctx, partitionLease(partition))
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			return nil
		}
		if err == nil {
			groups := consumer.CachedInfo().PriorityGroups
			held = len(groups) > 0 && groups[0].PinnedClientID != ""
		}
		return err
	})
	return held, err
}

// Backlog returns about how many bytes of the job's input have yet to be applied, in
// all partitions. It is exact in messages for those that this worker runs.
func (w *Worker) Backlog(ctx context.Context) (int64, error) {
	if ctx == nil {
		return 0, errNilContext
	}
	runs, sizes := w.runs(), make([]uint64, w.job.settings.Partitions)
	err := w.job.eachPartition(ctx, func(ctx context.Context, p int) (err error) {
		var log *natslog.Log
		log, err = w.job.openLog(ctx, input, p)
		if err != nil {
			return err
		}
		var stored progress
		if run := runs[p]; run != nil {
			stored.Input = run.position.Load()
		} else {
			stored, err = w.job.storedProgress(ctx, p)
		}
		_, sizes[p] = unapplied(log.Stream.CachedInfo().State, stored.Input)
		return err
	})
	var total int64
	for _, size := range sizes {
		total += int64(size)
	}
	return total, w.job.wrap(err)
}
