package main

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

func TestJobsRunAndRepeat(t *testing.T) {
	outcome := func(j *job) (string, digest) {
		var text bytes.Buffer
		j.show(&text)
		j.feed.keys = min(j.feed.keys, 2000) // naming a million takes long
		trial := newTrial(j, options{rows: 6000, workers: 1})
		rows, err := trial.folded(t.Context())
		require.NoError(t, err, text.String())
		return text.String(), trial.digest(rows)
	}
	args := []string{"named", "1-100"}
	again := must(choose(args))
	for i, j := range must(choose(args)) {
		text, result := outcome(j)
		textAgain, resultAgain := outcome(again[i])
		require.Equal(t, text, textAgain)
		require.Equal(t, result, resultAgain, text)
	}
}

func TestEveryKindIsDrawn(t *testing.T) {
	missing := map[string]bool{}
	for _, k := range kinds {
		missing[k.value.name] = true
	}
	for _, j := range must(choose([]string{"1-200"})) {
		for _, k := range j.chain {
			delete(missing, k.name)
		}
	}
	require.Empty(t, missing)
}

func TestDigestsTellResultsApart(t *testing.T) {
	const n = 100_000
	of := func(ordered bool, change func(ids []int64, xs []float64)) digest {
		ids, xs := make([]int64, n), make([]float64, n)
		for i := range ids {
			ids[i], xs[i] = int64(i), 100+float64(i%7)
		}
		change(ids, xs)
		b := must(table.NewBatch(table.MustSchema("id LONG, x DOUBLE"), column.Longs(ids), column.Doubles(xs)))
		return digestOf(b, b.Schema().Names(), ordered)
	}
	same := func([]int64, []float64) {}
	reverse := func(ids []int64, xs []float64) { slices.Reverse(ids); slices.Reverse(xs) }
	want := of(false, same)
	require.NoError(t, want.compare(of(false, reverse)))
	require.NoError(t, want.compare(of(false, func(_ []int64, xs []float64) { xs[5] += 1e-9 })))
	require.Error(t, of(true, same).compare(of(true, reverse)))
	for name, change := range map[string]func([]int64, []float64){
		"another id":             func(ids []int64, _ []float64) { ids[5]++ },
		"a value a little wrong": func(_ []int64, xs []float64) { xs[5] += 0.01 },
		"values in other rows":   func(_ []int64, xs []float64) { xs[5], xs[6] = xs[6], xs[5] },
		"no value":               func(_ []int64, xs []float64) { xs[5] = math.NaN() },
	} {
		require.Error(t, want.compare(of(false, change)), name)
	}
}
