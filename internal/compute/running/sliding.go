package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
)

// sliding is a fast path for moving: a sum, mean or extreme of a DOUBLE, over any moving frame
// and on any stream. It takes the usual step without a call, and leaves the others to moving.
type sliding struct {
	moving[float64, float64, float64]
	output FusedOutput
}

func newSliding(wanted fusion) *sliding {
	output := wanted.output
	f := &sliding{output: output}
	f.extent, f.empty.own.back.State = wanted.window, output.identity()
	f.Add = func(tally *float64, x float64, _ reduce.At) { *tally = output.include(*tally, x) }
	f.Merge = func(a, b *float64) { *a = output.include(*a, output.sign()**b) }
	return f
}

func (f *sliding) run(s *Steps, c *call) {
	xs := c.Doubles(0)
	valid, times, timed := f.read(c)
	out := reduce.Begin[float64](c.results[0], len(xs))
	for from := 0; from < len(xs); from += prefetchRows {
		f.prefetch(s, from)
		for i, to := from, min(from+prefetchRows, len(xs)); i < to; i++ {
			if timed == nil {
				if i = f.slide(s, xs[:to], valid, times, out, c.results[0], i); i == to {
					break
				}
			}
			var total *tally[float64]
			if state := f.next(s, i); reduce.IsSet(timed, i) {
				total = f.step(&f.logs[s.Keys[i]], state, s.Base[i], cellOf(xs[i], reduce.IsSet(valid, i)), timeOf(times, i))
			}
			if total == nil {
				c.results[0].SetNull(i)
			} else {
				out[i] = f.output.result(total.State, f.output.identity(), total.N)
			}
		}
	}
}

// slide takes the steps from i on while their logs have room, no row is late, and no flip is
// due. It returns the first that it leaves.
func (f *sliding) slide(s *Steps, xs []float64, valid column.Bitmap, times []int64, out []float64, r *reduce.Results, i int) int {
	output, span := f.output, f.span
	for ; i < len(xs); i++ {
		l, from := &f.logs[s.Keys[i]], &f.states[s.From[i]]
		rows, head, end, mid, back, now := l.ring, from.head, from.end, from.own.mid, from.own.back, int64(0)
		if uint64(end-l.floor) >= uint64(len(rows)) || l.late != nil || end < l.cache.to {
			break
		}
		if span == 0 {
			head = max(end+1-f.rows, 0)
		} else {
			if now = times[i]; now < from.newest {
				break
			}
			rows.at(end).newest = now
			head += reduce.OneIf(age(rows.at(head).newest, now) >= span) // twice without a branch, which is most often enough
			head += reduce.OneIf(age(rows.at(head).newest, now) >= span)
			if age(rows.at(head).newest, now) >= span {
				head = firstWithin(rows, head, end+1, now, span)
			}
		}
		if head > mid {
			break
		}
		e := rows.at(end)
		e.x, e.ok = 0, reduce.IsSet(valid, i)
		if e.ok {
			e.x, back.State, back.N = xs[i], output.include(back.State, xs[i]), back.N+1
		}
		to := &f.states[s.To[i]]
		to.own.mid, to.own.back, to.head, to.end, to.sorted, to.newest = mid, back, head, end+1, 0, now

		front, count := output.identity(), back.N
		if head < mid {
			front, count = rows.at(head).extra, count+int64(rows.at(head).count)
		}
		out[i] = output.result(front, back.State, count)
		if end+1 < f.minRows || count < f.minValues {
			r.SetNull(i)
		}
	}
	return i
}
