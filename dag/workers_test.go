package dag_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/internal/tuning"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var seeds = flag.Int("seeds", 240, "how many random graphs to run with several workers")

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A keyedCase is a chain of keyed steps and its input.
type keyedCase struct {
	schema  *table.Schema
	source  dag.SourceConfig
	steps   []operator.Config
	batches []table.Batch
	// An endless window folds its final rows away at moments that a restore can shift. The
	// checkpoint then has the same meaning in other bytes.
	endless bool
	// So does one in which a step holds Finals among its rows, since a split status sends them copy by copy.
	holdsFinals bool
	// right is the other input of a join among the steps. It ends after its last batch.
	right *keyedCase
}

// drawFeed returns a case with no steps but those that tag its rows, and whether they are corrected.
func drawFeed(t *testing.T, random *rand.Rand, symType string) (c keyedCase, revised bool) {
	t.Helper()
	c.schema = table.MustSchema(fmt.Sprintf("id %s, sym %s, time TIMESTAMP, price DOUBLE, size LONG, flag SYMBOL", oneOf(random, "LONG", "STRING"), symType))
	c.batches = drawTrades(t, random, c.schema, oneOf(random, 0, 0, 0.03))
	sym, rowKey := []string{"sym"}, oneOf(random, []string{"id"}, []string{"sym", "id"})
	ttl, revised := oneOf(random, 0, 9*time.Second), true
	switch random.IntN(5) {
	case 0:
		c.source = dag.SourceConfig{StatusColumn: "flag", RowKey: rowKey, Time: "time", TTL: ttl}
	case 1, 2:
		c.steps = append(c.steps, status.Config{Key: rowKey, Time: "time", TTL: ttl, DeleteWhen: `flag == "DELETE"`})
	case 3:
		c.steps, revised = append(c.steps, status.Dedup{Key: sym, Compare: []string{"size"}, Time: "time", TTL: ttl}), false
	default:
		revised = false
	}
	if random.IntN(3) == 0 {
		c.source.Watermark = dag.WatermarkConfig{Time: "time", Delay: 3 * time.Second, Every: 5 * time.Second}
	}
	return c, revised
}

func drawKeyedCase(t *testing.T, random *rand.Rand) keyedCase {
	t.Helper()
	c, revised := drawFeed(t, random, oneOf(random, "SYMBOL", "STRING", "LONG"))
	sym := []string{"sym"}
	if random.IntN(2) == 0 {
		step := reactive.Config{Key: sym, Metrics: expr.List("e = ema(price, 2)", "m = mmed(price, 3)", "n = cumsum(size)"),
			Filter: oneOf(random, "", "size > 1"), Time: oneOf(random, "", "time")}
		if step.Time != "" {
			step.TTL = oneOf(random, 0, 6*time.Second)
		}
		if revised {
			step.History = oneOf(random, 2, 50)
		}
		c.steps = append(c.steps, step)
	}
	if kind := random.IntN(8); kind == 0 {
		c.steps = append(c.steps, rank.Top{Key: sym, By: []string{"size desc"}, N: 3})
	} else if kind == 1 {
		step := rank.CrossSection{Key: sym, Metrics: expr.List("r = rank(price)"), Filter: oneOf(random, "", "size > 1"), Time: oneOf(random, "", "time")}
		if step.Time != "" {
			step.Delay, step.Emit = 3*time.Second, oneOf(random, rank.EmitClose, rank.EmitBatch)
		}
		c.steps = append(c.steps, step)
	} else if len(c.steps) == 0 || kind > 2 {
		windows := drawWindows(random)
		c.steps, c.endless = append(c.steps, windows), windows.Size+windows.Gap == 0 && windows.Until == ""
		if random.IntN(2) == 0 {
			c.steps = append(c.steps, reactive.Config{Key: sym, Metrics: expr.List("p = prev(last)", "s = msum(volume, 2)")})
		}
	}
	return c
}

