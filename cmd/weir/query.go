package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/query"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// inFormat is the flag for a source's format, since --format is that of the output.
const inFormat = "in-format"

type queryFlags struct {
	where, selected, metrics []string
	by, sort                 []string
	window, time             string
	limit                    int // or -1
	out, format              string
	reading                  tableio.Options
	readingFlags             *pflag.FlagSet

	describe, printPipeline, noFormulaGuard bool
}

func newQueryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query FILE",
		Short: "Filter, group and sort a data file, with no pipeline file",
		Long: `Filter, group and sort a data file, with no pipeline file. FILE may be - for standard input.
The flags apply in this order: --where, --select, grouping, --describe, --sort, --limit.`,
		Example: `  weir query readings.csv --by sensor --window 5m --metric 'avg(value)'
  weir query trades.csv --where 'size > 100' --by sym --metric 'volume = sum(size)' --sort 'volume desc' --limit 10
  weir query trades.parquet --describe`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("limit") {
				f.limit = -1
			} else if f.limit < 0 {
				return fmt.Errorf("--limit is %d, but must not be negative", f.limit)
			}
			return f.run(cmd, args[0])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.where, "where", nil, "keep the rows for which `CONDITION` is true; may be repeated")
	flags.StringArrayVar(&f.selected, "select", nil, "keep `COLUMNS`, or compute one as 'name = expression'; '*' keeps all; may be repeated")
	flags.StringSliceVar(&f.by, "by", nil, "group by these `COLUMNS`")
	flags.StringVar(&f.window, "window", "", "group by time, into windows of a `LENGTH` such as 5m, or by day, week, month, quarter or year in --zone")
	flags.StringVar(&f.time, "time", "", "the `COLUMN` that --window goes by (default: the only TIMESTAMP)")
	flags.StringArrayVar(&f.metrics, "metric", nil, "compute an `AGGREGATE` for each group, such as 'avg(price)' or 'high = max(price)'; may be repeated (default: count())")
	flags.BoolVar(&f.describe, "describe", false, "give statistics of each column")
	flags.StringSliceVar(&f.sort, "sort", nil, "order by these `COLUMNS`, as in 'volume desc,sym'")
	flags.IntVar(&f.limit, "limit", 0, "give only the first `N` rows")
	flags.StringVar(&f.out, "out", "", "write to `PATH` in the format of its extension; .png and .svg are plots")
	flags.StringVar(&f.format, "format", "", "print as `FORMAT`: csv, tsv, jsonl, arrow, arrows, parquet or table (default: table on a terminal, else csv)")
	flags.BoolVar(&f.noFormulaGuard, "no-formula-guard", false, "write CSV text that starts like a formula as it is")
	flags.BoolVar(&f.printPipeline, "pipeline", false, "print the pipeline file that the query stands for, and run nothing")
	f.readingFlags = readingFlags(&f.reading, inFormat)
	flags.AddFlagSet(f.readingFlags)
	return cmd
}

func (f *queryFlags) run(cmd *cobra.Command, path string) error {
	if err := cmp.Or(validateFormat(f.format), f.checkWindow()); err != nil {
		return err
	}
	if f.window != "" && f.time == "" {
		if err := f.findTime(cmd, path); err != nil {
			return err
		}
	}
	text, err := f.pipelineFile(path)
	if err != nil {
		return err
	}
	if f.printPipeline {
		return printText(cmd, text)
	}
	p, err := pipeline.Parse([]byte(text))
	if err != nil {
		return withoutLine(err)
	}
	if f.hasTop() { // sorting once is quicker, and adds no column
		p.Steps = p.Steps[:len(p.Steps)-1]
	}
	j := &job{pipeline: p, stdin: cmd.InOrStdin(), console: newConsole(cmd, true), arrange: f.arrange}
	j.runFlags = runFlags{format: f.format, batchRows: defaultBatchRows, workers: 1, final: true, quiet: true, noFormulaGuard: f.noFormulaGuard}
	j.onReject = func(reason string) error {
		return fmt.Errorf("a row cannot be grouped, since %s; leave out such rows with --where", reason)
	}
	if f.out != "" {
		j.out = []string{p.Last() + "=" + f.out}
	}
	return withoutLine(j.execute(cmd.Context()))
}

