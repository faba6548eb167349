package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/cluster/internal/natslog"
)

// arrival is whole rows of a partition or, if data is nil, word of the row that comes next.
type arrival struct {
	id       ID
	sequence uint64
	revision string
	data     []byte
	last     bool
}

// resultFollower reads one output of one partition for a Reader.
type resultFollower struct {
	partition int
	log       *natslog.Log
	subject   string
	end       PartitionCursor // after the rows that were stored when it was made
}

func (j *Job) newResultFollower(ctx context.Context, partition int, output string, index int) (*resultFollower, error) {
	stored, err := j.storedProgress(ctx, partition) // it counts the rows even if all have expired
	if err != nil {
		return nil, err
	}
	f := &resultFollower{partition: partition, subject: j.subject(results, partition, output), end: PartitionCursor{Row: stored.rows(index)}}
	f.log, err = j.openLog(ctx, results, partition)
	if err != nil {
		return nil, err
	}
	last, err := f.log.LastLarge(ctx, f.subject)
	if err != nil || last == nil {
		return f, err
	}
	stored, err = progressOf(last)
	f.end = PartitionCursor{stored.rows(index), last.Sequence}
	if part, parts, _ := strings.Cut(last.Header.Get(partHeader), "/"); part != parts { // the row is not whole yet
		sent, _ := strconv.ParseUint(part, 10, 64)
		f.end.Sequence -= sent
	}
	return f, err
}

// run passes on the rows after a sequence: those up to the end and, to follow, all later ones.
func (f *resultFollower) run(ctx context.Context, after uint64, follow bool, arrivals chan<- arrival) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	send := func(a arrival) {
		select {
		case arrivals <- a:
		case <-ctx.Done():
		}
	}
	entries, silence := make(chan natslog.Entry), time.Tick(time.Second)
	if next := after + 1; follow || after < f.end.Sequence {
		reading.Go(func() { stop(f.log.Follow(ctx, f.subject, next, entries)) })
	}
	var parts assembler
	for reachedEnd := false; ; {
		if !reachedEnd && after >= f.end.Sequence {
			reachedEnd = true
			send(arrival{id: ID{f.partition, f.end.Row}, last: !follow})
			if !follow {
				return nil
			}
		}
		select {
		case m := <-entries:
			row, err := strconv.ParseInt(m.Header.Get(rowHeader), 10, 64)
			if err != nil {
				return fmt.Errorf("message %d on %s was not written by a worker", m.Sequence, m.Subject)
			}
			after = m.Sequence
			if data := parts.add(m); data != nil {
				send(arrival{id: ID{f.partition, row}, sequence: m.Sequence, revision: m.Header.Get(revisionHeader), data: data})
			}
		case <-silence:
			if reachedEnd {
				continue
			}
			state, err := f.log.State(ctx)
			if err != nil {
				return err
			}
			if state.FirstSeq > f.end.Sequence { // the rest has been removed meanwhile
				after = f.end.Sequence
			}
		case <-ctx.Done():
			return context.Cause(ctx)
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
