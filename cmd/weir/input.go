package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table/tableio"
)

// standardStream is the path of standard input or output.
const standardStream = "-"

func addInFlag(cmd *cobra.Command, in *[]string) {
	cmd.Flags().StringArrayVar(in, "in", nil, "read `SOURCE=PATH` instead of the source's file: a file, a pattern, a folder, a list with commas, or - for standard input")
}

// loadPipeline loads a pipeline file, and applies the --in flags.
func loadPipeline(path string, in []string) (*pipeline.Pipeline, error) {
	p, err := connectors().Load(path)
	if format := tableio.FormatOf(path); err != nil && format != "" && format != tableio.JSONLines { // JSON is YAML too
		return nil, fmt.Errorf("%s is named as a data file, not a pipeline file: give it to weir query, or to a pipeline's source with --in", path)
	}
	if err != nil {
		return nil, err
	}
	var names, given []string
	for _, s := range p.Sources {
		names = append(names, s.Name)
	}
	for _, flag := range in {
		name, file, _ := strings.Cut(flag, "=")
		switch at := slices.Index(names, name); {
		case file == "":
			return nil, fmt.Errorf("--in %s: want SOURCE=PATH, such as %s=rows.csv", flag, names[0])
		case at < 0:
			return nil, fmt.Errorf("--in: %w", suggest.Missing("source", name, names))
		case slices.Contains(given, name):
			p.Sources[at].MoreFiles = append(p.Sources[at].MoreFiles, splitList(file)...)
		default:
			files := splitList(file)
			p.Sources[at].File, p.Sources[at].MoreFiles, given = files[0], files[1:], append(given, name)
		}
	}
	if first := slices.IndexFunc(p.Sources, isStdin); first >= 0 && slices.ContainsFunc(p.Sources[first+1:], isStdin) {
		return nil, errors.New("only one source can read standard input")
	}
	return p, nil
}

// splitList splits paths at commas, unless the whole names a file or matches one.
func splitList(paths string) []string {
	if found, err := (pipeline.Source{File: paths}).Paths(); err == nil && useOf("", found[0]).info != nil {
		return []string{paths}
	}
	return strings.Split(paths, ",")
}

func isStdin(s pipeline.Source) bool { return s.File == standardStream }

func allDeclared(p *pipeline.Pipeline) bool {
	return !slices.ContainsFunc(p.Sources, func(s pipeline.Source) bool { return s.Options.Schema == nil })
}

// reading returns the settings by which a command opens sources.
func reading(stdin io.Reader, c *console) pipeline.RunConfig {
	return pipeline.RunConfig{Stdin: stdin, OnNote: func(note string) { c.warnf("%s", note) }}
}

// inferColumns gives the sources that declare no columns those of their files.
func inferColumns(cmd *cobra.Command, p *pipeline.Pipeline) error {
	return p.Infer(cmd.Context(), reading(cmd.InOrStdin(), newConsole(cmd, true)))
}
