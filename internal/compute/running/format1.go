package running

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
)

// This file reads checkpoint format 1, which has one function's state after another for each key.

// ReadFormat1 reads the state of a key into an empty slot. Calls that were fused saved
// one state, so the machine reads by the groups that they were in.
func (m *Machine) ReadFormat1(r *wire.Reader, key, slot int32) {
	type group struct {
		x      *term.Term
		window *fused
		start  wire.Reader
	}
	var groups []group
	done := map[function]bool{}
	for _, t := range m.terms {
		from, fusion := r, t.Data.(definition).fusion
		if m.appendOnly && fusion.output != notFused {
			at := slices.IndexFunc(groups, func(g group) bool { return g.x == t.Args[0] && g.window.take(fusion) })
			if at >= 0 {
				from = new(groups[at].start)
			} else {
				groups = append(groups, group{t.Args[0], &fused{extent: fusion.window}, *r})
				groups[len(groups)-1].window.take(fusion)
			}
		}
		if f := m.byTerm[t]; !done[f] {
			done[f] = true
			f.readFormat1(from, key, slot)
		}
	}
}

func (f *slots[S]) readFormat1(r *wire.Reader, _, slot int32) { plain.Read(r, &f.states[slot]) }

func (f *cumulative[S, X, R]) readFormat1(r *wire.Reader, _, slot int32) {
	f.states[slot].N = f.format1(r, &f.states[slot].State)
}

// readRows reads a window's rows and, if it has two stacks, how many of them are back.
func readRows[X any](r *wire.Reader, timed, twoStacks bool) []savedRow[X] {
	rows := wire.GetSlice(r, func() (row savedRow[X]) {
		plain.Read(r, &row.cell)
		if timed {
			row.time = r.Int64()
		}
		return row
	})
	if twoStacks {
		for i := range r.Below(len(rows) + 1) {
			rows[len(rows)-1-i].back = true
		}
	}
	return rows
}

func (w *window[X, S, E, K]) readFormat1(r *wire.Reader, key, slot int32) {
	w.load(readRows[X](r, w.span > 0, false), key, slot)
}

func (f *moving[S, X, R]) readFormat1(r *wire.Reader, key, slot int32) {
	f.load(readRows[X](r, f.span > 0, true), key, slot)
}

func (f *fused) readFormat1(r *wire.Reader, key, _ int32) {
	f.load(readRows[float64](r, false, true), key)
}

func (f *lone) readFormat1(r *wire.Reader, key, _ int32) {
	f.load(readRows[float64](r, false, true), key)
}

// Only percentiles were bags, and they saved their DOUBLEs as they came.
func (f *bagged[T, R]) readFormat1(r *wire.Reader, key, slot int32) {
	var rows []savedRow[T]
	var scratch []T
	argument := new(reduce.Argument)
	for _, row := range readRows[float64](r, f.span > 0, false) {
		argument.Bind(column.Doubles([]float64{row.X}))
		x := f.Read(&reduce.Rows{Args: []*reduce.Argument{argument}, To: 1}, &scratch)[0]
		rows = append(rows, savedRow[T]{cell: cellOf(x, row.OK), time: row.time})
	}
	f.load(rows, key, slot)
}
