package live

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// node is a node of the graph, with a tap on each of its outputs.
type node struct {
	*dag.Node
	stateful bool
	taps     []*tap // the main output, the rejected one, then the sides
}

func newNode(n *dag.Node, rows int) *node {
	watched := &node{Node: n, taps: []*tap{newTap(n.Stream, rows), newTap(n.Rejected(), rows)}}
	if n.Config() == nil {
		return watched
	}
	// The running operator is the graph's, so a second one says what the step has.
	var inputs []operator.Input
	for _, input := range n.Inputs() {
		inputs = append(inputs, operator.Input{Name: input.Name(), Schema: input.Schema()})
	}
	op, _ := n.Config().Build(inputs...) // as it succeeded for the graph
	_, watched.stateful = op.(operator.Stateful)
	if diverter, ok := op.(operator.Diverter); ok {
		for _, side := range slices.Sorted(maps.Keys(diverter.Sides())) {
			watched.taps = append(watched.taps, newTap(n.Side(side), rows))
		}
	}
	return watched
}

func (n *node) close() {
	for _, t := range n.taps {
		t.close()
	}
}

// kind names a step after its config: "timeseries" for a timeseries.Config, "filter" for an operator.Filter.
func (n *node) kind() string {
	if n.Config() == nil {
		return "source"
	}
	pkg, name, _ := strings.Cut(strings.TrimPrefix(fmt.Sprintf("%T", n.Config()), "*"), ".")
	return strings.ToLower(cmp.Or(strings.TrimSuffix(name, "Config"), pkg))
}

// watch taps the nodes that are new, lets go of those that were dropped, and returns all in order.
func (h *Handler) watch() []*node {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.nodes == nil {
		return nil
	}
	var all []*node
	current := map[*dag.Node]*node{}
	for _, n := range h.graph.Nodes() {
		if current[n] = h.nodes[n]; current[n] == nil {
			current[n] = newNode(n, h.config.Rows)
		}
		all = append(all, current[n])
	}
	for n, watched := range h.nodes {
		if current[n] == nil {
			watched.close()
		}
	}
	h.nodes = current
	return all
}

// find returns the output that a request names, such as "bars" or "bars.rejected", and its node.
func (h *Handler) find(r *http.Request) (*node, *tap, error) {
	stream, err := h.graph.Stream(r.PathValue("name"))
	if err != nil {
		return nil, nil, refusal{http.StatusNotFound, err}
	}
	for _, n := range h.watch() {
		for _, t := range n.taps {
			if t.stream == stream {
				return n, t, nil
			}
		}
	}
	return nil, nil, errClosed
}

type graphReport struct {
	Title    string       `json:"title"`
	Time     time.Time    `json:"time"`
	Problems []string     `json:"problems,omitempty"`
	Nodes    []nodeReport `json:"nodes"`
}

type nodeReport struct {
	Name       string           `json:"name"`
	Kind       string           `json:"kind"`
	Inputs     []string         `json:"inputs"`
	Sides      []string         `json:"sides,omitempty"`
	Columns    []columnReport   `json:"columns"`
	RowKey     []string         `json:"rowKey,omitempty"`
	HasState   bool             `json:"hasState"`
	In         int64            `json:"in"`
	Out        int64            `json:"out"`
	Rejected   int64            `json:"rejected"`
	Keys       int              `json:"keys"`
	Bytes      int              `json:"bytes"`
	Held       int              `json:"held"`
	WaitingFor string           `json:"waitingFor,omitempty"`
	Clock      time.Time        `json:"clock,omitzero"`
	Counts     map[string]int64 `json:"counts,omitempty"`
}

type columnReport struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func reportColumns(schema *table.Schema) (columns []columnReport) {
	for _, field := range schema.Fields() {
		columns = append(columns, columnReport{field.Name, field.Type.String()})
	}
	return columns
}

func (h *Handler) serveNodes(w http.ResponseWriter, _ *http.Request) error {
	report := graphReport{Title: h.config.Title, Time: time.Now().UTC(), Nodes: []nodeReport{}}
	for _, n := range h.watch() {
		stats := n.Stats()
		one := nodeReport{
			Name: n.Name(), Kind: n.kind(), Inputs: []string{}, Columns: reportColumns(n.Schema()), RowKey: n.Schema().Revision().RowKey,
			HasState: n.stateful, In: stats.In, Out: stats.Out, Rejected: stats.Rejected, Keys: stats.Keys, Bytes: stats.Bytes,
			Held: stats.Held, WaitingFor: stats.WaitingFor, Clock: stats.Clock.UTC(), Counts: stats.Counts,
		}
		for _, input := range n.Inputs() {
			one.Inputs = append(one.Inputs, input.Name())
		}
		for _, side := range n.taps[2:] {
			one.Sides = append(one.Sides, side.stream.Name())
		}
		report.Nodes = append(report.Nodes, one)
	}
	if h.config.Problems != nil {
		report.Problems = h.config.Problems()
	}
	answer(w, http.StatusOK, report)
	return nil
}
