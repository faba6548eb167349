package status_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

var mixed = table.MustSchema("time TIMESTAMP, sym SYMBOL, note STRING, id LONG, x DOUBLE, bust BOOL")

// history is a random feed, and random settings for it.
type history struct {
	rows  []model.Row
	key   []string
	model model.Latest
}

func newHistory(seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(values ...any) any { return append(values, nil)[random.IntN(len(values)+1)] }
	var h history
	for _, c := range random.Perm(5)[:1+random.IntN(3)] {
		h.key, h.model.Key = append(h.key, mixed.Field(c+1).Name), append(h.model.Key, c+1)
	}
	h.model.TTL = time.Duration(random.IntN(3)) * 6 * time.Second
	for i := range 60 {
		at := func(back int) time.Time { return time.Unix(int64(i-30-random.IntN(back)), 0).UTC() }
		h.rows = append(h.rows, model.Row{
			pick(at(1), at(1), at(1), at(2), at(2), at(4), at(9), at(20)),
			pick("a", "b", ""), pick("a", "ab"), pick(int64(0), int64(64), int64(-1)), pick(0.0, 1.5), pick(true, false, false),
		})
	}
	return h
}

func (h *history) check(t *testing.T, config operator.Config) optest.Result {
	t.Helper()
	got := optest.Feed(t, config, optest.Batch(t, mixed, h.rows))
	require.Equal(t, h.model.Out, optest.Values(got.Rows))
	require.Equal(t, append([]model.Row(nil), h.model.Rows...), optest.Values(got.State))
	rejected, err := table.NewBinder(mixed).Bind(got.Rejected)
	require.NoError(t, err)
	require.Equal(t, h.model.Rejected, optest.Values(rejected))
	return got
}

func TestTaggerAgainstTheModel(t *testing.T) {
	for seed := range uint64(40) {
		h := newHistory(seed)
		config := status.Config{Key: h.key, Time: "time", TTL: h.model.TTL}
		if seed%2 == 0 {
			config.DeleteWhen = "bust"
		}
		if seed%4 == 1 { // a batch with no null time takes a short cut
			h.rows = slices.DeleteFunc(h.rows, func(row model.Row) bool { return row[0] == nil })
		}
		for _, row := range h.rows {
			h.model.Tag(row, seed%2 == 0 && row[5] == true)
		}
		h.check(t, config)
	}
}

func TestKeyChangeAgainstTheModel(t *testing.T) {
	for seed := range uint64(30) {
		h := newHistory(seed)
		for _, row := range h.rows {
			h.model.KeyChange(row)
		}
		h.check(t, status.Config{Key: h.key, Time: "time", TTL: h.model.TTL, Output: status.OutputKeyChange})
	}
}

func TestDedupAgainstTheModel(t *testing.T) {
	for seed := range uint64(30) {
		h, compared := newHistory(seed), seed%3
		var duplicates []model.Row
		for _, row := range h.rows {
			if h.model.Dedup(row, []int{4, 1}[:compared]) {
				duplicates = append(duplicates, row)
			}
		}
		got := h.check(t, status.Dedup{Key: h.key, Compare: []string{"x", "sym"}[:compared], Time: "time", TTL: h.model.TTL})
		require.Equal(t, duplicates, optest.Values(got.Sides[status.Duplicates]))
		require.EqualValues(t, len(duplicates), got.Stats.Counts[status.Duplicates])
	}
}

// Adding the + rows of a changelog and taking away the - rows leaves the latest rows.
func TestChangelogBalances(t *testing.T) {
	for seed := range uint64(30) {
		h := newHistory(seed)
		got := optest.Feed(t, status.Config{Key: h.key, DeleteWhen: "bust"}, optest.Batch(t, mixed, h.rows), status.Changelog{})
		all, balance := []int{0, 1, 2, 3, 4, 5}, map[string]int{}
		for _, row := range optest.Values(got.Rows) {
			balance[model.Key(row, all)] += map[byte]int{'+': 1, '-': -1}[row[6].(string)[0]]
		}
		for _, row := range optest.Values(got.Earlier[0].State) {
			balance[model.Key(row, all)]--
		}
		for row, left := range balance {
			require.Zero(t, left, row)
		}
	}
}

// Large batches of few symbols take a short cut, which must leave the same state.
func TestRepeatingSymbolsAgainstTheModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	latest := model.Latest{Key: []int{1}}
	var events []optest.Event
	for batch := range 12 {
		var rows []model.Row
		for i := range 40 {
			row := model.Row{nil, string(rune('a' + random.IntN(2+batch/3))), "", int64(batch*100 + i), random.Float64(), i%2 == 0}
			latest.Tag(row, false)
			rows = append(rows, row)
		}
		events = append(events, optest.Event{Rows: optest.Batch(t, mixed, rows)})
	}
	got := optest.Run(t, optest.Case{Config: status.Config{Key: sym}, Events: events})
	require.Equal(t, latest.Out, optest.Values(got.Rows))
	require.Equal(t, latest.Rows, optest.Values(got.State))
}
