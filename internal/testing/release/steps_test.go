package release

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// In these, $x is a DOUBLE, $n a LONG, $v either, and $a a column of any type.
var (
	statistics = strings.Fields("count($a) sum($v) prod($v) avg($v) min($a) max($a) var($v) std($v) varp($v) stdp($v) " +
		"wsum($x,$n) wavg($x,$n) covar($x,$n) corr($x,$n) beta($x,$n)")
	ranks      = strings.Fields("med($v) percentile($v,30) percentile($v,100)")
	aggregates = slices.Concat(statistics, ranks, strings.Fields("count() nunique($a) max($x)-min($x) sum($x*$n)"))
	byOrder    = strings.Fields("first($a) last($a) firstNot($a) lastNot($a)")
	unframed   = strings.Fields("prev($a) move($a,2) deltas($v) deltas($v,3) ratios($v) percentChange($v) ffill($a) ffill($a,1) changed($a) " +
		"rising($x>2) ema($v,3) wilder($v,3) ewmMean($v,0.25) rsi($v,3) ema(msum($x,2),2)")
)

// metrics names the calls and fills in their columns. The first two, whose values are exact, are the next step's x and n.
func (g *generator) metrics(calls []string) (setting string, names []string) {
	for i, call := range calls {
		fill := strings.NewReplacer("$x", g.x, "$n", g.n, "$v", oneOf(g.Rand, g.x, g.x, g.n), "$a", oneOf(g.Rand, g.x, g.x, g.n, oneOf(g.Rand, g.others...)))
		g.feed.finite = g.feed.finite || strings.Contains(call, "covar(")
		names = append(names, fmt.Sprintf("m%d%c", len(g.steps)+1, 'a'+i))
		calls[i] = fmt.Sprintf("'%s = %s'", names[i], fill.Replace(call))
	}
	return "metrics: " + list(calls...), names
}

// shape returns the settings of a window that is not endless.
func (g *generator) shape() (all []string, fills bool) {
	switch n := g.IntN(100); {
	case n < 20:
		return []string{"gap: " + g.units(1, 2, 5)}, false
	case n < 60 && g.feed.unit > time.Hour:
		all = []string{"calendar: " + oneOf(g.Rand, "day", "day", "week", "month"), g.maybe(70, "zone", "Europe/Paris", `"+05:30"`), g.maybe(30, "offset", "2h30m", "-7h")}
	default:
		// Corrected: fill gave up on a key after a gap of a million windows. Gaps here are far shorter.
		all = []string{"size: " + g.units(2, 5, 6, 20), g.maybe(40, "step", g.units(1, 2, 3, 7)), g.maybe(25, "offset", g.units(1, -3))}
	}
	return append(all, g.maybe(30, "closed", "left", "right", "right")), true
}

func (g *generator) window() {
	timed := g.time != "" && g.chance(90)
	endless := !timed || g.chance(8)
	keys := g.someKeys()
	all := []string{keySetting(keys), g.declare}
	if timed {
		all = append(all, "time: "+g.time)
	}
	emit := oneOf(g.Rand, "", "", "", "close", "immediate", "immediate", "batch")
	switch {
	case emit == "batch" && g.direct:
		g.byTurns = true
		if g.feed.ttlKey != nil { // a step may cut a batch where keys expire
			g.batchRows = 1
		}
	case emit == "batch", endless && emit == "close":
		emit = "immediate"
	}
	early, retain, rejects := endless || emit == "immediate" || emit == "batch", "", false
	if emit != "" {
		all = append(all, "emit: "+emit)
	}
	if !endless {
		shape, fills := g.shape()
		delay := g.maybe(50, "delay", g.units(1, 4, 12, 1000))
		retain = g.maybe(40, "retain", g.units(2, 10, 1000))
		// Corrected: a window over windows closed before they had. It now waits, unless it has a delay or retain.
		if g.windowed && delay+retain == "" {
			delay = "delay: " + g.units(1, 6)
		}
		rejects = !strings.Contains(delay+" "+retain, g.units(1000))
		all = append(append(all, shape...), delay, retain, g.maybe(45, "clock", "key", "stream", "stream"))
		if slices.Contains(all, "clock: stream") && g.chance(30) {
			all, rejects = append(all, "maxJump: "+g.units(4, 18)), true
		}
		if early {
			all = append(all, g.maybe(30, "closedColumn", fmt.Sprint("closed", len(g.steps))))
		} else if fills && retain == "" {
			all = append(all, g.maybe(50, "fill", "empty", "previous", "0", "-1"))
		}
	}
	calls := []string{oneOf(g.Rand, "sum($x)", "max($x)", "min($x)"), oneOf(g.Rand, "count()", "sum($n)")}
	for range g.IntN(5) {
		calls = append(calls, oneOf(g.Rand, aggregates...))
	}
	if g.chance(50) && g.keepOrder(timed, rejects) {
		calls = append(calls, oneOf(g.Rand, byOrder...), oneOf(g.Rand, byOrder...))
	}
	metrics, names := g.metrics(calls)
	g.add("timeseries", settings(append(all, metrics)...))
	g.stream = stream{
		name: g.name, keys: keys, x: names[0], n: names[1], others: names[1:2], columns: slices.Concat(keys, names),
		revised: early || retain != "", keyed: true, windowed: true,
	}
	if !endless {
		g.time, g.columns = oneOf(g.Rand, "window_start", "window_start", "window_end"), append(g.columns, "window_start", "window_end")
	}
}

