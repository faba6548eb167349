package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const (
	// A run of rows is sorted in memory once it takes a quarter of the budget, within these bounds.
	minRunBytes, maxRunBytes = 256 << 10, 1 << 30
	sorterBytesPerRow        = 20
	mergeWidth               = 64 // runs that are merged at once
	defaultBatchRows         = 4096
)

// sortKeys finds the columns of a source's SortBy as declared columns are found in a file.
func sortKeys(sortBy []string, schema *table.Schema) ([]order.Key, error) {
	keys := make([]order.Key, len(sortBy))
	for i, name := range sortBy {
		if schema.Index(name) < 0 {
			name, keys[i].Descending = order.Split(name)
		}
		at, err := colname.Bind([]string{name}, schema.Names())
		if err != nil {
			return nil, fmt.Errorf("sortBy: %w", cmp.Or(order.CheckMinus(name, schema.Names()), err))
		}
		keys[i].Column = at[0]
	}
	return keys, nil
}

// sorted reads all of its input at the first Read, and gives it in order. What does not fit
// in memory goes to a temporary file as sorted runs, which are then merged.
type sorted struct {
	table.Reader
	ctx                 context.Context
	keys                []order.Key
	runBytes, batchRows int

	result table.Reader
	spool  *feed.Spool
	runs   []*io.SectionReader
	end    int64 // of the spool
	// spillRows is the rows in a batch of a run, such that a batch of each that is merged fits.
	spillRows int
}

func newSorted(ctx context.Context, in table.Reader, sortBy []string, budget int64, batchRows int) (*sorted, error) {
	keys, err := sortKeys(sortBy, in.Schema())
	runBytes := min(max(cmp.Or(budget/4, maxRunBytes), minRunBytes), maxRunBytes)
	return &sorted{Reader: in, ctx: ctx, keys: keys, runBytes: int(runBytes), batchRows: cmp.Or(batchRows, defaultBatchRows)}, err
}

func (s *sorted) Read() (_ table.Batch, err error) {
	if s.result == nil {
		if s.result, err = s.sort(); err != nil {
			return table.Batch{}, err
		}
	}
	return s.result.Read()
}

func (s *sorted) sort() (table.Reader, error) {
	var sorter order.Sorter
	held, size := table.NewBuilder(s.Schema()), 0
	for ended := false; !ended; {
		b, err := s.Reader.Read()
		ended = errors.Is(err, io.EOF)
		if err := cmp.Or(context.Cause(s.ctx), err); err != nil && !ended {
			return nil, err
		}
		if b.Len() > 0 {
			held.AppendRange(b, 0, b.Len())
			size += b.Size() + sorterBytesPerRow*b.Len()
		}
		if size < s.runBytes && !ended {
			continue
		}
		all, err := held.Batch()
		if err != nil {
			return nil, err
		}
		run := &permuted{rows: all, order: sorter.Sort(s.keys, all.Columns()), size: s.batchRows, out: table.NewBuilder(s.Schema())}
		if ended && s.runs == nil {
			return run, nil
		}
		s.spillRows = cmp.Or(s.spillRows, min(all.Len()/mergeWidth+1, defaultBatchRows))
		run.size = s.spillRows
		if err := s.spill(run); err != nil {
			return nil, fmt.Errorf("sortBy: %w", err)
		}
		held, size = table.NewBuilder(s.Schema()), 0
	}
	for len(s.runs) > mergeWidth {
		runs := s.runs
		s.runs = nil
		for some := range slices.Chunk(runs, mergeWidth) {
			run, err := s.merge(some, s.spillRows)
			if err == nil {
				err = cmp.Or(context.Cause(s.ctx), s.spill(run))
			}
			if err != nil {
				return nil, fmt.Errorf("sortBy: %w", err)
			}
		}
	}
	return s.merge(s.runs, s.batchRows)
}

func (s *sorted) spill(run table.Reader) (err error) {
	if s.spool == nil {
		if s.spool, err = feed.NewSpool(); err != nil {
			return err
		}
	}
	buffer := bufio.NewWriter(s.spool)
	w, err := tableio.NewWriter(buffer, s.Schema(), tableio.WriteOptions{Format: tableio.ArrowStream})
	if err != nil {
		return err
	}
	if err := errors.Join(table.Copy(w, run), w.Finish(), buffer.Flush()); err != nil {
		return err
	}
	start := s.end
	s.end, err = s.spool.Seek(0, io.SeekCurrent)
	s.runs = append(s.runs, io.NewSectionReader(s.spool, start, s.end-start))
	return err
}

// Close frees the temporary file.
func (s *sorted) Close() error {
	if s.spool == nil {
		return nil
	}
	return s.spool.Close()
}

// permuted reads rows in an order.
type permuted struct {
	rows  table.Batch
	order []int32
	size  int
	out   *table.Builder
}

func (p *permuted) Schema() *table.Schema { return p.rows.Schema() }

func (p *permuted) Read() (table.Batch, error) {
	n := min(p.size, len(p.order))
	if n == 0 {
		return table.Batch{}, io.EOF
	}
	p.out.Reset()
	for i, c := range p.out.Columns() {
		c.AppendRows(p.rows.Columns()[i], p.order[:n])
	}
	p.order = p.order[n:]
	return p.out.Batch()
}

// merged reads sorted runs as one. Ties go to the earlier run.
type merged struct {
	schema  *table.Schema
	keys    []order.Key
	waiting []*runCursor // in the order of their next rows
	size    int
	out     *table.Builder
}

type runCursor struct {
	reader      table.Reader
	batch       table.Batch
	row, number int
}

func (s *sorted) merge(runs []*io.SectionReader, size int) (table.Reader, error) {
	m := &merged{schema: s.Schema(), keys: s.keys, size: size, out: table.NewBuilder(s.Schema())}
	for i, run := range runs {
		reader, err := tableio.NewReader(run, tableio.Options{Schema: s.Schema()})
		if err == nil {
			err = m.queue(&runCursor{reader: reader, number: i})
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// queue puts a run in its place, unless it has ended.
func (m *merged) queue(c *runCursor) (err error) {
	if c.row == c.batch.Len() {
		c.row = 0
		if c.batch, err = c.reader.Read(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	// The first is last in the slice, so that taking it moves nothing.
	at, _ := slices.BinarySearchFunc(m.waiting, c, func(a, b *runCursor) int {
		return cmp.Or(order.Compare(m.keys, b.batch.Columns(), b.row, a.batch.Columns(), a.row), b.number-a.number)
	})
	m.waiting = slices.Insert(m.waiting, at, c)
	return nil
}

func (m *merged) Schema() *table.Schema { return m.schema }

func (m *merged) Read() (table.Batch, error) {
	if len(m.waiting) == 0 {
		return table.Batch{}, io.EOF
	}
	m.out.Reset()
	for n := 0; n < m.size && len(m.waiting) > 0; n++ {
		c := m.waiting[len(m.waiting)-1]
		m.waiting = m.waiting[:len(m.waiting)-1]
		for i, v := range c.batch.Columns() {
			if out := m.out.Columns()[i]; v.Type() == column.Symbol && !v.IsNull(c.row) {
				out.AppendBytes(v.Bytes(c.row)) // each run has its own dictionary
			} else if v.IsNull(c.row) {
				out.AppendNull()
			} else {
				out.AppendRow(v, c.row)
			}
		}
		c.row++
		if err := m.queue(c); err != nil {
			return table.Batch{}, err
		}
	}
	return m.out.Batch()
}
