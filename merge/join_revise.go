package merge

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file applies the batches of a join's input whose rows have an identity. Each row
// that is applied makes two probes: the version that leaves, and the one that comes.

// revision is what a join knows of such a batch.
type revision struct {
	changes   []change    // by pair of probes
	replaced  []int32     // slots to free after the batch
	finalized []int32     // slots whose rows have become final
	marks     []matchMark // by slot of the other input, or by key; unmarked between rows
}

// A change is a row of the batch that is applied.
type change struct {
	row int32
	op  rowstate.Op
}

type matchMark uint8

const (
	unmarked matchMark = iota
	matchesNew
	matchesBoth
)

func (j *join) applyChanges(input int, b table.Batch, out operator.Output) error {
	own := j.sides[input]
	j.resolve(input, b, out)
	j.marks = grow.To(j.marks, j.sides[1-input].slots.Cap(), unmarked)
	for from := 0; from < len(j.probes.slots); {
		to, err := j.match(input, &j.probes, from, 2)
		for ; from < to && err == nil; from += 2 {
			err = j.applyChange(input, from, out)
			j.out.causedBy(int(j.changes[from/2].row))
		}
		if err == nil {
			err = j.out.flush(sendRows, out)
		}
		if err != nil {
			return err
		}
	}
	own.slots.PutAll(j.replaced)
	own.resolver.End()
	return j.retireFinalized(input, out)
}

// resolve stores a batch, brings the input's lists up to date, and makes the probes.
func (j *join) resolve(input int, b table.Batch, out operator.Output) {
	own := j.sides[input]
	own.resolver.Begin(b.Columns(), nil, nil)
	p := j.locate(input, b.Columns(), true)
	j.fresh = grow.Scratch(j.fresh, b.Len())
	own.put(j.fresh, b.Columns(), nil, j.index.Cap())
	j.probes.reset()
	j.changes, j.replaced = j.changes[:0], j.replaced[:0]
	for row, slot := range j.fresh {
		op, old, reason := j.operationOf(own, b, row)
		if op >= rowstate.Delete {
			j.disable(&p, row)
			j.replaced, slot = append(j.replaced, slot), none
		}
		if op == rowstate.Rejected {
			out.Reject(input, b, row, reason)
			continue
		}
		if op == rowstate.New && old != none && !own.identified {
			own.details[old].id = none
			j.markFinal(own, old)
			old = none
		}
		// By existence, the left rows hear only of a key's first right row and its last.
		quiet := j.byExistence && input == right
		isFirst := !own.hasKey(p.keys[row])
		if slot == none {
			own.resolver.Release(own.resolver.IDs[row])
		} else {
			j.hold(own, slot, &p, row)
		}
		if op == rowstate.Update && (own.numbered || own.placed) {
			own.numbers[slot] = own.numbers[old]
		}
		if old != none {
			j.unlink(own, old)
			j.replaced = append(j.replaced, old)
		}
		j.changes = append(j.changes, change{int32(row), op})
		j.probes.add(own, old, !quiet || old != none && !own.hasKey(own.key[old]))
		j.probes.add(own, slot, !quiet || isFirst)
	}
}

// operationOf returns what a row of the batch does. For a New, old is a final row that has its key.
func (j *join) operationOf(s *joinSide, b table.Batch, row int) (op rowstate.Op, old int32, reason string) {
	op, old = s.resolver.Resolve(row)
	horizon := j.horizonBefore(s, row)
	switch {
	case op == rowstate.Update && s.isFinal(old, horizon):
		op = rowstate.New
	case op == rowstate.Delete && s.isFinal(old, horizon):
		op = rowstate.Rejected
	}
	switch {
	case op == rowstate.Rejected && j.timed && s.resolver.Flags[row] == rowstate.Delete && s.stream.Keyed:
		reason = fmt.Sprintf("%s; a row is final once its time is more than delay (%v) behind", s.resolver.Reason(row), s.delay)
	case op == rowstate.Rejected:
		reason = s.resolver.Reason(row)
	case op != rowstate.Delete && j.timed:
		reason = s.reasonOffTime(b.Columns()[s.timeAt], row, horizon)
	}
	if reason != "" {
		op = rowstate.Rejected
	}
	return op, old, reason
}

