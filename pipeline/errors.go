package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxErrors keeps the report on a file that is no pipeline at all short.
const maxErrors = 20

// Error is a mistake in a pipeline. Several are joined as by [errors.Join].
type Error struct {
	Path string // of the pipeline file, if known
	Line int    // from 1, if known
	Err  error
}

// Error returns text such as `bars.yaml: line 7: bars: no column "prise"`.
func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	if e.Path != "" {
		text = e.Path + ": " + text
	}
	return text
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// report gathers the mistakes in one pipeline.
type report struct {
	path     string
	mistakes []*Error
}

func (r *report) addf(line int, format string, args ...any) {
	if !r.full() {
		r.mistakes = append(r.mistakes, &Error{r.path, line, fmt.Errorf(format, args...)})
	}
}

func (r *report) full() bool { return len(r.mistakes) >= maxErrors }

func (r *report) err() error { return errors.Join(r.sorted()...) }

func (r *report) sorted() []error {
	slices.SortStableFunc(r.mistakes, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(r.mistakes))
	for i, mistake := range r.mistakes {
		errs[i] = mistake
	}
	return errs
}
