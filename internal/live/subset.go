package live

import "github.com/weir/weir/table"

// Subset gathers the rows of a batch that an operator lets through.
type Subset struct {
	// Rows are rising row numbers. The caller appends to them.
	Rows    []int32
	builder *table.Builder
}

// AddRange lists rows [from, to).
func (s *Subset) AddRange(from, to int) {
	rows := s.Rows
	for row := int32(from); row < int32(to); row++ {
		rows = append(rows, row)
	}
	s.Rows = rows
}

// Take returns the listed rows of b, borrowed until the next Take, and empties
// the list. If they are all of b's rows, it copies nothing.
func (s *Subset) Take(b table.Batch) (table.Batch, error) {
	rows := s.Rows
	if s.Rows = rows[:0]; len(rows) == b.Len() {
		return b, nil
	}
	if s.builder == nil {
		s.builder = table.NewBuilder(b.Schema())
	}
	s.builder.Reset()
	s.builder.AppendRows(b, rows)
	return s.builder.Batch()
}
