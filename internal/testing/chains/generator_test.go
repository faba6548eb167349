package chains

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A scenario is a pipeline, its input, and a way to run it.
type scenario struct {
	sources []string
	steps   []step
	events  []event
	resends bool // a NEW may come for a row that is live
	// pastHorizons says that rows come too late, too often or for unknown keys, so that some are rejected.
	pastHorizons bool

	batchRows, workers int
	restarts           []int // before these events
	fastPaths, shrunk  bool
	// change, unless it is nil, gives the scenario that a restart goes on with.
	change func(scenario) scenario
}

type step struct {
	name, text string
	exact      bool // its sums are added in the same order with and without the corrections
}

func (s scenario) yaml() string {
	text := "sources:\n  " + strings.Join(s.sources, "\n  ") + "\nsteps:\n"
	for _, step := range s.steps {
		text += "  - " + step.text + "\n"
	}
	return text
}

// stream is what the generator knows of the rows that the next step reads.
type stream struct {
	name       string
	keys       []string // columns to group by
	time, x, n string   // a TIMESTAMP, if there is one, a DOUBLE and a LONG
	columns    []string // all but the status
	status     string   // that of a feed

	windows  bool // the rows come from windows
	oneClock bool // which all keys share
	keyless  bool // they may have no row key
	farBack  bool // a change can reach any row
	rounded  bool // last digits may depend on the corrections
	hidden   bool // a step may have held a row back until it was corrected
	// placed says that the rows have their places in the feed's order of first arrival.
	placed bool
	// distinct says that no two rows have the same time and the same values in distinctBy.
	distinct   bool
	distinctBy []string
}

type generator struct {
	*rand.Rand
	scenario
	stream
	length  int
	ties    bool // different rows share a time
	bounded bool // rows become final while others still come
}

func generate(seed uint64) scenario {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.length, g.ties, g.bounded, g.resends = 10+g.IntN(50), g.chance(70), g.chance(50), g.chance(30)
	if g.bounded {
		g.length += 150
	}
	g.head()
	kinds := []func(){ // one that does not fit the stream adds nothing
		g.filter, g.filter, g.project, g.user, g.window, g.window, g.window, g.reactive, g.reactive, g.reactive, g.asOf, g.lookup, g.merge,
		g.join, g.top, g.crossSection, g.until, g.windowJoin,
	}
	for want := len(g.steps) + 2 + g.IntN(4); len(g.steps) < want; {
		kinds[g.IntN(len(kinds))]()
	}
	if g.chance(15) && !g.keyless {
		g.add("changelog: {}")
	}
	interleave(g.events)
	g.batchRows, g.workers, g.fastPaths, g.shrunk = []int{1, 3, 16, 1000}[g.IntN(4)], 1+g.IntN(2), g.chance(75), g.chance(50)
	for range g.IntN(3) {
		g.restarts = append(g.restarts, g.IntN(len(g.events)))
	}
	return g.scenario
}

func (g *generator) chance(percent int) bool       { return g.IntN(100) < percent }
func (g *generator) oneOf(values ...string) string { return values[g.IntN(len(values))] }

func (g *generator) maybe(percent int, setting string) string {
	if g.chance(percent) {
		return setting
	}
	return ""
}

// join leaves out the empty ones.
func join(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), ", ")
}

func settings(kind string, all ...string) string { return kind + ": {" + join(all...) + "}" }

func list(key string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return key + ": [" + strings.Join(items, ", ") + "]"
}

// add appends a step that reads the stream, and any other inputs.
func (g *generator) add(text string, others ...string) { g.addAs("s", text, others...) }

func (g *generator) addAs(prefix, text string, others ...string) {
	name := fmt.Sprint(prefix, len(g.steps))
	g.steps = append(g.steps, step{name, fmt.Sprintf("{name: %s, %s, %s}", name, list("from", append([]string{g.name}, others...)), text), !g.rounded})
	g.name = name
}

// source adds a source with its rows, and returns its name.
func (g *generator) source(prefix string, corrected bool, more ...string) string {
	name := fmt.Sprint(prefix, len(g.sources))
	g.sources = append(g.sources, settings(name, append([]string{feedColumns}, more...)...))
	g.events = append(g.events, g.makeFeed(name, corrected)...)
	return name
}

