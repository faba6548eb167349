package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// ErrOtherCursor refuses a cursor of another output or job, or of a deleted job of the same name.
var ErrOtherCursor = errors.New("the cursor belongs to another job or output")

// ReaderConfig says which results to read.
type ReaderConfig struct {
	// Output is one of [WorkerConfig.Outputs] (by default the first), "NODE.rejected"
	// or [Malformed].
	Output string
	// Follow waits for more results, and for the job's first worker. Without it the
	// reader ends after those that were stored when it was made.
	Follow bool
	// OnlyNew skips the results that are stored already, unless After is set. It implies Follow.
	OnlyNew bool
	// After, if set, goes on from where an earlier reader was.
	After *Cursor
	// AcceptGap logs a warning for results that were removed before they could be read.
	// Without it, Read fails with [ErrGap].
	AcceptGap bool
	// AsStored gives rows from before or after an upgrade the columns that they were stored
	// with. Without it they have the reader's, and are null in those that they lack.
	AsStored bool
}

// Cursor is how far an output has been read. It can be stored as JSON.
type Cursor struct {
	Job        string            `json:"job"` // an id, not the name
	Output     string            `json:"output"`
	Partitions []PartitionCursor `json:"partitions"`
}

// PartitionCursor is a partition's part of a [Cursor].
type PartitionCursor struct {
	Row      int64  `json:"row"`      // the id of the next row
	Sequence uint64 `json:"sequence"` // in the log of results, after which that row is
}

func (j *Job) owns(c Cursor) bool {
	return c.Job == j.settings.ID && len(c.Partitions) == j.settings.Partitions
}

// Reader is a [table.Reader] of one output. Each partition's rows come in order;
// partitions are interleaved as they arrive. It is not safe for concurrent use.
type Reader struct {
	job      *Job
	schema   *table.Schema
	asStored bool
	onGap    func(error) error
	decoders map[string]*tableio.Decoder // by revisionHeader
	id       ID
	cursor   Cursor

	ctx       context.Context
	stop      context.CancelCauseFunc
	following sync.WaitGroup
	arrivals  chan arrival
	open      int // partitions that have more to give
}

// Reader starts to read results. Reads fail once ctx ends. Call Close in any case.
func (j *Job) Reader(ctx context.Context, config ReaderConfig) (*Reader, error) {
	return j.newReader(ctx, config, func(gap error) error {
		if !config.AcceptGap {
			return j.wrap(gap)
		}
		j.client.Logger.Warn("weir: reading on after a gap", "gap", gap)
		return nil
	})
}