func drawJoinCase(t *testing.T, random *rand.Rand) keyedCase {
	t.Helper()
	symTypes := oneOf(random, [2]string{"SYMBOL", "SYMBOL"}, [2]string{"SYMBOL", "STRING"}, [2]string{"LONG", "LONG"})
	c, _ := drawFeed(t, random, symTypes[0])
	right, _ := drawFeed(t, random, symTypes[1])
	switch random.IntN(4) {
	case 0:
		c.source, c.steps, right.source, right.steps = dag.SourceConfig{Watermark: c.source.Watermark}, nil, dag.SourceConfig{Watermark: right.source.Watermark}, nil
	case 1:
		right.source, right.steps = dag.SourceConfig{}, []operator.Config{status.Config{Key: []string{"sym"}, DeleteWhen: `flag == "DELETE"`}}
	}
	right.batches, c.right = right.batches[:oneOf(random, 16, len(right.batches))], &right
	join := merge.Join{
		Key:  oneOf(random, []string{"sym"}, []string{"sym", "size"}),
		Kind: oneOf(random, merge.Inner, merge.Left, merge.Full, merge.Semi, merge.Anti), Where: oneOf(random, "", "price < 100.5"),
	}
	if random.IntN(3) > 0 {
		join.Time, join.Between, join.Delay = "time", []time.Duration{-time.Second, oneOf(random, 0, time.Second)}, oneOf(random, 0, 4*time.Second)
	}
	c.steps = append(c.steps, join)
	if random.IntN(3) == 0 {
		right.source, right.steps = dag.SourceConfig{Watermark: right.source.Watermark}, nil
		tags, ok := c.steps[0].(status.Config)
		c.holdsFinals = ok && tags.TTL > 0
		c.steps[len(c.steps)-1] = merge.WindowJoin{
			Time: "time", Key: join.Key, Between: []time.Duration{-3 * time.Second, oneOf(random, 0, time.Second)}, Retain: oneOf(random, 0, 5*time.Second),
			Metrics: expr.List("n = count()", "mean = avg(price)", oneOf(random, "x = last(price)", "x = med(price) - price")),
		}
	}
	if random.IntN(3) == 0 {
		c.steps = append(c.steps, rank.Top{Key: join.Key, By: []string{"price desc"}, N: 2})
	}
	return c
}

func drawWindows(random *rand.Rand) timeseries.Config {
	c := timeseries.Config{
		Time: "time", Key: []string{"sym"}, Metrics: expr.List("last = last(price)", "volume = sum(size)", "mid = med(price)"),
		Emit: oneOf(random, timeseries.EmitClose, timeseries.EmitImmediate, timeseries.EmitBatch),
	}
	switch random.IntN(6) {
	case 0:
		c.Size = 4 * time.Second
	case 4:
		c.Size, c.Days, c.Hours = 4*time.Second, []string{"thu"}, []string{oneOf(random, "00:00-00:01", "00:01-00:02")}
	case 5:
		c.Until = oneOf(random, "count() >= 3", "sum(size) >= 7")
		c.Clock, c.Retain = oneOf(random, "", timeseries.ClockStream), oneOf(random, 0, 6*time.Second)
		return c
	case 1:
		c.Size, c.Step = 6*time.Second, 2*time.Second
	case 2:
		c.Gap = 2 * time.Second
	default:
		c.TTL, c.Emit = oneOf(random, 0, 5*time.Second), oneOf(random, timeseries.EmitImmediate, timeseries.EmitBatch)
		return c
	}
	c.Clock, c.Delay, c.Retain = oneOf(random, "", timeseries.ClockStream), oneOf(random, 0, time.Second), oneOf(random, 0, 6*time.Second)
	return c
}