// head starts a stream at a corrected feed, which has flags of its own or is tagged.
func (g *generator) head() {
	g.stream = stream{keys: []string{"sym", "venue"}, time: "time", x: "x", n: "n", placed: true, distinct: !g.ties}
	g.columns = strings.Fields("id sym venue time x n")
	ttl, watermark := "", g.maybe(25, "watermark: {time: time, delay: 30s, every: 3s}")
	if g.bounded {
		ttl = g.maybe(80, "time: time, ttl: "+horizon)
	}
	if g.chance(50) {
		g.status, g.name = "flag", g.source("feed", true, "statusColumn: flag, rowKey: id", ttl, watermark)
		return
	}
	g.status, g.name = "status", g.source("feed", true, watermark)
	g.add(settings("status", "key: id", `deleteWhen: flag == "DELETE"`, ttl))
}

// other adds a second corrected feed, which may be filtered, and returns its stream.
func (g *generator) other() stream {
	own := g.stream
	g.head()
	if g.chance(30) {
		g.filter()
	}
	other := g.stream
	g.stream = own
	return other
}

func (g *generator) reach() string {
	if g.bounded && !g.farBack {
		return horizon
	}
	return "1h"
}

func (g *generator) someKeys() []string {
	return slices.DeleteFunc(slices.Clone(g.keys), func(key string) bool { return key == "sym" && g.chance(25) || key != "sym" && g.chance(70) })
}

// ordered reports whether the rows of each key have an order that corrections do not change.
func (g *generator) ordered(keys []string, timed bool) bool {
	outside := slices.ContainsFunc(g.distinctBy, func(name string) bool { return !slices.Contains(keys, name) })
	return g.placed || g.distinct && !outside && (timed || g.time == "")
}

func (g *generator) condition() string {
	return g.oneOf(g.x+" > 2", g.n+" != 3", g.x+" < 6 or isNull("+g.n+")", "true")
}

// metrics names the calls and fills in their columns. The first two, which are exact, are the next step's x and n.
func (g *generator) metrics(calls []string) (setting string, names []string) {
	fill := strings.NewReplacer("$x", g.x, "$n", g.n, "$t", g.time)
	for i, call := range calls {
		names = append(names, fmt.Sprintf("m%d%c", len(g.steps), 'a'+i))
		calls[i] = fmt.Sprintf("'%s = %s'", names[i], fill.Replace(call))
	}
	return list("metrics", calls), names
}

func (g *generator) filter() {
	g.add("filter: '" + g.condition() + "'")
	g.hidden = true
}

// project keeps every column and adds the next step's x. It may cast the row key.
func (g *generator) project() {
	if g.keyless { // a later step may have added a row key that is not among the columns
		return
	}
	x, columns := fmt.Sprint("x", len(g.steps)), slices.Clone(g.columns)
	if columns[0] == "id" && g.chance(30) {
		columns[0] = "'id = string(id)'"
	}
	formula := strings.NewReplacer("$x", g.x, "$n", g.n).Replace(g.oneOf("$x * 2 + $n", "$x ?? 0.5", "$n > 2 ? $x : -$x"))
	g.add(list("select", append(columns, "'"+x+" = "+formula+"'")))
	g.x, g.columns = x, append(g.columns, x)
}

// user adds a step after which rows are numbered again, in the order in which it sends them.
func (g *generator) user() {
	g.addAs("user", "filter: 'true'")
	g.placed = g.placed && !g.hidden
}

var aggregates = strings.Fields("count($x) avg($x) min($n) std($x) wavg($x,$n) corr($x,$n) med($x) nunique($n) max($x)-min($x)")

// hopping windows hold no row that is between two of them, so they know neither its place nor its DELETE.
const hopping = "size: 2s, step: 3s"

func (g *generator) window() {
	keys, endless := g.someKeys(), g.time == "" || g.chance(12)
	timed := !endless || g.time != "" && g.chance(50)
	all, shape := []string{list("key", keys)}, ""
	if timed {
		all = append(all, "time: "+g.time)
	}
	if !endless {
		shape = g.oneOf("size: 5s", "size: 12s", "size: 4s, closed: right", "size: 6s, step: 2s", "size: 5s, step: 3s", hopping, "gap: 2s")
		g.placed = g.placed && shape != hopping
		wait := g.oneOf("delay: ", "retain: ", "delay: 2s, retain: ") + g.reach()
		if g.farBack {
			wait = "retain: 1h"
		} else if g.windows {
			wait = g.maybe(25, "retain: 1h") // otherwise it waits for them
		}
		all = append(all, shape, wait, g.maybe(50, "clock: stream"), g.oneOf("", "", "emit: immediate", "emit: batch"))
	}
	calls := []string{g.oneOf("sum($x)", "max($x)"), g.oneOf("count()", "sum($n)"), g.oneOf(aggregates...), g.oneOf(aggregates...)}
	if g.ordered(keys, timed) {
		calls = append(calls, "first($x)", "lastNot($n)")
		calls[0] = g.oneOf(calls[0], "last($x)")
	}
	metrics, names := g.metrics(calls)
	g.rounded = g.rounded || endless || !g.placed || strings.HasPrefix(shape, "gap")
	g.add(settings("timeseries", append(all, metrics)...))
	g.stream = stream{
		name: g.name, keys: keys, x: names[0], n: names[1], columns: slices.Concat(keys, names),
		windows: true, oneClock: slices.Contains(all, "clock: stream"), farBack: g.farBack, rounded: g.rounded, distinct: true, distinctBy: keys,
	}
	if !endless {
		g.time, g.columns = g.oneOf("window_start", "window_start", "window_end"), append(g.columns, "window_start", "window_end")
	}
}

