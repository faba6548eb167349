package merge

import (
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// probes are rows of one input that look for their matches in the other.
type probes struct {
	keys []int32 // none for a row that does not look
	// With between:
	neighbours []int32
	times      []int64
	// slots is nil for the rows of a batch.
	slots []int32
}

func (p *probes) reset() {
	p.keys, p.neighbours, p.times, p.slots = p.keys[:0], p.neighbours[:0], p.times[:0], p.slots[:0]
}

// add appends a row that is kept, or none. It looks for matches only if looks is true.
func (p *probes) add(s *joinSide, slot int32, looks bool) {
	key, neighbour, t := int32(none), int32(none), int64(0)
	if slot != none && looks {
		key = s.key[slot]
	}
	if key != none && s.removable {
		neighbour, t = s.details[slot].neighbour, s.details[slot].time
	}
	p.keys, p.neighbours, p.times, p.slots = append(p.keys, key), append(p.neighbours, neighbour), append(p.times, t), append(p.slots, slot)
}

// matchList is pairs of a probe's number and a slot of the other input, by probe.
type matchList struct {
	probe, slot []int32
	taken       int
}

// take returns the matches of the next probe.
func (m *matchList) take(probe int) []int32 {
	from, to := m.taken, m.taken
	for to < len(m.probe) && int(m.probe[to]) == probe {
		to++
	}
	m.taken = to
	return m.slot[from:to]
}

// locate returns the probes for the rows of a batch. It gives new keys an id if add is true.
//
// With between, the key also has a cell of time, as wide as the range. A left row is in
// the cell in which its range starts, so its matches are in that cell or the next, its
// neighbour. A right row's are in its own cell or the one before. Rows can therefore come
// in any order of time, and each visits about twice the rows that it matches.
func (j *join) locate(input int, columns []*column.Vector, add bool) probes {
	s, n := j.sides[input], columns[0].Len()
	resolve := s.lookup.Find
	if add {
		resolve = s.lookup.Assign
	}
	var p probes
	if j.timed {
		p.times = columns[s.timeAt].Longs()
		key := j.withCells(input, columns)
		if j.most > j.least {
			// Only in a revised join does a row look for matches again, so that its neighbour needs an id.
			neighbour := s.lookup.Find
			if j.revised {
				neighbour = resolve
			}
			j.moveCells(int64(1 - 2*input))
			j.neighbours = append(j.neighbours[:0], neighbour(key, nil)...)
			j.moveCells(int64(2*input - 1))
		} else {
			j.neighbours = grow.To(j.neighbours, n, none)
		}
		p.keys, p.neighbours = resolve(key, nil), j.neighbours[:n]
		j.pins = grow.To(j.pins, j.index.Cap(), 0)
	} else {
		p.keys = resolve(columns, s.keyAt)
	}
	for _, c := range s.keyAt {
		for row, valid := 0, columns[c].Validity(); valid != nil && row < n; row++ {
			if !valid.Get(row) {
				j.disable(&p, row)
			}
		}
	}
	return p
}

// disable keeps a row of a batch from looking for matches and from being found.
func (j *join) disable(p *probes, row int) {
	j.mayBeUnused(p.keys[row])
	p.keys[row] = none
	if j.timed {
		j.mayBeUnused(p.neighbours[row])
		p.neighbours[row] = none
	}
}

// withCells returns the key columns of a batch, and then the cell of each row.
func (j *join) withCells(input int, columns []*column.Vector) []*column.Vector {
	s := j.sides[input]
	times, width, shift := columns[s.timeAt].Longs(), max(j.most-j.least, 1), j.least*int64(1-input)
	cells := j.cells.FillLongs(len(times))
	var cell int64
	var within block
	for row, t := range times {
		t = shifted(t, shift)
		if !within.holds(t) {
			cell, within = t/width+t%width>>63, blockAround(t, width)
		}
		cells[row] = cell
	}
	j.keyColumns = j.keyColumns[:0]
	for _, c := range s.keyAt {
		j.keyColumns = append(j.keyColumns, columns[c])
	}
	j.keyColumns = append(j.keyColumns, j.cells.Vector())
	return j.keyColumns
}

func (j *join) moveCells(by int64) {
	cells := j.cells.Vector().Longs()
	for row := range cells {
		cells[row] += by
	}
}

// match finds the matches of some probes of an input from the given one on, and returns
// the first that it left. That is a multiple of stride further.
func (j *join) match(input int, p *probes, from, stride int) (to int, err error) {
	other, limit := j.sides[1-input], tuning.Threshold(chunkRows, 4)
	to = min(from+limit, len(p.keys))
	j.found.probe, j.found.slot, j.found.taken = j.found.probe[:0], j.found.slot[:0], 0
	for i := from; i < to && other.slots.Len() > 0; {
		switch {
		case j.timed:
			j.matchInRange(input, p, i)
			i++
		case j.matchesOne(input):
			j.found.setFirsts(other.lists, p.keys[:to], i)
			i = to
		default:
			i = j.found.appendLists(other, p.keys[:to], i, limit)
		}
		if len(j.found.slot) >= limit && i%stride == 0 {
			to = i
		}
	}
	if j.where != nil {
		err = j.where.filter(input, p, &j.found)
	}
	return to, err
}

// matchesOne reports whether each row of an input has one match at most.
func (j *join) matchesOne(input int) bool {
	return !j.timed && (j.byExistence && input == left || j.sides[1-input].longest <= 1 && tuning.FastPaths())
}

// setFirsts sets the list to the first row of each key from one on. No branch depends on
// whether there is one, so the cache misses overlap.
func (m *matchList) setFirsts(lists []list, keys []int32, from int) {
	probe, slots, n := grow.Scratch(m.probe, len(keys)-from), grow.Scratch(m.slot, len(keys)-from), 0
	for i := 0; i < len(probe) && len(lists) > 0; i++ {
		key := keys[from+i]
		missing := (key | (int32(len(lists)) - 1 - key)) >> 31
		slot := lists[key&^missing].first | missing
		probe[n], slots[n] = int32(from+i), slot
		n += int(uint32(^slot) >> 31)
	}
	m.probe, m.slot = probe[:n], slots[:n]
}

// appendLists appends the rows of the keys from one on. It takes at least one key, stops
// once there are limit matches, and returns the next key.
func (m *matchList) appendLists(s *joinSide, keys []int32, from, limit int) int {
	probe, slots, lists, next := m.probe, m.slot, s.lists, s.next
	for from < len(keys) {
		if key := keys[from]; uint(key) < uint(len(lists)) && lists[key].first != none {
			l := lists[key]
			probe, slots = append(probe, int32(from)), append(slots, l.first)
			for slot := l.first; slot != l.last; {
				slot = next[slot]
				probe, slots = append(probe, int32(from)), append(slots, slot)
			}
		}
		from++
		if len(slots) >= limit {
			break
		}
	}
	m.probe, m.slot = probe, slots
	return from
}

func (j *join) matchInRange(input int, p *probes, i int) {
	own, other, m := j.sides[input], j.sides[1-input], &j.found
	earliest, latest := shifted(p.times[i], -other.farthest), shifted(p.times[i], own.farthest)
	cells := [2]int32{p.keys[i], p.neighbours[i]}
	for k := range cells {
		key := cells[k^input] // the earlier cell first
		if !other.hasKey(key) {
			continue
		}
		for l := other.lists[key]; ; l.first = other.next[l.first] {
			if t := other.details[l.first].time; earliest <= t && t <= latest {
				m.probe, m.slot = append(m.probe, int32(i)), append(m.slot, l.first)
			}
			if l.first == l.last {
				break
			}
		}
	}
}

// joinCondition is the setting where.
type joinCondition struct {
	program *term.Program
	*gatherer
	reads []int // the columns that it needs
	slots []int32
}

// filter drops the matches for which the condition is not true.
func (c *joinCondition) filter(input int, p *probes, m *matchList) error {
	kept := 0
	for from := 0; from < len(m.slot); from += chunkRows {
		to := min(from+chunkRows, len(m.slot))
		probe, slots := m.probe[from:to], m.slot[from:to]
		own := probe
		if p.slots != nil {
			c.slots = grow.Scratch(c.slots, len(probe))
			own = c.slots
			simd.Gather32(own, p.slots, probe)
		}
		c.selections[input].set(own)
		c.selections[1-input].set(slots)
		for _, at := range c.reads {
			c.gather(at)
		}
		results, err := c.program.Eval(len(slots), c.columns)
		if err != nil {
			return err
		}
		n := simd.Compact32(probe, probe, results[0].Bools())
		simd.Compact32(slots, slots, results[0].Bools())
		copy(m.probe[kept:], probe[:n])
		kept += copy(m.slot[kept:], slots[:n])
	}
	m.probe, m.slot = m.probe[:kept], m.slot[:kept]
	return nil
}

// limit returns the time before which an input's rows can neither match nor change any
// more, given the other input's horizon.
func (j *join) limit(input int, otherHorizon int64) int64 {
	own, limit := j.sides[input], int64(math.MaxInt64)
	if !j.sides[1-input].ended {
		limit = shifted(otherHorizon, -own.farthest)
	}
	if own.stream.Status >= 0 && !own.ended {
		limit = min(limit, own.horizon)
	}
	return limit
}
