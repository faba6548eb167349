package reactive

import (
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
)

// This file reads checkpoint format 1. Rows were numbered by a counter of the step's own.
// Those numbers become negative, so that they come before all later ones.

// readKeysFormat1 reads the keys in order of first appearance, and returns how many there are.
func (g *groups) readKeysFormat1(r *wire.Reader) int {
	n := g.index.Load(r)
	g.fitKeys()
	for key := range n {
		g.born[key] = int64(key - n)
		if latest := r.Int64(); g.timeAt >= 0 {
			g.latest[key] = latest
		}
	}
	g.ttl.ReadFormat1(r, n)
	return n
}

func (a *appender) readFormat1(r *wire.Reader) {
	n := a.readKeysFormat1(r)
	a.makeRoom()
	if len(a.stored) > 0 {
		a.newest.Load(r, n)
	}
	for key := range int32(n) {
		a.machine.ReadFormat1(r, key, key)
	}
}

func (r *reviser) readFormat1(in *wire.Reader) {
	n := r.readKeysFormat1(in)
	r.fitLines()
	arrivals := in.Int64() + 1
	var keys []int32
	var places []int64
	for key := range int32(n) {
		r.lines[key].barrier = in.Int64()
		if in.Bool() {
			_, arrival, rank := in.Int64(), in.Int64(), in.Int64()
			keys, places, r.lines[key].barrier = append(keys, key), append(places, arrival-arrivals), r.lines[key].barrier-rank
			r.machine.ReadFormat1(in, key, r.restoreBases([]int32{key})[0])
		}
	}
	data, metrics := in.Vectors(r.data.Types()), in.Vectors(r.state.Types()[r.data.Len():])
	if data[0].Len() != len(keys) || len(metrics) > 0 && metrics[0].Len() != len(keys) {
		in.Failf("saved state does not have one final row for each of %d keys", len(keys))
	}
	if in.Err() != nil {
		return
	}
	r.fillBases(keys, places, data, metrics)

	data, places = in.Vectors(r.data.Types()), nil
	sealed := make([]bool, data[0].Len())
	for i := range sealed {
		places, sealed[i] = append(places, in.Int64()-arrivals), in.Bool()
	}
	keys = r.index.Find(data, r.keyAt)
	if slices.Contains(keys, none) || !r.restoreHeld(keys, places, func(i int) bool { return sealed[i] }, data) {
		in.Failf("saved state has a row twice, or one of an unknown key")
	}
}
