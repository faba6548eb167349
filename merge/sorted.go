package merge

import (
	"math"
	"slices"
	"sort"

	"github.com/weir/weir/internal/state/grow"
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
	relay   mergeRelay
	queues  []queue[K]
	sent    K   // the rank of the last item released
	bound   K   // how far the output is known
	blocker int // the input that sets the bound; -1 if none is awaited

	runMerger  runMerger[K]
	pairMerger pairMerger
	prefixes   []prefix
	runs       [][]item[K]
	rows       []int32
	renumber   []int32
	ties       []tie
	marksSeen  []int
}

type tie struct {
	arrival int
	row     int32
}

// queue is its items, and then its tail: rows that lie side by side in the buffer
// and are ranked by their values there, so that they need no items.
type queue[K rank] struct {
	fifo[item[K]]
	tail    span
	marks   fifo[mark[K]]
	reached K
	done    bool // its End has been released
}

// mark is a signal in a queue: a Watermark, a Final or the End.
type mark[K rank] struct {
	heldSignal
	after    K   // the rank of what came before it
	buffered int // with ties: arrival, how many rows of the buffer came before it
}

func newSorted[K rank](m merger[K]) *sorted[K] {
	s := &sorted[K]{merger: m, queues: make([]queue[K], len(m.inputs)), sent: m.ranking.bottom, bound: m.ranking.bottom}
	s.relay = mergeRelay{relay: newRelay(m.schema), tagged: make([]bool, len(m.inputs))}
	for i := range s.queues {
		s.queues[i].reached = m.ranking.bottom
	}
	return s
}

func (s *sorted[K]) Push(input int, b table.Batch, out operator.Output) error {
	q := &s.queues[input]
	mayRelease := q.reached <= s.bound || s.inputs[input].idle
	in, n := s.read(input, b, out), b.Len()
	inOrder := s.inOrder(&in, max(q.reached, s.sent))
	if inOrder {
		q.reached = in.values[n-1]
		if mayRelease && s.canMergeDirectly(&in) {
			return s.mergeDirectly(&in, out)
		}
	}
	if err := s.buffer.add(s.columns, 0, n); err != nil {
		return err
	}
	s.buffer.tags.Handles = s.relay.appendHandles(s.buffer.tags.Handles, input, s.In)
	switch {
	case !inOrder:
		n = s.queueEach(q, &in, out)
	case s.bufferedRanks() == nil:
		q.pushRows(in.values, int(in.first))
	default:
		s.extendTail(q, int(in.first), n)
	}
	s.inputs[input].held += n
	if mayRelease || n < b.Len() {
		return s.release(out)
	}
	return nil
}

// inOrder reports the usual case: every row is ranked by its value.
func (s *sorted[K]) inOrder(in *inputBatch[K], reached K) bool {
	return in.flags == nil && in.using.Validity() == nil &&
		in.values[0] != s.ranking.bottom && in.values[0] >= reached && s.ranking.isSorted(in.values)
}

// queueEach queues the rows that are not rejected, and returns their number.
func (s *sorted[K]) queueEach(q *queue[K], in *inputBatch[K], out operator.Output) (n int) {
	s.itemize(q, q.tail.len())
	items := q.extend(len(in.values))
	for row := range items {
		if place, v := s.rankRow(in, row, q.reached, s.sent, out); v != rejected {
			items[n], q.reached = item[K]{place, in.first + int32(row)}, place
			n++
		}
	}
	q.all = q.all[:len(q.all)-len(items)+n]
	return n
}

// pushRows adds an item for each rank, for the rows from first on.
func (q *queue[K]) pushRows(ranks []K, first int) {
	items := q.extend(len(ranks))[:len(ranks)]
	for i, place := range ranks {
		items[i] = item[K]{place, int32(first + i)}
	}
}

