package merge_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

func TestSingleRowsAllocateNothing(t *testing.T) {
	d := deal(t, 30_000, 2, 20, 1)
	for name, config := range everyOperator() {
		require.Less(t, testing.AllocsPerRun(1, func() { d.run(t, config) }), float64(d.rows/20), name)
	}
}

// Every row has a key that is never seen again, in a new dictionary each batch.
func TestEndlessKeysLeaveMemoryFlat(t *testing.T) {
	const rows = 1000
	schema := table.MustSchema("g SYMBOL, time TIMESTAMP")
	for name, config := range map[string]operator.Config{
		"merge": onTime, "groups": inGroup, "asof": merge.AsOf{Time: "time", Key: []string{"g"}, Within: time.Second, Retain: time.Second},
		"nearest": merge.AsOf{Time: "time", Key: []string{"g"}, Within: time.Second, Direction: merge.Nearest, Clock: merge.ClockKey},
		"window":  merge.WindowJoin{Time: "time", Key: []string{"g"}, Between: seconds(-1, 0), Metrics: expr.List("n = count()")},
		"union":   merge.Union{},
	} {
		r, err := operator.NewRunner(config, schema, schema)
		require.NoError(t, err)
		var peaks [2]int
		for batch := range 240 {
			keys, times := make([]string, rows), make([]int64, rows)
			for i := range keys {
				keys[i], times[i] = fmt.Sprint("key", batch*rows+i), int64(batch*rows+i)*int64(time.Millisecond)
			}
			in, err := table.NewBatch(schema, column.Symbols(keys), column.Timestamps(times))
			require.NoError(t, err)
			for input := range 2 {
				out, err := r.Push(input, in)
				require.NoError(t, err)
				for row := 0; row < out.Len(); row += 97 {
					require.Equal(t, fmt.Sprint("key", out.Column("time").Time(row).UnixMilli()), out.Column("g").Text(row))
				}
				_, err = r.Signal(input, at(int64(batch)))
				require.NoError(t, err)
			}
			peaks[batch/120] = max(peaks[batch/120], r.Operator().(operator.Reporter).Stats().Bytes)
		}
		require.Less(t, peaks[1], peaks[0]*5/4, name)
	}
}

func TestLookupForgetsFinalRowsThatCannotBecomeCurrent(t *testing.T) {
	s := newScript(t, table.MustSchema("g SYMBOL"), tagged(t).inputs[a].Schema)
	bytesAfter := func(rows int) int {
		var events []optest.Event
		for id := range rows {
			events = append(events, s.rows(b, fmt.Sprint(id, " x 1 NEW")), s.final(b, fmt.Sprint(id-3)))
		}
		return s.once(merge.Lookup{Key: []string{"g"}}, events...).Stats.Bytes
	}
	require.Equal(t, bytesAfter(300), bytesAfter(3000))
}

func TestPartition(t *testing.T) {
	s, g := byGroup(t), []string{"g"}
	keyed, err := table.NewKeyed(s.inputs[a].Schema, "g")
	require.NoError(t, err)
	for _, c := range []struct {
		config  operator.Config
		inputs  int
		refusal string
	}{
		{onTime, 2, ""},
		{inGroup, 2, ""},
		{byG, 2, ""},
		{merge.Lookup{Key: g}, 2, ""},
		{merge.Union{}, 2, ""},
		{countNear, 2, ""},
		{merge.Config{Using: "time", Ties: merge.TiesArrival}, 2, "ties: arrival"},
		{merge.Config{Using: "time", IdleAfter: 1}, 2, "wall clock"},
		{merge.AsOf{Time: "time", Key: g, IdleAfter: 1}, 2, "wall clock"},
		{merge.AsOf{Time: "time"}, 2, `partition column "g"`},
		{merge.Lookup{Key: []string{"v"}}, 2, `partition column "g"`},
		{merge.Lookup{Table: keyed}, 1, "outside the graph"},
	} {
		op, err := c.config.Build(s.inputs[:c.inputs]...)
		require.NoError(t, err)
		by, err := op.(operator.Partitioner).Partition(g)
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, g, by)
	}
}

// savedCase is an operator that was saved while it held rows, signals and history.
type savedCase struct {
	script
	config operator.Config
	before []optest.Event
	after  optest.Event
	want   string // from after and the end of input
}

