package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// alignedFormat is the --format for people.
const alignedFormat = "table"

func validateFormat(format string) error {
	return oneOf("--format", format, "csv", "tsv", "jsonl", "arrow", "arrows", "parquet", alignedFormat)
}

func oneOf(flag, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, value) {
		return fmt.Errorf("%s is %q; it must be one of %s", flag, value, strings.Join(choices, ", "))
	}
	return nil
}

func (f *runFlags) writeOptions(format tableio.Format) tableio.WriteOptions {
	options := tableio.WriteOptions{Format: format, NoFormulaGuard: f.noFormulaGuard}
	if format == tableio.Parquet {
		options.Compression, options.TimeUnit = tableio.Compression(f.compression), tableio.Epoch(f.timeUnit)
	}
	return options
}

func (j *job) destination(out *output) pipeline.Destination {
	var to pipeline.Destination
	switch {
	case painterOf(out.path) != nil:
		to = func(schema *table.Schema) (pipeline.Writer, error) { return j.newPlot(out, schema) }
	case out.path == standardStream:
		to = func(schema *table.Schema) (pipeline.Writer, error) {
			w, err := j.newPrinter(schema)
			return &printer{Writer: w, alone: out.alone}, err
		}
	default:
		format := tableio.FormatOf(out.path)
		if j.format != alignedFormat {
			format = cmp.Or(format, tableio.Format(j.format))
		}
		to = pipeline.ToFile(out.path, j.writeOptions(format))
	}
	if j.arrange != nil {
		to = j.arrange(to)
	}
	if j.final || painterOf(out.path) != nil {
		return pipeline.Final(to)
	}
	return to
}

func (j *job) newPrinter(schema *table.Schema) (pipeline.Writer, error) {
	stdout := j.console.stdout()
	switch {
	case j.format == alignedFormat, j.format == "" && j.console.outIsTerminal:
		return newAligned(stdout, schema), nil
	case tableio.Format(j.format) == tableio.Parquet:
		return parquetio.NewWriterWith(stdout, schema, j.writeOptions(tableio.Parquet))
	}
	return tableio.NewWriter(stdout, schema, j.writeOptions(tableio.Format(j.format)))
}
