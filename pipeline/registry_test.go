package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// days is a map of lists, or the name of a file.
type days struct {
	file  string
	spans map[string][]string
}

func (d *days) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&d.file) == nil {
		return nil
	}
	return unmarshal(&d.spans)
}

type login struct{ User string }

// allTypes is a step with a setting of each type.
type allTypes struct {
	operator.Filter `pipeline:"-"`
	login
	Share   float64
	Port    uint16
	Between [2]time.Duration
	Waits   []time.Duration
	Fill    map[string]string
	Except  days `pipeline:",path"`
	Address netip.Addr
	Limit   *int
	CA      []string `pipeline:"tlsCA,path"`
	Next    *allTypes
	Logger  *slog.Logger
}

func parseAllTypes(settings string) (allTypes, error) {
	registry := pipeline.Registry{Steps: map[string]operator.Config{"all": allTypes{Port: 80}}}
	p, err := registry.Parse([]byte(feed + "  - {name: s, all: " + settings + "}"))
	if err != nil {
		return allTypes{}, err
	}
	return p.Steps[0].Config.(allTypes), nil
}

func TestSettingsOfEveryType(t *testing.T) {
	got, err := parseAllTypes(`{user: me, share: 1e-3, between: [-1s, 1d], waits: 5s, fill: {open: close, volume: 0},
	  except: {2026-11-26: [], 2026-11-27: [09:30-13:00]}, address: 127.0.0.1, limit: 0}`)
	require.NoError(t, err)
	require.Equal(t, allTypes{
		login: login{"me"}, Share: 0.001, Port: 80, Between: [2]time.Duration{-time.Second, 24 * time.Hour}, Waits: []time.Duration{5 * time.Second},
		Fill: map[string]string{"open": "close", "volume": "0"}, Address: netip.MustParseAddr("127.0.0.1"), Limit: new(0),
		Except: days{spans: map[string][]string{"2026-11-26": nil, "2026-11-27": {"09:30-13:00"}}},
	}, got)

	for settings, want := range map[string]string{
		"{share: half}":       `line 4: s: all: share: want a number, not "half"`,
		"{port: 70000}":       "port: 70000 is out of range",
		"{between: 1s}":       "between: want a list of 2, not of 1",
		"{waits: [1s, soon]}": `waits: invalid duration "soon"`,
		"{fill: {open: [a]}}": "fill: open: want a single value, not a list",
		"{except: [a]}":       "line 4: s: all: except: want a map, not a list",
		"{address: here}":     "address: ParseAddr",
		"{logger: x}":         `unknown key "logger"`,
		"{where: x}":          `unknown key "where"`,
	} {
		_, err := parseAllTypes(settings)
		require.ErrorContains(t, err, want)
	}
}

func TestPathsStartAtThePipelineFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "p.yaml")
	require.NoError(t, os.WriteFile(path, []byte(feed+"  - {name: s, all: {except: days.csv, tlsCA: [a.pem]}}"), 0o600))
	p, err := pipeline.Registry{Steps: map[string]operator.Config{"all": &allTypes{}}}.Load(path)
	require.NoError(t, err)
	require.Equal(t, "all", p.Steps[0].Kind())
	require.Equal(t, &allTypes{Except: days{file: filepath.Join(folder, "days.csv")}, CA: []string{filepath.Join(folder, "a.pem")}}, p.Steps[0].Config)
}

func TestARegisteredConfigGivesDefaultsAndStaysAsItIs(t *testing.T) {
	registered := &timeseries.Config{Time: "t", Key: []string{"k"}}
	p, err := pipeline.Registry{Steps: map[string]operator.Config{"timeseries": registered}}.Parse([]byte(feed + "  - {name: s, timeseries: {key: x}}"))
	require.NoError(t, err)
	require.Equal(t, &timeseries.Config{Time: "t", Key: []string{"x"}}, p.Steps[0].Config)
	require.Equal(t, []string{"k"}, registered.Key)
}

func TestWrongRegistrations(t *testing.T) {
	for want, registry := range map[string]pipeline.Registry{
		`step "mine" has a nil config`:     {Steps: map[string]operator.Config{"mine": nil}},
		`step "from" is named like a key`:  {Steps: map[string]operator.Config{"from": operator.Filter{}}},
		`source "zone" is named like a`:    {Sources: map[string]any{"zone": ""}},
		`sink "mine" is a func(), which a`: {Sinks: map[string]any{"mine": func() {}}},
	} {
		_, err := registry.Parse([]byte(feed))
		require.ErrorContains(t, err, want)
	}
}

// countTo is a source of the numbers from 1.
type countTo int

func (n countTo) Open(context.Context, tableio.Options) (table.Reader, error) {
	if n < 0 {
		return nil, errors.New("it counts only up")
	}
	rows := table.New(table.MustSchema("N LONG"))
	for i := range int(n) {
		if err := rows.AppendRow(i + 1); err != nil {
			return nil, err
		}
	}
	return table.NewReader(rows), nil
}

func TestRegisteredSources(t *testing.T) {
	registry := pipeline.Registry{Sources: map[string]any{"countTo": countTo(0), "queue": login{}}}
	run := func(source string) ([]int64, error) {
		p, err := registry.Parse([]byte("sources: {feed: " + source + "}\nsteps: [{name: s, select: {twice: 2 * n}}]"))
		if err != nil {
			return nil, err
		}
		r, err := p.Open(t.Context(), pipeline.RunConfig{})
		if err != nil {
			return nil, err
		}
		defer r.Close()
		require.Nil(t, p.Sources[0].Options.Schema)
		last, _ := r.Graph().Node(p.Last())
		rows := last.Table()
		require.NoError(t, r.Run())
		require.ErrorContains(t, r.Run(), "open it again")
		return table.Values[int64](rows, "twice")
	}
	got, err := run("{countTo: 3}")
	require.NoError(t, err)
	require.Equal(t, []int64{2, 4, 6}, got)
	for source, want := range map[string]string{
		"{countTo: -1}":             "feed: it counts only up",
		"{countTo: 1, file: a.csv}": "it has both file and countTo",
		"{countTo: 1, queue: {}}":   "the source already has countTo",
		"{queue: {user: me}}":       "a queue source cannot be read from start to end",
		"{}":                        "its columns are not declared",
	} {
		_, err := run(source)
		require.ErrorContains(t, err, want)
	}
}

func TestTablesLoadFirst(t *testing.T) {
	g, err := parse(t, `sources:
  a: &k {columns: {k: LONG}}
  inner: *k
  outer: *k
  b: *k
steps:
  - {name: named, from: [outer, inner], lookup: {key: k}}
  - {name: both, from: [a, named], lookup: {key: k}}
`).Build(dag.Config{})
	require.NoError(t, err)
	var got [][]string
	for _, sources := range pipeline.ReadOrder(g) {
		var names []string
		for _, s := range sources {
			names = append(names, s.Name())
		}
		got = append(got, names)
	}
	require.Equal(t, [][]string{{"inner"}, {"outer"}, {"a", "b"}}, got)
}
