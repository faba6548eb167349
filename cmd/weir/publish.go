package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/service"
)

type publishFlags struct {
	jobFlags
	in        []string
	batchRows int
	publish   service.PublishConfig
}

func newPublishCommand() *cobra.Command {
	var f publishFlags
	cmd := &cobra.Command{
		Use:   "publish PIPELINE",
		Short: "Send the rows of a pipeline's sources to a job",
		Long: `Send the rows of a pipeline's sources to a job: of those named with --in, or else
of all that have a file. Running it again sends the rows again.`,
		Example: `  weir publish bars.yaml --key sym --end
  tail -n +1 -f trades.csv | weir publish bars.yaml --in trades=- --heartbeat 10s`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.execute(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addInFlag(cmd, &f.in)
	flags.BoolVar(&f.publish.End, "end", false, "then end those sources for good, so that open windows and held rows come out")
	flags.BoolVar(&f.publish.Wait, "wait", false, "then wait until the workers have stored the results")
	addDurationFlag(cmd, &f.publish.Heartbeat, "heartbeat", "while a pipe is open, advance its source's time by the wall clock every `DURATION`")
	flags.IntVar(&f.batchRows, "batch-rows", 1<<16, "rows read at a time")
	f.addTo(cmd)
	return cmd
}

func (f *publishFlags) execute(cmd *cobra.Command, path string) error {
	if f.batchRows < 1 {
		return fmt.Errorf("--batch-rows is %d, but must be at least 1", f.batchRows)
	}
	p, err := loadPipeline(path, f.in)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(p.Sources, func(s pipeline.Source) bool { return s.File != "" }) {
		return fmt.Errorf("no source has a file; use --in %s=PATH", p.Sources[0].Name)
	}
	config, console := f.publish, newConsole(cmd, true)
	config.Job, config.Reading = f.job(cmd), reading(cmd.InOrStdin(), console)
	config.Reading.BatchRows = f.batchRows
	for _, flag := range f.in {
		name, _, _ := strings.Cut(flag, "=")
		config.Sources = append(config.Sources, name)
	}
	config.Conn, err = f.connect(config.Job.Logger)
	if err != nil {
		return err
	}
	defer config.Conn.Close()
	published, err := service.Publish(cmd.Context(), p, config)
	for _, s := range p.Sources {
		if rows, sent := published[s.Name]; sent {
			console.warnf("%s: %d rows published", s.Name, rows)
		}
	}
	return withCreationHint(err)
}
