package pipeline

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Sink describes where a service sends an output. A [Runner] ignores it.
type Sink struct {
	// Name is what its progress is kept under. In a file it defaults to FROM_KIND.
	Name string
	// From is NODE, NODE.rejected or a side output. In a file it defaults to the last step.
	From string
	// Every is how long rows are collected before they are made durable together.
	Every time.Duration
	// Kind is folder, webhook or a key of [Registry.Sinks], and Config is a [Folder], a
	// [Webhook] or that key's config.
	Kind   string `pipeline:"-"`
	Config any    `pipeline:"-"`
	// Line is where the pipeline file describes the sink, or 0.
	Line int `pipeline:"-"`
}

// Folder is a sink that writes whole files.
type Folder struct {
	Path string
	// Format defaults to CSV.
	Format tableio.Format
}

// Webhook is a sink that posts rows as JSON. In its URL and headers, ${NAME} stands for an
// environment variable.
type Webhook struct {
	URL     string
	Headers map[string]string
}

var sinkName = regexp.MustCompile(`^\pL[\pL\d_]{0,99}$`)

// setters returns the keys that every sink has, and those of the built-in kinds.
func (s *Sink) setters(folder *Folder, webhook *Webhook) setters {
	keys := fieldsOf(reflect.ValueOf(s).Elem())
	keys["format"], keys["headers"] = setterOf(&folder.Format), setterOf(&webhook.Headers)
	keys["folder"] = func(v value) {
		folder.Path, _ = v.asPaths().text("a path")
		s.setKind(v, nil)
	}
	keys["webhook"] = func(v value) {
		webhook.URL, _ = v.text("a URL")
		s.setKind(v, nil)
	}
	return keys
}

func (s *Sink) setKind(v value, config any) {
	if s.Kind != "" {
		v.failf("the sink is already a %s; make each a sink of its own, starting with a dash", s.Kind)
	}
	s.Kind, s.Config = v.key, config
}

func (g Registry) parseSink(v value, last string) Sink {
	s, before := Sink{Line: v.line}, len(v.report.mistakes)
	v.path = "sink: "
	var folder Folder
	var webhook Webhook
	keys := s.setters(&folder, &webhook)
	addKinds(keys, g.Sinks, func(_ string, config any, settings value) { s.setKind(settings, config) })
	keys.read(v)
	switch s.Kind {
	case "folder":
		s.Config = folder
		v.check(tableio.Options{Format: folder.Format}.Validate())
	case "webhook":
		s.Config = webhook
	}
	switch {
	case len(v.report.mistakes) > before:
	case s.Kind == "":
		v.failf("it needs one of %s", strings.Join(append([]string{"folder", "webhook"}, slices.Sorted(maps.Keys(g.Sinks))...), ", "))
	case folder.Format != "" && s.Kind != "folder":
		v.failf("format is for a folder")
	case webhook.Headers != nil && s.Kind != "webhook":
		v.failf("headers are for a webhook")
	}
	s.From = cmp.Or(s.From, last)
	s.Name = cmp.Or(s.Name, strings.ReplaceAll(s.From, ".", "_")+"_"+s.Kind)
	return s
}

// Checker is a registered source or sink whose settings can be checked when the pipeline is
// built, against the columns of its rows. Check must not connect, nor need any secret.
type Checker interface {
	Check(schema *table.Schema) error
}

func checkConfig(config any, schema *table.Schema) error {
	if checker, ok := config.(Checker); ok {
		return checker.Check(schema)
	}
	return nil
}

// checkLive reports what is wrong with the sinks and the settings that a service acts on.
func (p *Pipeline) checkLive(g *dag.Graph, r *report) {
	for _, s := range p.Sources {
		if _, err := s.TimeColumn(); err != nil && s.WallClock != (WallClock{}) {
			r.addf(s.Line, "%s: heartbeat and maxAhead need a time: %w", s.Name, err)
		}
		if stream, err := g.Stream(s.Name); err == nil {
			if err := checkConfig(s.Origin, stream.Schema()); err != nil {
				r.addf(s.Line, "%s: %s: %w", s.Name, s.Kind, err)
			}
		}
	}
	for i, s := range p.Sinks {
		switch stream, err := g.Stream(s.From); {
		case err != nil:
			r.addf(s.Line, "sink: from: %w", err)
		case !sinkName.MatchString(s.Name):
			r.addf(s.Line, "sink: %q is not a valid name: use a letter, then up to 99 letters, digits or _", s.Name)
		case slices.ContainsFunc(p.Sinks[:i], func(other Sink) bool { return other.Name == s.Name }):
			r.addf(s.Line, "sink: another is called %s; give this one a name", s.Name)
		case s.Every < 0:
			r.addf(s.Line, "sink: every is %v, but must be positive", s.Every)
		default:
			if err := checkConfig(s.Config, stream.Schema()); err != nil {
				r.addf(s.Line, "sink: %s: %w", s.Kind, err)
			}
		}
	}
}
