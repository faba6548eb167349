package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/service"
)

func newJobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "job",
		Short: "List, inspect, upgrade and delete a cluster's jobs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newJobListCommand(), newJobStatusCommand(), newJobUpgradeCommand(), newJobDeleteCommand())
	return cmd
}

// printColumns prints lines whose cells are separated by tabs, aligned.
func printColumns(cmd *cobra.Command, lines []string) error {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(lines, "\n"))
	if err := w.Flush(); err != nil {
		return err
	}
	return printText(cmd, printable(text.String()))
}

const settingsHeading = "JOB\tKEY\tPARTITIONS\tREPLICAS\tMAX AGE"

func settingsLine(job cluster.Config) string {
	age := "-"
	if job.MaxAge > 0 {
		age = job.MaxAge.String()
	}
	return fmt.Sprintf("%s\t%s\t%d\t%d\t%s", job.Name, cmp.Or(strings.Join(job.Key, ","), "-"), job.Partitions, job.Replicas, age)
}

func newJobListCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the jobs with their settings",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.withConn(cmd, func(ctx context.Context, conn *nats.Conn) error {
				jobs, err := cluster.List(ctx, conn, f.domain)
				if err != nil {
					return err
				}
				lines := []string{settingsHeading}
				for _, job := range jobs {
					lines = append(lines, settingsLine(job))
				}
				return printColumns(cmd, lines)
			})
		},
	}
	f.addTo(cmd)
	return cmd
}

func newJobStatusCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "status JOB",
		Short: "Show a job's owners, lag and rejections, even with no worker up",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.withConn(cmd, func(ctx context.Context, conn *nats.Conn) error {
				job, err := cluster.Open(ctx, conn, f.existing(cmd, args[0]))
				if err != nil {
					return err
				}
				status, err := job.Status(ctx)
				if err != nil {
					return err
				}
				return printColumns(cmd, statusLines(job.Config(), status))
			})
		},
	}
	f.addTo(cmd)
	return cmd
}

func statusLines(job cluster.Config, status cluster.Status) []string {
	lines := []string{settingsHeading + "\tUPGRADES", fmt.Sprint(settingsLine(job), "\t", status.Revision), "", "PARTITION\tOWNER\tLAG\tREJECTED\tINPUT"}
	totals := map[string]int64{}
	for i, p := range status.Partitions {
		rejected, input := int64(0), "open"
		for output, rows := range p.Rows {
			totals[output] += rows
			if strings.HasSuffix(output, ".rejected") {
				rejected += rows
			}
		}
		if p.Ended {
			input = "ended"
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%d\t%d\t%s", i, cmp.Or(p.Owner, "-"), p.Lag, rejected, input))
	}
	if len(status.Outputs) == 0 {
		return append(lines, "", "No worker has run yet.")
	}
	lines = append(lines, "", "OUTPUT\tROWS")
	for _, output := range slices.Sorted(maps.Keys(totals)) {
		if totals[output] > 0 || slices.Contains(status.Outputs, output) && !strings.HasSuffix(output, ".rejected") {
			lines = append(lines, fmt.Sprint(output, "\t", totals[output]))
		}
	}
	return lines
}

func newJobUpgradeCommand() *cobra.Command {
	var f serverFlags
	var config service.Config
	cmd := &cobra.Command{
		Use:   "upgrade PIPELINE",
		Short: "Change a job's pipeline, keeping its state, subjects and row ids",
		Long: `Change a job's pipeline, keeping its state, subjects and row ids. Workers that are
running read their pipeline file again, and exit if it is not this pipeline.`,
		Example: "  weir job upgrade bars.yaml --rebuild signals",
		Args:    oneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := loadPipeline(args[0], nil)
			if err != nil {
				return err
			}
			return f.withConn(cmd, func(ctx context.Context, conn *nats.Conn) error {
				config.Conn, config.Job.Domain, config.Logger = conn, f.domain, newLogger(cmd)
				job, changed, err := service.Upgrade(ctx, p, config)
				if err != nil {
					return withMismatchHint(err, config.Upgrade)
				}
				outcome := "runs this pipeline already"
				if changed {
					outcome = "has been upgraded"
				}
				return printText(cmd, fmt.Sprintln("job", job.Config().Name, outcome))
			})
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&config.Job.Name, "job", "", "the job's `NAME` (default: the pipeline file's, without its extension)")
	addOutputFlag(cmd, &config.Outputs)
	addUpgradeFlags(cmd, &config.Upgrade)
	f.addTo(cmd)
	return cmd
}

func newJobDeleteCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "delete JOB",
		Short: "Delete a job for good, with its input, results and checkpoints",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.withConn(cmd, func(_ context.Context, conn *nats.Conn) error {
				job := cluster.Config{Name: args[0], Domain: f.domain, Logger: newLogger(cmd)}
				if err := cluster.Delete(cmd.Context(), conn, job); err != nil { // two thousand streams can take minutes
					return err
				}
				return printText(cmd, fmt.Sprintln("job", job.Name, "has been deleted"))
			})
		},
	}
	f.addTo(cmd)
	return cmd
}
