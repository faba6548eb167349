package pipeline

import (
	"errors"
	"os"
	"slices"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/timeseries"
)

// Warnings returns an [*Error] for each thing in p that is allowed but is likely a
// mistake. They include the [dag.Graph.Warnings] of g, the graph that was built from p.
func (p *Pipeline) Warnings(g *dag.Graph) []error {
	r := &report{path: p.Path}
	lines := map[string]int{}
	for _, s := range p.Sources {
		lines[s.Name] = s.Line
	}
	for _, s := range p.Steps {
		lines[s.Name] = s.Line
		if c, ok := s.Config.(timeseries.Config); ok {
			p.warnOfWindows(s, c, r)
		}
	}
	if g != nil {
		for _, warning := range g.Warnings() {
			line := 0
			if at, ok := errors.AsType[*dag.NodeError](warning); ok {
				line = lines[at.Node]
			}
			r.addf(line, "%w", warning)
		}
	}
	return r.sorted()
}

func (p *Pipeline) warnOfWindows(s Step, c timeseries.Config, r *report) {
	if c.Time != "" || c.Size == 0 && c.Calendar == "" && c.Gap == 0 {
		return
	}
	sources := p.sourcesOf(s.Name)
	if len(sources) > 0 && !slices.ContainsFunc(sources, (*Source).mayBeLive) {
		r.addf(s.Line, "%s: it has no time, so its windows go by when the rows of %s are read from their file; set time to a TIMESTAMP column", s.Name, sources[0].Name)
	}
}

// mayBeLive reports whether the source's rows may arrive as they happen.
func (s *Source) mayBeLive() bool {
	info, err := os.Stat(s.File)
	return s.File == "" || s.File == standardInput || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// sourcesOf returns the sources that feed a node, in the file's order.
func (p *Pipeline) sourcesOf(node string) (sources []*Source) {
	steps, feeds := map[string]Step{}, map[string]bool{}
	for _, step := range p.Steps {
		steps[step.Name] = step
	}
	var visit func(name string)
	visit = func(name string) {
		if !feeds[name] {
			feeds[name] = true
			for _, from := range steps[name].From {
				visit(nodeOf(from))
			}
		}
	}
	visit(node)
	for i, source := range p.Sources {
		if feeds[source.Name] {
			sources = append(sources, &p.Sources[i])
		}
	}
	return sources
}
