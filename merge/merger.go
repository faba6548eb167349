package merge

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// merger is what the merges with and without groups have in common: taking
// rows into the buffer, ranking them, and sending them on.
type merger[K rank] struct {
	plan
	inputStates
	ranking  ranking[K]
	buffer   *rowBuffer
	gathered *table.Builder
}

func newMerger[K rank](p plan, states inputStates, r ranking[K]) merger[K] {
	m := merger[K]{plan: p, inputStates: states, ranking: r, buffer: newRowBuffer(p.schema), gathered: table.NewBuilder(p.schema)}
	m.buffer.symbols = p.symbols
	if r.watermark != nil {
		m.orderedBy = m.usingName()
	}
	return m
}

func (m *merger[K]) Partition(by []string) ([]string, error) {
	if m.arrival {
		return nil, errors.New("with ties: arrival the order depends on timing, so a replay could give other results")
	}
	return by, m.checkReplayable()
}

// inputBatch is a batch that is being applied. Its rows are also in m.columns.
type inputBatch[K rank] struct {
	input  int
	batch  table.Batch
	first  int32 // its first row in the buffer, once it has been added
	using  *column.Vector
	values []K
	flags  []rowstate.Op // nil if it is append-only
}

func (m *merger[K]) read(input int, b table.Batch, out operator.Output) inputBatch[K] {
	m.noteRows(input, out)
	m.arrange(input, b)
	using := m.columns[m.using]
	in := inputBatch[K]{input, b, int32(m.buffer.batch.Len()), using, m.ranking.read(using), nil}
	if m.revised {
		in.flags = m.flags[input].Read(b.Columns())
	}
	return in
}

// placement is what becomes of a row.
type placement uint8

const (
	byValue  placement = iota // its value is its rank
	inPlace                   // it follows whatever its input sent before it
	rejected                  // and has been reported
)

// rankRow ranks a row. Its input has reached the given rank, and the output has
// got to sent, which is further only if the input was idle.
func (m *merger[K]) rankRow(in *inputBatch[K], row int, reached, sent K, out operator.Output) (K, placement) {
	value, place := in.values[row], max(reached, sent)
	unordered := in.using.IsNull(row) || in.using.Type() == column.Double && math.IsNaN(in.using.Doubles()[row])
	var reason string
	switch fits := !unordered && value >= place; {
	case fits && (in.flags == nil || in.flags[row] == rowstate.New):
		return value, byValue
	case in.flags != nil && m.flags[in.input].Allows(in.flags[row]):
		return place, inPlace
	case in.flags != nil:
		reason = m.flags[in.input].Reason(in.batch.Columns(), row, in.flags[row])
	case in.using.IsNull(row):
		reason = m.usingName() + " is null"
	case unordered:
		reason = m.usingName() + " is NaN"
	case reached >= sent:
		reason = reasonBackwards(m.usingName(), m.ranking.text(reached))
	default:
		reason = reasonWoke(m.usingName(), m.ranking.text(sent))
	}
	out.Reject(in.input, in.batch, row, reason)
	return place, rejected
}

func reasonBackwards(name, reached string) string {
	return fmt.Sprintf("%s goes backwards: its input had reached %s", name, reached)
}

func reasonWoke(name, sent string) string {
	return fmt.Sprintf("%s is too late: while its input was idle, the output reached %s", name, sent)
}

func (m *merger[K]) usingName() string { return m.schema.Field(m.using).Name }

// A tagger gives the tags of each batch that is sent, and hears when it has been.
type tagger interface {
	tagsOf(b table.Batch, rows []int32) *rowstate.Tags
	rowsSent()
}

// emit sends rows of the buffer. tags may be nil.
func (m *merger[K]) emit(rows []int32, out operator.Output, tags tagger) error {
	for chunk := range slices.Chunk(rows, chunkRows) {
		b, err := m.gather(chunk)
		if err != nil {
			return err
		}
		if tags != nil {
			m.Out = tags.tagsOf(b, chunk)
		}
		if err := out.Emit(b); err != nil {
			return err
		}
		if tags != nil {
			tags.rowsSent()
		}
	}
	return nil
}

func (m *merger[K]) gather(rows []int32) (table.Batch, error) {
	if first, n := int(rows[0]), len(rows); n >= longRun && int(rows[n-1]) == first+n-1 && slices.IsSorted(rows) {
		return m.buffer.batch.Slice(first, first+n), nil
	}
	m.gathered.Reset()
	m.gathered.AppendRows(m.buffer.batch, rows)
	return m.gathered.Batch()
}
