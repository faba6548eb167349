package rowstate

import (
	"slices"
	"time"

	"github.com/weir/weir/column"
)

// Stream is a schema as this package sees it.
type Stream struct {
	Names []string
	Types []column.Type
	// Status is the position of the status column, or -1.
	Status int
	// Key has the positions of the row key or, unless Keyed, of the group.
	Key       []int
	Keyed     bool
	Changelog bool
	Horizon   Horizon
}

// Horizon is what a step knows of how far back its output can change.
type Horizon struct {
	// Reach is how long a row can be corrected: Forever, or 0 if that is not known.
	Reach time.Duration
	// Source names the setting that decides Reach, for warnings.
	Source string
	// Resends says that a NEW can come for a row that is live, and that every row is in time
	// deleted or final. A step that needs to tell the two kinds of NEW apart can then hold their keys.
	Resends bool
	// Windows is set if the rows are windows.
	Windows *Windows
	// Counter names a column that numbers each key's rows, which come and are sealed in that order.
	Counter string
}

// Forever is the Reach or the Lag that has no bound.
const Forever = time.Duration(1<<63 - 1)

// Windows describes a stream of windows to a step that groups them by time.
type Windows struct {
	// Start and End name the columns of the bounds. Either is empty once it is dropped.
	Start, End string
	// OwnClocks says that each key has a clock of its own, and Key names its columns.
	// One that was dropped is empty.
	OwnClocks bool
	Key       []string
	// Lag is how far before the bound of a window that was sent, that of another
	// window on the same clock can be that is yet to come or to change.
	Lag time.Duration
	// Unsealed is how many of a key's windows that were sent can still change.
	Unsealed int64
	// Retained is the part of Lag in which windows have been sent, and can only be corrected.
	Retained time.Duration
	// Ahead is the same for a watermark: the windows whose bound is less than this past
	// one have closed. It is no more than Retained.
	Ahead time.Duration
}

// LagOf returns how far behind the newest time a step must hold its clock so as to miss no
// window, or false if its time is not a bound of windows. Unless it has one clock, it
// has one for each key.
func (w *Windows) LagOf(timeColumn string, key []string, oneClock bool) (lag time.Duration, overWindows bool) {
	if w == nil || timeColumn == "" || timeColumn != w.Start && timeColumn != w.End {
		return 0, false
	}
	if w.OwnClocks && slices.ContainsFunc(w.Key, func(name string) bool { return oneClock || !slices.Contains(key, name) }) {
		return Forever, true
	}
	return w.Lag, true
}

// Holder is embedded in table.Schema, so that a schema carries its Stream without
// exporting it.
type Holder struct{ stream Stream }

func (h *Holder) held() *Stream { return &h.stream }

// Of returns a schema's stream. Only whoever has just made the schema may change it.
func Of(schema interface{ held() *Stream }) *Stream { return schema.held() }

// KeyNames returns the names of the columns in Key.
func (s *Stream) KeyNames() []string { return Pick(s.Names, s.Key) }

// Data returns the positions of the columns other than the status.
func (s *Stream) Data() (at []int) {
	for c := range s.Names {
		if c != s.Status {
			at = append(at, c)
		}
	}
	return at
}

// HasKey reports whether the row key is the given columns, in any order.
func (s *Stream) HasKey(at []int) bool {
	return s.Keyed && len(at) == len(s.Key) && !slices.ContainsFunc(at, func(c int) bool { return !slices.Contains(s.Key, c) })
}

// Pick returns the elements at the given positions.
func Pick[T any](all []T, at []int) []T { return PickInto(make([]T, 0, len(at)), all, at) }

// PickInto is Pick in the memory of dst.
func PickInto[T any](dst, all []T, at []int) []T {
	dst = dst[:0]
	for _, c := range at {
		dst = append(dst, all[c])
	}
	return dst
}
