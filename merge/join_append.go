package merge

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file applies the batches of a join's input that only adds rows. They are gathered
// straight from the batch, and stored only if they may find a match later.

// arrival is what a join knows of such a batch.
type arrival struct {
	slotOf []int32 // by row: its slot, none if it is not kept, or rejectedRow; all none between batches
	kept   []int32
	fresh  []int32
	due    []int32
}

const rejectedRow = -2

func (j *join) applyNew(input int, b table.Batch, out operator.Output) error {
	own, other := j.sides[input], j.sides[1-input]
	keeps := !other.ended || j.byExistence && input == right
	p := j.locate(input, b.Columns(), keeps || j.cachesMisses(input))
	j.slotOf = grow.To(j.slotOf, b.Len(), none)
	if j.timed {
		j.checkTimes(input, b, &p, out)
	}
	send := sendRows | sendFinal
	if keeps {
		j.store(input, b, &p)
		send = sendRows
	}
	own.batch = b.Columns()
	for from := 0; from < b.Len(); {
		to, err := j.match(input, &p, from, 1)
		if err != nil {
			return err
		}
		switch {
		case j.config.Kind == Inner:
			j.out.addNew(input, j.found.probe, j.found.slot)
		case !keeps && !other.counted() && j.matchesOne(input):
			j.addLookedUp(input, from, to)
		default:
			j.addRows(input, from, to)
		}
		if err := j.out.flush(send, out); err != nil {
			return err
		}
		from = to
	}
	own.batch = nil
	if keeps || j.timed {
		j.slotOf = j.slotOf[:0]
	}
	return nil
}

// cachesMisses reports whether keys that cannot match should get ids all the same. A symbol
// without one is looked up by its text each time. The other input bounds their number.
func (j *join) cachesMisses(input int) bool {
	own := j.sides[input]
	return !j.timed && len(own.keyAt) == 1 && own.stream.Types[own.keyAt[0]] == column.Symbol && j.index.Len() < 2*j.sides[1-input].slots.Len()+chunkRows
}

// addLookedUp is addRows for rows that are not kept, and have one match at most, which is not counted.
func (j *join) addLookedUp(input, from, to int) {
	found := &j.found
	if !j.sides[input].showsUnmatched {
		j.out.addNew(input, found.probe, found.slot)
		return
	}
	j.kept, j.fresh = appendSpan(j.kept[:0], from, to), grow.To(j.fresh[:0], to-from, none)
	for i, row := range found.probe {
		j.fresh[int(row)-from] = found.slot[i]
	}
	if !j.hasPairs {
		j.kept = slices.DeleteFunc(j.kept, func(row int32) bool { return j.fresh[int(row)-from] != none })
	}
	j.out.addNew(input, j.kept, j.fresh[:len(j.kept)])
}

// checkTimes rejects the rows that are behind the input's clock.
func (j *join) checkTimes(input int, b table.Batch, p *probes, out operator.Output) {
	own := j.sides[input]
	times := b.Columns()[own.timeAt]
	for row, t := range p.times {
		if horizon := j.horizonBefore(own, row); t < horizon || times.IsNull(row) {
			out.Reject(input, b, row, own.reasonOffTime(times, row, horizon))
			j.disable(p, row)
			j.slotOf[row] = rejectedRow
		}
	}
}

// store keeps the rows that are still of use after their batch.
func (j *join) store(input int, b table.Batch, p *probes) {
	own := j.sides[input]
	if j.byExistence && input == right {
		j.keepFirstOfEachKey(own, p)
	}
	// A row that cannot match is kept only so that its Final goes out with the others.
	keepsAll, limit := j.revised && own.showsUnmatched, int64(math.MinInt64)
	if j.timed && !j.revised {
		limit = j.limit(input, j.sides[1-input].horizon)
	}
	kept := j.kept[:0]
	for row, key := range p.keys {
		switch {
		case key == none && (!keepsAll || j.slotOf[row] == rejectedRow):
		case j.timed && p.times[row] < limit:
			j.mayBeUnused(key)
			j.mayBeUnused(p.neighbours[row])
		default:
			kept = append(kept, int32(row))
		}
	}
	j.kept, j.fresh = kept, grow.Scratch(j.fresh, len(kept))
	picked := kept
	if len(kept) == b.Len() {
		picked = nil
	}
	own.put(j.fresh, b.Columns(), picked, j.index.Cap())
	plain := !own.removable && !own.numbered
	for i, slot := range j.fresh {
		row := kept[i]
		j.slotOf[row] = slot
		if plain {
			own.link(slot, p.keys[row])
		} else {
			j.keep(own, slot, p, int(row))
		}
	}
}

// keepFirstOfEachKey disables the rows whose key the input already has.
func (j *join) keepFirstOfEachKey(s *joinSide, p *probes) {
	j.marks = grow.To(j.marks, j.index.Cap(), unmarked)
	for row, key := range p.keys {
		if key == none || s.hasKey(key) || j.marks[key] != unmarked {
			p.keys[row] = none
		} else {
			j.marks[key] = matchesNew
		}
	}
	for _, key := range p.keys {
		if key != none {
			j.marks[key] = unmarked
		}
	}
}

// addRows works out the output for rows [from, to) of the batch.
func (j *join) addRows(input, from, to int) {
	own, other := j.sides[input], j.sides[1-input]
	// In an append-only output, a row without a match follows the very row that rules one out.
	expires := j.timed && !j.revised && other.showsUnmatched
	for row := from; row < to; row++ {
		slot := j.slotOf[row]
		if slot == rejectedRow {
			continue
		}
		if expires {
			j.due = other.popBefore(j.limit(1-input, j.horizons[own.arrivals.InWhole(row)+1]), j.due)
			j.addUnmatched(1-input, j.due)
			j.free(other, j.due) // no slot is used again before the output has been gathered
		}
		matches := j.found.take(row)
		for _, match := range matches {
			if other.counted() {
				j.gain(1-input, match)
			}
			if j.hasPairs {
				j.out.add(rowstate.New, input, int32(row), match)
			}
		}
		if slot != none && own.counted() {
			own.matches[slot] = int32(len(matches))
		}
		if own.shows(int32(len(matches))) && (j.revised || slot == none || len(matches) > 0) {
			j.out.add(rowstate.New, input, int32(row), none)
		}
		j.out.causedBy(row)
	}
}
