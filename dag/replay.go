package dag

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Feed is a reader and the source that its rows go to.
type Feed struct {
	Source *Source
	Reader table.Reader
	// Time names the column that the reader is sorted on: usually a Timestamp, but
	// it may be a number or text. A feed with neither Time nor Turn is read first,
	// and whole, as a lookup's table should be.
	Time string
	// Turn, in place of Time, has the feed read on demand: whenever a merge or a join
	// waits for it, for this many rows, or for one batch if it is [TurnBatch]. That
	// is much faster where the feeds' rows alternate, and holds few rows whatever the
	// steps before the merge do. Only the merge's output is then in order.
	Turn int
	// KeepOpen leaves the source open after the reader's last row, for a live feed
	// to follow. Otherwise it is ended then, so that no merge waits for it.
	KeepOpen bool
}

// TurnBatch is a [Feed.Turn] that never waits for a second batch, for live readers.
const TurnBatch = -1

// Replay reads the feeds to their ends, and appends their rows in time order. So
// a merge or a join of them holds few rows, however large they are. Ties go to the
// feed listed first. A row whose time is null or goes backwards keeps its place
// in its own feed. The order does not depend on the readers' batch sizes.
func (r *Run) Replay(ctx context.Context, feeds ...Feed) error {
	if ctx == nil {
		return errNilContext
	}
	var timed, onDemand []*cursor
	for i, f := range feeds {
		if f.Source == nil || f.Reader == nil || f.Reader.Schema() == nil {
			return fmt.Errorf("feed %d needs a source and a reader", i+1)
		}
		if f.Turn != 0 {
			onDemand = append(onDemand, &cursor{Feed: f, part: table.NewBuilder(f.Reader.Schema())})
		}
		if f.Turn < TurnBatch {
			return f.Source.wrap(fmt.Errorf("the turn is %d, but must be positive or TurnBatch", f.Turn))
		}
		if f.Time == "" {
			continue
		}
		at, err := f.Reader.Schema().Find(f.Time, column.Timestamp, column.Long, column.Double, column.String, column.Symbol)
		if err != nil {
			return f.Source.wrap(fmt.Errorf("time: %w", err))
		}
		c := &cursor{Feed: f, rank: i, at: at, kind: f.Reader.Schema().Field(at).Type, part: table.NewBuilder(f.Reader.Schema())}
		timed = append(timed, c)
		if c.kind != timed[0].kind && (!c.kind.IsText() || !timed[0].kind.IsText()) {
			return f.Source.wrap(fmt.Errorf("time: column %q is %v, but another feed's is %v", f.Time, c.kind, timed[0].kind))
		}
	}
	if len(timed) > 0 && len(onDemand) > 0 {
		return errors.New("feeds are replayed by Time or by Turn, not both")
	}
	for _, f := range feeds {
		if f.Time != "" || f.Turn != 0 {
			continue
		}
		if err := play(ctx, []*cursor{{Feed: f}}); err != nil {
			return err
		}
		if err := r.Flush(ctx); err != nil {
			return err
		}
	}
	if len(onDemand) > 0 {
		return playOnDemand(ctx, onDemand)
	}
	return play(ctx, timed)
}

// cursor is a feed's next row.
type cursor struct {
	Feed
	rank  int
	at    int // of the time column
	kind  column.Type
	batch table.Batch
	row   int
	sent  int // rows so far
	part  *table.Builder
}

func play(ctx context.Context, cursors []*cursor) error {
	var waiting []*cursor // earliest first
	requeue := func(c *cursor) error {
		more, err := c.fill(ctx)
		if more {
			at, _ := slices.BinarySearchFunc(waiting, c, func(a, b *cursor) int { return a.compare(a.row, b) })
			waiting = slices.Insert(waiting, at, c)
		}
		return err
	}
	for _, c := range cursors {
		if err := requeue(c); err != nil {
			return err
		}
	}
	for len(waiting) > 0 {
		c, end := waiting[0], waiting[0].batch.Len()
		waiting = slices.Delete(waiting, 0, 1)
		if len(waiting) > 0 {
			for end = c.row + 1; end < c.batch.Len() && c.compare(end, waiting[0]) < 0; {
				end++
			}
		}
		if err := c.appendUpTo(ctx, end); err != nil {
			return err
		}
		if err := requeue(c); err != nil {
			return err
		}
	}
	return nil
}

// fill reads on if the batch is used up, and reports whether there is a next row.
func (c *cursor) fill(ctx context.Context) (more bool, err error) {
	for c.row == c.batch.Len() {
		c.row = 0
		switch c.batch, err = c.Reader.Read(); {
		case errors.Is(err, io.EOF) && c.KeepOpen:
			return false, nil
		case errors.Is(err, io.EOF):
			return false, c.Source.End(ctx)
		case err != nil:
			return false, c.Source.wrap(err)
		}
	}
	return true, nil
}

func (c *cursor) appendUpTo(ctx context.Context, end int) (err error) {
	rows := c.batch
	if end-c.row < rows.Len() {
		c.part.Reset() // runs are mostly short, and copying them is cheaper than slicing
		c.part.AppendRange(rows, c.row, end)
		if rows, err = c.part.Batch(); err != nil {
			return err
		}
	}
	if err = c.Source.Append(ctx, rows); err == nil {
		c.row, c.sent = end, c.sent+rows.Len()
	}
	return err
}

// compare orders a row of c's batch against other's next row. Null comes first.
func (c *cursor) compare(row int, other *cursor) int {
	a, b, order := c.batch.Columns()[c.at], other.batch.Columns()[other.at], 0
	switch nullA, nullB := a.IsNull(row), b.IsNull(other.row); {
	case nullA && nullB:
	case nullA:
		order = -1
	case nullB:
		order = 1
	case c.kind == column.Double:
		order = cmp.Compare(a.Doubles()[row], b.Doubles()[other.row])
	case c.kind.IsText():
		order = bytes.Compare(a.Bytes(row), b.Bytes(other.row))
	default:
		order = cmp.Compare(a.Longs()[row], b.Longs()[other.row])
	}
	return cmp.Or(order, c.rank-other.rank)
}
