package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

func newCheckCommand() *cobra.Command {
	var in []string
	cmd := &cobra.Command{
		Use:   "check PIPELINE",
		Short: "Check a pipeline file and print each step's columns, without running it",
		Long: `Check a pipeline file and print each step's columns, without running it.
A source's file is opened only if its columns are not declared.`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := loadPipeline(args[0], in)
			if err != nil {
				return err
			}
			if err := inferColumns(cmd, p); err != nil {
				return err
			}
			g, err := p.Build(dag.Config{})
			if err != nil {
				return err
			}
			newConsole(cmd, true).showWarnings(p, g)
			return printText(cmd, printable(describeNodes(p, g)))
		},
	}
	addInFlag(cmd, &in)
	return cmd
}

func (c *console) showWarnings(p *pipeline.Pipeline, g *dag.Graph) {
	for _, warning := range p.Warnings(g) {
		c.warnf("warning: %v", warning)
	}
}

func describeNodes(p *pipeline.Pipeline, g *dag.Graph) string {
	titles := map[string]string{}
	for _, s := range p.Sources {
		titles[s.Name] = "source"
	}
	for _, s := range p.Steps {
		titles[s.Name] = s.Kind() + " of " + strings.Join(s.From, ", ")
	}
	var parts []string
	for _, n := range g.Nodes() {
		parts = append(parts, fmt.Sprintf("%s: %s\n%s", n.Name(), titles[n.Name()], describeColumns(n.Schema())))
	}
	return strings.Join(parts, "\n")
}

func describeColumns(schema *table.Schema) string {
	revision, notes := schema.Revision(), map[string]string{}
	if revision.StatusColumn != "" {
		notes[revision.StatusColumn] = "status column"
		for _, name := range revision.RowKey {
			notes[name] = "row key"
		}
	}
	width := 0
	for _, name := range schema.Names() {
		width = max(width, len([]rune(name)))
	}
	var text strings.Builder
	for _, f := range schema.Fields() {
		fmt.Fprintln(&text, strings.TrimRight(fmt.Sprintf("  %-*s  %-9v  %s", width, f.Name, f.Type, notes[f.Name]), " "))
	}
	return text.String()
}