var stateFunctions = strings.Fields("ema($x,3) mstd($x,4) mmed($x,3) cummed($x) mnunique($n,4) cumnunique($n) ffill($x) deltas($x) mcorr($x,$n,5) rsi($x,3)")

func (g *generator) reactive() {
	keys, timed := g.someKeys(), g.time != "" && (g.windows || g.chance(60))
	if !g.ordered(keys, timed) {
		return
	}
	all := []string{list("key", keys)}
	if timed {
		all = append(all, "time: "+g.time)
	}
	if g.farBack {
		all = append(all, "history: 10000")
	} else if !g.windows {
		all = append(all, "history: "+g.oneOf("80", "1000"))
	}
	calls := []string{g.oneOf("cumsum($x)", "mmax($x,3,1)", "prev($x)"), g.oneOf("cumcount($x)", "msum($n,2)"), g.oneOf(stateFunctions...)}
	if g.time != "" {
		calls = append(calls, g.oneOf(`tmsum($t,$x,"5s")`, `tmmed($t,$x,"9s")`, `tmfirst($t,$x,"4s")`))
	}
	metrics, names := g.metrics(calls)
	g.x, g.n, g.columns = names[0], names[1], append(g.columns, names...)
	if g.chance(20) {
		g.hidden, all = true, append(all, fmt.Sprintf(g.oneOf("filter: '%s'", "filter: 'rising(%s)'"), g.condition()))
	}
	g.add(settings("reactive", append(all, metrics)...))
}

// side adds an append-only source, of whose columns it keeps the given ones and x, and returns its name and x's.
func (g *generator) side(prefix string, columns ...string) (name, x string) {
	own := g.name
	g.name, x = g.source(prefix, false), fmt.Sprint(prefix, "X", len(g.steps))
	g.add(list("select", append(columns, "'"+x+" = x'")))
	name, g.name = g.name, own
	return name, x
}

func (g *generator) asOf() {
	if g.time != "time" || g.farBack {
		return
	}
	quotes, x := g.side("quotes", "sym", "time")
	g.add(settings("asof", "time: time, key: sym, retain: "+g.reach(), g.maybe(40, "within: 3s"),
		g.oneOf("", "", "direction: forward", "direction: nearest"), g.maybe(20, "offset: 2s"), g.maybe(20, "clock: key")), quotes)
	g.x, g.columns = x, append(g.columns, x)
}

func (g *generator) windowJoin() {
	if g.time != "time" || g.farBack {
		return
	}
	quotes, x := g.side("quotes", "sym", "time")
	metrics, names := g.metrics([]string{g.oneOf("sum", "last", "max") + "(" + x + ")", "count()", g.oneOf("std", "med") + "(" + x + ")"})
	g.add(settings("windowJoin", "time: time, key: sym, retain: "+g.reach(), "between: "+g.oneOf("[-5s, 0s]", "[-2s, 3s]"), metrics), quotes)
	g.x, g.n, g.columns = names[0], names[1], append(g.columns, names...)
}

func (g *generator) lookup() {
	if !slices.Contains(g.keys, "sym") {
		return
	}
	facts, x := g.side("facts", "sym")
	g.add("lookup: {key: sym}", facts)
	g.x, g.columns = x, append(g.columns, x)
}

// withTwin brings the stream and a second corrected feed to the same columns, and returns the second's name.
// It reports false unless the stream is as a feed gave it.
func (g *generator) withTwin() (string, bool) {
	if g.status == "" || len(g.columns) != 6 {
		return "", false
	}
	same := func(s stream) string { return "select: [id, sym, venue, time, x, n, 'change = " + s.status + "']" }
	twin := g.other()
	g.add(same(g.stream))
	own := g.name
	g.name = twin.name
	g.add(same(twin))
	twin.name, g.name = g.name, own
	g.placed, g.keys, g.columns = false, append(g.keys, "input"), append(g.columns, "input")
	return twin.name, true
}

func (g *generator) merge() {
	if twin, ok := g.withTwin(); ok {
		g.add(g.oneOf("merge: {using: time}", "union: {}"), twin)
	}
}

