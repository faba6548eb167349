package merge

import (
	"sort"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/internal/tuning"
)

// sharding returns how the join is split by its key, or nil if it cannot be.
func (j *join) sharding() *step.Sharding {
	sharding := &step.Sharding{Bursts: j.bursts}
	for _, s := range j.sides {
		route := step.Route{Key: s.keyAt}
		if len(s.keyAt) == 0 || s.resolver != nil && len(s.stream.Key) == 0 {
			return nil
		}
		if s.resolver != nil {
			route = step.RouteBy(s.keyAt, s.stream.Key, func(whole []*column.Vector, _ *rowstate.Tags, rows []int32) bool {
				return s.resolver.HoldsAny(whole, nil, rows)
			})
		}
		sharding.Routes = append(sharding.Routes, route)
	}
	return sharding
}

// bursts is [step.Sharding.Bursts]. A row can match the longest list of the other input, and
// a clock or an end can make every pair final.
func (j *join) bursts(input, rows int) bool {
	l, r := j.sides[left], j.sides[right]
	most := rows * int(j.sides[1-input].longest)
	if j.revised {
		most += min(l.slots.Len()*int(r.longest), r.slots.Len()*int(l.longest))
	}
	return j.hasPairs && most > tuning.Threshold(1<<20, 256)+2*(l.slots.Len()+r.slots.Len())
}

// noteExpiry gives the unmatched row that was just added its cause: the first row of the
// other input, in any copy, that ruled out a match.
func (j *join) noteExpiry(input int, slot int32) {
	if j.Share == nil {
		return
	}
	d, order := &j.sides[input].details[slot], &j.out.order
	row := sort.Search(max(len(j.horizons)-1, 0), func(row int) bool { return d.time < j.limit(input, j.horizons[row+1]) })
	order.Ties = append(grow.To(order.Ties, len(order.Causes), [2]int64{}), [2]int64{d.time, d.sequence})
	order.Causes = append(order.Causes, step.ByClock.At(row))
}
