package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// stageSource feeds a source with the stored results of another job. Each of that job's
// partitions is a split, and its row ids are the offsets.
type stageSource pipeline.JobOutput

func (c Config) openStage(ctx context.Context, name string) (*cluster.Job, error) {
	if c.Conn == nil {
		return nil, errors.New("another job can be read only on a NATS server")
	}
	return openJob(ctx, c.Conn, cluster.Config{Name: name, Domain: c.Job.Domain, Logger: c.Logger}, nil)
}

// columnsOfStage returns the columns of a source that reads another job. Declared ones take
// that job's status column and row key, or its corrections would count as new rows.
func (c Config) columnsOfStage(ctx context.Context, source pipeline.Source, from pipeline.JobOutput) (*table.Schema, error) {
	if from.Name == c.Job.Name {
		return nil, errors.New("a job cannot read its own results")
	}
	job, err := c.openStage(ctx, from.Name)
	if err != nil {
		return nil, err
	}
	r, err := job.Reader(ctx, cluster.ReaderConfig{Output: from.Output})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	declared := source.Options.Schema
	if declared == nil {
		return r.Schema(), nil
	}
	if _, _, err := r.Schema().FindAll(declared.Names()); err != nil {
		return nil, fmt.Errorf("job %s: %w", from.Name, err)
	}
	declared, err = declared.WithRevision(r.Schema().Revision())
	if err != nil {
		return nil, fmt.Errorf("its columns must include the status column and row key of job %s: %w", from.Name, err)
	}
	return declared, nil
}

func (s stageSource) Run(ctx context.Context, feed *Feed) error {
	job, err := feed.runner.service.config.openStage(ctx, s.Name)
	if err != nil {
		return err
	}
	config := cluster.ReaderConfig{Output: s.Output, Follow: true, After: feed.position.Cursor, AcceptGap: feed.AcceptGap()}
	r, err := job.Reader(ctx, config)
	if errors.Is(err, cluster.ErrOtherCursor) && config.AcceptGap {
		config.After = nil
		r, err = job.Reader(ctx, config)
	}
	if err != nil {
		return err
	}
	defer r.Close()
	for {
		if err := relay(ctx, feed, r, time.Now().Add(bookmarkEvery)); err != nil {
			return err
		}
		if err := feed.save(ctx, 0); err != nil {
			return err
		}
		status, err := job.Status(ctx)
		if err != nil {
			return err
		}
		lag := rowsAfter(r.Cursor(), status)
		feed.SetLag(lag)
		if lag == 0 && hasEnded(status) {
			return feed.publisher.End(ctx, feed.Name())
		}
	}
}

// relay passes rows on until a time.
func relay(ctx context.Context, feed *Feed, r *cluster.Reader, until time.Time) error {
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	binder := table.NewBinder(feed.schema)
	for waiting.Err() == nil {
		b, err := r.ReadContext(waiting)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			break
		}
		if err == nil {
			b, err = binder.Bind(b)
		}
		if err != nil {
			return err
		}
		cursor := r.Cursor()
		split := fmt.Sprint(cursor.Job, "/", cursor.Output, "/", r.ID().Partition)
		if err := feed.deliver(ctx, numbered(split, b, r.ID().Row)); err != nil {
			return err
		}
		feed.position.Cursor, feed.moved = &cursor, true
	}
	return nil
}

// rowsAfter returns how many stored rows a cursor has yet to pass.
func rowsAfter(cursor cluster.Cursor, status cluster.Status) (rows int64) {
	for p, at := range cursor.Partitions {
		rows += max(status.Partitions[p].Rows[cursor.Output]-at.Row, 0)
	}
	return rows
}
