package service

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func encode(t testing.TB, b table.Batch, format tableio.Format) string {
	var text strings.Builder
	w, err := tableio.NewWriter(&text, b.Schema(), tableio.WriteOptions{Format: format})
	require.NoError(t, err)
	require.NoError(t, w.Append(b))
	require.NoError(t, w.Finish())
	return text.String()
}

func zipped(t *testing.T, text string) string {
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return data.String()
}

func TestPosts(t *testing.T) {
	s := newSite(t, `
sources:
  in: {columns: {name: STRING, n: LONG}}
  lenient: {columns: {time: TIMESTAMP}, epoch: s, badRows: reject}
sinks:
  - {from: in, folder: in}
  - {from: lenient, folder: lenient}
  - {from: lenient.rejected, folder: rejected}
`)
	r := s.start(Config{HTTP: HTTPConfig{MaxBody: 100_000}})
	b, err := table.FromSlices(table.MustSchema("n LONG, name STRING"), []int64{7}, []string{"arrow"})
	require.NoError(t, err)
	const json, csv, stream = "application/json", "text/csv", "application/vnd.apache.arrow.stream"
	for _, c := range []struct {
		source, contentType, body, encoding string
		code                                int
		answer                              string
	}{
		{"in", json, "{\n \"name\": \"object\"\n}", "", 200, `{"rows":1,"rejected":0}`},
		{"in", json + "; charset=utf-8", `[{"name": "a", "n": 1}, {"name": "b", "n": 2}]`, "", 200, `"rows":2`},
		{"in", "application/x-ndjson", "{\"name\": \"c\"}\n{\"name\": \"d\"}\n", "", 200, `"rows":2`},
		{"in", csv + "; charset=windows-1252", "N;Name\r\n3;caf\xe9\r\n", "", 200, `"rows":1`},
		{"in", "text/tab-separated-values", "name\tn\ntab\t4\n", "", 200, `"rows":1`},
		{"in", csv, zipped(t, "name,n\nzip,5\n"), "gzip", 200, `"rows":1`},
		{"in", stream, encode(t, b, tableio.ArrowStream), "", 200, `"rows":1`},
		{"in", "application/vnd.apache.arrow.file", encode(t, b, tableio.ArrowFile), "", 200, `"rows":1`},
		{"lenient", csv, "time\n60\nnoon\n", "", 200, `{"rows":1,"rejected":1}`},

		{"in", csv, "name,n\ngood,1\nbad,x\n", "", 400, `line 3, column \"n\"`},
		{"in", json, "{\"n\": 1}\n{\"n\": \"x\"}", "", 400, `line 2, column \"n\"`},
		{"in", json, "{\"n\": 1}\n{\"n\": ", "", 400, "line 2"},
		{"in", stream, encode(t, b, tableio.ArrowStream)[:200], "", 400, "in: "},
		{"in", csv, "name,n\n", "gzip", 400, "reading the body"},
		{"inn", csv, "", "", 404, `did you mean \"in\"`},
		{"in", csv, strings.Repeat("x", 100_001), "", 413, "limit of 100000 bytes"},
		{"in", csv, zipped(t, strings.Repeat("x", 100_001)), "gzip", 413, "limit of 100000 bytes"},
		{"in", csv, zipped(t, "name,n\n"+strings.Repeat("x,1\n", 2_000_000)), "", 413, "its rows take more than"},
		{"in", "text/plain", "name,n\n", "", 415, "text/csv"},
		{"in", csv + "; charset=klingon", "name,n\n", "", 415, "klingon"},
		{"in", csv, "name,n\n", "br", 415, "gzip"},
	} {
		code, answer := r.post(c.source, c.contentType, c.body, "Content-Encoding", c.encoding)
		assert.Equal(t, c.code, code, "%.40q: %s", c.body, answer)
		assert.Contains(t, answer, c.answer)
	}
	_, metrics := r.get("/metrics")
	assert.Contains(t, metrics, `weir_posts_total{code="400",source="in",weir_job="serve"} 5`)
	assert.Contains(t, metrics, `weir_node_rows_in_total{node="in"`)
	r.stop()
	assert.Equal(t, []string{"object,", "a,1", "b,2", "c,", "d,", "café,3", "tab,4", "zip,5", "arrow,7", "arrow,7"}, s.rows("in"))
	assert.Equal(t, []string{"1970-01-01T00:01:00Z"}, s.rows("lenient"))
	assert.Regexp(t, `^\[,"lenient: line 3.*the row is: noon`, fmt.Sprint(s.rows("rejected")))
}

func TestIdempotencyKeyOutlastsARestart(t *testing.T) {
	s := newSite(t, copyPipeline)
	post := func(r *running, key, body string) string {
		return fmt.Sprint(r.post("in", "text/csv", body, "Idempotency-Key", key))
	}
	r := s.start(Config{})
	assert.Contains(t, post(r, "a", "n\n1\n"), "200")
	assert.Contains(t, post(r, "a", "n\n1\n"), "200")
	assert.Contains(t, post(r, "b", "n\n1\n"), "200")
	r.stop()

	r = s.start(Config{})
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, post(r, `"a"`, "n\n1\n"), `"repeated":true`) })
	assert.Contains(t, post(r, "b", "n\n2\n3\n"), "422")
	assert.Contains(t, post(r, strings.Repeat("k", 257), "n\n4\n"), "400")
	r.stop()
	assert.Equal(t, []string{"1", "1"}, s.rows("out"))
}

// held is a step that passes no batch on until its channel is closed.
type held struct{ Release chan struct{} }

