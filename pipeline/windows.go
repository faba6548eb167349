package pipeline

import (
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// This file reads the settings of timeseries that can be written in two ways.

// fill reads one rule, or a map of a rule for each metric.
func (v value) fill() timeseries.Fill {
	if v.Kind != yaml.MappingNode {
		text, _ := v.text("empty, previous, a number, or a map of a rule for each metric")
		return timeseries.Fill(text)
	}
	rules := map[string]timeseries.Fill{}
	for _, entry := range v.entries("") {
		text, _ := entry.text("empty, previous, a number or a metric")
		rules[entry.key] = timeseries.Fill(text)
	}
	return timeseries.FillEach(rules)
}

// exceptions reads a map from dates to hours, or the file that has them.
func (v value) exceptions() timeseries.Exceptions {
	exceptions := timeseries.Exceptions{}
	if v.Kind != yaml.ScalarNode || isNull(v.Node) {
		for _, entry := range v.entries("a map from dates to hours, or the path of a CSV file") {
			exceptions[entry.key] = entry.names()
		}
		return exceptions
	}
	path := v.asPaths().Value
	rows, err := tableio.ReadFile(path, tableio.Options{})
	if err != nil {
		v.check(err)
		return nil
	}
	if exceptions, err = timeseries.ExceptionsOf(rows); err != nil {
		v.failf("%s: %w", path, err)
	}
	return exceptions
}
