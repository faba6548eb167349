package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// periods lets a key's state start afresh. A period is a key's rows from one start to the
// next, and to the functions each is a key of its own. So none of them knows of resets,
// and a correction to an earlier period still finds that period's logs.
//
// A period is freed when no slot is in it.
type periods struct {
	starts *Machine // says which rows start one

	ids    grow.Pool
	ofSlot []int32 // or noPeriod
	slots  []int32 // by period: how many are in it
	ended  []int32
	steps  Steps
}

const noPeriod = -1

// ResetAt makes all state of a key start afresh at each row where a BOOL term is true. The
// term must be true on a key's first row, and its own state is not reset. On a revised
// stream, slot 0 must stay empty.
func (m *Machine) ResetAt(inputs []*term.Term, start *term.Term) {
	m.periods = &periods{starts: NewMachine(inputs, []*term.Term{start}, m.appendOnly)}
	m.periods.starts.prefix = "resetOn "
}

// Release says that no step will start from these slots before they are written again.
func (m *Machine) Release(slots []int32) {
	if m.periods == nil {
		return
	}
	for _, slot := range slots {
		m.periods.assign(slot, noPeriod)
	}
	m.freePeriods()
}

// routePeriods replaces the machine's steps by those that the functions take.
func (m *Machine) routePeriods(columns []*column.Vector) error {
	p, in := m.periods, m.steps
	results, err := p.starts.Run(in, columns)
	if err != nil {
		return err
	}
	n, out, starts := len(in.Keys), &p.steps, results[0].Bools()
	out.Keys = grow.Scratch(out.Keys, n)
	if m.appendOnly {
		*out = Appended(out.Keys)
	} else {
		out.From, out.To, out.Base = grow.Scratch(out.From, n), in.To, grow.Scratch(out.Base, n)
	}
	for i, from := range in.From {
		period := p.ofSlot[from]
		if starts.Get(i) || period == noPeriod {
			period, from = p.open(), 0
		}
		p.assign(in.To[i], period)
		out.Keys[i] = period
		if !m.appendOnly {
			out.From[i], out.Base[i] = from, 0
			if p.ofSlot[in.Base[i]] == period {
				out.Base[i] = in.Base[i]
			}
		}
	}
	m.fitPeriods()
	m.steps = out
	return nil
}

// placePeriods returns the keys and slots by which the functions know some slots. One that
// is in no period gets a new one.
func (m *Machine) placePeriods(slots []int32) (periods, theirSlots []int32) {
	p := m.periods
	for _, slot := range slots {
		if p.ofSlot[slot] == noPeriod {
			p.assign(slot, p.open())
		}
		periods = append(periods, p.ofSlot[slot])
	}
	m.fitPeriods()
	if m.appendOnly {
		return periods, periods
	}
	return periods, slots
}

func (m *Machine) fitPeriods() {
	if n := m.periods.ids.Cap(); m.appendOnly {
		m.grow(n, n)
	} else {
		m.grow(n, len(m.periods.ofSlot))
	}
}

func (m *Machine) freePeriods() {
	p := m.periods
	for _, period := range p.ended {
		if m.appendOnly {
			m.forget(period, period)
		} else {
			m.forget(period, 0)
		}
	}
	p.ids.PutAll(p.ended)
	p.ended = p.ended[:0]
}

func (p *periods) open() int32 {
	period := p.ids.Take()
	p.slots = grow.To(p.slots, p.ids.Cap(), 0)
	return period
}

// assign moves a slot to a period.
func (p *periods) assign(slot, period int32) {
	old := p.ofSlot[slot]
	if old == period {
		return
	}
	p.ofSlot[slot] = period
	if period != noPeriod {
		p.slots[period]++
	}
	if old != noPeriod {
		p.slots[old]--
		if p.slots[old] == 0 {
			p.ended = append(p.ended, old)
		}
	}
}

func (p *periods) grow(keys, slots int) {
	p.starts.Grow(keys, slots)
	p.ofSlot = grow.To(p.ofSlot, slots, noPeriod)
}

func (p *periods) size() int {
	if p == nil {
		return 0
	}
	return p.starts.Size() + p.ids.Size() + grow.Bytes(p.ofSlot) + grow.Bytes(p.slots)
}
