package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// ReaderConfig says which results to read.
type ReaderConfig struct {
	// Output is one of [WorkerConfig.Outputs] (by default the first), "NODE.rejected"
	// or [Malformed].
	Output string
	// Follow waits for more results, and for the job's first worker. Without it the
	// reader ends after those that were stored when it was made.
	Follow bool
	// OnlyNew skips the results that are stored already. It implies Follow.
	OnlyNew bool
}

// ID identifies a row of an output. It does not depend on batches, workers or failures.
type ID struct {
	Partition int
	Row       int64 // counted from 0 in each partition
}

// Reader is a [table.Reader] of one output. Each partition's rows come in order;
// partitions are interleaved as they arrive. It is not safe for concurrent use.
type Reader struct {
	schema  *table.Schema
	decoder *tableio.Decoder
	id      ID

	ctx       context.Context
	stop      context.CancelCauseFunc
	following sync.WaitGroup
	pieces    chan storedPiece
	open      int // partitions that have more to give
}

// storedPiece is whole rows, or if data is nil, the end of a partition.
type storedPiece struct {
	id   ID
	data []byte
}

// Reader starts to read results. Reads fail once ctx ends. Call Close in any case.
func (j *Job) Reader(ctx context.Context, config ReaderConfig) (*Reader, error) {
	config.Follow = config.Follow || config.OnlyNew
	output, err := j.findPlanned(ctx, config)
	if err != nil {
		return nil, j.wrap(err)
	}
	r := &Reader{pieces: make(chan storedPiece)}
	if r.schema, err = output.schema(); err != nil {
		return nil, err
	}
	if r.decoder, err = tableio.NewDecoder(tableio.Options{Schema: r.schema, Name: output.Name}); err != nil {
		return nil, err
	}
	logs, ends := make([]*natslog.Log, j.settings.Partitions), make([]uint64, j.settings.Partitions)
	err = j.eachPartition(ctx, func(ctx context.Context, p int) (err error) {
		if logs[p], err = j.client.Open(ctx, j.stream(results, p)); err != nil {
			return err
		}
		last, err := logs[p].Last(ctx, j.subject(results, p, output.Name))
		if last != nil {
			ends[p] = last.Sequence
		}
		return err
	})
	if err != nil {
		return nil, j.wrap(err)
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	for p, end := range ends {
		from := uint64(1)
		switch {
		case config.OnlyNew:
			from, end = end+1, 0
		case config.Follow:
			end = 0
		case end == 0:
			continue
		}
		r.open++
		r.following.Go(func() { r.follow(logs[p], j.subject(results, p, output.Name), p, from, end) })
	}
	return r, nil
}

func (j *Job) findPlanned(ctx context.Context, config ReaderConfig) (plannedOutput, error) {
	var p plan
	for {
		if _, err := j.shelf(planShelf).load(ctx, &p); err != nil {
			return plannedOutput{}, err
		}
		if len(p.Outputs) > 0 {
			break
		}
		if !config.Follow {
			return plannedOutput{}, errors.New("it has no results, since no worker has run yet")
		}
		natslog.Sleep(ctx, 100*time.Millisecond)
	}
	names := p.outputNames()
	if at := slices.Index(names, cmp.Or(config.Output, names[0])); at >= 0 {
		return p.Outputs[at], nil
	}
	return plannedOutput{}, suggest.Missing("stored output", config.Output, names)
}

// follow passes on a partition's messages from one sequence up to another, or for
// ever if that is 0.
func (r *Reader) follow(log *natslog.Log, subject string, partition int, from, end uint64) {
	ctx, done := context.WithCancel(r.ctx)
	defer done()
	entries := make(chan natslog.Entry)
	r.following.Go(func() {
		if err := log.Follow(ctx, subject, from, entries); ctx.Err() == nil {
			r.stop(err)
		}
	})
	send := func(p storedPiece) {
		select {
		case r.pieces <- p:
		case <-ctx.Done():
		}
	}
	var parts assembler
	for {
		select {
		case m := <-entries:
			row, err := strconv.ParseInt(m.Header.Get(rowHeader), 10, 64)
			if err != nil {
				r.stop(fmt.Errorf("message %d on %s was not written by a worker", m.Sequence, m.Subject))
				return
			}
			if data := parts.add(m); data != nil {
				send(storedPiece{ID{partition, row}, data})
			}
			if end != 0 && m.Sequence >= end {
				send(storedPiece{})
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// assembler joins the parts of a row. Those that an owner left unfinished are
// dropped: the next one starts the row again.
type assembler struct{ data []byte }

func (a *assembler) add(m natslog.Entry) []byte {
	part, parts, _ := strings.Cut(m.Header.Get(partHeader), "/")
	if part == "" || part == "1" {
		a.data = m.Data
	} else if a.data != nil {
		a.data = append(a.data, m.Data...)
	}
	if part != parts {
		return nil
	}
	whole := a.data
	a.data = nil
	return whole
}

// Schema returns the output's schema, with its status column and row key.
func (r *Reader) Schema() *table.Schema { return r.schema }

// Read returns the next rows, all of one partition and borrowed until the next Read,
// or io.EOF.
func (r *Reader) Read() (table.Batch, error) {
	for r.open > 0 {
		select {
		case p := <-r.pieces:
			if p.data != nil {
				r.id = p.id
				return r.decoder.Decode(p.data)
			}
			r.open--
		case <-r.ctx.Done():
			return table.Batch{}, context.Cause(r.ctx)
		}
	}
	return table.Batch{}, io.EOF
}

// ID returns the id of the first row that Read last returned. The others follow on.
func (r *Reader) ID() ID { return r.id }

// Close stops reading.
func (r *Reader) Close() {
	r.stop(errors.New("the reader is closed"))
	r.following.Wait()
}
