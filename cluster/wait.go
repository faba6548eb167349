package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
)

const (
	firstWaitWarning = 2 * time.Second
	nextWaitWarning  = 10 * time.Second
)

// Wait returns when workers have stored the results of all that is in the job's input so
// far. While a partition has no worker, it logs a warning. It fails if workers have
// refused a message of this publisher since the last Wait, as after the source's end.
func (p *Publisher) Wait(ctx context.Context) error {
	marks, checked, err := p.mark(ctx)
	if err != nil {
		return err
	}
	var warning sync.WaitGroup
	waiting, stop := context.WithCancel(ctx)
	warning.Go(func() { p.job.warnOfMissingWorkers(waiting) })
	err = p.job.eachPartition(ctx, func(ctx context.Context, partition int) error {
		return p.job.awaitMark(ctx, partition, marks[partition])
	})
	stop()
	warning.Wait()
	if err != nil {
		return p.job.wrap(err)
	}
	return p.findRefusals(ctx, checked)
}

// mark returns the sequence, in each partition, of a new mark, and how far refusals are reported.
func (p *Publisher) mark(ctx context.Context) (marks []uint64, checked []PartitionCursor, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err = p.sendLocked(ctx, noSource, func(own origin) error {
		p.queueSignal(signalMark, nil, own)
		return nil
	})
	for _, w := range p.writers {
		marks, checked = append(marks, w.last), append(checked, PartitionCursor{Sequence: w.checked})
	}
	return marks, checked, err
}

// awaitMark returns when a partition's results are stored up to a mark in its input.
func (j *Job) awaitMark(ctx context.Context, partition int, mark uint64) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if stored, err := j.storedProgress(ctx, partition); err != nil || stored.Input >= mark {
			return err
		}
		natslog.Sleep(ctx, pause)
	}
}

func (j *Job) warnOfMissingWorkers(ctx context.Context) {
	for pause := firstWaitWarning; natslog.Sleep(ctx, pause); pause = nextWaitWarning {
		status, err := j.Status(ctx)
		waiting := slices.DeleteFunc(status.Partitions, func(s PartitionStatus) bool { return s.Owner != "" || s.Lag == 0 })
		if err == nil && len(waiting) > 0 {
			j.client.Logger.Warn("weir: waiting for partitions that no worker holds", "partitions", len(waiting))
		}
	}
}

// findRefusals looks for the publisher's messages among the malformed ones after some places.
func (p *Publisher) findRefusals(ctx context.Context, after []PartitionCursor) error {
	r, err := p.job.newReader(ctx, ReaderConfig{Output: Malformed, After: &Cursor{p.job.settings.ID, Malformed, after}}, func(error) error { return nil })
	if err != nil {
		return err
	}
	defer r.Close()
	refused, reason := 0, ""
	for {
		b, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		for row := range b.Len() {
			if strings.HasSuffix(b.Column("subject").Text(row), "."+p.id) {
				refused, reason = refused+1, b.Column("reason").Text(row)
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, at := range r.Cursor().Partitions {
		p.writers[i].checked = max(p.writers[i].checked, at.Sequence)
	}
	if refused > 0 {
		return p.job.wrap(fmt.Errorf("workers refused %d of the messages, which are in %s: %s", refused, Malformed, reason))
	}
	return nil
}
