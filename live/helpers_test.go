package live

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
)

// site is a running graph, with its handler mounted below the root of a server.
type site struct {
	testing.TB
	*Handler
	run *dag.Run
	url string
}

func serve(t testing.TB, g *dag.Graph, config Config) *site {
	s := &site{TB: t, Handler: New(g, config)}
	server := httptest.NewServer(http.StripPrefix("/weir", s.Handler))
	t.Cleanup(server.Close)
	t.Cleanup(s.Close)
	var err error
	s.run, err = g.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(s.run.Close)
	s.url = server.URL + "/weir"
	return s
}

// serveTrades has the source "trades" and the step "tagged", for which a price of 0 cancels a trade.
func serveTrades(t testing.TB, config Config) *site {
	g := dag.New()
	g.Source("trades", table.MustSchema("id LONG, sym SYMBOL, price DOUBLE")).
		Then("tagged", status.Config{Key: []string{"id"}, DeleteWhen: "price == 0"})
	return serve(t, g, config)
}

func (s *site) source(name string) *dag.Source {
	n, err := s.graph.Node(name)
	require.NoError(s, err)
	return n.Source()
}

func (s *site) trade(values ...any) {
	require.NoError(s, s.source("trades").AppendRow(s.Context(), values...))
}

// open requests a path, with parameters as names and values by turns.
func (s *site) open(path string, header http.Header, parameters ...string) *http.Response {
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		query.Add(parameters[i], parameters[i+1])
	}
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.url+path+"?"+query.Encode(), nil)
	require.NoError(s, err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	s.Cleanup(func() { _ = response.Body.Close() })
	return response
}

type reply struct {
	status int
	header http.Header
	text   string
}

func (s *site) get(path string, parameters ...string) reply {
	response := s.open(path, nil, parameters...) //nolint:bodyclose // at the end of the test
	text, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return reply{response.StatusCode, response.Header, string(text)}
}

// csv returns the rows of an answer, without their header and with spaces between them.
func (s *site) csv(path string, parameters ...string) string {
	s.Helper()
	r := s.get(path, append(parameters, "format", "csv")...)
	require.Equal(s, http.StatusOK, r.status, r.text)
	return strings.Join(strings.Fields(r.text)[1:], " ")
}

type event struct{ kind, id, data string }

// listen returns a function that waits for the next event, and gives the zero event at the end.
func (s *site) listen(node string, header http.Header, parameters ...string) func() event {
	response := s.open("/nodes/"+node+"/changes", header, parameters...) //nolint:bodyclose // at the end of the test
	require.Equal(s, "text/event-stream", response.Header.Get("Content-Type"))
	lines := bufio.NewScanner(response.Body)
	return func() (e event) {
		for lines.Scan() {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); {
			case field == "event":
				e.kind = value
			case field == "id":
				e.id = value
			case field == "data":
				e.data = value
			case e.data != "":
				return e
			}
		}
		return event{}
	}
}
