package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
FILE may be a pattern, a folder, or - for standard input. The flags are a source's settings.
It then reads the rows, and warns of the first at which weir run would stop.`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			return printSchema(cmd, pipeline.Source{File: args[0], Options: options})
		},
	}
	cmd.Flags().AddFlagSet(readingFlags(&options, "format"))
	return cmd
}

// readingFlags returns a source's settings, given the name of the flag for its format.
// Each of the others is named after its key in a pipeline file.
func readingFlags(options *tableio.Options, format string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar((*string)(&options.Format), format, "", "csv, tsv, jsonl, arrow, arrows, parquet or debezium")
	flags.StringVar(&options.Encoding, "encoding", "", "the character set, such as windows-1252")
	flags.StringVar(&options.Delimiter, "delimiter", "", "the character between cells, tab, or spaces")
	flags.IntVar(&options.HeaderLine, "header-line", 0, "the line of the header, from 1")
	flags.BoolVar(&options.NoHeader, "no-header", false, "the file starts with its data")
	flags.StringVar((*string)(&options.Decimal), "decimal", "", "the decimal mark: point or comma")
	flags.StringVar(&options.Zone, "zone", "", "the zone of times that name none")
	flags.StringVar(&options.TimeFormat, "time-format", "", "the spelling of times, such as '%d/%m/%y %H:%M'")
	flags.StringVar((*string)(&options.DateOrder), "date-order", "", "dayFirst or monthFirst")
	flags.StringVar((*string)(&options.ClockChange), "clock-change", "", "earlier, later or inOrder")
	flags.StringVar((*string)(&options.Quote), "quote", "", "none, if a quote is text like any other")
	flags.StringVar(&options.Comment, "comment", "", "the mark that starts a line to skip")
	flags.StringVar((*string)(&options.ExtraCells), "extra-cells", "", "ignore, to leave out cells beyond the header")
	flags.StringSliceVar(&options.Nulls, "nulls", nil, "more words for null")
	flags.StringVar(&options.Rows, "rows", "", "the path of the JSON array that holds the rows")
	flags.BoolVar(&options.Flatten, "flatten", false, "give nested fields columns of their own")
	return flags
}

// pipePatience is how long the rows of a pipe, which may never end, are checked for.
const pipePatience = time.Second

func printSchema(cmd *cobra.Command, source pipeline.Source) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	c := newConsole(cmd, true)
	in, err := source.Open(ctx, reading(cmd.InOrStdin(), c))
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // it is only read
	fields := in.Schema().Fields()
	if source.Options.Format == tableio.Debezium {
		fields = fields[:len(fields)-1] // the status column is not declared
	}
	text, err := columnsBlock(fields)
	if err := cmp.Or(err, printText(cmd, text)); err != nil {
		return err
	}
	if in.Live() {
		defer time.AfterFunc(pipePatience, stop).Stop()
	}
	for err == nil && ctx.Err() == nil {
		_, err = in.Read()
	}
	if ctx.Err() == nil && !errors.Is(err, io.EOF) {
		c.warnf("weir run would stop at %v", err)
	}
	return cmd.Context().Err()
}

var plainName = regexp.MustCompile(`^[\pL\d_ ]+$`)

func columnsBlock(fields []table.Field) (string, error) {
	columns := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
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
