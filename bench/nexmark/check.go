package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/weir/weir/bench/internal/peer"
	"github.com/weir/weir/table"
)

//go:embed check.py
var checkScript string

// checker is a DuckDB that holds the events.
type checker struct{ *peer.Session }

func startChecker(ctx context.Context, python string, all events) (checker, error) {
	session, err := peer.Start(ctx, peer.Config{Python: python, Script: checkScript})
	if err != nil {
		return checker{}, err
	}
	for name := range all {
		rows, err := all.table(name)
		if err == nil {
			err = errors.Join(session.Put(name, rows), session.Call(nil, "load", name))
		}
		if err != nil {
			return checker{}, errors.Join(err, session.Close())
		}
	}
	return checker{session}, nil
}

// check returns the number of rows in a result, or an error unless they are exactly DuckDB's.
func (c checker) check(q query, result table.Rows) (int, error) {
	var reply struct{ Rows, Missing, Extra int }
	if err := c.Put("weir", result); err != nil {
		return 0, err
	}
	if err := c.Call(&reply, "check", q.duckDB); err != nil {
		return 0, err
	}
	if reply.Missing+reply.Extra > 0 {
		return 0, fmt.Errorf("weir lacks %d of DuckDB's %d rows, and has %d others", reply.Missing, reply.Rows, reply.Extra)
	}
	return reply.Rows, nil
}