func (s *sorted[K]) Signal(input int, signal operator.Signal, out operator.Output) error {
	changed, q := s.noteSignal(input, signal, out), &s.queues[input]
	switch signal := signal.(type) {
	case operator.Watermark:
		mayRelease, after := q.reached <= s.bound || s.inputs[input].idle, q.reached
		if s.watermarkOf(signal.Column).orders {
			q.reached = max(q.reached, s.ranking.watermark(signal.At))
		}
		s.pushMark(input, mark[K]{heldSignal: heldSignal{signal: signal}, after: after})
		if mayRelease {
			return s.release(out)
		}
	case operator.Final:
		if s.keySchema == nil || signal.Keys.Len() == 0 {
			return nil
		}
		keys, err := s.labelled(input, signal.Keys)
		if err != nil {
			return err
		}
		final := heldSignal{operator.Final{Keys: keys}, s.relay.appendHandles(nil, input, s.In)}
		if s.inputs[input].held == 0 {
			return s.sendFinal(final, out)
		}
		s.pushMark(input, mark[K]{heldSignal: final.clone(), after: q.reached})
	case operator.End:
		s.pushMark(input, mark[K]{heldSignal: heldSignal{signal: signal}, after: q.reached})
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
	m.buffered = s.buffer.batch.Len()
	q := &s.queues[input]
	s.itemize(q, q.tail.len())
	q.pushMark(input, m)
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

// beyond reports whether a place in an input's queue is past the bound.
func (s *sorted[K]) beyond(input int, place K) bool {
	return s.blocker >= 0 && (place > s.bound || place == s.bound && input > s.blocker && !s.arrival)
}

// known returns how many items and rows at the head of a queue are within the bound.
func (s *sorted[K]) known(input int) int {
	q := &s.queues[input]
	items, n := q.items(), q.len()+q.tail.len()
	if s.blocker < 0 || n == 0 {
		return n
	}
	ranks := s.bufferedRanks()
	beyond := func(i int) bool {
		if i < len(items) {
			return s.beyond(input, items[i].rank)
		}
		return s.beyond(input, ranks[q.tail.from+i-len(items)])
	}
	end := 0 // gallops first, so that a long queue costs no more than a short one
	for end < n && !beyond(end) {
		end = 2*end + 1
	}
	start := end / 2
	return start + sort.Search(min(end, n)-start, func(i int) bool { return beyond(start + i) })
}

// prefix is the first n items and rows of an input's queue.
type prefix struct{ input, n int }

// findPrefixes lists what can be released, and reports whether it is all in tails.
func (s *sorted[K]) findPrefixes() (onlyTails bool) {
	s.findBound()
	s.prefixes, onlyTails = s.prefixes[:0], true
	for i := range s.queues {
		if n := s.known(i); n > 0 {
			s.prefixes, onlyTails = append(s.prefixes, prefix{i, n}), onlyTails && s.queues[i].len() == 0
		}
	}
	return onlyTails
}

func (s *sorted[K]) release(out operator.Output) error {
	send := s.sendItems
	if s.findPrefixes() && len(s.prefixes) <= 2 && !s.arrival {
		send = s.sendTails
	}
	if err := send(out); err != nil {
		return err
	}
	return s.compact()
}

func (s *sorted[K]) sendItems(out operator.Output) error {
	s.runs = s.runs[:0]
	for _, prefix := range s.prefixes {
		q, n := &s.queues[prefix.input], prefix.n
		s.itemize(q, n-q.len())
		s.runs, s.sent = append(s.runs, q.items()[:n]), max(s.sent, q.items()[n-1].rank)
		s.inputs[prefix.input].held -= n // a mark is added back when it is passed
		q.drop(n)
	}
	items := s.runMerger.merge(s.runs)
	if s.arrival {
		s.sortTies(items)
	}
	for len(items) > 0 {
		rows := s.leadingRows(items)
		if err := s.emit(rows, out, s); err != nil {
			return err
		}
		items = items[len(rows):]
		if len(items) > 0 && items[0].row < 0 {
			if err := s.pass(items[0].rank, int(^items[0].row), out); err != nil {
				return err
			}
			items = items[1:]
		}
	}
	return nil
}

// leadingRows returns the rows of items, up to the first mark.
func (s *sorted[K]) leadingRows(items []item[K]) []int32 {
	s.rows = grow.Scratch(s.rows, len(items))
	rows := s.rows[:len(items)]
	for i := range items {
		rows[i] = items[i].row
		if rows[i] < 0 {
			rows = rows[:i]
			break
		}
	}
	return rows
}

// sortTies puts items of equal rank in order of arrival, which is the buffer's.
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
				t.arrival = 2 * s.queues[input].marks.items()[s.marksSeen[input]].buffered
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
	m := s.queues[input].marks.pop()
	switch signal := m.signal.(type) {
	case operator.Final:
		return s.sendFinal(m.heldSignal, out)
	case operator.Watermark:
		passed := &s.watermarkOf(signal.Column).passed[input]
		*passed = max(*passed, signal.At)
	default:
		s.queues[input].done = true
	}
	return s.announce(place, input, out)
}

// announce sends the watermarks that hold once the output is at (place, input).
// Append-only inputs are past any watermark on the merged column by then. But
// where rows may lie before their rank, every input must have promised it.
func (s *sorted[K]) announce(place K, input int, out operator.Output) error {
	for _, p := range s.watermarks {
		limit := int64(math.MaxInt64)
		for i := 0; i < len(s.queues) && (s.revised || !p.orders); i++ {
			q, promised := &s.queues[i], p.passed[i]
			behind := func(r K) bool { return r < place || r == place && i < input && !s.arrival }
			if q.done || s.inputs[i].idle && q.len()+q.tail.len() == 0 && behind(q.reached) {
				continue
			}
			if p.orders && q.marks.len() > 0 {
				// A watermark that heads its queue counts already. Whether it
				// does is known whatever the interleaving, unlike what follows it.
				m := &q.marks.items()[0]
				if w, ok := m.signal.(operator.Watermark); ok && w.Column == p.column && behind(m.after) {
					promised = max(promised, w.At)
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
	s.itemizeAll()
	var runs [][]item[K]
	for i := range s.queues {
		runs = append(runs, slices.DeleteFunc(slices.Clone(s.queues[i].items()), func(it item[K]) bool { return it.row < 0 }))
	}
	items := new(runMerger[K]).merge(runs)
	if s.arrival {
		s.sortTies(items)
	}
	return s.buffer.copyOf(s.leadingRows(items))
}

func (s *sorted[K]) Stats() operator.Stats {
	stats := operator.Stats{Held: s.held(), Bytes: s.buffer.size() + s.relay.size()}
	for i := range s.queues {
		q := &s.queues[i]
		stats.Bytes += grow.Bytes(q.all) + grow.Bytes(q.marks.all)
	}
	if stats.Held > 0 && s.blocker >= 0 {
		stats.WaitingFor = s.inputs[s.blocker].name
	}
	return stats
}
