package dag

import (
	"errors"

	"github.com/weir/weir/operator"
)

var (
	// ErrNotStarted is returned for a graph that has not been started.
	ErrNotStarted = errors.New("the graph has not been started")
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("the run is closed")
	// ErrEnded is returned for a source that was ended or dropped, or after Finish.
	ErrEnded = errors.New("the input has ended")
	// ErrFull is returned by an append that was refused, before it changed anything,
	// because a merge or a join holds too many of the source's rows. Append to the
	// other inputs, then try again.
	ErrFull = operator.ErrFull

	errNilContext = errors.New("the context is nil")
	errInCallback = errors.New("a callback cannot wait for the graph that it is part of")
)

// NodeError is an error that belongs to a node.
type NodeError struct {
	Node string
	Err  error
}

func (e *NodeError) Error() string { return e.Node + ": " + e.Err.Error() }

func (e *NodeError) Unwrap() error { return e.Err }
