package pipeline

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
)

func TestSinksAndLiveSources(t *testing.T) {
	type queue struct{ Topic string }
	folder := t.TempDir()
	path := filepath.Join(folder, "live.yaml")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "in.csv"), []byte("time\n2026-01-05\n"), 0o600))
	require.NoError(t, os.WriteFile(path, []byte(`sources:
  first: {job: bars, columns: {n: LONG}}
  second: {job: {name: bars, output: tagged}, columns: {n: LONG}}
  in: {follow: in.csv, heartbeat: 10s, maxAhead: 5m}
sinks:
  - {folder: out, format: parquet, every: 5m}
  - {from: in.rejected, webhook: "${HOOK}", headers: {A: b}}
  - {name: own, from: first, queue: {topic: t}}
`), 0o600))
	p, err := Registry{Sinks: map[string]any{"queue": queue{}}}.Load(path)
	require.NoError(t, err)
	assert.Equal(t, []any{JobOutput{Name: "bars"}, JobOutput{"bars", "tagged"}}, []any{p.Sources[0].Origin, p.Sources[1].Origin})
	assert.Equal(t, WallClock{Heartbeat: 10 * time.Second, MaxAhead: 5 * time.Minute}, p.Sources[2].WallClock)
	assert.Equal(t, []Sink{
		{"in_folder", "in", 5 * time.Minute, "folder", Folder{filepath.Join(folder, "out"), "parquet"}, 6},
		{"in_rejected_webhook", "in.rejected", 0, "webhook", Webhook{"${HOOK}", map[string]string{"A": "b"}}, 7},
		{"own", "first", 0, "queue", queue{"t"}, 8},
	}, p.Sinks)

	require.NoError(t, p.Infer(t.Context(), RunConfig{}), "a followed file is read as it stands")
	_, err = p.Build(dag.Config{})
	assert.NoError(t, err)
}

func TestMistakesInSinksAndLiveSources(t *testing.T) {
	const source = "sources:\n  in: {columns: {a: TIMESTAMP, b: TIMESTAMP}"
	for text, want := range map[string]string{
		", heartbeat: 1s}":                          "line 2: in: heartbeat and maxAhead need a time: it has 2 TIMESTAMP columns",
		", maxAhead: -1s}":                          "maxAhead: it must be more than 0",
		", heartbeat: 0s}":                          "heartbeat: it must be more than 0",
		", follow: a, file: b}":                     "it has both file and follow",
		", follow: a, job: b}":                      "already has follow",
		", job: {output: b}}":                       "it needs the job's name",
		"}\nsinks: [{from: inn, folder: a}]":        `line 3: sink: from: no node "inn" (did you mean "in"?)`,
		"}\nsinks: [{from: in}]":                    "it needs one of folder, webhook",
		"}\nsinks: [{folder: a, webhook: b}]":       "already a folder",
		"}\nsinks: [{folder: a}, {folder: b}]":      "another is called in_folder; give this one a name",
		"}\nsinks: [{folder: a, name: ../x}]":       `"../x" is not a valid name`,
		"}\nsinks: [{folder: a, format: xls}]":      `format is "xls"`,
		"}\nsinks: [{folder: a, every: 0s}]":        "every: it must be more than 0",
		"}\nsinks: [{webhook: a, format: csv}]":     "format is for a folder",
		"}\nsinks: [{folder: a, headers: {A: b}}]":  "headers are for a webhook",
		"}\nsinks: [{folder: a, formatt: parquet}]": `did you mean "format"`,
	} {
		p, err := Parse([]byte(source + text))
		if err == nil {
			_, err = p.Build(dag.Config{})
		}
		assert.ErrorContains(t, err, want)
	}
}