// hold makes a row of the batch the current one of its row key.
func (j *join) hold(s *joinSide, slot int32, p *probes, row int) {
	j.keep(s, slot, p, row)
	s.details[slot].id = s.resolver.IDs[row]
	s.resolver.Hold(s.resolver.IDs[row], slot)
	if s.stream.Status < 0 {
		j.markFinal(s, slot)
	}
}

func (j *join) markFinal(s *joinSide, slot int32) {
	if !s.details[slot].final {
		s.details[slot].final, j.finalized = true, append(j.finalized, slot)
	}
}

// finalize applies a Final. The rows stay, since the other input can still match them.
func (j *join) finalize(input int, keys table.Batch, out operator.Output) error {
	s := j.sides[input]
	if s.resolver == nil || !s.stream.Keyed || keys.Len() == 0 {
		return nil
	}
	for _, id := range s.resolver.Find(keys.Columns(), nil) {
		if id != none {
			j.markFinal(s, s.resolver.Current(id))
		}
	}
	return j.retireFinalized(input, out)
}

func (j *join) retireFinalized(input int, out operator.Output) error {
	slots := j.finalized
	j.finalized = slots[:0]
	if !j.freesFinalRows(input) {
		return nil
	}
	return j.retire(input, slices.DeleteFunc(slots, func(slot int32) bool { return !j.sides[input].slots.Has(slot) }), out)
}

// applyChange works out the output for the two probes from the given one.
func (j *join) applyChange(input, probe int, out operator.Output) error {
	own, old, slot := j.sides[input], j.probes.slots[probe], j.probes.slots[probe+1]
	lost := j.found.take(probe)
	gained := j.found.take(probe + 1)
	if old != none && j.changes[probe/2].op == rowstate.New {
		// The output's row key cannot tell a final row from the one that takes its key. So
		// what the old one is part of becomes final, and it leaves the join.
		if err := j.out.flush(sendRows, out); err != nil {
			return err
		}
		j.addCurrent(input, old, lost)
		if err := j.out.flush(sendFinal, out); err != nil {
			return err
		}
		old, lost = none, nil
	}
	start := len(j.out.flags)
	sameKey := old != none && slot != none && (!j.keyInRowKey || own.key[old] == own.key[slot] && own.key[slot] != none)
	wasShown, isShown := old != none && own.showsSlot(old), slot != none && own.shows(int32(len(gained)))
	if wasShown && (!isShown || !sameKey) {
		j.out.add(rowstate.Delete, input, old, none)
	}
	j.changePairs(input, old, slot, lost, gained)
	if slot != none && own.counted() {
		own.matches[slot] = int32(len(gained))
	}
	if isShown && wasShown && sameKey {
		j.out.add(rowstate.Update, input, slot, none)
	} else if isShown {
		j.out.add(rowstate.New, input, slot, none)
	}
	if j.uniqueRight && len(j.out.flags) > start+1 {
		j.out.fuse(start, func(deleted, added int32) bool { return deleted == added || input == left && sameKey })
	}
	return nil
}

// changePairs withdraws the pairs that only the old version of a row is in, and sends
// those of the new one.
func (j *join) changePairs(input int, old, slot int32, lost, gained []int32) {
	counted := j.sides[1-input].counted()
	if len(lost) > 0 {
		for _, match := range gained {
			j.marks[match] = matchesNew
		}
	}
	for _, match := range lost {
		if j.marks[match] == matchesNew {
			j.marks[match] = matchesBoth
			continue
		}
		if j.hasPairs {
			j.out.add(rowstate.Delete, input, old, match)
		}
		if counted {
			j.lose(1-input, match)
		}
	}
	for _, match := range gained {
		flag := rowstate.New
		if len(lost) > 0 {
			if j.marks[match] == matchesBoth {
				flag = rowstate.Update
			}
			j.marks[match] = unmarked
		}
		if counted && flag == rowstate.New {
			j.gain(1-input, match)
		}
		if j.hasPairs {
			j.out.add(flag, input, slot, match)
		}
	}
}
