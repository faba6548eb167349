package service

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/live"
)

// pages serves the page and the node endpoints of each partition that this process runs:
// those of partition N under /partitions/N/, and those of the lowest also at the root.
type pages struct {
	service *Service

	mu       sync.Mutex
	handlers map[int]http.Handler
}

func newPages(s *Service) *pages { return &pages{service: s, handlers: map[int]http.Handler{}} }

// newPage returns the handler of a graph that is about to start.
func (p *pages) newPage(partition int, g *dag.Graph) *live.Handler {
	title := filepath.Base(cmp.Or(p.service.pipeline.Path, "pipeline"))
	if partitions := p.service.job.Config().Partitions; partitions > 1 {
		title += fmt.Sprintf(", partition %d of %d", partition, partitions)
	}
	return live.New(g, live.Config{Title: title, Problems: p.problems})
}

// problems lists the sources and sinks that are being retried.
func (p *pages) problems() (problems []string) {
	for _, c := range p.service.Connectors() {
		if c.Error != "" {
			problems = append(problems, fmt.Sprintf("The %s %s is being retried: %s", c.Role, c.Name, c.Error))
		}
	}
	return problems
}

// watch is the worker's cluster.WorkerConfig.Watch.
func (p *pages) watch(partition int, g *dag.Graph) (stopped func()) {
	page := p.newPage(partition, g)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handlers[partition] = page
	return func() {
		p.mu.Lock()
		delete(p.handlers, partition)
		p.mu.Unlock()
		page.Close()
	}
}

func (p *pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	handlers := maps.Clone(p.handlers)
	p.mu.Unlock()
	held := slices.Sorted(maps.Keys(handlers))
	rest, named := strings.CutPrefix(r.URL.Path, "/partitions/")
	number, _, _ := strings.Cut(rest, "/")
	switch partition, err := strconv.Atoi(number); {
	case len(held) == 0:
		refuse(w, http.StatusServiceUnavailable, "this process runs no partition at the moment")
	case !named:
		handlers[held[0]].ServeHTTP(w, r)
	case err != nil || handlers[partition] == nil:
		refuse(w, http.StatusNotFound, fmt.Sprint("this process runs the partitions ", held))
	default:
		http.StripPrefix("/partitions/"+number, handlers[partition]).ServeHTTP(w, r)
	}
}
