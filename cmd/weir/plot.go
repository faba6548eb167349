package main

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/cmd/weir/internal/chart"
	"github.com/weir/weir/column"
	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/encoding/atomicfile"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

// painterOf returns what draws the picture that a path names, or nil.
func painterOf(path string) func(*chart.Chart, io.Writer) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		return (*chart.Chart).WritePNG
	case ".svg":
		return (*chart.Chart).WriteSVG
	}
	return nil
}

// plotFile is the writer of a picture.
type plotFile struct {
	*chart.Chart
	*atomicfile.File
	path    string
	console *console
}

func (j *job) newPlot(out *output, schema *table.Schema) (pipeline.Writer, error) {
	c, err := chart.New(schema, plotSpec(j.graph, out.name, schema))
	if err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(out.path)
	return &plotFile{c, file, out.path, j.console}, err
}

func (p *plotFile) Finish() error {
	if note := p.Note(); note != "" {
		p.console.warnf("%s: %s; a filter or a select step can choose others", p.path, note)
	}
	if err := painterOf(p.path)(p.Chart, p.File); err != nil {
		return err
	}
	return p.Commit()
}

// plotSpec takes the key and the time from the nearest window or reactive step,
// and the metrics too if that is the node itself. Types decide the rest.
func plotSpec(g *dag.Graph, name string, schema *table.Schema) chart.Spec {
	having := func(names []string, types ...column.Type) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, err := schema.Find(name, types...)
			return err != nil
		})
	}
	spec, step := chart.Spec{Title: name}, nearestKeyed(g, name)
	if spec.Key = having(step.key); !step.found || len(spec.Key) < len(step.key) {
		spec.Key = having(schema.Names(), column.Symbol)
	}
	spec.Time = cmp.Or(having(append([]string{schema.Revision().Time, step.time}, schema.Names()...), column.Timestamp)...)

	var metrics []string
	for _, metric := range step.metrics {
		metrics = append(metrics, metric.Name)
	}
	if spec.Metrics = having(metrics, column.Double, column.Long, column.Bool); len(spec.Metrics) == 0 {
		spec.Metrics = slices.DeleteFunc(having(schema.Names(), column.Double, column.Long), func(name string) bool {
			return slices.Contains(spec.Key, name) || slices.Contains(schema.Revision().RowKey, name)
		})
	}
	return spec
}

type keyedStep struct {
	found   bool
	key     []string
	time    string
	metrics []expr.Named
}

func nearestKeyed(g *dag.Graph, name string) keyedStep {
	n, _ := g.Node(nodeOf(name))
	switch config := n.Config().(type) {
	case nil:
		return keyedStep{}
	case timeseries.Config:
		return keyedStep{true, config.Key, "", config.Metrics}
	case reactive.Config:
		return keyedStep{true, config.Key, config.Time, config.Metrics}
	}
	upstream := nearestKeyed(g, n.Inputs()[0].Name())
	upstream.metrics = nil
	return upstream
}
