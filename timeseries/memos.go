package timeseries

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rows"
)

// fillMemo holds the constants of fill. It is also the memo of whatever has none.
const fillMemo = 0

// memos keeps the metrics that were sent, in numbered memos, since a DELETE or a filled
// window repeats them.
type memos struct {
	store     *rows.Store // nil if nothing is ever repeated
	rules     *fillRules  // nil unless they change the metrics of blanks
	names     []string    // in a checkpoint: what each metric means, whatever it is called
	types     []column.Type
	numbers   grow.Pool
	forgotten []int32

	ofRows           []int32 // of each row of the output
	fresh, freshRows []int32 // the memos to be written, and from which rows
	recalled         []*column.Builder
	vectors          []*column.Vector
}

func newMemos(metrics []*term.Term, fill []*column.Vector) memos {
	var m memos
	for _, t := range metrics {
		name := t.Spelling()
		for slices.Contains(m.names, name) { // two metrics that mean the same may be filled differently
			name += "'"
		}
		m.names, m.types, m.recalled = append(m.names, name), append(m.types, t.Type), append(m.recalled, column.NewBuilder(t.Type))
	}
	m.store = rows.New(m.types)
	m.store.Grow(1)
	m.store.PutRow(m.numbers.Take(), fill, 0)
	return m
}

// remember keeps the metrics of the next row, in the stead of a memo.
func (m *memos) remember(memo *int32, row int) {
	m.forget(*memo)
	*memo = m.numbers.Take()
	m.fresh, m.freshRows, m.ofRows = append(m.fresh, *memo), append(m.freshRows, int32(row)), append(m.ofRows, *memo)
}

// overwrite keeps the metrics of a single row in a memo at once.
func (m *memos) overwrite(memo *int32, metrics []*column.Vector) {
	if *memo == fillMemo {
		*memo = m.numbers.Take()
		m.store.Grow(m.numbers.Cap())
	}
	m.store.PutRow(*memo, metrics, 0)
}

// recall gives the next row the metrics in a memo.
func (m *memos) recall(memo int32) { m.ofRows = append(m.ofRows, memo) }

func (m *memos) forget(memo int32) {
	if memo != fillMemo {
		m.forgotten = append(m.forgotten, memo)
	}
}

// apply writes the fresh memos, and returns the metrics with the recalled ones in their rows.
func (m *memos) apply(metrics []*column.Vector) []*column.Vector {
	if len(m.fresh) > 0 {
		m.store.Grow(m.numbers.Cap())
		m.store.Put(m.fresh, metrics, m.freshRows)
	}
	if filled := m.rules.apply(m); !filled && len(m.fresh) == len(m.ofRows) {
		return metrics
	}
	m.vectors = m.vectors[:0]
	for c, b := range m.recalled {
		b.Reset()
		m.store.AppendColumn(b, c, m.ofRows)
		m.vectors = append(m.vectors, b.Vector())
	}
	return m.vectors
}

func (m *memos) reset() {
	if m.store != nil {
		m.numbers.PutAll(m.forgotten)
		m.forgotten, m.ofRows, m.fresh, m.freshRows = m.forgotten[:0], m.ofRows[:0], m.fresh[:0], m.freshRows[:0]
	}
}

// save writes or reads the memo of each row of t. A metric that was not saved is null.
func (m *memos) save(t *snapshot.Table, memo func(row int) *int32) {
	if m.store == nil || t.Reading() && !t.Has("remembered") {
		return
	}
	slots, remembered := make([]int32, t.Len()), make([]bool, t.Len())
	for row := range slots {
		slots[row], remembered[row] = *memo(row), *memo(row) != fillMemo
	}
	t.Bools("remembered", func(row int) *bool { return &remembered[row] })
	if !t.Reading() {
		m.store.Snapshot(t, "sent.", m.names, slots)
		return
	}
	metrics := make([]*column.Vector, len(m.names))
	for c, name := range m.names {
		metrics[c] = t.GetOrNull("sent."+name, m.types[c])
	}
	for row := range slots {
		if remembered[row] {
			m.remember(memo(row), row)
		}
	}
	m.apply(metrics)
	m.reset()
}

func (m *memos) size() int {
	if m.store == nil {
		return 0
	}
	return m.store.Size() + m.numbers.Size()
}
