package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/operator/expr"
)

// These are the parts of a pipeline file that a query can need.
type (
	queryFile struct {
		Sources map[string]querySource `yaml:"sources"`
		Steps   []queryStep            `yaml:"steps,omitempty"`
	}
	querySource struct {
		File     string         `yaml:"file"`
		Settings map[string]any `yaml:",inline"`
	}
	queryStep struct {
		Name       string       `yaml:"name"`
		Filter     string       `yaml:"filter,omitempty"`
		Select     []string     `yaml:"select,omitempty"`
		Timeseries *queryGroups `yaml:"timeseries,omitempty"`
		Top        *queryTop    `yaml:"top,omitempty"`
	}
	queryGroups struct {
		Time     string     `yaml:"time,omitempty"`
		Key      []string   `yaml:"key,omitempty,flow"`
		Size     string     `yaml:"size,omitempty"`
		Calendar string     `yaml:"calendar,omitempty"`
		Zone     string     `yaml:"zone,omitempty"`
		Delay    *yaml.Node `yaml:"delay,omitempty"`
		Emit     string     `yaml:"emit,omitempty"`
		Metrics  *yaml.Node `yaml:"metrics"`
	}
	queryTop struct {
		By []string `yaml:"by,flow"`
		N  int      `yaml:"n"`
	}
)

// hasTop reports whether the pipeline file ends in a top step, for --sort and --limit.
func (f *queryFlags) hasTop() bool { return len(f.sort) > 0 && f.limit > 0 && !f.describe }

// pipelineFile returns the text of the pipeline that the flags stand for.
func (f *queryFlags) pipelineFile(path string) (string, error) {
	file := queryFile{Sources: map[string]querySource{"data": {path, f.settings()}}}
	switch {
	case len(f.where) == 1:
		file.Steps = append(file.Steps, queryStep{Name: "where", Filter: f.where[0]})
	case len(f.where) > 1:
		file.Steps = append(file.Steps, queryStep{Name: "where", Filter: "(" + strings.Join(f.where, ") and (") + ")"})
	}
	if len(f.selected) > 0 {
		file.Steps = append(file.Steps, queryStep{Name: "selected", Select: f.columns()})
	}
	if len(f.by)+len(f.metrics) > 0 || f.window != "" {
		file.Steps = append(file.Steps, queryStep{Name: "grouped", Timeseries: f.groups()})
	}
	var text strings.Builder
	text.WriteString("# Run it with weir run --final.\n")
	if f.hasTop() {
		file.Steps = append(file.Steps, queryStep{Name: "first", Top: &queryTop{f.sort, f.limit}})
	} else if len(f.sort) > 0 || f.limit >= 0 || f.describe {
		text.WriteString("# It leaves out --describe, and --sort or --limit without the other: no step does those.\n")
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(file), encoder.Close())
	return text.String(), err
}

// settings returns the reading flags that were given, by their keys.
func (f *queryFlags) settings() map[string]any {
	settings := map[string]any{}
	f.readingFlags.VisitAll(func(flag *pflag.Flag) {
		key, second, _ := strings.Cut(flag.Name, "-")
		if flag.Name == inFormat {
			key = second
		} else if second != "" {
			key += strings.ToUpper(second[:1]) + second[1:]
		}
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case !flag.Changed:
		case isList:
			settings[key] = list.GetSlice()
		case flag.Value.Type() == "string":
			settings[key] = flag.Value.String()
		default:
			settings[key] = &yaml.Node{Kind: yaml.ScalarNode, Value: flag.Value.String()}
		}
	})
	return settings
}

// columns returns the entries of --select. One without an expression may list several names.
func (f *queryFlags) columns() (columns []string) {
	for _, entry := range f.selected {
		if strings.ContainsAny(entry, `=("'`) {
			columns = append(columns, entry)
			continue
		}
		for name := range strings.SplitSeq(entry, ",") {
			columns = append(columns, strings.TrimSpace(name))
		}
	}
	return columns
}

func (f *queryFlags) groups() *queryGroups {
	g := &queryGroups{Time: f.time, Key: f.by, Size: f.window, Metrics: &yaml.Node{Kind: yaml.MappingNode}}
	metrics := named(f.metrics)
	if len(metrics) == 0 {
		metrics = expr.List("count = count()")
	}
	for _, m := range metrics {
		var name, source yaml.Node
		name.SetString(m.Name)
		source.SetString(m.Expr)
		g.Metrics.Content = append(g.Metrics.Content, &name, &source)
	}
	if f.window == "" {
		g.Emit = "batch"
		return g
	}
	g.Delay = &yaml.Node{Kind: yaml.ScalarNode, Value: "36500d", LineComment: "so that rows may be in any order; shorten it for a live feed"}
	if f.byCalendar() {
		g.Size, g.Calendar, g.Zone = "", f.window, f.reading.Zone
	}
	return g
}