// drawTrades returns a feed in which the given fraction of corrections move a row to another symbol.
func drawTrades(t *testing.T, random *rand.Rand, schema *table.Schema, moves float64) (batches []table.Batch) {
	t.Helper()
	value := func(c, n int) any {
		if schema.Field(c).Type.IsText() {
			return fmt.Sprint("k", n)
		}
		return n
	}
	now, symOf := time.Unix(45, 0), []int{0}
	for range 30 {
		var rows [][]any
		for range 1 + random.IntN(24) {
			now = now.Add(time.Duration(random.IntN(3)) * 100 * time.Millisecond)
			id, at, flag := len(symOf), now, "NEW"
			if random.IntN(4) > 0 {
				symOf = append(symOf, random.IntN(12))
			} else {
				id, flag = max(id-1-random.IntN(60), 0), oneOf(random, "UPDATE", "UPDATE", "DELETE", "NEW")
				at = at.Add(-time.Duration(random.IntN(9)) * time.Second)
				if random.Float64() < moves {
					symOf[id] = random.IntN(12)
				}
			}
			row := []any{value(0, id), value(1, symOf[id]), at, 100 + random.Float64(), 1 + random.IntN(3), flag}
			if symOf[id] == 11 {
				row[1] = nil
			}
			rows = append(rows, row)
		}
		batches = append(batches, optest.Batch(t, schema, rows))
	}
	return batches
}

// A signalLog is a user's step that notes where among the rows each watermark comes.
type signalLog struct {
	schema *table.Schema
	rows   int
	log    *[]string
}

func (s signalLog) Build(inputs ...operator.Input) (operator.Operator, error) {
	s.schema = inputs[0].Schema
	return &s, nil
}

func (s *signalLog) Schema() *table.Schema { return s.schema }

func (s *signalLog) Push(_ int, b table.Batch, _ operator.Output) error {
	s.rows += b.Len()
	return nil
}

func (s *signalLog) Signal(_ int, signal operator.Signal, _ operator.Output) error {
	if w, ok := signal.(operator.Watermark); ok {
		*s.log = append(*s.log, fmt.Sprint(s.rows, w))
	}
	return nil
}

func (*signalLog) Save() ([]byte, error) { return nil, nil }

func (s *signalLog) Restore([]byte) error { return nil }

type keyedRun struct {
	run        *dag.Run
	sources    []*dag.Source
	nodes      []*dag.Node
	outputs    map[string]*table.Table
	watermarks []string
}

func (c keyedCase) start(t *testing.T, workers int) *keyedRun {
	t.Helper()
	g := newGraph(workers)
	r := &keyedRun{outputs: map[string]*table.Table{}}
	r.add(t, g, "trades", c).Then("log", signalLog{log: &r.watermarks})
	r.run = start(t, g)
	return r
}

// add adds a case's source and steps, and returns the last.
func (r *keyedRun) add(t *testing.T, g *dag.Graph, name string, c keyedCase) *dag.Node {
	t.Helper()
	source := g.SourceWith(name, c.schema, c.source)
	r.sources = append(r.sources, source)
	last := source.Node
	for i, step := range c.steps {
		switch step.(type) {
		case merge.Join, merge.WindowJoin:
			last = g.Add("join", step, last, r.add(t, g, "quotes", *c.right))
		default:
			last = last.Then(fmt.Sprint(name, i), step)
		}
		require.NoError(t, last.Err())
		r.nodes, r.outputs[last.Name()], r.outputs[last.Rejected().Name()] = append(r.nodes, last), last.Table(), last.Rejected().Table()
		if _, ok := step.(status.Dedup); ok {
			r.outputs[name+".duplicates"] = last.Side(status.Duplicates).Table()
		}
		if windows, ok := step.(timeseries.Config); ok && windows.Hours != nil {
			r.outputs["outside"] = last.Side(timeseries.Outside).Table()
		}
	}
	return last
}

// feed appends a case's batch with the given number to each source.
func (r *keyedRun) feed(t *testing.T, c keyedCase, i int) {
	t.Helper()
	require.NoError(t, r.sources[0].Append(t.Context(), c.batches[i]))
	if c.right != nil && i < len(c.right.batches) {
		require.NoError(t, r.sources[1].Append(t.Context(), c.right.batches[i]))
	} else if c.right != nil && i == len(c.right.batches) {
		require.NoError(t, r.sources[1].End(t.Context()))
	}
}

// kindOf names a step as finely as its ways of being split differ.
func kindOf(step operator.Config) string {
	switch step := step.(type) {
	case timeseries.Config:
		return fmt.Sprintf("%T, hours: %t, until: %t", step, step.Hours != nil, step.Until != "")
	case merge.Join:
		return fmt.Sprintf("%s join, between: %t", step.Kind, step.Between != nil)
	}
	return fmt.Sprintf("%T", step)
}