// join matches each row with a live aggregate of a second corrected feed, or with the rows of one that are near in time.
func (g *generator) join() {
	if !slices.Contains(g.keys, "sym") {
		return
	}
	right, own, x, kind := g.other(), g.name, fmt.Sprint("right", len(g.steps)), g.oneOf("inner", "left", "semi", "anti")
	g.name = right.name
	between := ""
	if g.time == "time" && g.chance(50) {
		id := fmt.Sprint("id", len(g.steps))
		g.add(list("select", []string{"'" + id + " = id'", "sym", "time", "'" + x + " = x'"}))
		between = "time: time, between: [-1s, 2s], delay: " + g.reach()
		if kind == "inner" || kind == "left" {
			g.distinct, g.columns = false, append(g.columns, id)
		}
	} else {
		g.add(settings("timeseries", "key: sym", "metrics: ['"+x+" = sum(x)']"))
	}
	right.name, g.name = g.name, own
	g.add(settings("join", "key: sym", "kind: "+kind, between, g.maybe(30, "where: "+g.x+" < "+x)), right.name)
	g.placed, g.farBack, g.status = g.placed && (between == "" || kind == "semi" || kind == "anti"), true, ""
	g.hidden = true
	if kind == "inner" || kind == "left" {
		g.x, g.columns = x, append(g.columns, x)
	}
}

func (g *generator) top() {
	keys, by := g.someKeys(), []string{g.x + g.oneOf("", " desc")}
	if !g.placed && g.time != "" {
		by = append(by, g.time)
	}
	if slices.Contains(g.columns, "rank") || !g.ordered(keys, true) {
		return
	}
	g.add(settings("top", list("key", keys), list("by", by), "n: "+g.oneOf("1", "3", "8")))
	g.keys, g.columns, g.time, g.status = slices.Concat(keys, []string{"rank"}), append(g.columns, "rank"), "", ""
	g.placed, g.farBack, g.distinct, g.distinctBy = false, true, true, g.keys
}

func (g *generator) crossSection() {
	all := []string{list("key", slices.DeleteFunc(g.someKeys(), func(string) bool { return g.chance(60) }))}
	switch {
	case g.time == "" || g.windows && !g.oneClock || g.chance(15):
		if g.bounded { // every row would be sent again for each
			return
		}
		g.farBack = true
	case g.farBack:
		all = append(all, "time: "+g.time, "retain: 1h")
	case g.windows:
		all = append(all, "time: "+g.time)
	default:
		all = append(all, "time: "+g.time, g.oneOf("delay: ", "retain: ")+g.reach())
	}
	calls := []string{g.oneOf("$x - max($x)", "sum($x)"), g.oneOf("rank($x)", "denseRank($n)"), g.oneOf("pctRank($x)", "zscore($x)", "med($x)")}
	if g.placed {
		calls = append(calls, "ntile($n, 3)", "first($x)")
	}
	metrics, names := g.metrics(calls)
	g.keyless = true
	g.x, g.n, g.columns, g.hidden, g.rounded = names[0], names[1], append(g.columns, names...), true, g.rounded || !g.placed
	g.add(settings("crossSection", append(all, metrics, g.oneOf("", "", "emit: immediate", "emit: batch"), g.maybe(20, "filter: '"+g.condition()+"'"))...))
}

// until cuts bars by their rows, and may run an indicator over them.
func (g *generator) until() {
	if !g.placed || g.time == "" {
		return
	}
	keys := g.someKeys()
	metrics, names := g.metrics([]string{g.oneOf("sum($x)", "last($x)"), "sum($n)", "first($x)", g.oneOf(aggregates...)})
	condition := g.oneOf("count() >= 3", "sum("+g.n+") >= 12", "max("+g.x+") - min("+g.x+") > 5")
	g.add(settings("timeseries", list("key", keys), "time: "+g.time, "until: '"+condition+"'", "retain: "+g.reach(),
		g.maybe(40, "clock: stream"), g.oneOf("", "emit: immediate", "emit: batch"), metrics))
	g.stream = stream{
		name: g.name, keys: keys, time: g.oneOf("window_start", "window_end"), x: names[0], n: names[1],
		columns: slices.Concat(keys, names, []string{"bar", "window_start", "window_end"}), windows: true, farBack: g.farBack, rounded: g.rounded,
	}
	if g.chance(50) {
		metrics, names = g.metrics([]string{"prev($x)", "cumsum($n)"})
		g.add(settings("reactive", list("key", keys), metrics))
		g.x, g.n, g.columns = names[0], names[1], append(g.columns, names...)
	}
	g.farBack = true // the bounds of these bars follow no clock, so later windows do not wait for them
}
