package pipeline

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/rank"
	"github.com/weir/weir/reactive"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table/tableio"
	"github.com/weir/weir/timeseries"
)

// Pipeline describes a graph. It may be changed before it is built.
type Pipeline struct {
	// Path is the file that it was loaded from, if any. Errors name it.
	Path    string
	Sources []Source
	// Steps may be in any order that has no cycle.
	Steps []Step
	Sinks []Sink
}

// Source describes a source, and how to read its rows.
type Source struct {
	Name string
	// File is where the rows are: a file, a pattern or a folder, or "-" for standard
	// input. It is empty for a source that is fed otherwise.
	File string
	// MoreFiles are read with File, all in order of name: see [Source.Paths].
	MoreFiles []string
	// SortBy names the columns by which the rows are sorted, stably, before the first
	// is sent. A name may be followed by " desc".
	SortBy []string
	// Kind and Origin are, in place of a file, a key of [Registry.Sources] and its
	// config. [Source.Open] reads an Origin that is an [Opener].
	Kind   string
	Origin any
	// Options say how to read them. Options.Schema holds the declared columns.
	Options   tableio.Options
	BadRows   BadRows
	Config    dag.SourceConfig
	WallClock WallClock
	// Line is where the pipeline file describes the source, or 0.
	Line int
}

// BadRows says what becomes of a row that cannot be read.
type BadRows string

// The values of BadRows.
const (
	BadRowsStop   BadRows = "stop"   // the run fails; the default
	BadRowsReject BadRows = "reject" // it goes to the source's rejected output
)

// Step describes a step.
type Step struct {
	Name string
	// From names its inputs, each NODE, NODE.rejected or a side output. The default
	// is the step listed before it or, for the first, the only source.
	From   []string
	Config operator.Config
	// Line is where the pipeline file describes the step, or 0.
	Line int

	registered string // its key, if the Config's type does not tell
}

// kinds returns the zero config of each kind of step, by its key in the file.
func kinds() map[string]operator.Config {
	return map[string]operator.Config{
		"filter":       operator.Filter{},
		"select":       operator.Select{},
		"events":       operator.Events{},
		"status":       status.Config{},
		"dedup":        status.Dedup{},
		"changelog":    status.Changelog{},
		"merge":        merge.Config{},
		"asof":         merge.AsOf{},
		"lookup":       merge.Lookup{},
		"join":         merge.Join{},
		"windowJoin":   merge.WindowJoin{},
		"union":        merge.Union{},
		"timeseries":   timeseries.Config{},
		"reactive":     reactive.Config{},
		"top":          rank.Top{},
		"crossSection": rank.CrossSection{},
	}
}

// Kind returns the step's key in a pipeline file, such as "timeseries", or the Go
// type of a config that has none.
func (s Step) Kind() string {
	for kind, config := range kinds() {
		if reflect.TypeOf(config) == reflect.TypeOf(s.Config) {
			return kind
		}
	}
	return cmp.Or(s.registered, fmt.Sprintf("%T", s.Config))
}

// Load reads a pipeline file as [Parse] does. A relative File, which is written
// from the pipeline file's folder, is returned as from the working directory.
func Load(path string) (*Pipeline, error) { return Registry{}.Load(path) }

// Parse reads the text of a pipeline file, and fills in each step's From. It
// reports unknown keys, values of the wrong type and wrong wiring, each as an
// [*Error]. What depends on the columns is left to [Pipeline.Build].
func Parse(text []byte) (*Pipeline, error) { return Registry{}.Parse(text) }

// Last returns the name of the step listed last or, if there are no steps, of the
// last source. Its rows are the pipeline's result.
func (p *Pipeline) Last() string {
	switch {
	case len(p.Steps) > 0:
		return p.Steps[len(p.Steps)-1].Name
	case len(p.Sources) > 0:
		return p.Sources[len(p.Sources)-1].Name
	}
	return ""
}