func (j *Job) newReader(ctx context.Context, config ReaderConfig, onGap func(error) error) (*Reader, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	config.Follow = config.Follow || config.OnlyNew
	output, index, err := j.findOutput(ctx, config)
	if err != nil {
		return nil, j.wrap(err)
	}
	r := &Reader{
		job: j, asStored: config.AsStored, onGap: onGap, decoders: map[string]*tableio.Decoder{}, arrivals: make(chan arrival),
		cursor: Cursor{j.settings.ID, output.Name, make([]PartitionCursor, j.settings.Partitions)},
	}
	r.schema, err = output.schema()
	if err != nil {
		return nil, err
	}
	if after := config.After; after != nil && (!j.owns(*after) || after.Output != output.Name) {
		return nil, j.wrap(ErrOtherCursor)
	}
	followers := make([]*resultFollower, j.settings.Partitions)
	err = j.eachPartition(ctx, func(ctx context.Context, p int) (err error) {
		followers[p], err = j.newResultFollower(ctx, p, output.Name, index)
		return err
	})
	if err != nil {
		return nil, j.wrap(err)
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.open = len(followers)
	for p, f := range followers {
		if config.After != nil {
			r.cursor.Partitions[p] = config.After.Partitions[p]
		} else if config.OnlyNew {
			r.cursor.Partitions[p] = f.end
		}
		from := r.cursor.Partitions[p].Sequence
		r.following.Go(func() {
			if err := f.run(r.ctx, from, config.Follow, r.arrivals); err != nil {
				r.stop(j.wrap(err))
			}
		})
	}
	return r, nil
}

func (j *Job) findOutput(ctx context.Context, config ReaderConfig) (output plannedOutput, index int, err error) {
	var p plan
	for {
		found, err := j.stateStore(planStore).loadLabel(ctx, &p)
		if err != nil {
			return output, 0, err
		}
		if found != nil {
			break
		}
		if !config.Follow {
			return output, 0, errors.New("it has no results, since no worker has run yet")
		}
		natslog.Sleep(ctx, 100*time.Millisecond)
	}
	index = p.Default
	if config.Output != "" {
		index = slices.Index(p.outputNames(), config.Output)
	}
	if index < 0 {
		return output, 0, suggest.Missing("stored output", config.Output, p.storedNames())
	}
	return p.Outputs[index], index, nil
}

// Schema returns the output's schema, with its status column and row key.
func (r *Reader) Schema() *table.Schema { return r.schema }

// Read returns the next rows, all of one partition and borrowed until the next Read,
// or io.EOF.
func (r *Reader) Read() (table.Batch, error) { return r.ReadContext(r.ctx) }

// ReadContext is Read with a wait that also ends with ctx. The reader goes on after that.
func (r *Reader) ReadContext(ctx context.Context) (table.Batch, error) {
	if ctx == nil {
		return table.Batch{}, errNilContext
	}
	for r.open > 0 && r.ctx.Err() == nil {
		select {
		case a := <-r.arrivals:
			b, err := r.accept(a)
			if err != nil {
				r.stop(err)
			}
			if err != nil || b.Len() > 0 {
				return b, err
			}
		case <-r.ctx.Done():
		case <-ctx.Done():
			return table.Batch{}, context.Cause(ctx)
		}
	}
	if r.open == 0 {
		return table.Batch{}, io.EOF
	}
	return table.Batch{}, context.Cause(r.ctx)
}

// accept moves the cursor past an arrival. Row ids follow on, so any that are missing show.
func (r *Reader) accept(a arrival) (b table.Batch, err error) {
	at := &r.cursor.Partitions[a.id.Partition]
	if a.id.Row > at.Row || a.id.Row < at.Row && a.data != nil {
		gap := fmt.Errorf("%w: in partition %d, %s goes on at row %d, not %d; results have expired or been trimmed", ErrGap, a.id.Partition, r.cursor.Output, a.id.Row, at.Row)
		if err := r.onGap(gap); err != nil {
			return b, err
		}
		at.Row = a.id.Row
	}
	if a.last {
		r.open--
	}
	if a.data == nil {
		return b, nil
	}
	b, err = r.decode(a)
	if err == nil {
		r.id, *at = a.id, PartitionCursor{a.id.Row + int64(b.Len()), a.sequence}
	}
	return b, err
}

func (r *Reader) decode(a arrival) (table.Batch, error) {
	if r.decoders[a.revision] == nil {
		schema, err := schemaOf(a.data)
		if err != nil {
			return table.Batch{}, err
		}
		if schema.Equal(r.schema) {
			schema = r.schema
		}
		r.decoders[a.revision], err = tableio.NewDecoder(tableio.Options{Schema: schema, Name: r.cursor.Output})
		if err != nil {
			return table.Batch{}, err
		}
	}
	b, err := r.decoders[a.revision].Decode(a.data)
	if err != nil || r.asStored || b.Schema() == r.schema {
		return b, err
	}
	return conform(b, r.schema)
}

// ID returns the id of the first row that Read last returned. The others follow on.
func (r *Reader) ID() ID { return r.id }

// Cursor returns the place after the rows that Read has returned, for [ReaderConfig.After].
func (r *Reader) Cursor() Cursor {
	c := r.cursor
	c.Partitions = slices.Clone(c.Partitions)
	return c
}

// Close stops reading.
func (r *Reader) Close() {
	r.stop(errors.New("the reader is closed"))
	r.following.Wait()
}
