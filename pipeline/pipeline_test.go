package pipeline_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// feed is the first three lines of a file.
const feed = `sources:
  feed: {columns: {k: SYMBOL, t: TIMESTAMP, x: DOUBLE}}
steps:
`

const everything = `sources:
  a: &like
    file: a.csv
    columns: {t: TIMESTAMP, k: symbol, x: DOUBLE, flag: SYMBOL}
    zone: Europe/Paris
    noHeader: yes
    badRows: reject
    watermark: {time: t, delay: 5s}
  b:
    file: b.csv
    <<: *like
    statusColumn: flag
    rowKey: k
    time: t
    ttl: 1d12h
steps:
  - name: joined
    from: [windows, once]
    lookup: {key: k}
  - {name: once, from: a, dedup: {key: [k, t]}}
  - name: both
    from: [once, once.duplicates]
    merge: {using: t, ties: arrival, maxBuffered: 1_000}
  - name: smooth
    reactive:
      metrics: {z: "msum(x, 3)", a: z * 2}
  - name: windows
    timeseries: {time: t, key: k, size: 7d, fill: 0, metrics: [n = count(), {top: max(z)}]}
  - {name: few, from: b, select: {x: , k: k, one: 1}}
  - name: positive
    filter: x > 0
  - name: changes
    changelog:
`

func parse(t *testing.T, text string) *pipeline.Pipeline {
	t.Helper()
	p, err := pipeline.Parse([]byte(text))
	require.NoError(t, err)
	return p
}

func TestTheFileGivesTypedConfigs(t *testing.T) {
	p := parse(t, everything)
	require.Equal(t, []pipeline.Step{
		{Name: "joined", From: []string{"windows", "once"}, Config: merge.Lookup{Key: []string{"k"}}, Line: 17},
		{Name: "once", From: []string{"a"}, Config: status.Dedup{Key: []string{"k", "t"}}, Line: 20},
		{Name: "both", From: []string{"once", "once.duplicates"}, Config: merge.Config{Using: "t", Ties: merge.TiesArrival, MaxBuffered: 1000}, Line: 21},
		{Name: "smooth", From: []string{"both"}, Config: reactive.Config{Metrics: expr.List("z = msum(x, 3)", "a = z * 2")}, Line: 24},
		{Name: "windows", From: []string{"smooth"}, Config: timeseries.Config{
			Time: "t", Key: []string{"k"}, Size: 7 * 24 * time.Hour, Fill: timeseries.FillWith(0), Metrics: expr.List("n = count()", "top = max(z)"),
		}, Line: 27},
		{Name: "few", From: []string{"b"}, Config: operator.Select{Columns: expr.List("x", "k", "one = 1")}, Line: 29},
		{Name: "positive", From: []string{"few"}, Config: operator.Filter{Where: "x > 0"}, Line: 30},
		{Name: "changes", From: []string{"positive"}, Config: status.Changelog{}, Line: 32},
	}, p.Steps)

	b := p.Sources[1]
	require.True(t, table.MustSchema("t TIMESTAMP, k SYMBOL, x DOUBLE, flag SYMBOL").Equal(b.Options.Schema))
	require.Equal(t, pipeline.Source{
		Name: "b", File: "b.csv", BadRows: pipeline.BadRowsReject, Line: 9,
		Options: tableio.Options{Schema: b.Options.Schema, Zone: "Europe/Paris", NoHeader: true},
		Config: dag.SourceConfig{
			StatusColumn: "flag", RowKey: []string{"k"}, Time: "t", TTL: 36 * time.Hour,
			Watermark: dag.WatermarkConfig{Time: "t", Delay: 5 * time.Second},
		},
	}, b)
}

