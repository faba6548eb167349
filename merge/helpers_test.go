package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

const a, b, c = 0, 1, 2

// script writes the events of a case whose inputs are called a, b, c...
type script struct {
	t      testing.TB
	inputs []operator.Input
}

func newScript(t testing.TB, schemas ...*table.Schema) script {
	s := script{t: t}
	for i, schema := range schemas {
		s.inputs = append(s.inputs, operator.Input{Name: nameOf(i), Schema: schema})
	}
	return s
}

func nameOf(input int) string { return string(rune('a' + input)) }

func (s script) rows(input int, text string) optest.Event {
	return optest.Event{Input: input, Rows: optest.Rows(s.t, s.inputs[input].Schema, text)}
}

func (s script) final(input int, text string) optest.Event {
	schema := s.inputs[input].Schema
	keys, err := schema.Select(schema.Revision().RowKey...)
	require.NoError(s.t, err)
	return optest.Event{Input: input, Signal: operator.Final{Keys: optest.Rows(s.t, keys, text)}}
}

func watermark(input int, seconds int64) optest.Event {
	return optest.Event{Input: input, Signal: at(seconds)}
}

func at(seconds int64) operator.Watermark {
	return operator.Watermark{Column: "time", At: seconds * int64(time.Second)}
}

func idle(input int) optest.Event { return optest.Event{Input: input, Signal: operator.Idle{}} }
func end(input int) optest.Event  { return optest.Event{Input: input, Signal: operator.End{}} }

// open runs the events and leaves the inputs open.
func (s script) open(config operator.Config, events ...optest.Event) optest.Result {
	s.t.Helper()
	return optest.Run(s.t, optest.Case{Config: config, Inputs: s.inputs, Events: events, KeepOpen: true})
}

// run runs the events and ends the inputs.
func (s script) run(config operator.Config, events ...optest.Event) optest.Result {
	s.t.Helper()
	return optest.Run(s.t, optest.Case{Config: config, Inputs: s.inputs, Events: events})
}

func (s script) once(config operator.Config, events ...optest.Event) optest.Result {
	s.t.Helper()
	return optest.Once(s.t, optest.Case{Config: config, Inputs: s.inputs, Events: events, KeepOpen: true})
}

func (s script) refuses(config operator.Config, message string) {
	s.t.Helper()
	_, err := config.Build(s.inputs...)
	require.ErrorContains(s.t, err, message)
}

func texts(t testing.TB, rows table.Batch, name string) []string {
	t.Helper()
	values, err := table.Values[string](rows, name)
	require.NoError(t, err)
	return values
}

func withRevision(t testing.TB, schema *table.Schema, r table.Revision) *table.Schema {
	t.Helper()
	schema, err := schema.WithRevision(r)
	require.NoError(t, err)
	return schema
}

// feed describes a random stream of rows with these columns, and then status if it is revised.
const feedColumns = "id LONG, key SYMBOL, time TIMESTAMP, note STRING"

type feed struct {
	rows, keys int
	revised    bool // it has corrections, deletions and finals
	roaming    bool // which may change the key
	disorder   bool // some times are null or go backwards
	watermarks bool
}

func (f feed) schema(t testing.TB) *table.Schema {
	if f.revised {
		return optest.Revised(t, feedColumns+", status SYMBOL", "id")
	}
	return table.MustSchema(feedColumns)
}

// step is what a model sees, or else the id of a row that is final.
type step struct {
	model.Sent
	final *int64
}

func (f feed) generate(random *rand.Rand, name string) (steps []step) {
	var live []model.Row
	var spare []int64
	now := int64(100)
	for n := range f.rows {
		now += random.Int64N(3)
		if f.watermarks && random.IntN(6) == 0 {
			w := time.Unix(now+2-random.Int64N(6), 0).UTC()
			if steps = append(steps, step{Sent: model.Sent{Time: &w}}); !f.disorder {
				now = max(now, w.Unix())
			}
		}
		row, status := model.Row{int64(n), nil, time.Unix(now, 0).UTC(), fmt.Sprint(name, n)}, "NEW"
		if k := random.IntN(f.keys); k > 0 {
			row[1] = fmt.Sprint("k", k)
		}
		if f.revised {
			switch i, dice := random.IntN(len(live)+1)-1, random.IntN(10); {
			case i >= 0 && dice < 4:
				old := live[i]
				if row[0], status = old[0], "UPDATE"; !f.roaming || random.IntN(2) == 0 {
					row[1] = old[1]
				}
				if random.IntN(3) > 0 {
					row[2] = old[2]
				}
				if live[i] = row; dice == 0 {
					status, live = "DELETE", slices.Delete(live, i, i+1)
					if f.roaming {
						row[1], row[2], spare = nil, nil, append(spare, row[0].(int64))
					}
				}
			case i >= 0 && dice == 4:
				id := live[i][0].(int64)
				steps, live = append(steps, step{final: &id}), slices.Delete(live, i, i+1)
				if f.roaming {
					spare = append(spare, id)
				}
				fallthrough
			default:
				if len(spare) > 0 && random.IntN(2) == 0 {
					row[0], spare = spare[0], spare[1:]
				}
				live = append(live, row)
			}
		}
		if dice := random.IntN(20); f.disorder && dice == 0 {
			row[2] = nil
		} else if f.disorder && dice < 4 {
			row[2] = time.Unix(now-random.Int64N(15), 0).UTC()
		}
		sent := model.Sent{Row: row, Key: model.Key(row, []int{1})}
		if t, ok := row[2].(time.Time); ok {
			sent.Time = &t
		}
		if f.revised {
			sent.Row, sent.Status = append(sent.Row, status), status
		}
		steps = append(steps, step{Sent: sent})
	}
	return steps
}

func sentOf(steps []step) (sent []model.Sent) {
	for _, s := range steps {
		if s.final == nil {
			sent = append(sent, s.Sent)
		}
	}
	return sent
}

// interleave lets the inputs take turns at random, in bursts of up to most steps, and end.
func (s script) interleave(random *rand.Rand, inputs [][]step, most int) (events []optest.Event) {
	inputs = slices.Clone(inputs)
	open := random.Perm(len(inputs))
	for len(open) > 0 {
		turn := random.IntN(len(open))
		i := open[turn]
		n := min(1+random.IntN(most), len(inputs[i]))
		events, inputs[i] = append(events, s.events(i, inputs[i][:n])...), inputs[i][n:]
		if n == 0 {
			events, open = append(events, end(i)), slices.Delete(open, turn, turn+1)
		}
	}
	return events
}

func (s script) events(input int, steps []step) (events []optest.Event) {
	var rows []model.Row
	flush := func() {
		if len(rows) > 0 {
			events, rows = append(events, optest.Event{Input: input, Rows: optest.Batch(s.t, s.inputs[input].Schema, rows)}), nil
		}
	}
	for _, st := range steps {
		switch {
		case st.Row != nil:
			rows = append(rows, st.Row)
		case st.final != nil:
			flush()
			events = append(events, s.final(input, fmt.Sprint(*st.final)))
		default:
			flush()
			events = append(events, watermark(input, st.Time.Unix()))
		}
	}
	flush()
	return events
}
