package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/weir/weir/cluster/internal/natslog"
)

// trimBytes is how much a partition logs before it checkpoints early, so that its logs
// stay as small at any rate. A larger state waits for four times its own size.
const trimBytes = 32 << 20

// Trim says what a worker removes from its partitions' logs after each checkpoint.
type Trim struct {
	// KeepInput is how long input that a checkpoint covers is kept, for [Upgrade.Rebuild].
	// Up to half as much again is kept, with up to four older checkpoints to replay it from.
	KeepInput time.Duration
	// Consumed returns the cursor of every reader that results must wait for. Those that
	// all have passed are removed. If it is nil, results are kept.
	Consumed func(context.Context) ([]Cursor, error)
}

// snapshot is an older checkpoint that is kept for rebuilds. The input is trimmed only up to
// the oldest, so that a replay from there gives the nodes that have not changed the very
// state that they had.
type snapshot struct {
	Name     string    `json:"name"` // of its stateStore
	Position uint64    `json:"position"`
	Taken    time.Time `json:"taken"`
}

func (r *partitionRun) keepInput() time.Duration {
	if r.worker.config.Trim == nil {
		return 0
	}
	return r.worker.config.Trim.KeepInput
}

func (r *partitionRun) isDueForTrimming() bool {
	return r.worker.config.Trim != nil && r.logged > max(trimBytes, 4*r.savedBytes)
}

func (r *partitionRun) isDueForSnapshot() bool {
	taken := r.saved.Snapshots
	if r.keepInput() == 0 || len(taken) == 0 {
		return r.keepInput() > 0
	}
	newest := taken[len(taken)-1]
	return r.position.Load() > newest.Position && time.Since(newest.Taken) > r.keepInput()/2
}

// hasExpiredSnapshot reports whether the second snapshot is old enough to replace the first.
func (r *partitionRun) hasExpiredSnapshot() bool {
	return r.keepInput() > 0 && len(r.saved.Snapshots) > 1 && time.Since(r.saved.Snapshots[1].Taken) > r.keepInput()
}

// takeSnapshot keeps a copy of a checkpoint if one is due, and returns the snapshots to keep.
func (r *partitionRun) takeSnapshot(ctx context.Context, label checkpointLabel, state []byte) ([]snapshot, error) {
	if r.keepInput() == 0 {
		return nil, nil
	}
	kept := slices.Clone(r.saved.Snapshots)
	// During a rebuild the position is behind snapshots, and their input is still needed.
	if r.hasExpiredSnapshot() && kept[1].Position <= label.Position {
		kept = kept[1:]
	}
	if !r.isDueForSnapshot() {
		return kept, nil
	}
	s := snapshot{fmt.Sprintf("kept-%d.%s", r.partition, rand.Text()), label.Position, time.Now()}
	return append(kept, s), r.worker.job.stateStore(s.Name).store(ctx, label, state)
}

// removeSnapshots removes what came before the oldest snapshot that is kept, if that is not
// the oldest of those before. Copies that a dead owner left unlisted go with it.
func (r *partitionRun) removeSnapshots(ctx context.Context, before []snapshot) error {
	job, kept := r.worker.job, r.saved.Snapshots
	if len(before) == 0 || len(kept) > 0 && kept[0].Name == before[0].Name {
		return nil
	}
	first := r.store.commit
	if len(kept) > 0 {
		oldest, err := job.stateStore(kept[0].Name).loadLabel(ctx, new(checkpointLabel))
		if err != nil || oldest == nil {
			return err
		}
		first = oldest.Chunks[0]
	}
	subjects := job.stateStore(fmt.Sprint("kept-", r.partition)).prefix + ">"
	return job.control.Purge(ctx, jetstream.WithPurgeSubject(subjects), jetstream.WithPurgeSequence(first))
}

// rebuildBase returns the oldest state from which all of a partition's input is still in its
// log: none at all, or a snapshot.
func (j *Job) rebuildBase(ctx context.Context, partition int, newest checkpointLabel) (label checkpointLabel, state []byte, err error) {
	log, err := j.openLog(ctx, input, partition)
	if err != nil {
		return label, nil, err
	}
	first := log.Stream.CachedInfo().State.FirstSeq
	if first <= 1 {
		return label, nil, nil
	}
	for _, s := range newest.Snapshots {
		if s.Position+1 < first {
			continue
		}
		state, err = j.stateStore(s.Name).load(ctx, &label)
		if err != nil || state != nil {
			return label, state, err
		}
	}
	return label, nil, fmt.Errorf("the input of partition %d was not kept, so there is nothing to rebuild from", partition)
}

// trim removes what the newest checkpoint covers and nobody waits for.
func (r *partitionRun) trim(ctx context.Context) error {
	config := r.worker.config.Trim
	if config == nil {
		return nil
	}
	covered := r.saved.Position
	if len(r.saved.Snapshots) > 0 {
		covered = min(covered, r.saved.Snapshots[0].Position)
	}
	if err := purgeBefore(ctx, r.log, covered+1); err != nil || config.Consumed == nil {
		return err
	}
	cursors, err := config.Consumed(ctx)
	if err != nil {
		return err
	}
	first := r.saved.Sequence // the checkpoint's own mark stays, for the job's status
	for _, c := range cursors {
		output := slices.Index(r.outbox.names, c.Output)
		if output < 0 || !r.worker.job.owns(c) {
			continue
		}
		if at := c.Partitions[r.partition]; at.Row < r.saved.Stored.rows(output) {
			first = min(first, at.Sequence+1)
		}
	}
	return purgeBefore(ctx, r.outbox.log, first)
}

// purgeBefore must not pass on a sequence of 0 or 1, which JetStream takes for the whole log or for none.
func purgeBefore(ctx context.Context, log *natslog.Log, sequence uint64) error {
	state, err := log.State(ctx)
	if err != nil || sequence <= max(state.FirstSeq, 1) {
		return err
	}
	return log.Purge(ctx, jetstream.WithPurgeSequence(sequence))
}
