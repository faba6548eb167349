package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

const defaultBatchRows = 4096

type runFlags struct {
	in, out, startEmpty   []string
	print, format         string
	compression, timeUnit string
	save, load            string
	batchRows, workers    int
	memory                byteSize

	final, keepOpen, strict, noFormulaGuard, quiet bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run PIPELINE",
		Short: "Run a pipeline file and print its last step",
		Example: `  weir run bars.yaml --final
  weir run bars.yaml --in trades=monday.csv --out bars=bars.parquet --save monday.state
  tail -n +1 -f trades.csv | weir run bars.yaml --in trades=-`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.validate(); err != nil {
				return err
			}
			p, err := loadPipeline(args[0], f.in)
			if err != nil {
				return err
			}
			j := &job{runFlags: f, pipeline: p, stdin: cmd.InOrStdin(), console: newConsole(cmd, f.quiet)}
			return j.execute(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addInFlag(cmd, &f.in)
	flags.StringVar(&f.print, "print", "", "print `NODE`, NODE.rejected, NODE.state or NODE.duplicates (default: the last step)")
	flags.StringArrayVar(&f.out, "out", nil, "write `NODE=PATH` in the format of its extension; .png and .svg are plots")
	flags.StringVar(&f.format, "format", "", "print as `FORMAT`: csv, tsv, jsonl, arrow, arrows, parquet or table (default: table on a terminal, else csv)")
	flags.StringVar(&f.compression, "compression", "", "compress Parquet with `CODEC`: snappy, zstd, gzip or none (default snappy)")
	flags.StringVar(&f.timeUnit, "time-unit", "", "write Parquet's times in `UNIT`: ns, ms, or us, which Spark needs (default ns)")
	flags.BoolVar(&f.final, "final", false, "give the last version of each row, without the status column")
	flags.BoolVar(&f.keepOpen, "keep-open", false, "do not end the input: open windows and held rows stay unsent")
	flags.BoolVar(&f.strict, "strict", false, "fail if any row is rejected")
	flags.StringVar(&f.save, "save", "", "write a checkpoint to `PATH` after the last row; implies --keep-open")
	flags.StringVar(&f.load, "load", "", "start from the checkpoint at `PATH`")
	flags.StringSliceVar(&f.startEmpty, "start-empty", nil, "with --load, start these `NODES` without their state")
	flags.IntVar(&f.batchRows, "batch-rows", defaultBatchRows, "rows read at a time")
	flags.IntVar(&f.workers, "workers", 1, "threads")
	flags.Var(&f.memory, "memory", "fail if the steps hold more than `SIZE`, such as 500MB or 2GiB")
	flags.BoolVar(&f.noFormulaGuard, "no-formula-guard", false, "write CSV text that starts like a formula as it is")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress, no summary and no warnings about the pipeline")
	return cmd
}

func (f *runFlags) validate() error {
	f.keepOpen = f.keepOpen || f.save != ""
	switch {
	case f.batchRows < 1:
		return fmt.Errorf("--batch-rows is %d, but must be at least 1", f.batchRows)
	case f.workers < 1:
		return fmt.Errorf("--workers is %d, but must be at least 1", f.workers)
	case len(f.startEmpty) > 0 && f.load == "":
		return errors.New("--start-empty needs --load")
	}
	return cmp.Or(validateFormat(f.format), oneOf("--compression", f.compression, "snappy", "zstd", "gzip", "none"), oneOf("--time-unit", f.timeUnit, "ns", "us", "ms"))
}

// job is one weir run.
type job struct {
	runFlags
	pipeline *pipeline.Pipeline
	stdin    io.Reader
	console  *console
	// These are for weir query, and may be nil.
	arrange  func(pipeline.Destination) pipeline.Destination // stands before each output
	onReject func(reason string) error                       // ends the run, in place of a warning

	outputs []*output
	runner  *pipeline.Runner
	graph   *dag.Graph
}

func (j *job) execute(ctx context.Context) (err error) {
	if j.outputs, err = j.planOutputs(); err != nil {
		return err
	}
	if err := cmp.Or(j.checkPaths(), checkFiles(j.pipeline)); err != nil {
		return err
	}
	config := reading(j.stdin, j.console)
	config.BatchRows, config.KeepOpen = j.batchRows, j.keepOpen
	config.Graph = dag.Config{Workers: j.workers, MemoryBudget: int64(j.memory), Logger: slog.New(slog.DiscardHandler)}
	if j.runner, err = j.pipeline.Open(ctx, config); err != nil {
		return err
	}
	defer j.runner.Close()
	j.graph = j.runner.Graph()
	if !j.quiet {
		j.console.showWarnings(j.pipeline, j.graph)
	}
	j.warnOfRejections()
	for _, out := range j.outputs {
		if err := j.runner.Write(out.name, j.destination(out)); err != nil {
			return err
		}
	}
	run, err := j.runner.Start()
	if err != nil {
		return err
	}
	if err := j.restore(ctx, run); err != nil {
		return err
	}

	summary := startSummary(j.graph)
	hideProgress := j.console.showProgress(j.runner)
	err = j.runner.Run()
	hideProgress()
	summary.warnOfNullCasts(j.console)
	if !j.quiet && !errors.Is(err, errNobodyReads) {
		summary.print(j.console, j.runner.Inputs())
	}
	if err == nil && j.strict {
		err = summary.checkNoneRejected()
	}
	// Last, so that a run which fails can be repeated from the same checkpoint.
	if err == nil && j.save != "" {
		err = run.SaveFile(ctx, j.save)
	}
	return err
}

func checkFiles(p *pipeline.Pipeline) error {
	for _, s := range p.Sources {
		if s.File == "" && s.Origin == nil {
			return fmt.Errorf("%[1]s: it has no file; give it one in the pipeline, or use --in %[1]s=PATH", s.Name)
		}
	}
	return nil
}

func (j *job) restore(ctx context.Context, run *dag.Run) error {
	if j.load == "" {
		return nil
	}
	err := run.LoadFile(ctx, j.load, j.startEmpty...)
	if mismatch, ok := errors.AsType[*dag.MismatchError](err); ok {
		inferred := func(s pipeline.Source) bool {
			return s.Options.Schema == nil && slices.Contains(mismatch.Nodes, s.Name)
		}
		if slices.ContainsFunc(j.pipeline.Sources, inferred) {
			err = fmt.Errorf("%w\ninferred columns can differ from file to file: to keep the state, declare them as they were", err)
		}
		empty := strings.Join(append(j.startEmpty, mismatch.Nodes...), ",")
		return fmt.Errorf("%w\nto go on without that state, use --start-empty %s", err, empty)
	}
	return err
}
