package merge

import (
	"sort"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
)

// This file has the short cuts for rows that come in order, which need no items.

// bufferedRanks returns the buffer's column that is merged on, or nil if its values
// are not ranks as they stand. Then no queue has a tail.
func (s *sorted[K]) bufferedRanks() []K {
	ranks, _ := any(s.buffer.batch.Columns()[s.using].Longs()).([]K)
	return ranks
}

// extendTail queues n rows of the buffer, from first on.
func (s *sorted[K]) extendTail(q *queue[K], first, n int) {
	if q.tail.to != first {
		s.itemize(q, q.tail.len())
		q.tail.from = first
	}
	q.tail.to = first + n
}

// itemize turns the first n rows of a queue's tail into items.
func (s *sorted[K]) itemize(q *queue[K], n int) {
	if n > 0 {
		q.pushRows(s.bufferedRanks()[q.tail.from:][:n], q.tail.from)
		q.tail.from += n
	}
}

func (s *sorted[K]) itemizeAll() {
	for i := range s.queues {
		s.itemize(&s.queues[i], s.queues[i].tail.len())
	}
}

// popTail releases a prefix that has no items.
func (s *sorted[K]) popTail(prefix prefix) span {
	tail := &s.queues[prefix.input].tail
	tail.from += prefix.n
	s.inputs[prefix.input].held -= prefix.n
	s.sent = max(s.sent, s.bufferedRanks()[tail.from-1])
	return span{tail.from - prefix.n, tail.from}
}

// sendTails sends up to two prefixes that have no items.
func (s *sorted[K]) sendTails(out operator.Output) error {
	var runs [2]sortedRun
	for i, prefix := range s.prefixes {
		runs[i] = sortedRun{s.buffer.batch.Columns(), s.popTail(prefix)}
	}
	a, b := runs[0], runs[1]
	if b.len() == 0 {
		s.rows = appendSpan(s.rows[:0], a.from, a.to)
		return s.emit(s.rows, out, nil)
	}
	mask := s.pairMerger.order(a, b, s.using)
	s.rows = grow.Scratch(s.rows, a.len()+b.len())
	i, j := a.from, b.from
	for at := range s.rows {
		fromB := int(mask[at>>3] >> (at & 7) & 1)
		s.rows[at] = int32(i + (j-i)&-fromB)
		i, j = i+1-fromB, j+fromB
	}
	return s.emit(s.rows, out, nil)
}

// canMergeDirectly reports whether a batch that is in order, and not yet in the buffer,
// is to be merged with nothing but the tail of one other input.
func (s *sorted[K]) canMergeDirectly(in *inputBatch[K]) bool {
	q := &s.queues[in.input]
	return len(in.values) >= longRun && !s.arrival && q.len()+q.tail.len() == 0 &&
		plainColumns(s.columns, s.buffer.batch.Columns()) && s.findPrefixes() && len(s.prefixes) == 1
}

// mergeDirectly sends that merge, and copies to the buffer only the rows that must wait.
func (s *sorted[K]) mergeDirectly(in *inputBatch[K], out operator.Output) error {
	n := sort.Search(len(in.values), func(i int) bool { return s.beyond(in.input, in.values[i]) })
	if n > 0 {
		s.sent = max(s.sent, in.values[n-1])
	}
	a, b := sortedRun{s.buffer.batch.Columns(), s.popTail(s.prefixes[0])}, sortedRun{s.columns, span{0, n}}
	if in.input < s.prefixes[0].input {
		a, b = b, a
	}
	if err := s.pairMerger.emit(a, b, s.using, s.gathered, out); err != nil {
		return err
	}
	q, waiting, drained := &s.queues[in.input], len(in.values)-n, s.held() == 0
	s.inputs[in.input].held += waiting
	if drained {
		q.tail = span{0, waiting}
		return s.buffer.replace(s.columns, n, len(in.values))
	}
	q.tail = span{int(in.first), int(in.first) + waiting}
	if err := s.buffer.add(s.columns, n, len(in.values)); err != nil {
		return err
	}
	return s.compact()
}