func (r *keyedRun) save(t *testing.T) []byte {
	t.Helper()
	var saved bytes.Buffer
	require.NoError(t, r.run.Save(t.Context(), &saved))
	return saved.Bytes()
}

// With the thresholds shrunk, steps are split whatever they cost, and are joined and split again every few batches.
func TestAnyNumberOfWorkersGivesTheSameRowsStateAndCheckpoints(t *testing.T) {
	defer tuning.Set(true, true)()
	splitKinds := map[string]bool{}
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			c := oneOf(random, drawKeyedCase, drawKeyedCase, drawJoinCase)(t, random)
			want, got := c.start(t, 1), c.start(t, []int{2, 3, 8}[seed%3])
			for i := range c.batches {
				want.feed(t, c, i)
				got.feed(t, c, i)
				for _, n := range got.nodes {
					splitKinds[kindOf(n.Config())] = splitKinds[kindOf(n.Config())] || n.Copies() > 1
				}
				if i%10 != 2 {
					continue
				}
				for k, n := range got.nodes {
					optest.Identical(t, stateOf(t, want.nodes[k]), stateOf(t, n), n.Name())
				}
				saved := got.save(t)
				require.True(t, c.endless && i > 2 || c.holdsFinals || bytes.Equal(want.save(t), saved), "the checkpoints differ")
				if i == 12 {
					require.NoError(t, got.run.Load(t.Context(), bytes.NewReader(want.save(t))))
					require.NoError(t, want.run.Load(t.Context(), bytes.NewReader(saved)))
				}
			}
			require.NoError(t, want.run.Finish(t.Context()))
			require.NoError(t, got.run.Finish(t.Context()))
			for name, rows := range want.outputs {
				optest.Identical(t, all(t, rows), all(t, got.outputs[name]), name)
			}
			require.Equal(t, want.watermarks, got.watermarks)
		})
	}
	for kind, split := range splitKinds {
		require.True(t, split, "no %s was ever split", kind)
	}
}

func stateOf(t *testing.T, n *dag.Node) table.Batch {
	t.Helper()
	state, err := n.State(t.Context())
	require.NoError(t, err)
	return state
}

func TestALargeFirstBatchSplitsAStepAndSingleRowsJoinIt(t *testing.T) {
	g := newGraph(2)
	source := g.Source("readings", table.MustSchema("device LONG, value DOUBLE"))
	smooth := source.Then("smooth", reactive.Config{Key: []string{"device"}, Metrics: expr.List("e = ema(value, 3)")})
	start(t, g)
	var rows [][]any
	for i := range 4096 {
		rows = append(rows, []any{i % 100, float64(i)})
	}
	require.NoError(t, source.Append(t.Context(), optest.Batch(t, source.Schema(), rows)))
	require.Equal(t, 2, smooth.Copies())
	for i := 0; i < 1_000_000 && smooth.Copies() > 1; i++ {
		require.NoError(t, source.AppendRow(t.Context(), 1, 1.0))
	}
	require.Equal(t, 1, smooth.Copies())
	require.Equal(t, 100, smooth.Stats().Keys)
}

// The copies' output waits in memory, so a join whose rows match very many others runs as one.
func TestAJoinWithLongListsIsNotSplit(t *testing.T) {
	g, schema := newGraph(2), table.MustSchema("device LONG")
	left, right := g.Source("left", schema), g.Source("right", schema)
	joined := g.Add("joined", merge.Join{Key: []string{"device"}}, left, right)
	start(t, g)
	var rows [][]any
	for i := range 4096 {
		rows = append(rows, []any{i % 8})
	}
	require.NoError(t, right.Append(t.Context(), optest.Batch(t, schema, rows)))
	require.Equal(t, 2, joined.Copies())
	require.NoError(t, left.Append(t.Context(), optest.Batch(t, schema, rows)))
	require.Equal(t, 1, joined.Copies())
	require.EqualValues(t, 4096*512, joined.Stats().Out)
}
