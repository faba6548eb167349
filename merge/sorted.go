package merge

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// sorted is the merge without groups.
//
// Everything that an input sends joins its queue with a rank: the furthest
// value that the input has reached by then. So a correction, a Final or the End
// ranks with the row before it, and ranks never fall:
//
//	input  NEW 1   NEW 5   UPDATE 1   watermark 8   NEW 3   End
//	rank   1       5       5          8             8       8
//
// The output is all queues in the order of (rank, input), which no interleaving
// can change. Interleaving only decides how much of it is known: everything up
// to the least (rank reached, input) of the inputs that are awaited.
type sorted[K rank] struct {
	merger[K]
	queues  []queue[K]
	sent    K   // the rank of the last item released
	bound   K   // how far the output is known
	blocker int // the input that sets the bound; -1 if none is awaited

	runMerger runMerger[K]
	runs      [][]item[K]
	rows      []int32
	renumber  []int32
	ties      []tie
	marksSeen []int
}

type tie struct {
	arrival int
	row     int32
}

type queue[K rank] struct {
	fifo[item[K]]
	marks   fifo[mark[K]]
	reached K
	done    bool // its End has been released
}

type markKind uint8

// The kinds of mark. Their values are stored.
const (
	markWatermark markKind = iota
	markFinal
	markEnd
)

// mark is a signal in a queue.
type mark[K rank] struct {
	kind    markKind
	after   K   // the rank of what came before it
	pooled  int // with ties: arrival, how many rows of the pool came before it
	promise int
	at      int64
	keys    table.Batch
}

func newSorted[K rank](m merger[K]) *sorted[K] {
	s := &sorted[K]{merger: m, queues: make([]queue[K], len(m.inputs)), sent: m.scale.bottom, bound: m.scale.bottom}
	for i := range s.queues {
		s.queues[i].reached = m.scale.bottom
	}
	return s
}

func (s *sorted[K]) Push(input int, b table.Batch, out operator.Output) error {
	q := &s.queues[input]
	mayRelease := q.reached <= s.bound || s.inputs[input].idle
	in, err := s.take(input, b, out)
	if err != nil {
		return err
	}
	items := q.extend(b.Len())
	if !s.fillIfSorted(items, &in, max(q.reached, s.sent)) {
		n, reached := 0, q.reached
		for row := range items {
			if place, v := s.judge(&in, row, reached, s.sent, out); v != rejected {
				items[n], reached = item[K]{place, in.first + int32(row)}, place
				n++
			}
		}
		q.all, items = q.all[:len(q.all)-len(items)+n], items[:n]
	}
	if len(items) > 0 {
		q.reached = items[len(items)-1].rank
	}
	s.inputs[input].held += len(items)
	if mayRelease || len(items) < b.Len() {
		return s.release(out)
	}
	return nil
}

// fillIfSorted is the usual case: every row is ranked by its value.
func (s *sorted[K]) fillIfSorted(items []item[K], in *intake[K], reached K) bool {
	if in.ops != nil || in.using.Validity() != nil || in.values[0] == s.scale.bottom {
		return false
	}
	row := in.first
	items = items[:len(in.values)]
	for i, value := range in.values {
		if value < reached {
			return false
		}
		items[i], reached = item[K]{value, row + int32(i)}, value
	}
	return true
}

func (s *sorted[K]) Signal(input int, signal operator.Signal, out operator.Output) error {
	changed, q := s.hear(input, signal, out), &s.queues[input]
	switch signal := signal.(type) {
	case operator.Watermark:
		mayRelease, at := q.reached <= s.bound || s.inputs[input].idle, s.promiseFor(signal.Column)
		m := mark[K]{kind: markWatermark, after: q.reached, promise: at, at: signal.At}
		if s.promises[at].orders {
			q.reached = max(q.reached, s.scale.watermark(signal.At))
		}
		if s.pushMark(input, m); mayRelease {
			return s.release(out)
		}
	case operator.Final:
		if s.keySchema == nil {
			return nil
		}
		keys, err := s.labelled(input, signal.Keys)
		if err != nil {
			return err
		}
		if s.inputs[input].held == 0 {
			return out.Signal(operator.Final{Keys: keys})
		}
		s.pushMark(input, mark[K]{kind: markFinal, after: q.reached, keys: keys.Clone()})
	case operator.End:
		s.pushMark(input, mark[K]{kind: markEnd, after: q.reached})
		return s.release(out)
	default:
		if !changed {
			return nil
		}
		if err := s.release(out); err != nil {
			return err
		}
		return s.announce(s.sent, len(s.queues), out)
	}
	return nil
}

func (s *sorted[K]) pushMark(input int, m mark[K]) {
	m.pooled = s.pool.batch.Len()
	s.queues[input].pushMark(input, m)
}

func (q *queue[K]) pushMark(input int, m mark[K]) {
	q.marks.push(m)
	q.push(item[K]{q.reached, ^int32(input)})
}

func (s *sorted[K]) findBound() {
	s.blocker = -1
	for i := range s.queues {
		if reached := s.queues[i].reached; s.inputs[i].awaited() && (s.blocker < 0 || reached < s.bound) {
			s.bound, s.blocker = reached, i
		}
	}
}

// known returns how many items at the head of a queue are within the bound.
func (s *sorted[K]) known(input int) int {
	items := s.queues[input].items()
	if s.blocker < 0 {
		return len(items)
	}
	ties := s.arrival || input <= s.blocker
	beyond := func(i int) bool { return items[i].rank > s.bound || items[i].rank == s.bound && !ties }
	end := 0 // gallops first, so that a long queue costs no more than a short one
	for end < len(items) && !beyond(end) {
		end = 2*end + 1
	}
	start := end / 2
	return start + sort.Search(min(end, len(items))-start, func(i int) bool { return beyond(start + i) })
}

