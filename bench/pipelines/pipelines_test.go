package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/bench/internal/digest"
)

func TestJobsRunAndRepeat(t *testing.T) {
	outcome := func(j *job) (string, digest.Digest) {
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