type heldOperator struct {
	operator.Operator
	operator.Saver
	release chan struct{}
}

func (h held) Build(inputs ...operator.Input) (operator.Operator, error) {
	op, err := operator.Filter{Where: "true"}.Build(inputs...)
	return heldOperator{op, op.(operator.Saver), h.Release}, err
}

func (h heldOperator) Push(input int, b table.Batch, out operator.Output) error {
	<-h.release
	return h.Operator.Push(input, b, out)
}

func TestOverloadIsA429AndLosesNothing(t *testing.T) {
	s, release := newSite(t, copyPipeline+"steps: [{name: slow, held: {}}]"), make(chan struct{})
	s.registry.Steps = map[string]operator.Config{"held": held{release}}
	r := s.start(Config{MaxBacklog: 5000})
	var want []string
	for n := 0; ; n++ {
		code, answer := r.post("in", "text/csv", fmt.Sprint("n\n", n))
		if code != http.StatusOK {
			close(release)
			require.Equal(t, http.StatusTooManyRequests, code, answer)
			break
		}
		want = append(want, fmt.Sprint(n))
	}
	require.Greater(t, len(want), 5)
	eventually(t, func(c *assert.CollectT) {
		code, _ := r.post("in", "text/csv", "n\n-1")
		assert.Equal(c, http.StatusOK, code)
	})
	r.stop()
	assert.Equal(t, append(want, "-1"), s.rows("out"))
}

func TestASourceCannotBeFetched(t *testing.T) {
	r := newSite(t, copyPipeline).start(Config{})
	answer, err := http.Get(r.URL() + "/sources/in")
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	assert.Equal(t, http.StatusMethodNotAllowed, answer.StatusCode)
	assert.Equal(t, http.MethodPost, answer.Header.Get("Allow"))
}

func TestBodiesOnTheirWayAreBounded(t *testing.T) {
	r := newSite(t, copyPipeline).start(Config{HTTP: HTTPConfig{MaxBody: 1000}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 2 * bodiesInFlight {
		body, unfinished := io.Pipe()
		context.AfterFunc(ctx, func() { _ = unfinished.Close() })
		go request(http.DefaultClient, http.MethodPost, r.URL()+"/sources/in", body, "Content-Type", "text/csv") //nolint:errcheck // it is abandoned
		_, err := io.WriteString(unfinished, "n\n")
		require.NoError(t, err)
	}
	eventually(t, func(c *assert.CollectT) {
		code, _ := r.post("in", "text/csv", "n\n1")
		assert.Equal(c, http.StatusTooManyRequests, code)
	})
	cancel()
	eventually(t, func(c *assert.CollectT) {
		code, _ := r.post("in", "text/csv", "n\n1")
		assert.Equal(c, http.StatusOK, code)
	})
}

func TestHostAndOrigin(t *testing.T) {
	s := newSite(t, copyPipeline)
	r := s.start(Config{HTTP: HTTPConfig{Hosts: []string{"weir.example"}}})
	for want, cases := range map[int][][]string{
		http.StatusOK: {{}, {"Host", "LOCALHOST:1"}, {"Host", "[::1]"}, {"Host", "weir.example"}, {"Origin", r.URL()}, {"Origin", "https://weir.example"}},
		http.StatusForbidden: {
			{"Host", "other.example"}, {"Host", "localhost.other.example"}, {"Host", "other.example", "Origin", "http://other.example"},
			{"Origin", "http://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		},
	} {
		for _, headers := range cases {
			code, _ := r.get("/connectors", headers...)
			assert.Equal(t, want, code, headers)
			code, _ = r.post("in", "text/csv", "n\n1", headers...)
			assert.Equal(t, want, code, headers)
		}
	}
	code, _ := r.get("/nodes?where=" + strings.Repeat("x", maxQueryBytes))
	assert.Equal(t, http.StatusRequestURITooLong, code)
	r.stop()
	assert.Len(t, s.rows("out"), 6)
}

func TestTokenAndTLS(t *testing.T) {
	const token = "0123456789abcdef"
	s := newSite(t, copyPipeline)
	for _, address := range []string{"0.0.0.0:0", ":0", "[::]:0"} { // refused before anything listens
		_, err := s.open(Config{HTTP: HTTPConfig{Listen: address}})
		require.ErrorIs(t, err, ErrNeedsToken)
	}
	_, err := s.open(Config{HTTP: HTTPConfig{Token: "short"}})
	require.ErrorContains(t, err, "at least 16 characters")

	certified := httptest.NewTLSServer(nil)
	defer certified.Close()
	r := s.start(Config{HTTP: HTTPConfig{Token: token, TLS: &tls.Config{Certificates: certified.TLS.Certificates}}})
	get := func(url string, headers ...string) int {
		code, _, err := request(certified.Client(), http.MethodGet, url, nil, headers...)
		require.NoError(t, err)
		return code
	}
	for _, path := range []string{"/", "/metrics", "/connectors", "/nodes", "/sources/in"} {
		assert.Equal(t, http.StatusUnauthorized, get(r.URL()+path), path)
	}
	assert.Equal(t, http.StatusUnauthorized, get(r.URL()+"/metrics", "Authorization", "Bearer "+token+"x"))
	assert.Equal(t, http.StatusOK, get(r.URL()+"/metrics", "Authorization", "Bearer "+token))
	assert.Equal(t, http.StatusOK, get(strings.Replace(r.URL(), "https://", "https://anyone:"+token+"@", 1)+"/metrics"))
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusOK, get(r.URL()+"/healthz")) })
}
