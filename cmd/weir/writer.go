package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// alignedFormat is the --format for people.
const alignedFormat = "table"

// writer takes the rows of an output. Close without Finish discards a file.
type writer interface {
	table.Appender
	Finish() error
	Close() error
}

func validateFormat(format string) error {
	formats := []string{"csv", "tsv", "jsonl", "arrow", "arrows", "parquet", alignedFormat}
	if format != "" && !slices.Contains(formats, format) {
		return fmt.Errorf("--format is %q; it must be one of %s", format, strings.Join(formats, ", "))
	}
	return nil
}

func (j *job) newWriter(out *output, schema *table.Schema) (w writer, err error) {
	isPlot := painterOf(out.path) != nil
	open := func(schema *table.Schema) (writer, error) {
		switch {
		case isPlot:
			return j.newPlot(out, schema)
		case out.path == standardStream:
			return j.newPrinter(schema)
		}
		return j.newFile(out, schema)
	}
	if schema.StatusIndex() >= 0 && (j.final || isPlot) {
		w, err = newFolder(schema, open)
	} else {
		w, err = open(schema)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", out.name, err)
	}
	return w, nil
}

func (j *job) newPrinter(schema *table.Schema) (writer, error) {
	stdout := j.console.stdout()
	switch {
	case j.format == alignedFormat, j.format == "" && j.console.outIsTerminal:
		return newAligned(stdout, schema), nil
	case tableio.Format(j.format) == tableio.Parquet:
		return parquetio.NewWriter(stdout, schema)
	}
	return tableio.NewWriter(stdout, schema, tableio.WriteOptions{Format: tableio.Format(j.format), NoFormulaGuard: j.noFormulaGuard})
}

func (j *job) newFile(out *output, schema *table.Schema) (writer, error) {
	format := tableio.FormatOf(out.path)
	if j.format != alignedFormat {
		format = cmp.Or(format, tableio.Format(j.format))
	}
	if format == tableio.Parquet {
		return parquetio.Create(out.path, schema)
	}
	return tableio.Create(out.path, schema, tableio.WriteOptions{Format: format, NoFormulaGuard: j.noFormulaGuard})
}
