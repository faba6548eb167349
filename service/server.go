package service

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

const (
	maxConnections = 1024
	maxHeaderBytes = 32 << 10
	shortestToken  = 16
)

// ErrNeedsToken refuses to listen beyond loopback without a token.
var ErrNeedsToken = errors.New("other machines can reach it, so it needs a token")

// server is a service's HTTP side.
type server struct {
	service  *Service
	url      string
	listener net.Listener
	http     *http.Server
	posts    *posts
	pages    *pages
}

func newServer(s *Service) (*server, error) {
	config := s.config.HTTP
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	switch {
	case err != nil:
		return nil, err
	case config.Token == "" && !address.IP.IsLoopback():
		return nil, fmt.Errorf("%s: %w", config.Listen, ErrNeedsToken)
	case config.Token != "" && len(config.Token) < shortestToken:
		return nil, fmt.Errorf("the token must have at least %d characters", shortestToken)
	}
	tcp, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	v := &server{service: s, url: "http://" + tcp.Addr().String(), listener: netutil.LimitListener(tcp, maxConnections), posts: newPosts(s), pages: newPages(s)}
	if config.TLS != nil {
		v.url, v.listener = "https://"+tcp.Addr().String(), tls.NewListener(v.listener, config.TLS)
	} else if !address.IP.IsLoopback() {
		s.config.Logger.Warn("weir: without TLS, the token and the rows cross the network in the clear")
	}

	mux := http.NewServeMux()
	mux.Handle("POST /sources/{name}", v.posts)
	mux.HandleFunc("GET /sources/{name}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "a source takes only POST; its rows are at /nodes/NAME/rows")
	})
	mux.Handle("GET /metrics", s.MetricsHandler())
	mux.HandleFunc("GET /healthz", v.health)
	mux.HandleFunc("GET /connectors", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, s.Connectors()) })
	mux.Handle("GET /", v.pages)
	v.http = &http.Server{
		Handler: gate{config, mux}, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	return v, nil
}

// MetricsHandler serves the service's metrics and the process's, as /metrics does.
func (s *Service) MetricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (v *server) serve() error {
	if err := v.http.Serve(v.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// close lets answers that are on their way get out.
func (v *server) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if v.http.Shutdown(ctx) != nil {
		_ = v.http.Close() // it fails only as Shutdown did
	}
	_ = v.listener.Close() // it is closed already if it was served
}

// health says nothing of sinks and sources: restarting the process would not mend them.
func (v *server) health(w http.ResponseWriter, _ *http.Request) {
	s, state := v.service, "ok"
	switch {
	case v.posts.isClosed():
		state = "stopping"
	case !s.conn.IsConnected():
		state = "disconnected"
	case !v.posts.isOpen(), s.embedded != nil && len(s.worker.Partitions()) == 0:
		state = "starting"
	}
	code := http.StatusServiceUnavailable
	if state == "ok" {
		code = http.StatusOK
	}
	answer(w, code, map[string]string{"status": state})
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func refuse(w http.ResponseWriter, code int, reason string) {
	if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	answer(w, code, map[string]string{"error": reason})
}
