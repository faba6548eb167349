// Package merge combines streams: an ordered merge, an as-of join and a lookup join.
package merge

import (
	"errors"
	"time"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Ties says in which order rows of equal value leave a merge.
type Ties string

// The tie rules.
const (
	TiesInput   Ties = "input"   // the input listed first goes first; the default
	TiesArrival Ties = "arrival" // a row goes as soon as every other input has reached its value
)

// Config merges two or more sorted inputs of one schema into one sorted stream.
type Config struct {
	Using       string
	GroupBy     []string
	Label       string
	Ties        Ties
	MaxBuffered int `checkpoint:"-"`
	IdleAfter   time.Duration
}

// AsOf gives each row of its first input the last row of its second at or before its time.
type AsOf struct {
	Time        string
	Key         []string
	Within      time.Duration
	Retain      time.Duration
	MaxBuffered int `checkpoint:"-"`
	IdleAfter   time.Duration
}

// Lookup gives each row of its first input the current row of a keyed table.
type Lookup struct {
	Key   []string
	Table *table.Keyed `checkpoint:"-"`
}

var errNoEngine = errors.New("this step cannot be built yet")

// Build implements [operator.Config].
func (Config) Build(...operator.Input) (operator.Operator, error) { return nil, errNoEngine }

// Build implements [operator.Config].
func (AsOf) Build(...operator.Input) (operator.Operator, error) { return nil, errNoEngine }

// Build implements [operator.Config].
func (Lookup) Build(...operator.Input) (operator.Operator, error) { return nil, errNoEngine }
