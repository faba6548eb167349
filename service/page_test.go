//go:build unix

package service

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/browser"
	"github.com/weir/weir/table/tableio"
)

const latestPipeline = `
sources: {in: {columns: {device: SYMBOL, n: LONG}}}
steps: [{name: latest, status: {key: device}}]
`

// listen returns a function that waits for the data of a node's next event, and gives "" at the end.
func listen(t testing.TB, url, node string) func() string {
	var response *http.Response
	eventually(t, func(c *assert.CollectT) { // until the partition runs
		var err error
		response, err = http.Get(url + "/nodes/" + node + "/changes") //nolint:bodyclose // at the end of the test
		require.NoError(c, err)
		body := response.Body
		t.Cleanup(func() { _ = body.Close() })
		require.Equal(c, http.StatusOK, response.StatusCode)
	})
	lines := bufio.NewScanner(response.Body)
	return func() string {
		for lines.Scan() {
			if data, found := strings.CutPrefix(lines.Text(), "data: "); found {
				return data
			}
		}
		return ""
	}
}

func TestAPostShowsInChangesRowsAndState(t *testing.T) {
	s := newSite(t, latestPipeline)
	r := s.start(Config{})
	next := listen(t, r.URL(), "latest")
	r.send("device,n\npump,1\npump,2\n")
	assert.JSONEq(t, `{"device": "pump", "n": 1, "status": "NEW"}`, next())
	assert.JSONEq(t, `{"device": "pump", "n": 2, "status": "UPDATE"}`, next())
	for _, path := range []string{"/nodes/latest/rows", "/partitions/0/nodes/latest/state"} {
		_, text := r.get(path + "?format=csv")
		assert.Equal(t, "device,n\npump,2", text, path)
	}
	r.stop()
	assert.Empty(t, next(), "the stream ends with the service")

	r = s.start(Config{})
	eventually(t, func(c *assert.CollectT) {
		_, text := r.get("/nodes/latest/state?format=csv")
		assert.Equal(c, "device,n\npump,2", text)
	})
}

func TestThePageBehindATokenShowsRowsAndAFailingSink(t *testing.T) {
	const token = "a-token-for-this-test"
	page := browser.Start(t)
	hook := httptest.NewServer(http.NotFoundHandler())
	defer hook.Close()
	r := newSite(t, latestPipeline+`sinks: [{webhook: "`+hook.URL+`"}]`).start(Config{HTTP: HTTPConfig{Token: token}})
	code, text := r.post("in", "text/csv", "device,n\npump,1\npump,2\n", "Authorization", "Bearer "+token)
	require.Equal(t, http.StatusOK, code, text)
	eventually(t, func(c *assert.CollectT) {
		code, _ := r.get("/", "Authorization", "Bearer "+token)
		assert.Equal(c, http.StatusOK, code)
	})

	page.Open(strings.Replace(r.URL(), "//", "//me:"+token+"@", 1) + "/partitions/0")
	page.AwaitTexts("h1", "test.yaml")
	page.AwaitTexts("td.revised mark", "2")
	page.Await(`document.querySelector("#problems").textContent.includes("The sink latest_webhook is being retried")`)
	page.Click(`.node[value="in"]`)
	page.AwaitTexts("td:last-child", "2", "1")
}

// BenchmarkEventDelay times a post of one row, to an idle service in another process, until its event.
func BenchmarkEventDelay(b *testing.B) {
	p := newSite(b, latestPipeline).spawn()
	next := listen(b, p.url(), "latest")
	var delays []time.Duration
	for key := 0; b.Loop(); key++ {
		time.Sleep(20 * time.Millisecond)
		start := time.Now()
		postUntilStored(b, p.url, key, tableio.JSONLines, `{"device": "pump", "n": 1}`)
		require.NotEmpty(b, next())
		delays = append(delays, time.Since(start))
	}
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(0, "ns/op")
}
