package live

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/dag"
)

const (
	defaultRows   = 10_000
	maxRows       = 1 << 24
	maxQueryBytes = 8 << 10
	maxQueries    = 16
	maxListeners  = 256
	writeTimeout  = time.Minute
)

// policy lets the page load its own files and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'"

//go:embed page
var files embed.FS

// Config holds the settings of a [Handler]. The zero value is ready to use.
type Config struct {
	// Title heads the page.
	Title string
	// Rows is how many of each output's newest rows and changes are kept, up to 2^24.
	// Unless it is positive, they are 10,000.
	Rows int
	// Problems, if set, returns what is wrong outside the graph, such as a sink that
	// fails. The page shows it. It is called from many goroutines.
	Problems func() []string
}

// Handler serves the page and the endpoints of one graph. To mount it below the root,
// use [http.StripPrefix].
type Handler struct {
	graph  *dag.Graph
	config Config
	mux    *http.ServeMux
	states stateReader

	queries, listeners chan struct{} // hold a token for each request under way
	closed             chan struct{}

	mu    sync.Mutex
	nodes map[*dag.Node]*node // nil once closed
}

// New returns the handler of a graph, running or not. It keeps rows from now on, and those of
// a node that is added later from the next request.
//
// It reads every rejected output, so the graph no longer logs a node's first rejected row.
func New(g *dag.Graph, config Config) *Handler {
	config.Rows = min(cmp.Or(max(config.Rows, 0), defaultRows), maxRows)
	h := &Handler{
		graph: g, config: config, mux: http.NewServeMux(), nodes: map[*dag.Node]*node{},
		queries: make(chan struct{}, maxQueries), listeners: make(chan struct{}, maxListeners), closed: make(chan struct{}),
		states: stateReader{turn: make(chan struct{}, 1)},
	}
	h.route("/nodes", h.queries, h.serveNodes)
	h.route("/nodes/{name}/state", h.queries, h.serveState)
	h.route("/nodes/{name}/rows", h.queries, h.serveRows)
	h.route("/nodes/{name}/changes", h.listeners, h.serveChanges)
	h.route("/page/view/{name}", h.queries, h.serveView)
	h.mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "page/index.html") })
	h.mux.HandleFunc("GET /page/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, path.Join("page", path.Base(r.PathValue("file"))))
	})
	h.watch()
	return h
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case h.isClosed():
		refuse(w, errClosed)
	case len(r.URL.RawQuery) > maxQueryBytes:
		refuse(w, refusal{http.StatusRequestURITooLong, errors.New("the query is longer than 8 KiB")})
	case r.URL.Path == "": // the page's links are relative, so its address must end in a slash
		mount, _, _ := strings.Cut(r.RequestURI, "?")
		w.Header().Set("Location", "./"+path.Base(mount)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		h.mux.ServeHTTP(w, r)
	}
}

// Close ends the streams of changes and frees the rows. The graph goes on, and later requests
// get 503. Call it before [http.Server.Shutdown], which would wait for those streams.
func (h *Handler) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.nodes == nil {
		return
	}
	close(h.closed)
	for _, n := range h.nodes {
		n.close()
	}
	h.nodes = nil
}

func (h *Handler) isClosed() bool {
	select {
	case <-h.closed:
		return true
	default:
		return false
	}
}

// route adds an endpoint, which returns an error only before it has written anything.
func (h *Handler) route(pattern string, tokens chan struct{}, serve func(http.ResponseWriter, *http.Request) error) {
	h.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		select {
		case tokens <- struct{}{}:
			defer func() { <-tokens }()
		default:
			refuse(w, refusal{http.StatusTooManyRequests, fmt.Errorf("%d such requests are under way already", cap(tokens))})
			return
		}
		extendDeadline(w)
		if err := serve(w, r); err != nil {
			refuse(w, err)
		}
	})
}

// extendDeadline bounds how long a client that does not read can hold a token.
func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // not every writer has deadlines
}

// A refusal is an error with a status other than 400.
type refusal struct {
	status int
	error
}

var errClosed = refusal{http.StatusServiceUnavailable, errors.New("the graph is no longer watched")}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if r, ok := errors.AsType[refusal](err); ok {
		status = r.status
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	answer(w, status, map[string]string{"error": err.Error()})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
