// Package reactive computes running indicators per key.
package reactive

import (
	"errors"
	"time"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/operator/expr"
)

// Config describes a step that adds metrics to each row.
type Config struct {
	Key          []string
	Metrics      []expr.Named
	Filter       string
	Time         string
	History      int
	TTL          time.Duration
	StatusColumn string
	RowKey       []string
}

// Build implements [operator.Config].
func (c Config) Build(...operator.Input) (operator.Operator, error) {
	return nil, errors.New("reactive is not implemented yet")
}