func savedCases(t *testing.T) map[string]savedCase {
	m, j := tagged(t), taggedAndQuoted(t)
	held := []optest.Event{m.rows(a, "1 x 1 NEW \n 2 y 5 NEW \n 1 x 1 UPDATE"), m.final(a, "2"), watermark(a, 4)}
	return map[string]savedCase{
		"merge":  {m, onTime, held, m.rows(b, "7 x 3 NEW"), "id status \n 1 NEW \n 7 NEW \n 2 NEW \n 1 UPDATE"},
		"groups": {m, inGroup, held, m.rows(b, "7 x 3 NEW"), "id status \n 1 NEW \n 1 UPDATE \n 7 NEW \n 2 NEW"},
		"asof": {j, byG, append([]optest.Event{j.rows(b, "1 x q1"), j.rows(a, "9 x - NEW")}, held...), j.rows(a, "9 x 6 UPDATE"),
			"id status v \n 1 NEW q1 \n 2 NEW - \n 1 UPDATE q1 \n 9 NEW q1"},
		"window": {j, countNear, append([]optest.Event{j.rows(b, "1 x q1 \n 2 x q2")}, held...), j.rows(b, "4 y q3"),
			"id status n \n 1 NEW 2 \n 2 NEW 1 \n 1 UPDATE 2"},
		"join": {m, merge.Join{Key: []string{"g"}, Kind: merge.Full, Time: "time", Between: seconds(0, 2), Delay: time.Minute},
			append([]optest.Event{m.rows(b, "7 x 3 NEW")}, held...), m.rows(b, "7 y 5 UPDATE"),
			"id b_id status \n 1 7 DELETE \n 1 - NEW \n 2 - DELETE \n 2 7 NEW"},
		"lookup": {m, merge.Lookup{Key: []string{"g"}}, []optest.Event{m.rows(b, "1 x 1 NEW \n 2 x 2 NEW"), m.final(b, "1")}, m.rows(a, "7 x 3 NEW"), "id b_id \n 7 2"},
	}
}

// resume restores state and finishes the case, or returns the error of Restore.
func (c savedCase) resume(state []byte) (table.Batch, error) {
	op, err := c.config.Build(c.inputs...)
	require.NoError(c.t, err)
	if err := op.(operator.Saver).Restore(state); err != nil {
		return table.Batch{}, err
	}
	out := &collector{rows: table.New(op.Schema())}
	require.NoError(c.t, op.Push(c.after.Input, c.after.Rows, out))
	for input := range c.inputs {
		require.NoError(c.t, op.Signal(input, operator.End{}, out))
	}
	return table.Concat(out.rows)
}

func (c savedCase) save() []byte {
	op, err := c.config.Build(c.inputs...)
	require.NoError(c.t, err)
	for _, e := range c.before {
		if e.Signal != nil {
			require.NoError(c.t, op.Signal(e.Input, e.Signal, operator.Discard{}))
		} else {
			require.NoError(c.t, op.Push(e.Input, e.Rows, operator.Discard{}))
		}
	}
	state, err := op.(operator.Saver).Save()
	require.NoError(c.t, err)
	return state
}

type collector struct {
	operator.Discard
	rows *table.Table
}

func (c *collector) Emit(b table.Batch) error { return c.rows.Append(b) }

func TestOpensEverySavedState(t *testing.T) {
	for name, c := range savedCases(t) {
		files, err := filepath.Glob("testdata/" + name + ".v*")
		require.NoError(t, err)
		require.NotEmpty(t, files, name)
		for _, file := range files {
			state, err := os.ReadFile(file)
			require.NoError(t, err)
			got, err := c.resume(state)
			require.NoError(t, err, file)
			optest.Equal(t, c.want, got)
		}
	}
}

func TestDamagedStateIsRefusedOrHarmless(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, c := range savedCases(t) {
		states := [][]byte{c.save()}
		if old, err := os.ReadFile("testdata/" + name + ".v1"); err == nil {
			states = append(states, old)
		}
		for _, state := range states {
			for at := range state {
				_, err := c.resume(state[:at])
				require.Error(t, err, "%s cut at %d", name, at)
				for _, value := range []byte{0, 1, 2, 4, byte(random.Uint32())} {
					if state[at] >= 'a' && state[at] <= 'z' && value > 0 {
						break // a letter of a name
					}
					damaged := slices.Clone(state)
					damaged[at] = value
					require.NotPanics(t, func() { _, _ = c.resume(damaged) }, "%s in format %d with byte %d set to %d", name, state[0], at, value)
				}
			}
		}
	}
}
