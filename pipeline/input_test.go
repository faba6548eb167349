package pipeline_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// csvOf returns a source's rows as CSV.
func csvOf(t *testing.T, source pipeline.Source, config pipeline.RunConfig) string {
	t.Helper()
	in, err := source.Open(t.Context(), config)
	require.NoError(t, err)
	var out strings.Builder
	w, err := tableio.NewWriter(&out, in.Schema(), tableio.WriteOptions{})
	require.NoError(t, err)
	require.NoError(t, errors.Join(table.Copy(w, in), w.Finish(), in.Close()))
	return out.String()
}

func TestSortByIsStableUnderAnyBudget(t *testing.T) {
	type row struct {
		key  int
		text string
	}
	rng := rand.New(rand.NewPCG(1, 2))
	rows := make([]row, 70_000)
	for i := range rows {
		key, sym := rng.IntN(500), []string{"", "A", "B"}[rng.IntN(3)]
		rows[i] = row{key, fmt.Sprintf("%d,%s,row %0250d\n", key, sym, i)}
	}
	spell := func() string {
		text := []string{"key,sym,note\n"}
		for _, r := range rows {
			text = append(text, r.text)
		}
		return strings.Join(text, "")
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte(spell()), 0o644))
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.key, a.key) })
	want := spell()

	source := pipeline.Source{File: path, SortBy: []string{"key desc"}, Options: tableio.Options{Schema: table.MustSchema("key LONG, sym SYMBOL, note STRING")}}
	for _, budget := range []int64{0, 16 << 20, 1} { // one run, a few, and more than are merged at once
		got := csvOf(t, source, pipeline.RunConfig{BatchRows: 100, Graph: dag.Config{MemoryBudget: budget}})
		require.True(t, got == want, "the order differs under a budget of %d", budget)
	}
}

// Each recipe shows its input in comments.
func TestRecipesReadTheirSamples(t *testing.T) {
	page, err := os.ReadFile("../docs/files.md")
	require.NoError(t, err)
	var got []string
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		block, _, _ = strings.Cut(block, "```")
		p, err := pipeline.Parse([]byte(block))
		require.NoError(t, err)
		var sample strings.Builder
		for line := range strings.Lines(block) {
			if text, found := strings.CutPrefix(line, "  # "); found {
				sample.WriteString(text)
			}
		}
		p.Sources[0].File = "-"
		got = append(got, csvOf(t, p.Sources[0], pipeline.RunConfig{Stdin: strings.NewReader(sample.String())}))
	}
	assert.Equal(t, []string{
		"device,v\na,1\na,2\n",
		"sym,time,price,size\nBTCUSDT,2026-01-15T04:00:00.25Z,61800.3,0.5\n",
		"time,close\n2026-01-15T07:30:00Z,1.0852\n",
		"date,close,volume\n2026-01-15T00:00:00Z,9.5,100\n",
		"id,customer,amount,status\n1,a,10.5,NEW\n",
	}, got)
}

type failingWriter struct{ appended int }

func (w *failingWriter) Append(table.Batch) error {
	w.appended++
	return errors.New("disk full")
}
func (w *failingWriter) Finish() error { return errors.New("a failed output was finished") }
func (w *failingWriter) Close() error  { return nil }

func TestAWriterThatFailsBesideTheGraphFailsTheRun(t *testing.T) {
	for _, rows := range []int{1, 100} {
		path := filepath.Join(t.TempDir(), "rows.csv")
		require.NoError(t, os.WriteFile(path, []byte("n\n"+strings.Repeat("1\n", rows)), 0o644))
		p := &pipeline.Pipeline{Sources: []pipeline.Source{{Name: "feed", File: path}}}
		r, err := p.Open(t.Context(), pipeline.RunConfig{BatchRows: 1, Graph: dag.Config{Workers: 2}})
		require.NoError(t, err)
		w := new(failingWriter)
		require.NoError(t, r.Write("feed", func(*table.Schema) (pipeline.Writer, error) { return w, nil }))
		require.ErrorContains(t, r.Run(), "disk full")
		r.Close()
		assert.Equal(t, 1, w.appended)
	}
}
