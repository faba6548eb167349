package chains

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const feedColumns = "columns: {id: LONG, sym: SYMBOL, venue: SYMBOL, time: TIMESTAMP, x: DOUBLE, n: LONG, flag: SYMBOL}"

// An event is one row of a source.
type event struct {
	source     string
	sent       time.Duration
	id         int
	sym, venue string
	time       time.Duration
	x, n       any
	flag       string
}

func (e event) values() []any {
	if e.flag == "DELETE" {
		return []any{e.id, nil, nil, nil, nil, nil, e.flag}
	}
	return []any{e.id, e.sym, e.venue, time.Unix(0, int64(e.time)), e.x, e.n, e.flag}
}

// horizon is more than any correction reaches back, and less than a long feed lasts.
const horizon = "45s"

// makeFeed returns a source's rows. Unless corrected is set they are all NEW, and in order.
// Sums of x are exact in any order, so their last digits cannot decide a later condition.
func (g *generator) makeFeed(source string, corrected bool) (events []event) {
	var now time.Duration
	var first []event // each id's first version
	seconds := func(below int) time.Duration { return time.Duration(g.IntN(below)) * time.Second }
	for range g.length {
		e := event{source: source, id: len(first), sym: g.oneOf("A", "A", "B", "C"), venue: g.oneOf("p", "q"), flag: "NEW"}
		if corrected && len(first) > 0 && g.chance(40) {
			moved := e
			e = first[len(first)-1-g.IntN(min(len(first), 8))]
			e.flag = g.oneOf("UPDATE", "UPDATE", "UPDATE", "DELETE")
			if g.resends && g.chance(20) {
				e.flag = "NEW"
			}
			if g.chance(25) {
				e.sym = moved.sym
			}
			if g.chance(25) {
				e.time += seconds(7) - 3*time.Second
			}
		} else {
			now += seconds(3)
			e.time = now
			if corrected && g.chance(20) {
				e.time -= seconds(5)
			}
			if !g.ties {
				e.time += time.Duration(1000*len(g.sources)+e.id) * time.Microsecond
			}
			first = append(first, e)
		}
		e.sent, e.x, e.n = now, g.orNull(float64(g.IntN(40)-8)/4), g.orNull(g.IntN(7))
		events = append(events, e)
	}
	return events
}

func (g *generator) orNull(value any) any {
	if g.chance(6) {
		return nil
	}
	return value
}

// interleave puts the sources' rows in the order in which they were sent, but a lookup's table first.
func interleave(events []event) {
	sent := func(e event) time.Duration {
		if strings.HasPrefix(e.source, "facts") {
			return -1
		}
		return e.sent
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(sent(a), sent(b)) })
}

// wellFormed drops each DELETE of a row that is not live, and makes such an UPDATE a NEW. It
// also returns the folded feed: the last version of each row, in the place of its first.
func wellFormed(events []event) (corrected, folded []event) {
	live := map[string]int{}
	for _, e := range events {
		key := fmt.Sprint(e.source, " ", e.id)
		at, isLive := live[key]
		switch {
		case e.flag == "DELETE" && !isLive:
			continue
		case e.flag == "DELETE":
			delete(live, key)
		case !isLive:
			e.flag, at, live[key] = "NEW", len(folded), len(folded)
			folded = append(folded, e)
		}
		corrected, folded[at] = append(corrected, e), e
	}
	folded = slices.DeleteFunc(folded, func(e event) bool { return e.flag == "DELETE" })
	for i := range folded {
		folded[i].flag = "NEW"
	}
	return corrected, folded
}

func describe(events []event) string {
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "%s: %d %s %s %v %v %v %s\n", e.source, e.id, e.sym, e.venue, e.time.Seconds(), e.x, e.n, e.flag)
	}
	return text.String()
}
