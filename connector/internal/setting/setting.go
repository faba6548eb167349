// Package setting reads and checks the settings that several connectors have.
package setting

import (
	"errors"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/service"
	"github.com/weir/weir/table"
)

// Expand replaces the environment variables in some settings.
func Expand(settings ...*string) error {
	for _, s := range settings {
		expanded, err := service.ExpandEnv(*s)
		if err != nil {
			return err
		}
		*s = expanded
	}
	return nil
}

// TextColumn checks a setting that is empty or names a text column.
func TextColumn(schema *table.Schema, key, name string) error {
	if name == "" {
		return nil
	}
	if _, err := schema.Find(name, column.Symbol, column.String); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// Key returns the columns by which a sink knows a row: the output's row key, or else those
// that the setting gives. keyed is also true for an output of one row, whose key has no columns.
func Key(schema *table.Schema, given []string) (names []string, keyed bool, err error) {
	revision := schema.Revision()
	switch {
	case len(given) == 0:
		return revision.RowKey, revision.Keyed(), nil
	case revision.Keyed() && revision.StatusColumn != "":
		return nil, false, errors.New("key: the output has corrections, and they go by its own row key; leave key out")
	}
	if _, err := schema.Select(given...); err != nil {
		return nil, false, fmt.Errorf("key: %w", err)
	}
	return given, true, nil
}
