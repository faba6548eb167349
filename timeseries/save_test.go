package timeseries_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var addStates = flag.Bool("add-states", false, "write the saved states that testdata lacks")

func mustRun(t testing.TB, c timeseries.Config, in *table.Schema) *operator.Runner {
	r, err := operator.NewRunner(c, in)
	require.NoError(t, err)
	return r
}

func mustSave(t testing.TB, r *operator.Runner) []byte {
	state, err := r.Operator().(operator.Saver).Save()
	require.NoError(t, err)
	return state
}

// eachSaved calls test with operators of every shape that have taken a few rows,
// and with a way to make empty ones like them.
func eachSaved(t *testing.T, test func(t *testing.T, name string, used *operator.Runner, fresh func() *operator.Runner)) {
	const rows = `
		1 A 1  1.5 NEW
		2 B 2  2   NEW
		3 A 7  -   NEW
		4 A 13 4   NEW
		1 A 2  8   UPDATE
		5 A 9  3   NEW`
	appendOnly := table.MustSchema(revised(t).String())
	for name, c := range map[string]struct {
		timeseries.Config
		in *table.Schema
	}{
		"filled":   {timeseries.Config{Size: 5 * second, Fill: timeseries.FillPrevious, Clock: timeseries.ClockStream}, appendOnly},
		"sliding":  {timeseries.Config{Size: 10 * second, Step: 4 * second, Retain: time.Minute}, appendOnly},
		"sessions": {timeseries.Config{Gap: 4 * second, Retain: time.Minute}, revised(t)},
		"endless":  {timeseries.Config{}, revised(t)},
	} {
		c.Time, c.Key, c.Aggregates = "time", []string{"k"}, ownAggregates
		c.Metrics = expr.List("a = count()", "b = sum(v)", "c = sum(id)", "d = prod(v)", "e = first(v)", "f = max(v)", "g = min(id)",
			"h = last(flag)", "i = lastNot(v)", "j = std(v)", "l = wavg(v, id)", "m = corr(v, id)", "n = med(v)", "o = nunique(flag)",
			"p = rmse(v, id)", "q = drawdown(v)")
		t.Run(name, func(t *testing.T) {
			used := mustRun(t, c.Config, c.in)
			_, err := used.Push(0, optest.Rows(t, c.in, rows))
			require.NoError(t, err)
			test(t, name, used, func() *operator.Runner { return mustRun(t, c.Config, c.in) })
		})
	}
}

func TestStatesOfTheFirstVersionStillOpen(t *testing.T) {
	eachSaved(t, func(t *testing.T, name string, used *operator.Runner, fresh func() *operator.Runner) {
		path := filepath.Join("testdata", name+".v1.state")
		if _, err := os.Stat(path); err != nil && *addStates {
			require.NoError(t, os.WriteFile(path, mustSave(t, used), 0o600))
		}
		state, err := os.ReadFile(path)
		require.NoError(t, err)
		restored := fresh()
		require.NoError(t, restored.Operator().(operator.Saver).Restore(state))
		more := optest.Rows(t, revised(t), "2 - - - DELETE \n 4 A 14 6 UPDATE \n 6 A 3 7 NEW \n 7 A 40 1 NEW")
		want, err := used.Push(0, more)
		require.NoError(t, err)
		got, err := restored.Push(0, more)
		require.NoError(t, err)
		require.Positive(t, want.Len())
		optest.Identical(t, want, got, "rows after the restore")
	})
}

func TestADamagedStateDoesNotPanic(t *testing.T) {
	eachSaved(t, func(t *testing.T, _ string, used *operator.Runner, fresh func() *operator.Runner) {
		state := mustSave(t, used)
		for i := 0; i < len(state); i += 1 + i/12 {
			require.Error(t, fresh().Operator().(operator.Saver).Restore(state[:i]))
			damaged := slices.Clone(state)
			damaged[i] ^= 2
			require.NotPanics(t, func() { _ = fresh().Operator().(operator.Saver).Restore(damaged) })
		}
	})
}
