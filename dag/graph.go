package dag

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/operator"
)

// maxWorkers is far above any core count; it keeps a slip from starting millions.
const maxWorkers = 1024

var nodeName = regexp.MustCompile(`^\pL[\pL\d_]*$`)

// Config holds the settings of a whole graph. The zero value is ready to use.
type Config struct {
	// Workers is how many threads work on the graph, the appending one included.
	// The default is 1. Results are the same for any number.
	Workers int
	// MemoryBudget, if not 0, is the bytes that the operators may hold together.
	// Past it the run stops with [ErrMemoryBudget]. Sinks are not counted.
	MemoryBudget int64
	// Clock is the wall clock. The default is the system's.
	Clock Clock
	// Logger gets a warning for the first row that a node rejects while nothing
	// reads its rejected output. The default is [slog.Default].
	Logger *slog.Logger
}

// Graph is a set of named nodes. It can be changed before and while it runs.
// Make one with [New] or [NewWith].
type Graph struct {
	config  Config
	run     atomic.Pointer[Run]
	started chan struct{}
	nodes   list[*Node] // in the order of their creation, so each after its inputs

	mu     sync.Mutex // orders changes to the graph's shape; never held while rows flow
	byName map[string]*Node
	errs   []error
}

// New returns an empty graph with the default settings.
func New() *Graph { return NewWith(Config{}) }

// NewWith returns an empty graph.
func NewWith(config Config) *Graph {
	g := &Graph{config: config, byName: map[string]*Node{}, started: make(chan struct{})}
	if config.Clock == nil {
		g.config.Clock = systemClock{}
	}
	if config.Workers < 0 || config.Workers > maxWorkers {
		g.errs = append(g.errs, fmt.Errorf("workers is %d, but must be from 1 to %d", config.Workers, maxWorkers))
	}
	if config.MemoryBudget < 0 {
		g.errs = append(g.errs, fmt.Errorf("the memory budget is %d, but must be positive", config.MemoryBudget))
	}
	return g
}

// Input is what a node can read: a [*Source], a [*Node] or a [*Stream].
type Input interface{ stream() *Stream }

// Add adds a step that reads one or more inputs, such as a merge or a join. A
// name is a letter, then letters, digits or underscores, and is unique in the graph.
//
// If the step cannot be built, Start says why. On a running graph [Node.Err] does,
// and the run goes on without it.
func (g *Graph) Add(name string, config operator.Config, from ...Input) *Node {
	n := newNode(g, name, config)
	for i, input := range from {
		if input == nil || input.stream() == nil || input.stream().node.graph != g {
			return g.register(n, fmt.Errorf("input %d is not part of this graph", i+1))
		}
		n.inputs = append(n.inputs, input.stream())
	}
	for _, input := range n.inputs {
		if input.schema == nil {
			return g.register(n, fmt.Errorf("%w: %s", errBrokenInput, input.name))
		}
	}
	if config == nil || len(from) == 0 {
		return g.register(n, errors.New("a step needs a config and at least one input"))
	}
	return g.register(n, n.build())
}

// errBrokenInput is left out of what Start reports: the input's own error says more.
var errBrokenInput = errors.New("its input could not be built")

// register connects n, unless there is an error, which it records.
func (g *Graph) register(n *Node, err error) *Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	run := g.run.Load()
	switch ended := slices.IndexFunc(n.inputs, (*Stream).hasEnded); {
	case !nodeName.MatchString(n.name):
		err = fmt.Errorf("%q is not a valid name: use a letter, then letters, digits or _", n.name)
	case g.byName[n.name] != nil:
		err = errors.New("another node has this name")
	case err == nil && ended >= 0:
		err = fmt.Errorf("%s: %w", n.inputs[ended].name, ErrEnded)
	case err == nil && run != nil:
		err = run.Err()
	}
	if err != nil {
		n.fail(err)
		if !errors.Is(err, errBrokenInput) {
			g.report(n.err)
		}
		if run == nil && g.byName[n.name] == nil {
			g.byName[n.name] = n // so that looking it up is not a second error
		}
		return n
	}
	g.byName[n.name] = n
	if run != nil {
		n.run = run
	}
	n.connect()
	g.nodes.add(n)
	if run != nil {
		run.nudge()
	}
	return n
}

// report keeps a building error for Start. The caller holds g.mu.
func (g *Graph) report(err error) {
	if g.run.Load() == nil {
		g.errs = append(g.errs, err)
	}
}

// Err returns the errors made in building the graph so far, as Start would.
func (g *Graph) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return errors.Join(g.errs...)
}

// Warnings returns a [*NodeError] for each thing that is allowed but is likely a
// mistake, such as a step that will reject corrections which its input accepts.
func (g *Graph) Warnings() []error {
	var warnings []error
	for _, n := range g.nodes.all() {
		for _, text := range n.warnings {
			warnings = append(warnings, n.wrap(errors.New(text)))
		}
	}
	return warnings
}

// Node returns the node of that name. The error suggests the nearest.
func (g *Graph) Node(name string) (*Node, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := g.byName[name]; n != nil {
		return n, nil
	}
	var names []string
	for _, n := range g.nodes.all() {
		names = append(names, n.name)
	}
	return nil, suggest.Missing("node", name, names)
}

// Stream returns the stream of that [Stream.Name], such as "bars" or
// "bars.rejected". The error suggests the nearest.
func (g *Graph) Stream(name string) (*Stream, error) {
	node, _, _ := strings.Cut(name, ".")
	n, err := g.Node(node)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range n.streams() {
		if s.name == name {
			return s, nil
		}
		names = append(names, s.name)
	}
	return nil, suggest.Missing("output", name, names)
}

// Nodes returns the nodes, each after its inputs.
func (g *Graph) Nodes() []*Node { return slices.Clone(g.nodes.all()) }

// String lists the nodes with their inputs and columns.
func (g *Graph) String() string {
	var lines []string
	for _, n := range g.nodes.all() {
		step := n.kind()
		if n.source == nil {
			step += " of " + strings.Join(n.inputNames(), ", ")
		}
		lines = append(lines, fmt.Sprintf("%s = %s: %v", n.name, step, n.schema))
	}
	return strings.Join(lines, "\n")
}

// list is read without a lock while rows flow. Writers hold the graph's mutex.
type list[T any] struct{ items atomic.Pointer[[]T] }

func (l *list[T]) all() []T {
	if items := l.items.Load(); items != nil {
		return *items
	}
	return nil
}

// add appends in place: a reader never looks past the length that it loaded.
func (l *list[T]) add(item T) { l.items.Store(new(append(l.all(), item))) }

func (l *list[T]) remove(match func(T) bool) {
	l.items.Store(new(slices.DeleteFunc(slices.Clone(l.all()), match)))
}
