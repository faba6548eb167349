package pipeline

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/weir/weir/operator"
)

// Registry adds kinds of steps, sources and sinks to those that a pipeline file can
// name. The zero value adds none.
//
// Each maps a key of the file to a config. The parser copies the config and sets
// the copy from the key's value, so what a registered config holds already serves as
// defaults, and as a way in for what only Go code can give, such as functions.
//
// A struct is written as a map. A field's key is its name with a small first letter,
// or the one in its tag `pipeline:"key"`; `pipeline:"-"` hides it, and the fields of
// an embedded struct count as the outer one's. Under `pipeline:",path"` a text, or a
// list of them, is a path from the pipeline file's folder.
//
// A value may be text, a number, a bool, a [time.Duration], a *table.Schema, an
// []expr.Named, or a struct, pointer, slice, array or map of those. A type reads
// itself if it is an [encoding.TextUnmarshaler], or has the method
//
//	UnmarshalYAML(unmarshal func(any) error) error
//
// which may call unmarshal with pointers to several types until one fits.
type Registry struct {
	// Steps may also replace a built-in kind, to give it defaults or functions.
	Steps map[string]operator.Config
	// Sources become a source's Kind and Origin.
	Sources map[string]any
	// Sinks become a sink's Kind and Config.
	Sinks map[string]any
}

// Load is the package's [Load], for a file that may name the registered kinds.
func (g Registry) Load(path string) (*Pipeline, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return g.parse(path, text)
}

// Parse is the package's [Parse], for text that may name the registered kinds.
func (g Registry) Parse(text []byte) (*Pipeline, error) { return g.parse("", text) }

func (g Registry) validate() error {
	return errors.Join(
		validateKinds("step", g.Steps, new(Step).setters()),
		validateKinds("source", g.Sources, new(Source).setters()),
		validateKinds("sink", g.Sinks, new(Sink).setters(new(Folder), new(Webhook))))
}

func validateKinds[Config any](what string, kinds map[string]Config, taken setters) error {
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		config := reflect.ValueOf(kinds[kind])
		if !config.IsValid() {
			return fmt.Errorf("the registered %s %q has a nil config", what, kind)
		}
		if taken[kind] != nil {
			return fmt.Errorf("the registered %s %q is named like a key that every %[1]s has", what, kind)
		}
		t := config.Type()
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct && !hasSpelling(t, nil) {
			return fmt.Errorf("the registered %s %q is a %v, which a pipeline file cannot fill", what, kind, t)
		}
	}
	return nil
}

// addKinds gives each kind a key, which passes to use a config read from its value.
func addKinds[Config any](keys setters, kinds map[string]Config, use func(kind string, config Config, settings value)) {
	for kind, registered := range kinds {
		keys[kind] = func(settings value) { use(kind, parseConfig(settings, registered).(Config), settings) }
	}
}

func parseConfig(v value, registered any) any {
	switch config := registered.(type) {
	case operator.Filter:
		config.Where, _ = v.text("a condition")
		return config
	case operator.Select:
		config.Columns = v.expressions()
		return config
	}
	config := reflect.New(reflect.TypeOf(registered)).Elem()
	config.Set(reflect.ValueOf(registered))
	v.decode(config)
	return config.Interface()
}
