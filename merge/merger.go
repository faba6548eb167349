package merge

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const mergeVersion = 1

// merger is what the merges with and without groups have in common: taking
// rows into the pool, ranking them, and sending them on.
type merger[K rank] struct {
	*plan
	feeds
	scale    scale[K]
	pool     *pool
	status   []statusReader
	promises []*promise
	columns  []*column.Vector // the batch being pushed, as it lies in the pool
	label    *column.Builder
	gathered *table.Builder
}

func newMerger[K rank](p *plan, f feeds, s scale[K]) merger[K] {
	m := merger[K]{
		plan: p, feeds: f, scale: s, pool: newPool(p.schema),
		label: column.NewBuilder(column.Symbol), gathered: table.NewBuilder(p.schema),
	}
	for range f.inputs {
		m.status = append(m.status, newStatusReader(p.schema))
	}
	for c := range p.columnAt[0] {
		if p.schema.Field(c).Type == column.Symbol {
			m.pool.symbols[c] = newSymbols(len(f.inputs))
		}
	}
	return m
}

func (m *merger[K]) Schema() *table.Schema { return m.schema }

func (m *merger[K]) Partition(by []string) ([]string, error) {
	if m.arrival {
		return nil, errors.New("with ties: arrival the order depends on timing, so a replay could give other results")
	}
	return by, m.checkReplayable()
}

// intake is a batch that has been added to the pool.
type intake[K rank] struct {
	input  int
	batch  table.Batch
	first  int32 // its first row in the pool
	using  *column.Vector
	values []K
	ops    []int32 // nil if it is append-only
}

func (m *merger[K]) take(input int, b table.Batch, out operator.Output) (intake[K], error) {
	in := m.read(input, b, out)
	return in, m.pool.add(m.columns, 0, b.Len())
}

// read is take without adding m.columns to the pool.
func (m *merger[K]) read(input int, b table.Batch, out operator.Output) intake[K] {
	m.hearRows(input, out)
	m.columns = m.columns[:0]
	for c, at := range m.columnAt[input] {
		v := b.Columns()[at]
		if s := m.pool.symbols[c]; s != nil {
			v = s.unify(input, v)
		}
		m.columns = append(m.columns, v)
	}
	if m.labels != nil {
		m.columns = append(m.columns, m.labelOf(input, b.Len()))
	}
	using := m.columns[m.using]
	return intake[K]{input, b, int32(m.pool.batch.Len()), using, m.scale.read(using), m.status[input].read(b)}
}

func (m *merger[K]) labelOf(input, rows int) *column.Vector {
	codes := m.label.FillCodes(rows, m.labels)
	for i := range codes {
		codes[i] = int32(input)
	}
	return m.label.Vector()
}

// verdict is what becomes of a row.
type verdict uint8

const (
	byValue  verdict = iota // its value is its rank
	inPlace                 // it follows whatever its input sent before it
	rejected                // and has been reported
)

// judge ranks a row. Its input has reached the given rank, and the output has
// got to sent, which is further only if the input was idle.
func (m *merger[K]) judge(in *intake[K], row int, reached, sent K, out operator.Output) (K, verdict) {
	value, place := in.values[row], max(reached, sent)
	unordered := in.using.IsNull(row) || in.using.Type() == column.Double && math.IsNaN(in.using.Doubles()[row])
	var reason string
	switch fits := !unordered && value >= place; {
	case fits && (in.ops == nil || in.ops[row] == flags.New):
		return value, byValue
	case in.ops != nil && m.status[in.input].allows(in.ops[row]):
		return place, inPlace
	case in.ops != nil:
		reason = m.status[in.input].reason(in.batch, row, in.ops[row])
	case in.using.IsNull(row):
		reason = m.usingName() + " is null"
	case unordered:
		reason = m.usingName() + " is NaN"
	case reached >= sent:
		reason = reasonBackwards(m.usingName(), m.scale.text(reached))
	default:
		reason = reasonWoke(m.usingName(), m.scale.text(sent))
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

// emit sends rows of the pool.
func (m *merger[K]) emit(rows []int32, out operator.Output) error {
	for chunk := range slices.Chunk(rows, chunkRows) {
		b, err := m.gather(chunk)
		if err == nil {
			err = out.Emit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *merger[K]) gather(rows []int32) (table.Batch, error) {
	if first, n := int(rows[0]), len(rows); n >= longRun && int(rows[n-1]) == first+n-1 && slices.IsSorted(rows) {
		return m.pool.batch.Slice(first, first+n), nil
	}
	m.gathered.Reset()
	m.gathered.AppendRows(m.pool.batch, rows)
	return m.gathered.Batch()
}

// labelled returns an input's row keys as the output's. They are borrowed.
func (m *merger[K]) labelled(input int, keys table.Batch) (table.Batch, error) {
	m.columns = m.columns[:0]
	for _, c := range m.keyOrder[input] {
		m.columns = append(m.columns, keys.Columns()[c])
	}
	m.columns = append(m.columns, m.labelOf(input, keys.Len()))
	return table.NewBatch(m.keySchema, m.columns...)
}

// promise follows the watermarks of one column through a merge.
type promise struct {
	column string
	orders bool    // it is the column that is merged on
	passed []int64 // by input: the newest watermark that no held row is before
	sent   int64
}

// promiseFor returns the position of a column's promise in m.promises.
func (m *merger[K]) promiseFor(name string) int {
	if at := slices.IndexFunc(m.promises, func(p *promise) bool { return p.column == name }); at >= 0 {
		return at
	}
	m.promises = append(m.promises, &promise{
		column: name, orders: name == m.usingName() && m.scale.watermark != nil,
		passed: slices.Repeat([]int64{math.MinInt64}, len(m.inputs)), sent: math.MinInt64,
	})
	return len(m.promises) - 1
}

// announce sends the furthest watermark that has passed, or limit if that is
// less, unless it is no news.
func (p *promise) announce(limit int64, out operator.Output) error {
	at := min(limit, slices.Max(p.passed))
	if at <= p.sent {
		return nil
	}
	p.sent = at
	return out.Signal(operator.Watermark{Column: p.column, At: at})
}

func (m *merger[K]) startSave() *wire.Writer {
	w := wire.NewWriter(mergeVersion)
	m.saveFeeds(w)
	wire.PutSlice(w, m.promises, func(p *promise) {
		w.Text(p.column)
		w.Int64(p.sent)
		for _, at := range p.passed {
			w.Int64(at)
		}
	})
	return w
}

func (m *merger[K]) startRestore(state []byte) *wire.Reader {
	r := wire.NewReader(state, mergeVersion)
	m.loadFeeds(r)
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		at := m.promiseFor(r.Text())
		p := m.promises[at]
		p.sent = r.Int64()
		for i := range p.passed {
			p.passed[i] = r.Int64()
		}
	}
	return r
}