// withoutLine drops the place from a mistake in a pipeline file that the user has not seen.
func withoutLine(err error) error {
	if mistake, ok := errors.AsType[*pipeline.Error](err); ok {
		return mistake.Err
	}
	return err
}

func (f *queryFlags) byCalendar() bool {
	return slices.Contains([]string{"day", "week", "month", "quarter", "year"}, f.window)
}

func (f *queryFlags) checkWindow() error {
	switch length, err := cell.ParseDuration(f.window); {
	case f.window == "" && f.time != "":
		return errors.New("--time needs --window")
	case f.window != "" && !f.byCalendar() && (err != nil || length <= 0):
		return fmt.Errorf("--window is %q; it must be a length such as 90s, 5m or 7d, or day, week, month, quarter or year", f.window)
	}
	return nil
}

// findTime sets --time to the file's only TIMESTAMP column.
func (f *queryFlags) findTime(cmd *cobra.Command, path string) error {
	if info, err := os.Stat(path); path == standardStream || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return errors.New("--window on a pipe needs --time, the column to go by")
	}
	in, err := pipeline.Source{File: path, Options: f.reading}.Open(cmd.Context(), pipeline.RunConfig{})
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // it is only read
	var times []string
	for _, field := range in.Schema().Fields() {
		if field.Type == column.Timestamp {
			times = append(times, field.Name)
		}
	}
	switch len(times) {
	case 0:
		return fmt.Errorf("--window needs a TIMESTAMP column, but the file has (%v): try --time-format, or make one with --select and name it with --time", in.Schema())
	case 1:
		f.time = times[0]
		return nil
	}
	return fmt.Errorf("--window could go by any of %q: choose one with --time", times)
}

var notInName = regexp.MustCompile(`[^\pL\d]+`)

// named reads definitions, and calls one without a name by its words: avg(price) is avg_price.
func named(definitions []string) []expr.Named {
	list := expr.List(definitions...)
	for i, n := range list {
		if n.Name == "" {
			list[i].Name = cmp.Or(strings.Trim(notInName.ReplaceAllString(n.Expr, "_"), "_"), n.Expr)
		}
	}
	return list
}

// arrange applies --describe, --sort and --limit on the way to a destination.
func (f *queryFlags) arrange(to pipeline.Destination) pipeline.Destination {
	finish := func(rows table.Rows) (*table.Table, error) {
		q := query.From(rows)
		if f.describe {
			q = q.Describe()
		}
		switch {
		case len(f.sort) == 0:
		case f.describe:
			q = q.Sort(f.sort...)
		default:
			q = q.Sort(spelledAsIn(rows.Schema(), f.sort)...)
		}
		if f.limit >= 0 {
			q = q.Head(f.limit)
		}
		return q.Table()
	}
	needsAll := f.describe || len(f.sort) > 0
	if !needsAll && f.limit < 0 {
		return to
	}
	return func(schema *table.Schema) (pipeline.Writer, error) {
		a := &arranger{rows: table.New(schema), finish: finish, enough: f.limit}
		if needsAll {
			a.enough = -1
		}
		empty, err := finish(a.rows)
		if err == nil {
			a.Writer, err = to(empty.Schema())
		}
		return a, err
	}
}

// spelledAsIn gives the terms of an order the letter case of a schema's columns, as the steps' names get.
func spelledAsIn(schema *table.Schema, terms []string) []string {
	terms = slices.Clone(terms)
	for i, term := range terms {
		name, descending := order.Split(term)
		if at, err := colname.Bind([]string{name}, schema.Names()); err == nil && schema.Index(term) < 0 {
			terms[i] = schema.Field(at[0]).Name
			if descending {
				terms[i] += " desc"
			}
		}
	}
	return terms
}

// An arranger holds rows, and writes the result of a query on them.
type arranger struct {
	pipeline.Writer
	rows   *table.Table
	finish func(table.Rows) (*table.Table, error)
	enough int // so many rows decide the result; -1 if only all do
}

func (a *arranger) Append(b table.Batch) error {
	if err := a.rows.Append(b); err != nil || a.enough < 0 || a.rows.Len() < a.enough {
		return err
	}
	return cmp.Or(a.Finish(), errNobodyReads)
}

func (a *arranger) Finish() error {
	result, err := a.finish(a.rows)
	if err == nil {
		err = table.Copy(a.Writer, table.NewReader(result))
	}
	if err != nil {
		return err
	}
	return a.Writer.Finish()
}
