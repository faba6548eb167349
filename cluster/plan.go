package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/cluster/internal/natslog"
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
	planShelf        = "plan"
	// maxOutputs keeps the counts in progressHeader within JetStream's 64 KiB of headers.
	maxOutputs = 2048
)

// plan is what all of a job's workers must agree on. The first one records it, with
// a checkpoint of its empty graph, which holds every node's settings.
type plan struct {
	Nodes   []string            `json:"nodes"`
	Formats map[string]spelling `json:"formats"`
	Outputs []plannedOutput     `json:"outputs"` // in the order of progress.Rows
}

// spelling is the part of a source's tableio.Options that changes how JSON is read.
type spelling struct {
	Decimal     tableio.Decimal     `json:"decimal"`
	Zone        string              `json:"zone"`
	TimeFormat  string              `json:"timeFormat"`
	Epoch       tableio.Epoch       `json:"epoch"`
	DateOrder   tableio.DateOrder   `json:"dateOrder"`
	ClockChange tableio.ClockChange `json:"clockChange"`
}

type plannedOutput struct {
	Name     string         `json:"name"`
	Columns  [][2]string    `json:"columns"` // name and type
	Revision table.Revision `json:"revision"`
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
func newPlan(g *dag.Graph, key []string, config WorkerConfig) (*plan, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	nodes := g.Nodes()
	if len(nodes) == 0 {
		return nil, errors.New("the graph has no nodes")
	}
	if err := g.CheckPartition(key...); err != nil {
		return nil, fmt.Errorf("the graph cannot run partitioned by %v: %w", key, err)
	}
	outputs := slices.Clone(config.Outputs)
	if len(outputs) == 0 {
		outputs = []string{nodes[len(nodes)-1].Name()}
	}
	p := &plan{Formats: map[string]spelling{}}
	for source, o := range config.Formats {
		if s := (spelling{o.Decimal, o.Zone, o.TimeFormat, o.Epoch, o.DateOrder, o.ClockChange}); s != (spelling{}) {
			p.Formats[source] = s
		}
	}
	for _, n := range nodes {
		p.Nodes, outputs = append(p.Nodes, n.Name()), append(outputs, n.Rejected().Name())
	}
	if len(outputs) >= maxOutputs {
		return nil, fmt.Errorf("the graph has %d nodes and outputs, and the limit is %d", len(outputs), maxOutputs-1)
	}
	for i, name := range outputs {
		if slices.Contains(outputs[:i], name) {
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
	return p, nil
}

// agree records the plan and its graph, or compares them with those recorded.
func (j *Job) agree(ctx context.Context, p *plan, g *dag.Graph) error {
	run, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer run.Close()
	var empty bytes.Buffer
	if err := run.Save(ctx, &empty); err != nil {
		return err
	}
	for {
		var recorded plan
		shelf := j.shelf(planShelf)
		state, err := shelf.load(ctx, &recorded)
		if err != nil {
			return err
		}
		if state == nil {
			if err := shelf.store(ctx, p, empty.Bytes()); !errors.Is(err, natslog.ErrConflict) {
				return err
			}
			continue
		}
		switch err = run.Load(ctx, bytes.NewReader(state)); {
		case err != nil:
		case !slices.Equal(p.Nodes, recorded.Nodes):
			err = fmt.Errorf("its nodes are %v, not %v", recorded.Nodes, p.Nodes)
		case !slices.Equal(p.outputNames(), recorded.outputNames()):
			err = fmt.Errorf("its outputs are %v, not %v", recorded.outputNames(), p.outputNames())
		case !maps.Equal(p.Formats, recorded.Formats):
			err = fmt.Errorf("its formats are %+v, not %+v", recorded.Formats, p.Formats)
		default:
			return nil
		}
		return fmt.Errorf("it runs another graph, and a changed one needs a new job name: %w", err)
	}
}
