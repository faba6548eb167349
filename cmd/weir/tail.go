package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/internal/encoding/atomicfile"
	"github.com/weir/weir/table"
)

type tailFlags struct {
	serverFlags
	printing    runFlags
	reader      cluster.ReaderConfig
	stored, ids bool
	cursor      string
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
  weir tail bars --cursor bars.cursor --format jsonl >> bars.jsonl
  weir tail bars --print ` + cluster.Malformed,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.tail(cmd, f.existing(cmd, args[0])) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.reader.Output, "print", "", "print the stored output `NODE`, NODE.rejected or "+cluster.Malformed+" (default: the first)")
	flags.BoolVar(&f.reader.OnlyNew, "new", false, "skip the results that are stored already")
	flags.BoolVar(&f.stored, "stored", false, "stop after the results that are stored already")
	flags.BoolVar(&f.printing.final, "final", false, "give the last version of each row, without the status column; implies --stored")
	flags.StringVar(&f.cursor, "cursor", "", "keep in `FILE` how far it has printed, and go on from there")
	addAcceptGapFlag(cmd, &f.reader.AcceptGap)
	flags.BoolVar(&f.ids, "ids", false, "add each row's id, as the columns _partition and _row")
	flags.StringVar(&f.printing.format, "format", "", "print as `FORMAT`: csv, tsv, jsonl, arrow, arrows, parquet or table (default: table on a terminal, else csv)")
	flags.BoolVar(&f.printing.noFormulaGuard, "no-formula-guard", false, "write CSV text that starts like a formula as it is")
	f.addTo(cmd)
	return cmd
}

func (f *tailFlags) tail(cmd *cobra.Command, config cluster.Config) error {
	f.reader.Follow = !f.stored && !f.printing.final
	switch {
	case f.reader.OnlyNew && !f.reader.Follow:
		return errors.New("--new cannot go with --stored or --final")
	case f.cursor != "" && (f.printing.final || slices.Contains([]string{"arrow", "parquet"}, f.printing.format)):
		return errors.New("--cursor needs rows that are printed as they come, so it cannot go with --final, arrow or parquet")
	}
	if err := cmp.Or(validateFormat(f.printing.format), f.loadCursor()); err != nil {
		return err
	}
	return f.withConn(cmd, func(opening context.Context, conn *nats.Conn) error {
		remote, err := cluster.Open(opening, conn, config)
		if err != nil {
			return err
		}
		reader, err := remote.Reader(cmd.Context(), f.reader)
		if err != nil {
			return err
		}
		defer reader.Close()
		return f.print(cmd, cmp.Or(f.reader.Output, config.Name), reader)
	})
}

func (f *tailFlags) print(cmd *cobra.Command, name string, reader *cluster.Reader) error {
	empty, err := table.NewBuilder(reader.Schema()).Batch()
	if err == nil && f.ids {
		empty, err = cluster.ID{}.AddTo(empty)
	}
	if err != nil {
		return fmt.Errorf("--ids: %w", err)
	}
	local := &job{runFlags: f.printing, console: newConsole(cmd, true)}
	writer, err := local.destination(&output{name: name, path: standardStream, alone: true})(empty.Schema())
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer writer.Close() //nolint:errcheck // it says only that the output is unfinished
	for {
		if err := f.saveCursor(reader); err != nil {
			return err
		}
		b, err := reader.Read()
		if errors.Is(err, io.EOF) || err != nil && f.reader.Follow && cmd.Context().Err() != nil { // Ctrl-C is how following ends
			return cmp.Or(writer.Finish(), f.saveCursor(reader))
		}
		if err == nil && f.ids {
			b, err = reader.ID().AddTo(b)
		}
		if err == nil {
			err = writer.Append(b)
		}
		if err != nil {
			return err
		}
	}
}

func (f *tailFlags) loadCursor() error {
	text, err := os.ReadFile(f.cursor)
	if f.cursor == "" || errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, &f.reader.After)
	}
	if err != nil {
		return fmt.Errorf("--cursor %s: %w", f.cursor, err)
	}
	return nil
}

// saveCursor comes after the rows are printed, so a kill can repeat the last of them but skip none.
func (f *tailFlags) saveCursor(reader *cluster.Reader) error {
	if f.cursor == "" {
		return nil
	}
	return atomicfile.WriteJSON(f.cursor, reader.Cursor())
}
