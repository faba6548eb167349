package merge

import (
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// This file reads a merge from checkpoint format 1.

// The kinds of held signal.
const (
	format1Watermark = iota
	format1Final
	format1End
)

func readRank[K rank](r *wire.Reader) (k K) {
	switch p := any(&k).(type) {
	case *int64:
		*p = r.Int64()
	case *string:
		*p = r.Text()
	}
	return k
}

func (s *inputStates) readFormat1(r *wire.Reader) {
	if n := r.Int(); n != len(s.inputs) {
		r.Failf("saved state has %d inputs, not %d", n, len(s.inputs))
	}
	for i := range s.inputs {
		s.inputs[i].idle, s.inputs[i].ended = r.Bool(), r.Bool()
	}
}

func (r *rowBuffer) readFormat1(from *wire.Reader) int {
	return r.fill(from.Vectors(r.schema.Types()), from.Failf)
}

func readFinal(r *wire.Reader, keySchema *table.Schema) operator.Final {
	if keySchema == nil {
		r.Failf("saved state names final rows, but there is no row key")
		return operator.Final{}
	}
	keys, err := table.NewBatch(keySchema, r.Vectors(keySchema.Types())...)
	if err != nil {
		r.Failf("%w", err)
	}
	return operator.Final{Keys: keys}
}

// Both merges start with the inputs and the watermarks.
func (m *merger[K]) readFormat1(r *wire.Reader) {
	m.inputStates.readFormat1(r)
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		w := m.watermarkOf(r.Text())
		w.sent = r.Int64()
		for i := range w.passed {
			w.passed[i] = r.Int64()
		}
	}
}

// The rest is the held rows, then each input's queue.
func (s *sorted[K]) readFormat1(r *wire.Reader) {
	s.merger.readFormat1(r)
	s.sent = readRank[K](r)
	rows := s.buffer.readFormat1(r)
	for i := range s.queues {
		q := &s.queues[i]
		reach := func() {
			next := readRank[K](r)
			if next < q.reached {
				r.Failf("the saved queue of input %q is out of order", s.inputs[i].name)
			}
			q.reached = next
		}
		for n := r.Len(); n > 0 && r.Err() == nil; n-- {
			reach()
			if r.Bool() {
				q.push(item[K]{q.reached, int32(r.Below(rows))})
				s.inputs[i].held++
			} else {
				q.pushMark(i, s.readMark(r))
			}
		}
		reach()
		q.done = r.Bool()
	}
}

func (s *sorted[K]) readMark(r *wire.Reader) (m mark[K]) {
	kind := r.Below(format1End + 1)
	m.after, m.signal = readRank[K](r), operator.End{}
	if s.arrival {
		m.buffered = r.Int()
	}
	switch kind {
	case format1Watermark:
		if at := r.Below(len(s.watermarks)); r.Err() == nil {
			m.signal = operator.Watermark{Column: s.watermarks[at].column, At: r.Int64()}
		}
	case format1Final:
		m.signal = readFinal(r, s.keySchema)
	}
	return m
}

// The rest is the groups, what each input has for all of them, and the held rows by arrival.
func (g *grouped[K]) readFormat1(r *wire.Reader) {
	g.merger.readFormat1(r)
	g.floor, g.arrived = readRank[K](r), r.Int64()
	groups := int32(g.index.Load(r))
	g.growGroups()
	g.growWatermarks()
	for id := range groups {
		g.groups[id].sent = readRank[K](r)
		for i := range g.byInput {
			g.queuesOf(id)[i].reached = readRank[K](r)
		}
	}
	for i := range g.byInput {
		g.readInput(r, &g.byInput[i])
	}
	for row := range int32(g.buffer.readFormat1(r)) {
		id := int32(r.Below(int(groups)))
		e := entry[K]{row: row, key: none, input: int32(r.Below(len(g.byInput))), rank: readRank[K](r), arrival: r.Int64(), inPlace: r.Bool()}
		if k := g.byInput[e.input].rowKeys; k != nil {
			e.key, e.final = int32(r.Below(len(k.known))), r.Bool()
		}
		if r.Err() != nil {
			return
		}
		g.restoreEntry(id, e)
	}
}

func (g *grouped[K]) readInput(r *wire.Reader, own *groupedInput[K]) {
	own.watermark = readRank[K](r)
	for p := range own.heldWatermarks {
		own.heldWatermarks[p].waiting.all = wire.GetSlice(r, func() heldWatermark { return heldWatermark{at: r.Int64(), before: r.Int64()} })
	}
	k := own.rowKeys
	if k == nil {
		return
	}
	key, n := rowstate.ReadKeys(r, k.types)
	groupOf, live := make([]int32, n), make([]bool, n)
	for id := range n {
		groupOf[id], live[id] = int32(r.Below(len(g.groups))), r.Bool()
	}
	if r.Err() != nil {
		return
	}
	g.restoreRowKeys(k, key, groupOf, r.Failf)
	for id := range n {
		k.known[id].live = live[id]
	}
}