// keepOrder makes sure that rows will be in the same order in both builds, or reports that it cannot.
// A row that the step rejects at first, and takes once it is corrected, is like one that a filter held back.
func (g *generator) keepOrder(timed, rejects bool) bool {
	switch {
	case g.windowed || !timed:
		return !g.reordered
	case !g.revised:
	case g.reordered || rejects:
		g.feed.ties = false
	default:
		g.feed.nullTimes = false
	}
	return true
}

func (g *generator) stateFunction() string {
	frame := oneOf(g.Rand, "", "cum", "m", "m", "tm")
	statistic := oneOf(g.Rand, slices.Concat(statistics, byOrder[:2], ranks)...)
	name, args, _ := strings.Cut(strings.TrimSuffix(statistic, ")"), "(")
	switch {
	case frame == "cum" && !slices.Contains(ranks, statistic):
		return "cum" + statistic
	case frame == "m":
		return fmt.Sprintf("m%s(%s,%s)", name, args, oneOf(g.Rand, "1", "2", "3", "7", "4,2"))
	case frame == "tm" && g.time != "":
		return fmt.Sprintf(`tm%s(%s,%s,"%s")`, name, g.time, args, g.units(2, 5, 30))
	}
	return oneOf(g.Rand, unframed...)
}

func (g *generator) reactive() {
	timed := g.time != "" && g.chance(60)
	if !g.keepOrder(timed, false) {
		return
	}
	keys, history, ttl := g.someKeys(), g.maybe(70, "history", "1", "2", "5", "5000"), g.units(4, 15)
	if g.revised {
		// Corrected: an UPDATE of an unknown row was rejected, and is now added if none of its key's rows is
		// final. So every row that is updated has been taken, and stays with its key unless none becomes final.
		g.feed.strays, g.feed.nullTimes, ttl = false, false, g.units(5000)
		if g.coarse {
			history = "history: 5000"
		}
		g.feed.moves = g.feed.moves && history == "history: 5000" && g.feed.ttlKey == nil
	}
	all := []string{keySetting(keys), history, g.declare}
	if timed {
		all = append(all, "time: "+g.time, g.maybe(30, "ttl", ttl))
	}
	calls := []string{oneOf(g.Rand, "cumsum($x)", "mmax($x,3,1)", "prev($x)"), oneOf(g.Rand, "cumcount($x)", "msum($n,2)")}
	for range g.IntN(7) {
		calls = append(calls, g.stateFunction())
	}
	metrics, names := g.metrics(calls)
	g.x, g.n, g.columns = names[0], names[1], append(g.columns, names...)
	g.revised = g.revised || g.keyed // a late row may change those after it
	if g.revised == g.keyed && g.chance(20) {
		all = append(all, fmt.Sprintf(oneOf(g.Rand, "filter: '%s'", "filter: 'rising(%s)'"), g.condition()))
		g.reordered = g.reordered || g.revised
	}
	g.add("reactive", settings(append(all, metrics)...))
}