func (s *sorted[K]) release(out operator.Output) error {
	s.findBound()
	s.runs = s.runs[:0]
	plain := !s.revised && !s.arrival
	for i := range s.queues {
		if q, n := &s.queues[i], s.known(i); n > 0 {
			s.runs, plain = append(s.runs, q.items()[:n]), plain && q.marks.len() == 0
			s.sent = max(s.sent, q.items()[n-1].rank)
			s.inputs[i].held -= n // a mark is added back when it is passed
			q.drop(n)
		}
	}
	if plain && s.orderSpans() {
		if err := s.emit(s.rows, out); err != nil {
			return err
		}
		return s.compact()
	}
	items := s.runMerger.merge(s.runs)
	if s.arrival {
		s.sortTies(items)
	}
	for len(items) > 0 {
		rows := s.leadingRows(items)
		if err := s.emit(rows, out); err != nil {
			return err
		}
		if items = items[len(rows):]; len(items) > 0 && items[0].row < 0 {
			if err := s.pass(items[0].rank, int(^items[0].row), out); err != nil {
				return err
			}
			items = items[1:]
		}
	}
	return s.compact()
}

// orderSpans is the short cut for two long runs of rows that are ranked by their
// values and lie side by side in the pool. If it applies, s.rows is their order.
func (s *sorted[K]) orderSpans() bool {
	values := s.pool.batch.Columns()[s.using].Longs()
	if len(s.runs) != 2 || values == nil || len(s.runs[0])+len(s.runs[1]) < longRun {
		return false
	}
	a, okA := spanOf(s.runs[0])
	b, okB := spanOf(s.runs[1])
	if okA && okB {
		s.rows = grow.Scratch(s.rows, len(s.runs[0])+len(s.runs[1]))
		mergeSpans(s.rows, values, a, b)
	}
	return okA && okB
}

// leadingRows returns the rows of items, up to the first mark.
func (s *sorted[K]) leadingRows(items []item[K]) []int32 {
	s.rows = grow.Scratch(s.rows, len(items))
	rows := s.rows[:len(items)]
	for i := range items {
		if rows[i] = items[i].row; rows[i] < 0 {
			rows = rows[:i]
			break
		}
	}
	return rows
}

// sortTies puts items of equal rank in order of arrival, which is the pool's.
func (s *sorted[K]) sortTies(items []item[K]) {
	s.marksSeen = grow.Scratch(s.marksSeen, len(s.queues))
	clear(s.marksSeen)
	for len(items) > 0 {
		s.ties = s.ties[:0]
		for _, it := range items {
			if it.rank != items[0].rank {
				break
			}
			t := tie{2*int(it.row) + 1, it.row}
			if input := ^it.row; input >= 0 {
				t.arrival = 2 * s.queues[input].marks.items()[s.marksSeen[input]].pooled
				s.marksSeen[input]++
			}
			s.ties = append(s.ties, t)
		}
		slices.SortStableFunc(s.ties, func(a, b tie) int { return a.arrival - b.arrival })
		for i, t := range s.ties {
			items[i].row = t.row
		}
		items = items[len(s.ties):]
	}
}

// pass applies an input's next mark, which has the given rank.
func (s *sorted[K]) pass(place K, input int, out operator.Output) error {
	s.inputs[input].held++
	switch m := s.queues[input].marks.pop(); m.kind {
	case markFinal:
		return out.Signal(operator.Final{Keys: m.keys})
	case markEnd:
		s.queues[input].done = true
	default:
		passed := &s.promises[m.promise].passed[input]
		*passed = max(*passed, m.at)
	}
	return s.announce(place, input, out)
}

// announce sends the watermarks that hold once the output is at (place, input).
// Append-only inputs are past any watermark on the merged column by then. But
// where rows may lie before their rank, every input must have promised it.
func (s *sorted[K]) announce(place K, input int, out operator.Output) error {
	for at, p := range s.promises {
		limit := int64(math.MaxInt64)
		for i := 0; i < len(s.queues) && (s.revised || !p.orders); i++ {
			q, promised := &s.queues[i], p.passed[i]
			behind := func(r K) bool { return r < place || r == place && i < input && !s.arrival }
			if q.done || s.inputs[i].idle && q.len() == 0 && behind(q.reached) {
				continue
			}
			if p.orders && q.marks.len() > 0 {
				// A watermark that heads its queue counts already. Whether it
				// does is known whatever the interleaving, unlike what follows it.
				m := &q.marks.items()[0]
				if m.kind == markWatermark && m.promise == at && behind(m.after) {
					promised = max(promised, m.at)
				}
			}
			limit = min(limit, promised)
		}
		if err := p.announce(limit, out); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorted[K]) State() (table.Batch, error) {
	var runs [][]item[K]
	for i := range s.queues {
		runs = append(runs, slices.DeleteFunc(slices.Clone(s.queues[i].items()), func(it item[K]) bool { return it.row < 0 }))
	}
	items := new(runMerger[K]).merge(runs)
	if s.arrival {
		s.sortTies(items)
	}
	return s.pool.copyOf(s.leadingRows(items))
}

func (s *sorted[K]) Stats() operator.Stats {
	stats := operator.Stats{Held: s.held(), Bytes: s.pool.size()}
	for i := range s.queues {
		q := &s.queues[i]
		stats.Bytes += cap(q.all)*int(unsafe.Sizeof(item[K]{})) + cap(q.marks.all)*int(unsafe.Sizeof(mark[K]{}))
	}
	if stats.Held > 0 && s.blocker >= 0 {
		stats.WaitingFor = s.inputs[s.blocker].name
	}
	return stats
}
