package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/table"
)

// shortestEvery lets rows that are at hand share a commit.
const shortestEvery = 2 * time.Millisecond

// sinkSession is one attempt: from opening the sink to an error, or to the last commit.
type sinkSession struct {
	*sinkRunner
	bookmark *cluster.Bookmark
	reader   *cluster.Reader
	writer   SinkWriter
	schema   *table.Schema

	written   cluster.Cursor
	rows      int       // since the last commit
	commitDue time.Time // if there are any
	unsaved   bool      // the bookmark is behind the last commit
}

func (s *sinkSession) run(ctx, draining context.Context) (err error) {
	defer func() {
		if s.reader != nil {
			s.reader.Close()
		}
		err = cmp.Or(err, s.closeWriter(), s.save(ctx))
	}()
	if err := s.start(ctx); err != nil {
		return err
	}
	for draining.Err() == nil {
		if err := s.copyUntil(ctx, draining, time.Now().Add(bookmarkEvery), nil); err != nil {
			return err
		}
		if err := s.save(ctx); err != nil {
			return err
		}
		if s.rows == 0 && draining.Err() == nil { // it is open, and has nothing to do
			s.worked(0)
		}
	}
	status, err := s.service.job.Status(ctx)
	if err != nil {
		return err
	}
	if err := s.copyUntil(ctx, ctx, time.Now().Add(drainTime), &status); err != nil {
		return err
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	if left := rowsAfter(s.written, status); left > 0 {
		s.service.config.Logger.Warn("weir: a sink will get the rest of its rows at the next start", "sink", s.spec.Name, "rows", left)
	}
	return nil
}

// start goes on from the sink's own position if it has one of this job, and else from the bookmark.
func (s *sinkSession) start(ctx context.Context) error {
	if _, err := s.bookmark.Load(ctx, &s.written); err != nil {
		return err
	}
	s.committed.Store(new(s.written))
	stream, err := s.service.graph.Stream(s.spec.From)
	if err != nil {
		return err
	}
	if err := s.openWriter(ctx, stream.Schema()); err != nil {
		return err
	}
	var own cluster.Cursor
	if json.Unmarshal([]byte(s.writer.Position()), &own) == nil && own.Job == s.written.Job && own.Output == s.written.Output && !s.isOvertaken(own) {
		s.written, s.unsaved = own, true
		s.committed.Store(&own)
	}
	s.reader, err = s.service.job.Reader(ctx, cluster.ReaderConfig{
		Output: s.spec.From, Follow: true, After: &s.written, AcceptGap: s.service.config.AcceptGap, AsStored: true,
	})
	return err
}

// isOvertaken reports whether later files have gone to another folder, as on another machine.
// Any other sink that is behind its bookmark has lost rows, and is given them again.
func (s *sinkSession) isOvertaken(own cluster.Cursor) bool {
	_, isFolder := s.sink.(folderSink)
	return isFolder && slices.CompareFunc(own.Partitions, s.written.Partitions, func(a, b cluster.PartitionCursor) int { return cmp.Compare(a.Row, b.Row) }) < 0
}

func (s *sinkSession) openWriter(ctx context.Context, schema *table.Schema) error {
	writer, err := s.sink.Open(ctx, SinkTarget{s.service.job.ID(), s.spec.Name, schema})
	if err != nil {
		return err
	}
	if writer == nil {
		return errors.New("it gave no writer")
	}
	s.writer, s.schema = writer, schema
	return nil
}

func (s *sinkSession) closeWriter() error {
	writer := s.writer
	s.writer = nil
	if writer == nil {
		return nil
	}
	return writer.Close()
}

// copyUntil writes rows, and commits them when that is due, until a time or until waiting
// ends. If end is given, it stops sooner once the rows that end counts are written.
func (s *sinkSession) copyUntil(ctx, waiting context.Context, until time.Time, end *cluster.Status) error {
	for waiting.Err() == nil && time.Now().Before(until) && (end == nil || rowsAfter(s.written, *end) > 0) {
		deadline := until
		if s.rows > 0 && s.commitDue.Before(until) {
			deadline = s.commitDue
		}
		next, cancel := context.WithDeadline(waiting, deadline)
		b, err := s.reader.ReadContext(next)
		timedOut := next.Err() != nil && errors.Is(err, context.Cause(next))
		cancel()
		if timedOut {
			err = nil
		} else if err == nil {
			err = s.write(ctx, b)
		}
		if err == nil && s.rows > 0 && !time.Now().Before(s.commitDue) {
			err = s.commit(ctx)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *sinkSession) write(ctx context.Context, b table.Batch) error {
	if !b.Schema().Equal(s.schema) {
		if err := s.commit(ctx); err != nil {
			return err
		}
		if err := s.closeWriter(); err != nil {
			return err
		}
		if err := s.openWriter(ctx, b.Schema()); err != nil {
			return err
		}
	}
	if s.rows == 0 {
		s.commitDue = time.Now().Add(max(s.spec.Every, shortestEvery))
	}
	s.rows, s.written = s.rows+b.Len(), s.reader.Cursor()
	return s.writer.Write(ctx, s.reader.ID(), b)
}

func (s *sinkSession) commit(ctx context.Context) error {
	if s.rows == 0 {
		return nil
	}
	position, err := json.Marshal(s.written)
	if err != nil {
		return err
	}
	if err := s.writer.Commit(ctx, string(position)); err != nil {
		return err
	}
	s.committed.Store(new(s.written))
	s.worked(s.rows)
	s.rows, s.unsaved = 0, true
	return nil
}

// save stores the committed cursor, which lets the results before it be trimmed.
func (s *sinkSession) save(ctx context.Context) error {
	if !s.unsaved {
		return nil
	}
	s.unsaved = false
	return s.bookmark.Store(ctx, s.committed.Load())
}
