package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/multi"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

func newGraphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "graph PIPELINE",
		Short:   "Draw a pipeline file as Mermaid or DOT",
		Example: "  weir graph bars.yaml --format dot | dot -Tsvg > bars.svg",
		Args:    oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			render := map[string]func(drawing) (string, error){"mermaid": drawing.mermaid, "dot": drawing.dot}[format]
			if render == nil {
				return fmt.Errorf("--format is %q; it must be mermaid or dot", format)
			}
			p, err := connectors().Load(args[0])
			if err == nil && allDeclared(p) {
				_, err = p.Build(dag.Config{})
			}
			if err != nil {
				return err
			}
			text, err := render(draw(p))
			if err != nil {
				return err
			}
			return printText(cmd, text)
		},
	}
	cmd.Flags().StringVar(&format, "format", "mermaid", "mermaid or dot")
	return cmd
}

// drawing is a pipeline as boxes and arrows. A box is known by its number, so
// users' text appears only in labels.
type drawing struct {
	boxes  []box
	arrows []arrow
}

type box struct {
	id           int64
	name, detail string
	isSource     bool
}

type arrow struct {
	multi.Line
	side string // empty for the main output
}

func draw(p *pipeline.Pipeline) (d drawing) {
	byName := map[string]box{}
	add := func(name, detail string, isSource bool) {
		byName[name] = box{int64(len(d.boxes)), name, detail, isSource}
		d.boxes = append(d.boxes, byName[name])
	}
	for _, s := range p.Sources {
		if s.File == "" {
			add(s.Name, cmp.Or(s.Kind, "source"), true)
		} else {
			add(s.Name, filepath.Base(s.File), true)
		}
	}
	for _, s := range p.Steps {
		add(s.Name, s.Kind(), false)
	}
	for _, s := range p.Steps {
		for _, from := range s.From {
			node, side, _ := strings.Cut(from, ".")
			d.arrows = append(d.arrows, arrow{multi.Line{F: byName[node], T: byName[s.Name], UID: int64(len(d.arrows))}, side})
		}
	}
	return d
}

func (d drawing) mermaid() (string, error) {
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for _, b := range d.boxes {
		label := `"` + asEntities(b.name, "#") + "<br>" + asEntities(b.detail, "#") + `"`
		if b.isSource {
			label = "(" + label + ")"
		}
		fmt.Fprintf(&text, "  n%d[%s]\n", b.id, label)
	}
	for _, a := range d.arrows {
		line := "-->"
		if a.side != "" {
			line = `-. "` + asEntities(a.side, "#") + `" .->`
		}
		fmt.Fprintf(&text, "  n%d %s n%d\n", a.F.ID(), line, a.T.ID())
	}
	return text.String(), nil
}

// asEntities spells whatever could be markup by its number, as Mermaid (#60;) and
// DOT (&#60;) both allow.
func asEntities(text, prefix string) string {
	var safe strings.Builder
	for i, c := range text {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || i > 0 && strings.ContainsRune(" ._-", c) {
			safe.WriteRune(c)
		} else {
			fmt.Fprintf(&safe, "%s%d;", prefix, c)
		}
	}
	return safe.String()
}

func (d drawing) dot() (string, error) {
	g := leftToRight{multi.NewDirectedGraph()}
	for _, b := range d.boxes {
		g.AddNode(b)
	}
	for _, a := range d.arrows {
		g.SetLine(a)
	}
	text, err := dot.MarshalMulti(g, "pipeline", "", "  ")
	return string(text) + "\n", err
}

type leftToRight struct{ *multi.DirectedGraph }

func (leftToRight) DOTAttributers() (graph, node, edge encoding.Attributer) {
	return &encoding.Attributes{{Key: "rankdir", Value: "LR"}}, &encoding.Attributes{{Key: "shape", Value: "box"}}, &encoding.Attributes{}
}

func (b box) ID() int64 { return b.id }

func (b box) Attributes() []encoding.Attribute {
	attributes := []encoding.Attribute{{Key: "label", Value: `"` + asEntities(b.name, "&#") + `\n` + asEntities(b.detail, "&#") + `"`}}
	if b.isSource {
		attributes = append(attributes, encoding.Attribute{Key: "shape", Value: "cylinder"})
	}
	return attributes
}

func (a arrow) Attributes() []encoding.Attribute {
	if a.side == "" {
		return nil
	}
	return []encoding.Attribute{{Key: "label", Value: `"` + asEntities(a.side, "&#") + `"`}, {Key: "style", Value: "dashed"}}
}
