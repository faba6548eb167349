package live

import "github.com/weir/weir/table"

// Subset gathers the rows of a batch that an operator lets through.
type Subset struct {
	// Rows are rising row numbers. The caller appends to them.
	Rows    []int32
	counted []int32 // 0, 1, 2...
	builder *table.Builder
}

// AddRange lists rows [from, to).
func (s *Subset) AddRange(from, to int) {
	for len(s.counted) < to {
		s.counted = append(s.counted, int32(len(s.counted)))
	}
	s.Rows = append(s.Rows, s.counted[from:to]...)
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
