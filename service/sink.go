package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// Sink is the config of a registered sink, such as a database table.
type Sink interface {
	// Open connects. It is called again after any error, of its own or of the writer, and
	// when an upgrade has changed the columns. ctx outlasts the writer.
	Open(ctx context.Context, target SinkTarget) (SinkWriter, error)
}

// SinkTarget says what a [Sink] is opened for.
type SinkTarget struct {
	// Job is the job's [cluster.Job.ID], and Name the sink's. Together they can name a stored position.
	Job, Name string
	// Schema is that of the rows, with their status column and row key.
	Schema *table.Schema
}

// SinkWriter takes an output's rows, in order within each partition. Its calls do not
// overlap: any number of Writes and then a Commit, again and again, and at last Close.
// After an error, the next writer is given all rows since the last commit.
//
// A writer that stores the position together with the rows, and gives it back as Position,
// gets each row exactly once. It should refuse a commit if the stored position is no longer
// the one that it last saw, since a process that was frozen may still be writing. Any other
// writer gets each row at least once, always with the same id.
type SinkWriter interface {
	// Position returns what the last successful Commit, of any writer, stored, or "".
	Position() string
	// Write takes a batch, which is borrowed. id is its first row's, and the others follow on.
	Write(ctx context.Context, id cluster.ID, b table.Batch) error
	// Commit returns nil once all that was written is durable. position is opaque text.
	Commit(ctx context.Context, position string) error
	// Close discards what it can of the rows since the last commit.
	Close() error
}

// sinkRunner sends the stored results of an output to a sink.
type sinkRunner struct {
	connector
	spec      pipeline.Sink
	sink      Sink
	committed atomic.Pointer[cluster.Cursor]
}

func (s *Service) planSinks() (err error) {
	for _, spec := range s.pipeline.Sinks {
		r := &sinkRunner{connector: connector{service: s, status: ConnectorStatus{Name: spec.Name, Role: "sink", Kind: spec.Kind, Node: spec.From}}, spec: spec}
		switch config := spec.Config.(type) {
		case Sink:
			r.sink = config
		case pipeline.Folder:
			r.sink, r.spec.Every = folderSink(config), cmp.Or(spec.Every, defaultFileEvery)
		case pipeline.Webhook:
			r.sink, err = newWebhook(config)
		default:
			err = fmt.Errorf("its %T is not a service.Sink", config)
		}
		if err != nil {
			return fmt.Errorf("sink %s: %w", spec.Name, err)
		}
		s.sinks = append(s.sinks, r)
	}
	return nil
}

// bookmark holds the sink's cursor. A sink that turns to another output starts a new one.
func (r *sinkRunner) bookmark() *cluster.Bookmark {
	return r.service.job.Bookmark(r.key() + " " + r.spec.From)
}

// register starts a new sink at the end of the stored results. From then on they wait for it.
func (r *sinkRunner) register(ctx context.Context) error {
	bookmark := r.bookmark()
	if known, err := bookmark.Load(ctx, new(cluster.Cursor)); known || err != nil {
		return err
	}
	reader, err := r.service.job.Reader(ctx, cluster.ReaderConfig{Output: r.spec.From, OnlyNew: true})
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := bookmark.Store(ctx, reader.Cursor()); !errors.Is(err, cluster.ErrConflict) { // another process came first
		return err
	}
	return nil
}

func (s *Service) sinkCursors(ctx context.Context) ([]cluster.Cursor, error) {
	cursors := make([]cluster.Cursor, len(s.sinks))
	for i, sink := range s.sinks {
		if _, err := sink.bookmark().Load(ctx, &cursors[i]); err != nil {
			return nil, err
		}
	}
	return cursors, nil
}

func (r *sinkRunner) lag() int64 {
	status, err := r.service.status.get()
	cursor := r.committed.Load()
	if err != nil || cursor == nil {
		return 0
	}
	return rowsAfter(*cursor, status)
}

// run sends rows until draining ends, and then those that are stored by then.
func (r *sinkRunner) run(draining context.Context) error {
	return r.exclusively(draining, func(held context.Context) {
		ctx, stop := context.WithCancel(held)
		defer stop()
		defer context.AfterFunc(draining, func() {
			sleep(ctx, drainTime+drainTime/2) // the last commit has the rest
			stop()
		})()
		retrying, stopRetrying := context.WithCancel(ctx)
		defer stopRetrying()
		defer context.AfterFunc(draining, stopRetrying)()
		attempt := func() error { return (&sinkSession{sinkRunner: r, bookmark: r.bookmark()}).run(ctx, draining) }
		err := r.retry(retrying, attempt)
		if err != nil && ctx.Err() == nil {
			err = guard(attempt)
		}
		if err != nil && held.Err() == nil {
			r.service.config.Logger.Warn("weir: a sink will get the rest of its rows at the next start", "sink", r.spec.Name, "error", err)
		}
	})
}
