package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// WallClock ties a source's time to the wall clock, in a service. A [Runner] ignores it.
type WallClock struct {
	// Heartbeat is how often the source's time is advanced to that of the beat before.
	Heartbeat time.Duration
	// MaxAhead rejects rows whose time is further than this past the wall clock.
	MaxAhead time.Duration
}

// Follow is the Origin of a source with the key follow: a file that grows or is rotated.
// A service follows it, and a [Runner] reads it as it stands.
type Follow struct{ Path string }

// Open implements [Opener].
func (f Follow) Open(_ context.Context, options tableio.Options) (table.Reader, error) {
	r, err := tableio.Open(f.Path, options)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// JobOutput is the Origin of a source with the key job: the stored results of another job
// of the same cluster.
type JobOutput struct {
	Name string
	// Output is one that the job stores. The default is its first.
	Output string
}

// addLiveKeys adds the keys that only a service acts on.
func (s *Source) addLiveKeys(keys setters) {
	for key, set := range fieldsOf(reflect.ValueOf(&s.WallClock).Elem()) {
		keys[key] = func(v value) {
			before := len(v.report.mistakes)
			set(v)
			if len(v.report.mistakes) == before && v.duration() <= 0 {
				v.failf("it must be more than 0, or be left out")
			}
		}
	}
	setOrigin := func(v value, origin any) {
		if s.Kind != "" {
			v.failf("the source already has %s", s.Kind)
		}
		s.Kind, s.Origin = v.key, origin
	}
	keys["follow"] = func(v value) {
		path, _ := v.asPaths().text("a path")
		setOrigin(v, Follow{path})
	}
	keys["job"] = func(v value) {
		var from JobOutput
		if v.try(&from.Name) != nil {
			setterOf(&from)(v)
		}
		if from.Name == "" {
			v.failf("it needs the job's name")
		}
		setOrigin(v, from)
	}
}

// TimeColumn returns the column that [WallClock] is about: the source's time, or its
// watermark's, or else its only TIMESTAMP column.
func (s Source) TimeColumn() (string, error) {
	if name := cmp.Or(s.Config.Time, s.Config.Watermark.Time); name != "" {
		return name, nil
	}
	if s.Options.Schema == nil {
		return "", errors.New("its columns are not declared")
	}
	var times []string
	for _, field := range s.Options.Schema.Fields() {
		if field.Type == column.Timestamp {
			times = append(times, field.Name)
		}
	}
	if len(times) != 1 {
		return "", fmt.Errorf("it has %d TIMESTAMP columns; name the one that is meant with time", len(times))
	}
	return times[0], nil
}
