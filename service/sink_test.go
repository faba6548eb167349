package service

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

func TestAFailingWebhookIsRetriedAndShownAndStopsNoOther(t *testing.T) {
	type row struct {
		N         int
		Partition int `json:"_partition"`
		Row       int `json:"_row"`
	}
	var code atomic.Int64
	var mu sync.Mutex
	var got []row
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var rows []row
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&rows))
		assert.LessOrEqual(t, len(rows), webhookRows)
		assert.Equal(t, "/secret Bearer secret", r.URL.Path+" "+r.Header.Get("Authorization"))
		mu.Lock()
		defer mu.Unlock()
		answer := int(code.Load())
		if answer == http.StatusOK {
			got = append(got, rows...)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answer)
	}))
	defer hook.Close()
	t.Setenv("WEIR_TEST_SECRET", "secret")
	s := newSite(t, copyPipeline+"  - {webhook: '"+hook.URL+"/${WEIR_TEST_SECRET}', headers: {Authorization: 'Bearer ${WEIR_TEST_SECRET}'}}")

	code.Store(http.StatusFound)
	r := s.start(Config{CheckpointEvery: 20 * time.Millisecond}) // results are trimmed all the while
	r.send("n\n" + strings.Join(upTo(2500), "\n"))
	s.awaitRows("out", upTo(2500)...)
	eventually(t, func(c *assert.CollectT) {
		_, connectors := r.get("/connectors")
		assert.Regexp(c, `"name":"in_webhook".*"lag":2500,"error":"the webhook answered 302 Found"`, connectors)
		_, metrics := r.get("/metrics")
		assert.Contains(c, metrics, `weir_connector_up{kind="webhook",name="in_webhook",role="sink",weir_job="serve"} 0`)
	})
	r.stop()
	assert.Contains(t, s.log.String(), "will get the rest of its rows at the next start")

	code.Store(http.StatusOK)
	r = s.start(Config{})
	r.send("n\n2501")
	r.stop()
	require.Len(t, got, 2501)
	for i, r := range got {
		require.Equal(t, row{i + 1, 0, i}, r)
	}

	hook.Close()
	r = s.start(Config{})
	r.send("n\n2502")
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, r.Connectors()[1].Error, "refused") })
	assert.NotContains(t, s.log.String(), "secret")
}

func TestFolderFinishesOrForgetsAnInterruptedCommit(t *testing.T) {
	s, ctx := newSite(t, ""), t.Context()
	schema := table.MustSchema("n LONG")
	open := func() *folderWriter {
		w, err := folderSink(pipeline.Folder{Path: s.path("out")}).Open(ctx, SinkTarget{Name: "numbers", Schema: schema})
		require.NoError(t, err)
		return w.(*folderWriter)
	}
	write := func(w *folderWriter, n int64) {
		b, err := table.FromSlices(schema, []int64{n})
		require.NoError(t, err)
		require.NoError(t, w.Write(ctx, cluster.ID{}, b))
	}
	w := open()
	_, err := w.Open(ctx, w.target)
	require.ErrorContains(t, err, "another process is writing")
	write(w, 1)
	require.NoError(t, w.Commit(ctx, "one"))
	require.NoError(t, os.Rename(filepath.Join(w.Path, w.record.File), w.hidden(w.record.Number))) // it died after the record
	require.NoError(t, w.Close())

	w = open()
	assert.Equal(t, []string{"1"}, s.rows("out"))
	write(w, -1)
	require.NoError(t, w.file.Finish()) // it died before the record
	require.NoError(t, w.Close())

	w = open()
	assert.Equal(t, "one", w.Position())
	write(w, 2)
	require.NoError(t, w.Commit(ctx, "two"))
	require.NoError(t, w.Close())
	assert.Equal(t, []string{"1", "2"}, s.rows("out"))
}

func TestFolderOutlastsItsFilesAndItsJob(t *testing.T) {
	s := newSite(t, copyPipeline)
	for n, remove := range []string{"out", "state", ""} {
		r := s.start(Config{})
		r.send(fmt.Sprint("n\n", n))
		r.stop()
		if remove != "" {
			require.NoError(t, os.RemoveAll(s.path(remove)))
		}
	}
	assert.Equal(t, []string{"1", "2"}, s.rows("out"))
}

func TestRowsFromBeforeAnUpgradeKeepTheirColumns(t *testing.T) {
	text := "sources: {in: {columns: {n: LONG}}}\nsteps: [{name: picked, select: [%s]}]\nsinks: [{folder: out/files}]"
	s := newSite(t, fmt.Sprintf(text, "n, twice = 2 * n"))
	s.write("out", "a file in the folder's way")
	r := s.start(Config{})
	r.send("n\n1")
	r.stop()

	require.NoError(t, os.Remove(s.path("out")))
	s.write("test.yaml", fmt.Sprintf(text, "negative = -n"))
	r = s.start(Config{Upgrade: cluster.Upgrade{StartEmpty: []string{"picked"}}})
	r.send("n\n2")
	r.stop()
	assert.Equal(t, []string{"1,2", "-2"}, s.rows("out/files"))
}
