package running

import (
	"math"
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// deviation is how far a value is above the mean of the last n, in units of their mean
// distance from it. It is 0 if they are equal, and null unless all are there.
func deviation(c *term.Call) (column.Type, error) {
	x, n, err := seriesAndPeriod(c)
	if err != nil {
		return 0, err
	}
	return define(c, column.Double, func() function { return &distances{n: n} }, x)
}

// distances goes over its whole window for each row, since the mean moves. So a key's values
// are not in a ring but side by side, and are moved down when they reach the end.
type distances struct {
	slots[streak]
	n      int64
	tapes  []tape // by key
	values grow.Arena[float64]
}

// A streak is a key's number of rows, and how many of the last have a value.
type streak struct{ end, present int64 }

type tape struct {
	values []float64
	first  int64 // the position of values[0]
}

func (f *distances) grow(keys, slots int) {
	f.slots.grow(keys, slots)
	f.tapes = grow.To(f.tapes, keys, tape{})
}

func (f *distances) forget(key, slot int32) {
	f.slots.forget(key, slot)
	f.values.Free(f.tapes[key].values)
	f.tapes[key] = tape{}
}

func (f *distances) size() int { return f.slots.size() + grow.Bytes(f.tapes) + f.values.Size() }

func (f *distances) run(s *Steps, c *call) {
	xs, valid, n, share := c.Doubles(0), c.Valid(1), f.n, 1/float64(f.n)
	out := reduce.Begin[float64](c.results[0], len(xs))
	for i, x := range xs {
		t, at := &f.tapes[s.Keys[i]], f.next(s, i)
		if at.end-t.first == int64(len(t.values)) {
			f.makeRoom(t, max(f.states[s.Base[i]].end-n, t.first))
		}
		t.values[at.end-t.first] = x
		at.end, at.present = at.end+1, (at.present+1)*reduce.OneIf(reduce.IsSet(valid, i))
		if at.present < n {
			c.results[0].SetNull(i)
			continue
		}
		offset, distances := sumDistancesFast(t.values[at.end-t.first-n:][:n-1], x, share)
		distances += math.Abs(x - (x + offset))
		out[i] = 0
		if distances != 0 {
			out[i] = (0 - offset) / (distances * share)
		}
	}
}

// makeRoom drops the values of a full tape that are before floor.
func (f *distances) makeRoom(t *tape, floor int64) {
	old, kept := t.values, t.values[floor-t.first:]
	t.first = floor
	if 3*len(kept) < 2*len(old) {
		copy(old, kept)
		return
	}
	t.values = f.values.Make(max(2*len(old), 4))
	copy(t.values, kept)
	f.values.Free(old)
}

// sumDistances returns how far the mean of xs and last is above last, and the sum of the
// distances of xs from that mean. share is 1 over the number of all. The sums are in four lanes,
// as in a vector register. last is apart since a vector load would have to wait for it to be stored.
func sumDistances(xs []float64, last, share float64) (offset, distances float64) {
	sum := func(from float64, finish func(float64) float64) float64 {
		var lanes [4]float64
		fours := len(xs) &^ 3
		for i, x := range xs[:fours] {
			lanes[i%4] += finish(x - from)
		}
		total := (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
		for _, x := range xs[fours:] {
			total += finish(x - from)
		}
		return total
	}
	offset = float64(share * sum(last, func(x float64) float64 { return x }))
	return offset, sum(last+offset, math.Abs)
}

// save writes the values since the last null, up to n.
func (f *distances) save(t *snapshot.Table, name string, keys, slots []int32) {
	saveRows(t, name, false, func(rows []savedRow[float64], i int) []savedRow[float64] {
		t, at := &f.tapes[keys[i]], f.states[slots[i]]
		for _, x := range t.values[at.end-t.first-min(at.present, f.n) : at.end-t.first] {
			rows = append(rows, savedRow[float64]{cell: cellOf(x, true)})
		}
		return rows
	}, func(rows []savedRow[float64], i int) {
		values := f.values.Make(4 << bits.Len(uint(len(rows)/4)))
		for j, row := range rows {
			values[j] = row.X
		}
		f.tapes[keys[i]], f.states[slots[i]] = tape{values: values}, streak{int64(len(rows)), int64(len(rows))}
	})
}

func (f *distances) readFormat1(r *wire.Reader, _, _ int32) {
	r.Failf("saved state is of a format that has no cci")
}
