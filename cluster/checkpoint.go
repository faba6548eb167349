package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/dag"
)

// checkpointLabel says what a partition's checkpoint covers. The state that goes with it is
// the deduplicator's, and then the graph's.
type checkpointLabel struct {
	Position uint64   `json:"position"` // the last input message that was applied
	Stored   progress `json:"stored"`
	Sequence uint64   `json:"sequence"` // of the last message in the log of results

	Revision   int        `json:"revision,omitempty"` // of the plan whose graph was saved
	Clock      int64      `json:"clock,omitempty"`
	DedupBytes int        `json:"dedupBytes,omitempty"`
	Muted      bool       `json:"muted,omitempty"` // a rebuild is under way
	Snapshots  []snapshot `json:"snapshots,omitempty"`

	// Emitted is how many rows the graph had sent to each output. Only the first release
	// wrote it, and the stored rows beyond it are then those that are ahead.
	Emitted []int64 `json:"emitted,omitempty"`
}

// resume claims the results, and starts the graph from the checkpoint.
func (r *partitionRun) resume(ctx context.Context) (err error) {
	job, plan := r.worker.job, r.worker.plan
	r.log, err = job.openLog(ctx, input, r.partition)
	if err != nil {
		return err
	}
	r.outbox.log, err = job.openLog(ctx, results, r.partition)
	if err != nil {
		return err
	}
	state, err := r.store.load(ctx, &r.saved)
	if err != nil {
		return err
	}
	if err := r.outbox.claim(ctx, r.saved, r.worker.config.Name, plan.Revision, r.worker.config.AcceptGap); err != nil {
		return err
	}
	from := r.saved
	if len(since(plan.Rebuilt, from.Revision)) > 0 {
		from, state, err = job.rebuildBase(ctx, r.partition, r.saved)
		if err != nil {
			return err
		}
		from.Muted = true
	}
	if err := r.restore(ctx, from, state); err != nil {
		return err
	}
	r.savedAt.Store(time.Now().UnixNano())
	r.malformed.Store(r.outbox.stored.Rows[slices.Index(r.outbox.names, Malformed)])

	log, err := stateFrom(ctx, r.log, r.saved.Position)
	if err == nil && log.FirstSeq > from.Position+1 {
		err = r.passGap(ctx, log.FirstSeq)
	}
	if err == nil && (r.saved.Revision != plan.Revision || r.isDueForSnapshot()) {
		err = r.checkpoint(ctx)
	}
	return err
}

// restore starts the graph from a state, or empty if that is nil.
func (r *partitionRun) restore(ctx context.Context, from checkpointLabel, state []byte) (err error) {
	plan := r.worker.plan
	r.position.Store(from.Position)
	r.clock.moveTo(time.Unix(0, max(from.Clock, plan.Created)))
	r.outbox.replaying = true // nothing is new until a message is applied
	r.marked, r.muted = from.Position, from.Muted
	r.run, err = r.graph.Start(ctx)
	if err != nil {
		return err
	}
	if err := r.run.Mute(ctx, r.muted); err != nil || state == nil {
		return err
	}
	if from.DedupBytes < 0 || from.DedupBytes > len(state) {
		return errors.New("the checkpoint is damaged")
	}
	if from.DedupBytes > 0 {
		if err := r.inbox.seen.restore(state[:from.DedupBytes]); err != nil {
			return fmt.Errorf("the checkpoint is damaged: %w", err)
		}
	}
	return loadGraph(ctx, r.run, state[from.DedupBytes:], since(plan.Emptied, from.Revision), since(plan.Rebuilt, from.Revision))
}

// loadGraph loads a state. The nodes in empty start without theirs, and so do those in
// rebuilt that cannot take theirs.
func loadGraph(ctx context.Context, run *dag.Run, state []byte, empty, rebuilt []string) error {
	err := run.Load(ctx, bytes.NewReader(state), empty...)
	mismatch, ok := errors.AsType[*dag.MismatchError](err)
	if !ok || len(rebuilt) == 0 {
		return err
	}
	excused := slices.DeleteFunc(slices.Clone(mismatch.Nodes), func(name string) bool { return !slices.Contains(rebuilt, name) })
	return run.Load(ctx, bytes.NewReader(state), slices.Concat(empty, excused)...)
}

// checkpoint first stores the results that a replay from here would not give again.
// If the worker has been fenced off, that is also where it finds out. A claim is worth
// a checkpoint even without new input, since its message may age out of the log.
func (r *partitionRun) checkpoint(ctx context.Context) error {
	if r.position.Load() != r.saved.Position || r.outbox.sequence != r.saved.Sequence || r.hasExpiredSnapshot() {
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	r.savedAt.Store(time.Now().UnixNano())
	return r.trim(ctx)
}

func (r *partitionRun) save(ctx context.Context) (err error) {
	if err := r.mark(ctx); err != nil {
		return err
	}
	state := bytes.NewBuffer(r.inbox.seen.save())
	label := checkpointLabel{
		Position: r.position.Load(), Stored: r.outbox.stored, Sequence: r.outbox.sequence,
		Revision: r.worker.plan.Revision, Clock: r.clock.Now().UnixNano(), DedupBytes: state.Len(), Muted: r.muted,
	}
	label.Stored.Rows, label.Stored.Ahead = slices.Clone(label.Stored.Rows), slices.Clone(label.Stored.Ahead)
	if err := r.run.Save(ctx, state); err != nil {
		return err
	}
	label.Snapshots, err = r.takeSnapshot(ctx, label, state.Bytes())
	if err != nil {
		return err
	}
	if err := r.store.store(ctx, label, state.Bytes()); err != nil {
		return err
	}
	dropped := r.saved.Snapshots
	r.saved, r.savedBytes, r.logged = label, state.Len(), 0
	return r.removeSnapshots(ctx, dropped)
}
