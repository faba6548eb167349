package merge

import (
	"math"
	"sort"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
)

// A wakeup asks for a group to be visited when an input's watermark reaches a rank.
type wakeup[K rank] struct {
	at    K
	group int32
}

// wakeups is a heap, earliest first. container/heap would box every element.
type wakeups[K rank] []wakeup[K]

func (h *wakeups[K]) push(n wakeup[K]) {
	s := append(*h, n)
	for i := len(s) - 1; i > 0 && s[i].at < s[(i-1)/2].at; i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
	*h = s
}

func (h *wakeups[K]) pop() wakeup[K] {
	s, top := *h, (*h)[0]
	s[0], s = s[len(s)-1], s[:len(s)-1]
	for i, child := 0, 1; child < len(s); i, child = child, 2*child+1 {
		if child+1 < len(s) && s[child+1].at < s[child].at {
			child++
		}
		if s[i].at <= s[child].at {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	*h = s
	return top
}

// watermarkQueue keeps an input's watermarks on one column behind the rows that came
// before them, although those leave in any order.
type watermarkQueue struct {
	waiting fifo[heldWatermark]
	rows    int // the sum of their rows
}

type heldWatermark struct {
	at     int64
	before int64 // the arrival number of the next row
	rows   int   // held rows that came between the watermark before it and this one
}

// add queues a watermark that came while that many rows were held.
func (q *watermarkQueue) add(at, before int64, held int) {
	if n := q.waiting.len(); n > 0 && held == q.rows {
		last := &q.waiting.items()[n-1]
		last.at = max(last.at, at)
		return
	}
	q.waiting.push(heldWatermark{at, before, held - q.rows})
	q.rows = held
}

// count records that a row is held (1) or has left (-1), and reports whether a
// watermark is now free to go.
func (q *watermarkQueue) count(arrival int64, change int) bool {
	waiting := q.waiting.items()
	i := sort.Search(len(waiting), func(i int) bool { return waiting[i].before > arrival })
	if i == len(waiting) {
		return false
	}
	waiting[i].rows += change
	q.rows += change
	return waiting[0].rows == 0
}

// release returns the furthest of passed and the watermarks that are free to go, and drops those.
func (q *watermarkQueue) release(passed int64) int64 {
	for q.waiting.len() > 0 && q.waiting.items()[0].rows == 0 {
		passed = max(passed, q.waiting.pop().at)
	}
	return passed
}

func (g *grouped[K]) growWatermarks() {
	for i := range g.byInput {
		g.byInput[i].heldWatermarks = grow.To(g.byInput[i].heldWatermarks, len(g.watermarks), watermarkQueue{})
	}
}

// holding returns how many of an input's held rows a watermark must not overtake.
func (g *grouped[K]) holding(input, watermark int) int {
	if g.watermarks[watermark].orders {
		return g.byInput[input].inPlace
	}
	return g.inputs[input].held
}

// announce sends the watermarks that every input has passed.
func (g *grouped[K]) announce(out operator.Output) error {
	g.mayAnnounce = false
	for at, p := range g.watermarks {
		limit := int64(math.MaxInt64)
		for i := range g.byInput {
			p.passed[i] = g.byInput[i].heldWatermarks[at].release(p.passed[i])
			if g.inputs[i].awaited() || g.holding(i, at) > 0 {
				limit = min(limit, p.passed[i])
			}
		}
		if limit <= p.sent {
			continue
		}
		if err := g.flushRows(out); err != nil {
			return err
		}
		if err := p.announce(limit, out); err != nil {
			return err
		}
	}
	return nil
}
