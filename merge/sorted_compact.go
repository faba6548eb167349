package merge

import (
	"slices"

	"github.com/weir/weir/internal/state/grow"
)

// heldRows lists the rows of the buffer that are queued. It also gives the place
// of each in that list, by row.
func (s *sorted[K]) heldRows() (rows, place []int32) {
	s.itemizeAll()
	rows = s.rows[:0]
	for i := range s.queues {
		for _, it := range s.queues[i].items() {
			if it.row >= 0 {
				rows = append(rows, it.row)
			}
		}
	}
	if s.arrival {
		slices.Sort(rows)
	}
	s.rows, s.renumber = rows, grow.Scratch(s.renumber, s.buffer.batch.Len())
	for i, row := range rows {
		s.renumber[row] = int32(i)
	}
	return rows, s.renumber
}

func (s *sorted[K]) compact() error {
	held := s.held()
	if !s.buffer.worthCompacting(held) {
		return nil
	}
	if first := s.firstHeld(); 2*(s.buffer.batch.Len()-first) <= 3*held {
		return s.dropBefore(first)
	}
	rows, place := s.heldRows()
	for i := range s.queues {
		items := s.queues[i].items()
		for j := range items {
			if row := items[j].row; row >= 0 {
				items[j].row = place[row]
			}
		}
		for j, marks := 0, s.queues[i].marks.items(); s.arrival && j < len(marks); j++ {
			marks[j].buffered, _ = slices.BinarySearch(rows, int32(marks[j].buffered))
		}
	}
	return s.buffer.keep(rows)
}

// firstHeld returns the first row of the buffer that is queued, or its length.
func (s *sorted[K]) firstHeld() int {
	first := s.buffer.batch.Len()
	for i := range s.queues {
		items := s.queues[i].items()
		if at := slices.IndexFunc(items, func(it item[K]) bool { return it.row >= 0 }); at >= 0 {
			first = min(first, int(items[at].row))
		} else if tail := s.queues[i].tail; tail.len() > 0 {
			first = min(first, tail.from)
		}
	}
	return first
}

// dropBefore is the cheap way to compact, when the held rows are the newest.
func (s *sorted[K]) dropBefore(first int) error {
	for i := range s.queues {
		items, marks := s.queues[i].items(), s.queues[i].marks.items()
		for j := range items {
			if items[j].row >= 0 {
				items[j].row -= int32(first)
			}
		}
		tail := &s.queues[i].tail
		*tail = span{max(tail.from-first, 0), max(tail.to-first, 0)}
		for j := range marks {
			marks[j].buffered = max(marks[j].buffered-first, 0)
		}
	}
	return s.buffer.keepFrom(first)
}
