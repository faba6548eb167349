package step

import (
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// Subset gathers the rows of a batch that an operator lets through.
type Subset struct {
	// Rows are rising row numbers. The caller appends to them.
	Rows    []int32
	builder *table.Builder
	tags    rowstate.Tags
}

// Take returns the listed rows of b and their tags, borrowed until the next Take, and
// empties the list. If they are all of b's rows, it copies nothing.
func (s *Subset) Take(b table.Batch, tags *rowstate.Tags) (table.Batch, *rowstate.Tags, error) {
	rows := s.Rows
	s.Rows = rows[:0]
	if len(rows) == b.Len() {
		return b, tags, nil
	}
	if s.builder == nil {
		s.builder = table.NewBuilder(b.Schema())
	}
	s.builder.Reset()
	s.builder.AppendRows(b, rows)
	b, err := s.builder.Batch()
	return b, s.tags.Pick(tags, rows), err
}

// Rejecter is the part of operator.Output that takes rejected rows.
type Rejecter interface {
	Reject(input int, b table.Batch, row int, reason string)
}

// A Screen rejects the rows whose flags are wrong on their face, for an operator that
// passes flags on as they are. A nil Screen admits everything.
type Screen struct {
	flags    rowstate.FlagReader
	admitted Subset
}

// NewScreen returns a screen for a stream, or nil if it has no NEW, UPDATE and DELETE.
func NewScreen(schema *table.Schema) *Screen {
	if s := rowstate.Of(schema); s.Status >= 0 && !s.Changelog {
		return &Screen{flags: rowstate.NewFlagReader(s)}
	}
	return nil
}

// Admit returns the rest of the rows and their tags, borrowed until the next call.
func (s *Screen) Admit(b table.Batch, tags *rowstate.Tags, out Rejecter) (table.Batch, *rowstate.Tags, error) {
	if s == nil {
		return b, tags, nil
	}
	flags := s.flags.Read(b.Columns())
	if s.flags.AllowsAll(flags) {
		return b, tags, nil
	}
	for row, flag := range flags {
		if s.flags.Allows(flag) {
			s.admitted.Rows = append(s.admitted.Rows, int32(row))
		} else {
			out.Reject(0, b, row, s.flags.Reason(b.Columns(), row, flag))
		}
	}
	return s.admitted.Take(b, tags)
}
