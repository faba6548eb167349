package main

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func newSchemaCommand() *cobra.Command {
	var options tableio.Options
	cmd := &cobra.Command{
		Use:   "schema FILE",
		Short: "Print the columns of a data file, as a pipeline file declares them",
		Long: `Print the columns of a data file, as a pipeline file declares them.
FILE may be - for standard input. The flags are a source's settings.`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			source := pipeline.Source{File: args[0], Options: options}
			in, err := source.Open(cmd.Context(), reading(cmd.InOrStdin(), newConsole(cmd, true)))
			if err != nil {
				return err
			}
			defer in.Close() //nolint:errcheck // it is only read
			text, err := columnsBlock(in.Schema())
			if err != nil {
				return err
			}
			return printText(cmd, text)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Format), "format", "", "csv, tsv, jsonl, arrow, arrows or parquet")
	flags.StringVar(&options.Encoding, "encoding", "", "the character set, such as windows-1252")
	flags.StringVar(&options.Delimiter, "delimiter", "", "the character between cells, or tab")
	flags.IntVar(&options.HeaderLine, "header-line", 0, "the line of the header, from 1")
	flags.BoolVar(&options.NoHeader, "no-header", false, "the file starts with its data")
	flags.StringVar((*string)(&options.Decimal), "decimal", "", "the decimal mark: point or comma")
	flags.StringVar(&options.Zone, "zone", "", "the zone of times that name none")
	flags.StringVar(&options.TimeFormat, "time-format", "", "the spelling of times, such as '%d/%m/%y %H:%M'")
	flags.StringVar((*string)(&options.DateOrder), "date-order", "", "dayFirst or monthFirst")
	return cmd
}

var plainName = regexp.MustCompile(`^[\pL\d_ ]+$`)

func columnsBlock(schema *table.Schema) (string, error) {
	columns := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range schema.Fields() {
		var name, kind yaml.Node
		if name.SetString(f.Name); !plainName.MatchString(f.Name) {
			name.Style = yaml.DoubleQuotedStyle
		}
		kind.SetString(f.Type.String())
		columns.Content = append(columns.Content, &name, &kind)
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]*yaml.Node{"columns": columns}), encoder.Close())
	return text.String(), err
}
