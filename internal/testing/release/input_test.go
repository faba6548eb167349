package release

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A row is one line of a feed. Its id always has the same venue, so either can be part of a row key.
type row struct {
	source   string
	resumed  bool // it comes after the checkpoint
	id       int
	sym      string
	time     time.Time // zero for null
	x, n, ok string
	flag     string
}

// traits say what a scenario's feeds may contain. Steps switch off what they must keep clear of.
type traits struct {
	unit time.Duration // of all times and durations

	again     bool // ids come again, as UPDATE, DELETE or a second NEW
	moves     bool // and then may have another time or sym
	strays    bool // UPDATE and DELETE come for ids that are not live, and flags can be unknown
	disorder  bool // times go back
	ties      bool // different ids share a time
	nullTimes bool
	// Corrected: an Inf made a covariance Inf or NaN, by its place among the rows. It now always makes it NaN.
	finite bool

	// Corrected: asof rejected the DELETE of a row that it had sent, if it had rejected a second NEW of it.
	oneNew bool

	// Corrected: a ttl went by a key's latest row, and now goes by its newest time.
	// So the time of the key that this gives, if it is set, never goes back.
	ttlKey func(row) any
}

func (g *generator) makeRows(source string, nth int, t traits) (rows []row) {
	now, newest := g.start, map[any]time.Time{}
	units := func(n int) time.Duration { return time.Duration(n) * t.unit }
	sym := func() string { return oneOf(g.Rand, "1", "1", "1", "2", "2", "3", "") }
	count := 5 + g.IntN(60)
	if g.chance(8) { // enough for state that is kept in blocks
		count = 700
	}
	cut := g.IntN(count + 1)
	for i := range count {
		now = now.Add(units(oneOf(g.Rand, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3, 17)))
		own := time.Duration(1000*nth+i) * time.Microsecond // keeps an id's times apart from all others
		r := row{id: i, sym: sym(), time: now, flag: "NEW"}
		if t.disorder && g.chance(20) {
			r.time = now.Add(-units(g.IntN(12)))
		}
		if !t.ties {
			r.time = r.time.Add(own)
		}
		if t.again && i > 0 && g.chance(35) {
			r = rows[i-1-g.IntN(min(i, 8))]
			r.flag = oneOf(g.Rand, "UPDATE", "UPDATE", "UPDATE", "UPDATE", "DELETE", "NEW")
			if t.oneNew && r.flag == "NEW" {
				r.flag = "UPDATE"
			}
			if t.moves && g.chance(20) {
				r.sym = sym()
			}
			if t.moves && g.chance(30) {
				if r.time.IsZero() {
					r.time = now.Add(own)
				}
				r.time = r.time.Add(units(g.IntN(13) - 6))
			}
		}
		if t.strays && g.chance(6) {
			r.flag = oneOf(g.Rand, "UPDATE", "UPDATE", "DELETE", "other")
		}
		if t.ttlKey != nil && !r.time.IsZero() {
			r.time = slices.MaxFunc([]time.Time{r.time, newest[t.ttlKey(r)]}, time.Time.Compare)
			newest[t.ttlKey(r)] = r.time
		}
		if t.nullTimes && g.chance(4) {
			r.time = time.Time{}
		}
		// Sums of quarters are exact in any order, so their last digits cannot decide a later condition.
		r.x, r.n, r.ok = g.orNull(float64(g.IntN(40)-8)/4), g.orNull(g.IntN(7)), g.orNull(g.chance(50))
		if g.IntN(200) == 0 {
			r.x = oneOf(g.Rand, "NaN", "+Inf")
			if t.finite {
				r.x = "NaN"
			}
		}
		r.source, r.resumed = source, i >= cut
		rows = append(rows, r)
	}
	return rows
}

func (g *generator) orNull(value any) string {
	if g.chance(8) {
		return ""
	}
	return fmt.Sprint(value)
}

// csv writes the rows of a source for which keep is true. It drops strays here, so that shrinking makes none.
func (s scenario) csv(source string, keep func(row) bool) string {
	var text strings.Builder
	text.WriteString("id,venue,sym,time,x,n,ok,flag\n")
	live := map[int]bool{}
	for _, r := range s.rows {
		if r.source != source || !s.strays && r.flag != "NEW" && !live[r.id] {
			continue
		}
		live[r.id] = r.flag != "DELETE"
		at := ""
		if !r.time.IsZero() {
			at = r.time.Format(time.RFC3339Nano)
		}
		if keep(r) {
			fmt.Fprintf(&text, "%d,%c,%s,%s,%s,%s,%s,%s\n", r.id, 'p'+r.id%2, r.sym, at, r.x, r.n, r.ok, r.flag)
		}
	}
	return text.String()
}

func oneOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }
