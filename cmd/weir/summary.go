package main

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
)

// warnOfRejections reports each node's first rejected row as it happens, unless
// the pipeline or a flag already deals with them.
func (j *job) warnOfRejections() {
	handled := map[string]bool{}
	for _, out := range j.outputs {
		handled[out.name] = true
	}
	for _, step := range j.pipeline.Steps {
		for _, from := range step.From {
			handled[from] = true
		}
	}
	for _, n := range j.graph.Nodes() {
		warned := handled[n.Rejected().Name()]
		n.Rejected().Each(func(_ context.Context, b table.Batch) error {
			if !warned {
				warned = true
				reason := b.Columns()[b.Schema().Len()-1].Text(0)
				if j.onReject != nil {
					return j.onReject(reason)
				}
				j.console.warnf("%s rejected a row (see --print %s): %.300s%s", n.Name(), n.Rejected().Name(), reason, j.sortAdvice(n, reason))
			}
			return nil
		})
	}
}

// aboutOrder matches the reasons for which steps reject rows that come too late.
var aboutOrder = regexp.MustCompile(`\b(late|backwards|sealed|older than|is before|behind)\b`)

// sortAdvice names the setting that puts a file in order, if one that lacks it feeds a late row.
func (j *job) sortAdvice(n *dag.Node, reason string) string {
	if !aboutOrder.MatchString(reason) || n.Source() != nil && strings.Contains(reason, "the row is: ") {
		return ""
	}
	feeds := map[string]bool{n.Name(): true}
	for _, reader := range slices.Backward(j.graph.Nodes()) {
		for _, stream := range reader.Inputs() {
			feeds[nodeOf(stream.Name())] = feeds[nodeOf(stream.Name())] || feeds[reader.Name()]
		}
	}
	var unsorted []string
	for _, s := range j.pipeline.Sources {
		if feeds[s.Name] && s.File != "" && !isStdin(s) && len(s.SortBy) == 0 {
			unsorted = append(unsorted, s.Name)
		}
	}
	if unsorted == nil {
		return ""
	}
	return "; if a file is not in order of time, set sortBy on the source " + strings.Join(unsorted, " or ")
}

// summary counts what a run did, without what it loaded from a checkpoint.
type summary struct {
	nodes  []*dag.Node
	before []dag.Stats
}

func startSummary(g *dag.Graph) summary {
	s := summary{nodes: g.Nodes()}
	for _, n := range s.nodes {
		s.before = append(s.before, n.Stats())
	}
	return s
}

func (s summary) print(c *console, inputs []*pipeline.Input) {
	schema := table.MustSchema("node STRING, in LONG, out LONG, rejected LONG, notes STRING")
	lines, columns := table.New(schema), schema.Names()[:4]
	for i, n := range s.nodes {
		now, before := n.Stats(), s.before[i]
		if at := slices.IndexFunc(inputs, func(in *pipeline.Input) bool { return in.Name() == n.Name() }); at >= 0 {
			counts := map[string]int64{"skippedLines": int64(inputs[at].Skipped())}
			maps.Copy(counts, now.Counts)
			now.Counts = counts
		}
		notes := notesOn(now, before)
		if notes != "" {
			columns = schema.Names()
		}
		_ = lines.AppendRow(n.Name(), now.In-before.In, now.Out-before.Out, now.Rejected-before.Rejected, notes)
	}
	schema, _ = schema.Select(columns...)
	shown := table.New(schema)
	_ = table.Copy(shown, table.NewReader(lines))
	_ = table.Print(c.stderr(), shown) // there is nowhere left to report a failure
}

func notesOn(now, before dag.Stats) string {
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(now.Counts)) {
		if n := now.Counts[name] - before.Counts[name]; n > 0 && !strings.HasPrefix(name, term.NullCasts) {
			notes = append(notes, fmt.Sprintf("%s: %d", name, n))
		}
	}
	if now.Held > 0 {
		notes = append(notes, fmt.Sprintf("held: %d", now.Held))
		if now.WaitingFor != "" {
			notes = append(notes, "waiting for "+now.WaitingFor)
		}
	}
	return strings.Join(notes, ", ")
}

// warnOfNullCasts reports the texts that each cast could not read.
func (s summary) warnOfNullCasts(c *console) {
	for i, node := range s.nodes {
		counts := node.Stats().Counts
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			first, found := strings.CutPrefix(name, term.NullCasts+" ")
			if n := counts[name] - s.before[i].Counts[name]; found && n > 0 {
				c.warnf("%s: a cast made null of text that it could not read, in %d of the rows; the first was %s", node.Name(), n, first)
			}
		}
	}
}

func (s summary) checkNoneRejected() error {
	var counts []string
	for i, n := range s.nodes {
		if rejected := n.Stats().Rejected - s.before[i].Rejected; rejected > 0 {
			counts = append(counts, fmt.Sprintf("%d by %s", rejected, n.Name()))
		}
	}
	if counts != nil {
		return fmt.Errorf("--strict: rows were rejected: %s", strings.Join(counts, ", "))
	}
	return nil
}
