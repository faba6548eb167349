package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Malformed is the output for input messages that could not be applied. Its columns
// are sequence (in the partition's log), subject, reason and message. A message that
// is not UTF-8 is given as "base64:" and its encoding.
const Malformed = "_messages.rejected"

const (
	malformedColumns = "sequence LONG, subject STRING, reason STRING, message STRING"
	planStore        = "plan"
	// maxOutputs keeps the counts in progressHeader within JetStream's 64 KiB of headers.
	maxOutputs = 2048
)

// plan is what all of a job's workers must agree on. The first one records it, with
// a checkpoint of its empty graph, which holds every node's settings.
type plan struct {
	Nodes    []string                `json:"nodes"`
	Formats  map[string]sourceFormat `json:"formats"`
	MaxAhead map[string]TimeLimit    `json:"maxAhead,omitempty"`
	// Outputs are in the order of progress.Rows, so an upgrade only appends to them.
	Outputs []plannedOutput `json:"outputs"`
	Default int             `json:"default,omitempty"` // the output that a reader gets if it names none

	Created  int64  `json:"created,omitempty"` // Unix nanoseconds, at which the graphs' clocks start
	Program  string `json:"program,omitempty"` // the build that saved the empty graph
	Revision int    `json:"revision,omitempty"`
	// Emptied and Rebuilt give the last revision that did so to each node.
	Emptied map[string]int `json:"emptied,omitempty"`
	Rebuilt map[string]int `json:"rebuilt,omitempty"`
}

// sourceFormat is the part of a source's tableio.Options that says how values are spelled.
type sourceFormat struct {
	Decimal     tableio.Decimal     `json:"decimal"`
	Zone        string              `json:"zone"`
	TimeFormat  string              `json:"timeFormat"`
	Epoch       tableio.Epoch       `json:"epoch"`
	DateOrder   tableio.DateOrder   `json:"dateOrder"`
	ClockChange tableio.ClockChange `json:"clockChange"`
	// Layout says where the values are in other producers' messages, if that is not plain.
	Layout string `json:"layout,omitempty"`
}

func formatOf(o tableio.Options) sourceFormat {
	var layout string
	if debezium := o.Format == tableio.Debezium; debezium || o.Rows != "" || len(o.From)+len(o.Nulls) > 0 {
		layout = fmt.Sprintf("debezium: %t, rows: %q, from: %q, nulls: %q", debezium, o.Rows, o.From, o.Nulls)
	}
	return sourceFormat{o.Decimal, o.Zone, o.TimeFormat, o.Epoch, o.DateOrder, o.ClockChange, layout}
}

func (f sourceFormat) options(name string, schema *table.Schema) tableio.Options {
	return tableio.Options{
		Name: name, Schema: schema,
		Decimal: f.Decimal, Zone: f.Zone, TimeFormat: f.TimeFormat, Epoch: f.Epoch, DateOrder: f.DateOrder, ClockChange: f.ClockChange,
	}
}

type plannedOutput struct {
	Name     string         `json:"name"`
	Columns  [][2]string    `json:"columns"` // name and type
	Revision table.Revision `json:"revision"`
	Retired  bool           `json:"retired,omitempty"` // an upgrade has stopped storing it
}

func (p *plan) add(name string, schema *table.Schema) {
	output := plannedOutput{Name: name, Revision: schema.Revision()}
	for _, field := range schema.Fields() {
		output.Columns = append(output.Columns, [2]string{field.Name, field.Type.String()})
	}
	p.Outputs = append(p.Outputs, output)
}

func (p *plan) outputNames() []string {
	names := make([]string, len(p.Outputs))
	for i, output := range p.Outputs {
		names[i] = output.Name
	}
	return names
}

// storedNames returns the outputs that are not retired: the default, then the others by name.
func (p *plan) storedNames() (names []string) {
	for i, output := range p.Outputs {
		if i != p.Default && !output.Retired {
			names = append(names, output.Name)
		}
	}
	slices.Sort(names)
	if len(p.Outputs) == 0 {
		return nil
	}
	return slices.Insert(names, 0, p.Outputs[p.Default].Name)
}

func (o plannedOutput) schema() (*table.Schema, error) {
	fields := make([]table.Field, len(o.Columns))
	for i, c := range o.Columns {
		typ, err := column.ParseType(c[1])
		if err != nil {
			return nil, err
		}
		fields[i] = table.Field{Name: c[0], Type: typ}
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return schema.WithRevision(o.Revision)
}

// newPlan checks a graph, and lists the named outputs, then each node's rejected
// rows, then Malformed.
func newPlan(g *dag.Graph, job settings, config WorkerConfig) (*plan, error) {
	nodes := g.Nodes()
	if len(nodes) == 0 {
		return nil, errors.New("the graph has no nodes")
	}
	if err := checkPartitioning(g, job, config); err != nil {
		return nil, err
	}
	outputs := slices.Clone(config.Outputs)
	if len(outputs) == 0 {
		outputs = []string{nodes[len(nodes)-1].Name()}
	}
	p := &plan{Formats: map[string]sourceFormat{}, MaxAhead: config.MaxAhead}
	for source, options := range config.Formats {
		if format := formatOf(options); format != (sourceFormat{}) {
			p.Formats[source] = format
		}
	}
	for _, n := range nodes {
		p.Nodes, outputs = append(p.Nodes, n.Name()), append(outputs, n.Rejected().Name())
	}
	for i, name := range outputs {
		if name == Malformed || slices.Contains(outputs[:i], name) {
			continue
		}
		stream, err := g.Stream(name)
		if err != nil {
			return nil, fmt.Errorf("output: %w", err)
		}
		if _, side, ok := strings.Cut(name, "."); ok && !sourceName.MatchString(side) {
			return nil, fmt.Errorf("output: %q cannot be part of a subject", name)
		}
		p.add(name, stream.Schema())
	}
	p.add(Malformed, table.MustSchema(malformedColumns))
	return p, p.checkSize()
}

func (p *plan) checkSize() error {
	if len(p.Outputs) > maxOutputs {
		return fmt.Errorf("the graph has %d nodes and outputs, and the limit is %d", len(p.Outputs)-1, maxOutputs-1)
	}
	return nil
}

// checkPartitioning lets any graph run in one partition, if it takes its clock from the log.
func checkPartitioning(g *dag.Graph, job settings, config WorkerConfig) error {
	switch {
	case cmp.Or(job.Partitions, defaultPartitions) == 1 && config.ClockedGraph != nil:
		return nil
	case len(job.Key) == 0:
		return errors.New("a job with no key needs WorkerConfig.ClockedGraph")
	}
	if err := g.CheckPartition(job.Key...); err != nil {
		return fmt.Errorf("the graph cannot run partitioned by %v: %w", job.Key, err)
	}
	return nil
}
