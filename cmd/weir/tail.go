package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

type tailFlags struct {
	serverFlags
	printing    runFlags
	reader      cluster.ReaderConfig
	stored, ids bool
}

func newTailCommand() *cobra.Command {
	var f tailFlags
	cmd := &cobra.Command{
		Use:   "tail JOB",
		Short: "Print a job's results, from the first on and as they come",
		Long: `Print a job's results, from the first on and as they come.
JOB is the job's name, or the pipeline file that it is named after.`,
		Example: `  weir tail bars
  weir tail bars --final
  weir tail bars --print ` + cluster.Malformed,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.tail(cmd, jobNameOf(args[0])) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.reader.Output, "print", "", "print the stored output `NODE`, NODE.rejected or "+cluster.Malformed+" (default: the first)")
	flags.BoolVar(&f.reader.OnlyNew, "new", false, "skip the results that are stored already")
	flags.BoolVar(&f.stored, "stored", false, "stop after the results that are stored already")
	flags.BoolVar(&f.printing.final, "final", false, "give the last version of each row, without the status column; implies --stored")
	flags.BoolVar(&f.ids, "ids", false, "add each row's id, as the columns _partition and _row")
	flags.StringVar(&f.printing.format, "format", "", "print as `FORMAT`: csv, tsv, jsonl, arrow, arrows, parquet or table (default: table on a terminal, else csv)")
	flags.BoolVar(&f.printing.noFormulaGuard, "no-formula-guard", false, "write CSV text that starts like a formula as it is")
	f.addTo(cmd)
	return cmd
}

func (f *tailFlags) tail(cmd *cobra.Command, name string) error {
	if f.reader.Follow = !f.stored && !f.printing.final; f.reader.OnlyNew && !f.reader.Follow {
		return errors.New("--new cannot go with --stored or --final")
	}
	if err := validateFormat(f.printing.format); err != nil {
		return err
	}
	remote, conn, err := f.open(cmd.Context(), cluster.Config{Name: name, Logger: newLogger(cmd)})
	if err != nil {
		return err
	}
	defer conn.Close()
	reader, err := remote.Reader(cmd.Context(), f.reader)
	if err != nil {
		return err
	}
	defer reader.Close()
	var results table.Reader = reader
	if f.ids {
		if results, err = newIDReader(reader); err != nil {
			return fmt.Errorf("--ids: %w", err)
		}
	}

	out := &output{name: cmp.Or(f.reader.Output, name), path: standardStream, alone: true}
	local := &job{runFlags: f.printing, console: newConsole(cmd, true), outputs: []*output{out}}
	if out.writer, err = local.newWriter(out, results.Schema()); err != nil {
		return err
	}
	defer local.closeOutputs()
	for {
		b, err := results.Read()
		if errors.Is(err, io.EOF) || f.reader.Follow && cmd.Context().Err() != nil { // Ctrl-C is how following ends
			return local.finishOutputs()
		}
		if err == nil {
			err = out.append(b)
		}
		if err != nil {
			return err
		}
	}
}

// idReader adds the rows' ids as columns.
type idReader struct {
	*cluster.Reader
	schema *table.Schema
}

func newIDReader(r *cluster.Reader) (table.Reader, error) {
	fields := append(r.Schema().Fields(), table.Field{Name: "_partition", Type: column.Long}, table.Field{Name: "_row", Type: column.Long})
	schema, err := table.NewSchema(fields...)
	if err == nil {
		schema, err = schema.WithRevision(r.Schema().Revision())
	}
	return idReader{r, schema}, err
}

func (r idReader) Schema() *table.Schema { return r.schema }

func (r idReader) Read() (table.Batch, error) {
	b, err := r.Reader.Read()
	if err != nil {
		return b, err
	}
	partitions, rows := make([]int64, b.Len()), make([]int64, b.Len())
	for i := range rows {
		partitions[i], rows[i] = int64(r.ID().Partition), r.ID().Row+int64(i)
	}
	columns := b.Columns()
	return table.NewBatch(r.schema, append(columns[:len(columns):len(columns)], column.Longs(partitions), column.Longs(rows))...)
}
