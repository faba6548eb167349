package dag_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/encoding/envelope"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/timeseries"
)

func save(t testing.TB, run *dag.Run) []byte {
	t.Helper()
	var checkpoint bytes.Buffer
	require.NoError(t, run.Save(t.Context(), &checkpoint))
	return checkpoint.Bytes()
}

func TestARestartUnderOtherWorkersChangesNothing(t *testing.T) {
	for seed := range uint64(12) {
		deliveries, cut := history(t, seed), 2+2*int(seed)
		before, after := newEverything(t, 1+int(seed%2)), newEverything(t, 2-int(seed%2))
		before.feed(t, deliveries[:cut], 0, 5)
		require.NoError(t, after.run.Load(t.Context(), bytes.NewReader(save(t, before.run))))

		last := deliveries[cut-1].source
		position, known := after.sources[last].Position()
		require.True(t, known)
		require.EqualValues(t, cut-1, position)
		require.Equal(t, before.sources[last].Stats().In, after.sources[last].Stats().In)

		after.feed(t, deliveries[cut:], cut, 1000)
		after.requireTail(t, reference(t, deliveries), before)
	}
}

// storedCut is how many deliveries the stored checkpoints have seen.
const storedCut = 16

// Each file under testdata was written by an earlier build. Never write one again.
func TestStoredCheckpointsKeepOpening(t *testing.T) {
	paths, err := filepath.Glob("testdata/graph-v*.weir")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	deliveries := history(t, 1)
	before := newEverything(t, 1)
	before.feed(t, deliveries[:storedCut], 0, 1000)
	for _, path := range paths {
		after := newEverything(t, 1)
		require.NoError(t, after.run.LoadFile(t.Context(), path))
		after.feed(t, deliveries[storedCut:], storedCut, 1000)
		after.requireTail(t, reference(t, deliveries), before)
	}
}

func barsGraph(t *testing.T, bars timeseries.Config, more ...operator.Config) (*dag.Run, *dag.Source, *dag.Node) {
	t.Helper()
	g := dag.New()
	feed := g.Source("feed", readings)
	last := feed.Then("tagged", byID).Then("bars", bars)
	for _, step := range more {
		last = last.Then("more", step)
	}
	return start(t, g), feed, last
}

func TestARefusedCheckpointLeavesTheGraphAsItWas(t *testing.T) {
	run, feed, bars := barsGraph(t, totals)
	out := bars.Table()
	send(t, feed, "1 1 1")
	good := save(t, run)
	send(t, feed, "2 2 2")
	for i := range good {
		require.ErrorContains(t, run.Load(t.Context(), bytes.NewReader(good[:i])), "truncated")
		damaged := bytes.Clone(good)
		damaged[i] ^= 1
		require.Regexp(t, "damaged|not a weir checkpoint", run.Load(t.Context(), bytes.NewReader(damaged)))
	}
	require.ErrorContains(t, run.LoadFile(t.Context(), "../table/testdata/keyed-v1.weir"), "of a keyed table, not of a graph")
	require.ErrorIs(t, run.LoadFile(t.Context(), filepath.Join(t.TempDir(), "absent")), fs.ErrNotExist)
	require.NoError(t, run.Finish(t.Context()))
	optest.Equal(t, "total\n3", all(t, out))
}

func TestChangedNodesAreNamedAndCanStartEmpty(t *testing.T) {
	run, feed, _ := barsGraph(t, totals)
	send(t, feed, "1 1 1")
	path := filepath.Join(t.TempDir(), "state")
	require.NoError(t, run.SaveFile(t.Context(), path))

	longer := totals
	longer.Size *= 2
	run, feed, last := barsGraph(t, longer, operator.Filter{Where: "total > 0"})
	out := last.Table()
	var mismatch *dag.MismatchError
	require.ErrorAs(t, run.LoadFile(t.Context(), path), &mismatch)
	require.Equal(t, []string{"bars", "more"}, mismatch.Nodes)
	require.Regexp(t, "bars has changed Size from 10s to 20s; more is new", mismatch)
	require.ErrorContains(t, run.LoadFile(t.Context(), path, "bar"), `did you mean "bars"`)

	require.NoError(t, run.LoadFile(t.Context(), path, mismatch.Nodes...))
	send(t, feed, "2 2 2")
	require.EqualValues(t, 2, feed.Stats().In)
	require.NoError(t, run.Finish(t.Context()))
	optest.Equal(t, "total\n2", all(t, out))
}

func TestAnEndedSourceStaysEnded(t *testing.T) {
	run, feed, _ := barsGraph(t, totals)
	require.NoError(t, feed.End(t.Context()))
	again, feed, last := barsGraph(t, totals, operator.Filter{Where: "true"})
	reader := last.Reader()
	require.NoError(t, again.Load(t.Context(), bytes.NewReader(save(t, run)), "more"))
	require.ErrorIs(t, feed.AppendRow(t.Context(), 1, nil, nil), dag.ErrEnded)
	for _, err := range reader.All() {
		t.Fatalf("the reader should end at once, but gave %v", err)
	}
}

func TestAnOperatorThatCannotBeSavedIsNamed(t *testing.T) {
	run, _, _ := barsGraph(t, totals, custom{})
	folder := t.TempDir()
	require.ErrorContains(t, run.SaveFile(t.Context(), filepath.Join(folder, "state")), "more: it cannot be part of a checkpoint")
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
}

// FuzzLoad puts a right checksum on any payload, to reach the readers behind it.
func FuzzLoad(f *testing.F) {
	seeded := newEverything(f, 1)
	seeded.feed(f, history(f, 1)[:6], 0, 1000)
	payload, err := envelope.Read(bytes.NewReader(save(f, seeded.run)), envelope.Graph)
	require.NoError(f, err)
	f.Add(payload)
	for at := 0; at < len(payload); at += len(payload) / 60 {
		f.Add(payload[:at])
		f.Add(append(append(bytes.Clone(payload[:at]), payload[at]+2), payload[at+1:]...))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var checkpoint bytes.Buffer
		require.NoError(t, envelope.Write(&checkpoint, envelope.Graph, payload))
		e := newEverything(t, 1)
		before := save(t, e.run)
		if err := e.run.Load(t.Context(), &checkpoint); err != nil {
			require.NotContains(t, err.Error(), "panic")
			require.Equal(t, before, save(t, e.run), "a refusal changed the graph")
		}
	})
}
