package step

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// KeepHorizon gives a schema that has just been made the horizon of its step's input.
// rename returns the output's name for a column of the input, or "" if it is dropped.
// If it is nil, the columns keep their names.
func KeepHorizon(output, input *table.Schema, rename func(string) string) {
	h := rowstate.Of(input).Horizon
	if h.Counter != "" && rename != nil {
		h.Counter = rename(h.Counter)
	}
	if h.Windows != nil && rename != nil {
		w := *h.Windows
		w.Start, w.End, w.Key = rename(w.Start), rename(w.End), slices.Clone(w.Key)
		for k, name := range w.Key {
			w.Key[k] = rename(name)
		}
		h.Windows = &w
	}
	rowstate.Of(output).Horizon = h
}

// ReachOf returns the horizon of a stream whose rows can change for a ttl, or for ever if that is 0.
func ReachOf(ttl time.Duration) rowstate.Horizon {
	if ttl == 0 {
		return rowstate.Horizon{Reach: rowstate.Forever, Source: "it has no ttl"}
	}
	return rowstate.Horizon{Reach: ttl, Source: fmt.Sprintf("its ttl is %v", ttl)}
}

// Declare returns the input's schema with the status column and the row key that a
// step's config gives it, and whether the input's finals and tags are of that row key.
// The order in which a row key is listed means nothing.
func Declare(input *table.Schema, statusColumn string, rowKey []string) (declared *table.Schema, sameKey bool, err error) {
	r := input.Revision()
	switch {
	case r.Changelog:
		return nil, false, errors.New("its input is a changelog, whose retractions it cannot honour: put this step before the changelog step")
	case statusColumn != "" && r.StatusColumn != "" && statusColumn != r.StatusColumn:
		return nil, false, fmt.Errorf("statusColumn is %q, but the input's status column is %q", statusColumn, r.StatusColumn)
	}
	sameKey = len(rowKey) == 0 || SameNames(rowKey, r.RowKey)
	if !sameKey {
		r.RowKey, r.Group, r.Windowed = rowKey, nil, false
	}
	r.StatusColumn = cmp.Or(r.StatusColumn, statusColumn)
	if declared, err = input.WithRevision(r); err == nil {
		KeepHorizon(declared, input, nil)
	}
	return declared, sameKey && r.Keyed(), err
}

// SameNames reports whether two lists have the same names, in any order.
func SameNames(a, b []string) bool { return len(a) == len(b) && Among(a, b) && Among(b, a) }

// Among reports whether each of some is one of all.
func Among(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}