func TestEachBuildIsANewGraphInAnOrderThatWorks(t *testing.T) {
	p := parse(t, everything)
	for range 2 {
		g, err := p.Build(dag.Config{})
		require.NoError(t, err)
		var names []string
		for _, n := range g.Nodes() {
			names = append(names, n.Name())
		}
		require.Equal(t, strings.Fields("a b once both smooth windows joined few positive changes"), names)
		run, err := g.Start(t.Context())
		require.NoError(t, err)
		run.Close()
	}
	require.Equal(t, "changes", p.Last())
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(everything, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{windows, "\ufeff" + windows, utf16, everything + "---\n"} {
		require.Equal(t, parse(t, everything).Steps, parse(t, text).Steps)
	}
}

func TestLoadFindsFilesFromThePipelineFile(t *testing.T) {
	folder, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "b.csv")
	path := filepath.Join(folder, "p.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "sources: {a: {file: a.csv}, b: {file: %q}, c: {file: '-'}, d: }", elsewhere), 0o644))
	p, err := pipeline.Load(path)
	require.NoError(t, err)
	for i, want := range []string{filepath.Join(folder, "a.csv"), elsewhere, "-", ""} {
		require.Equal(t, want, p.Sources[i].File)
	}
	_, err = p.Build(dag.Config{})
	require.ErrorContains(t, err, path+": line 1: a: its columns are not declared")
}

func aliasBomb() string {
	text := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 25; i++ {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return text
}

func mistakes() []struct{ text, want string } {
	return []struct{ text, want string }{
		{"", "it is empty"},
		{"a,b\n1,2\n", "line 1: want a map with the keys sources and steps"},
		{"steps: []", "there are no sources"},
		{"source: {}", `line 1: unknown key "source" (did you mean "sources"?)`},
		{"sources: [a]", "line 1: sources: want a map from names to settings, not a list"},
		{"sources: {a: a.csv}", `line 1: a: want a map of settings, not "a.csv"`},
		{"sources: {a: {schema: {x: LONG}}}", `a: unknown key "schema"`},
		{"sources: {a: {columns: {x: DUBLE}}}", `a: columns: x: `},
		{"sources: {a: {columns: {}}}", `a: columns: `},
		{"sources: {a: {columns: [x]}}", `a: columns: want a map from names to types`},
		{"sources: {a: {epoch: days}}", `line 1: a: epoch is "days"`},
		{"sources: {a: {badRows: skip}}", `a: badRows is "skip"; it must be stop or reject`},
		{"sources: {a: {watermark: {dealy: 1s}}}", `a: watermark: unknown key "dealy" (did you mean "delay"?)`},
		{"sources: {a: {columns: {x: LONG}, statusColumn: y}}", `line 1: a: `},
		{"sources: {a: , b: }\nsteps: [{name: s, changelog: }]", "line 2: s: there are several sources, so the first step needs from"},
		{"sources:\n\ta:", "line 2: this is not valid YAML"},
		{"sources: {a: {file: caf\xe9.csv}}", "save it as UTF-8"},
		{feed + "---\nsources:", "line 5: a second YAML document"},
		{feed + "- name: s\n  select: [k, x, volume]", `no column "volume" (there are: k, t, x)`},
		{feed + "- name: s\n  reactive: {filter: x > 0, history: 0}", "line 5: s: reactive: history: it must be more than 0, or be left out"},
		{feed + "- name: s\n  status: {key: k, time: t, ttl: 0s}", "line 5: s: status: ttl: it must be more than 0"},
		{feed + "- name: s\n  timeseries: {size: 0s, metrics: {n: count()}}", "line 5: s: timeseries: size: it must be more than 0"},
		{feed + "- {name: s, from: [feed, feed.state], lookup: {key: k}}", "line 4: s: from: a step cannot read feed.state: write feed,"},
		{feed + "- filter: x > 0", "line 4: step: it needs a name"},
		{feed + "- name: s", "line 4: s: it needs one of asof, changelog,"},
		{feed + "- name: s\n  filter: x > 0\n  select: x", "line 6: s: select: the step is already a filter"},
		{feed + "- name: s\n  filter: x > 0\n  filter: x < 5", "line 6: s: filter: it is given twice; the first is on line 5"},
		{feed + "- name: s\n  timeserie: {}", `line 5: s: unknown key "timeserie" (did you mean "timeseries"?)`},
		{feed + "- name: s\n  timeseries:\n    size: 60", "line 6: s: timeseries: size: "},
		{feed + "- name: s\n  timeseries: {size: }", "size: want a duration such as 90s or 7d, but nothing is given"},
		{feed + "- name: s\n  timeseries: {size: 0s}", "size: it must be more than 0, or be left out"},
		{feed + "- name: s\n  timeseries: {gap: 0s}", "gap: it must be more than 0"},
		{feed + "- name: s\n  status: {key: x, ttl: 0s}", "ttl: it must be more than 0"},
		{feed + "- name: s\n  select: {y: x ?? 0}", "question mark"},
		{feed + "- name: s\n  timeseries: {resend: often}", `resend: want true or false, not "often"`},
		{feed + "- name: s\n  timeseries: {time: [t]}", "time: want a single value, not a list"},
		{feed + "- name: s\n  timeseries: {key: {k: 1}}", "key: want a name or a list of names, not a map"},
		{feed + "- name: s\n  timeseries: {aggregates: {}}", `unknown key "aggregates"`},
		{feed + "- name: s\n  rank: {n: 2}", `unknown key "rank" (there are: asof, changelog, crossSection, `},
		{feed + "- name: s\n  reactive: {history: 1.5}", `history: want a whole number, not "1.5"`},
		{feed + "- name: s\n  reactive:\n    metrics: {y: msum(x, 3)}", `line 6: "msum(x" has no closing parenthesis; between { } or [ ] a comma ends a YAML value, so put the whole value in quotes`},
		{feed + "- name: s\n  select: [y = pow(x, 3)]", "put the whole value in quotes"},
		{feed + "- name: s\n  filter: x > 0 ? true : false", "line 5: this is not valid YAML"},
		{feed + "- name: s\n  filter: ! isNull(x)", `line 5: YAML takes a "!"`},
		{feed + "- name: s\r\n  select: {é: x, y: !isNull(x) }", `line 5: YAML takes a "!"`},
		{feed + "- {name: feed, changelog: }", "line 4: feed: another source or step has this name"},
		{feed + "- {name: 5m, changelog: }", `line 4: 5m: "5m" is not a valid name`},
		{feed + "- {name: s, from: fed, changelog: }", `line 4: s: from: no source or step "fed" (did you mean "feed"?)`},
		{feed + "- {name: s, from: feed.rejects, changelog: }", `line 4: s: from: no output "feed.rejects" (did you mean "feed.rejected"?)`},
		{feed + "- {name: s, from: u, changelog: }\n- {name: u, changelog: }", "line 4: the steps form a cycle: s reads u reads s"},

		{strings.Repeat("# padding\n", 110_000), "over 1048576 bytes"},
		{feed + strings.Repeat("- x\n", 1000), "it has 1001 sources and steps, and the limit is 1000"},
		{feed + "- {name: s, merge: , from: [" + strings.Repeat("feed,", 10_001) + "]}", "10001 inputs in all"},
		{aliasBomb(), "with its aliases written out"},
		{"sources: &again {a: *again}", "with its aliases written out"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "levels deep"},
	}
}

func build(text []byte) (*dag.Graph, error) {
	p, err := pipeline.Parse(text)
	if err != nil {
		return nil, err
	}
	return p.Build(dag.Config{})
}

func TestMistakesAreExplainedOnce(t *testing.T) {
	for _, m := range mistakes() {
		_, err := build([]byte(m.text))
		require.ErrorContains(t, err, m.want, "%.300s", m.text)
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	for _, steps := range []string{
		"- {name: a, status: {kee: k}}\n- {name: b, select: k}\n- {name: c, status: {ttl: soon}}",
		"- {name: a, filter: y > 0}\n- {name: b, select: z}\n- {name: c, from: feed, select: z}",
	} {
		_, err := build([]byte(feed + steps))
		require.Regexp(t, `^line 4: a: .*\nline 6: c: .*$`, err)
		first, ok := errors.AsType[*pipeline.Error](err)
		require.True(t, ok)
		require.Equal(t, 4, first.Line)
	}
}

// A pipeline that builds must also start and finish; one that does not must say why.
func FuzzPipelineFile(f *testing.F) {
	f.Add([]byte(everything))
	for _, m := range mistakes() {
		if len(m.text) < 2000 {
			f.Add([]byte(m.text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		g, err := build(text)
		if err != nil {
			require.ErrorAs(t, err, new(*pipeline.Error))
			require.NotContains(t, err.Error(), "panic at ")
			return
		}
		run, err := g.Start(t.Context())
		require.NoError(t, err)
		defer run.Close()
		require.NoError(t, run.Finish(t.Context()))
	})
}

func TestWithinZeroIsALimit(t *testing.T) {
	p := parse(t, feed+"- {name: s, from: [feed, feed], asof: {time: t, within: 0s, retain: 0s}}")
	require.Equal(t, merge.AsOf{Time: "t", Within: merge.SameTime}, p.Steps[0].Config)
}
