package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// uploadRows is large, since each batch is split among the partitions and waited for.
const uploadRows = 1 << 16

// uploader sends a pipeline's files and pipes to a job.
type uploader struct {
	runner *pipeline.Runner // it is never run
	stop   func()           // ends the reads that wait for a pipe
	// deliver is given deliveries that number a source's rows, and its rejected rows, from 0.
	deliver func(source string, d cluster.Delivery) error
	// finished is called at the end of each input.
	finished func(source string) error
}

// upload is one input on its way.
type upload struct {
	*pipeline.Input
	rows, rejected int64
	reached        int64 // the last value of its first time column
}

// openInputs opens the sources that are wanted. The others need their columns.
func openInputs(ctx context.Context, p *pipeline.Pipeline, config pipeline.RunConfig, wanted func(pipeline.Source) bool) (*uploader, error) {
	own := *p
	own.Sources = slices.Clone(p.Sources)
	for i, s := range own.Sources {
		if !wanted(s) {
			own.Sources[i] = unfed(s)
		}
	}
	ctx, stop := context.WithCancel(ctx)
	runner, err := own.Open(ctx, config)
	if err != nil {
		stop()
		return nil, err
	}
	return &uploader{runner: runner, stop: stop}, nil
}

func (u *uploader) close() {
	u.stop()
	u.runner.Close()
}

// run sends lookup tables first. Within a group it sends pipes as their rows come, and files by turns.
func (u *uploader) run() error {
	for _, group := range pipeline.ReadOrder(u.runner.Graph()) {
		var files []*upload
		sending, failed := errgroup.WithContext(context.Background())
		for _, in := range u.runner.Inputs() {
			if !slices.ContainsFunc(group, func(s *dag.Source) bool { return s.Name() == in.Name() }) {
				continue
			}
			next := u.newUpload(in)
			if in.Live() {
				sending.Go(func() error { return u.sendByTurns([]*upload{next}) })
			} else {
				files = append(files, next)
			}
		}
		sending.Go(func() error { return u.sendByTurns(files) })
		context.AfterFunc(failed, func() {
			if !errors.Is(context.Cause(failed), context.Canceled) {
				u.stop()
			}
		})
		if err := sending.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (u *uploader) newUpload(in *pipeline.Input) *upload {
	next := &upload{Input: in, reached: math.MinInt64}
	in.OnReject = func(reason string) error {
		next.rejected++
		return u.deliver(in.Name(), cluster.Delivery{Split: "file", Rejected: []string{reason}, RejectedOffsets: []int64{next.rejected - 1}})
	}
	return next
}

// sendByTurns always reads the source that is furthest behind, so that a merge or a
// join has little to hold.
func (u *uploader) sendByTurns(uploads []*upload) error {
	for len(uploads) > 0 {
		next := slices.MinFunc(uploads, func(a, b *upload) int { return cmp.Or(cmp.Compare(a.reached, b.reached), cmp.Compare(a.rows, b.rows)) })
		b, err := next.Read()
		switch {
		case errors.Is(err, io.EOF):
			uploads = slices.DeleteFunc(uploads, func(other *upload) bool { return other == next })
			err = u.finished(next.Name())
		case err == nil && b.Len() > 0:
			err = u.deliver(next.Name(), numbered("file", b, next.rows))
			next.advance(b)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", next.Name(), err)
		}
	}
	return nil
}

func (u *upload) advance(b table.Batch) {
	u.rows += int64(b.Len())
	if at := slices.Index(b.Schema().Types(), column.Timestamp); at >= 0 && !b.Columns()[at].IsNull(b.Len()-1) {
		u.reached = b.Columns()[at].Longs()[b.Len()-1]
	}
}

// readFiles logs the files that the job has not had yet. One that was interrupted is sent
// from its start, and its row numbers drop what had been logged.
func (s *Service) readFiles(ctx context.Context) error {
	unread := map[string]*cluster.Bookmark{}
	for _, source := range s.pipeline.Sources {
		_, isOpener := source.Origin.(pipeline.Opener)
		isLive := slices.ContainsFunc(s.sources, func(r *sourceRunner) bool { return r.spec.Name == source.Name && r.source != nil })
		if source.File == "" && (!isOpener || isLive) {
			continue
		}
		if source.File == "-" {
			return fmt.Errorf("%s: a service cannot resume standard input; post the rows, or follow a file", source.Name)
		}
		bookmark := s.job.Bookmark("file " + source.Name)
		switch done, err := bookmark.Load(ctx, new(bool)); {
		case err != nil:
			return err
		case done:
			s.config.Logger.Info("weir: a source's file was read at an earlier start, and is not read again", "source", source.Name)
		default:
			unread[source.Name] = bookmark
		}
	}
	if len(unread) == 0 {
		return nil
	}
	u, err := openInputs(ctx, s.pipeline, s.config.reading(), func(source pipeline.Source) bool { return unread[source.Name] != nil })
	if err != nil {
		return err
	}
	defer u.close()
	publisher := s.job.Publisher()
	u.deliver = func(source string, d cluster.Delivery) error { return s.deliver(ctx, publisher, source, d) }
	u.finished = func(source string) error {
		s.config.Logger.Info("weir: read a source's file", "source", source)
		if err := unread[source].Store(ctx, true); !errors.Is(err, cluster.ErrConflict) { // another process has read it too
			return err
		}
		return nil
	}
	return u.run()
}
