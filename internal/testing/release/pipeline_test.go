package release

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A scenario is a pipeline and its input.
type scenario struct {
	sources, steps []node
	rows           []row
	strays         bool
	batchRows      int
	workers        int  // of today's build
	byTurns        bool // the output depends on how the input is cut, so a checkpoint changes it
}

// A node is a source or a step. A source has no kind.
type node struct{ name, kind, from, settings string }

func (s scenario) yaml() string {
	text := "sources:\n"
	for _, n := range s.sources {
		text += fmt.Sprintf("  %s: %s\n", n.name, n.settings)
	}
	text += "steps:\n"
	for _, n := range s.steps {
		text += fmt.Sprintf("  - {name: %s, from: [%s], %s: %s}\n", n.name, n.from, n.kind, n.settings)
	}
	return text
}

// stream is what the generator knows of the rows that the next step reads.
type stream struct {
	name       string
	keys       []string // columns to group by
	time, x, n string   // a TIMESTAMP, if there is one, a DOUBLE and a LONG
	others     []string // of any type
	columns    []string // all of them
	declare    string   // settings with which the next step must declare the flags

	revised  bool // it may have a status column
	keyed    bool // it has a row key
	coarse   bool // that is sym, so every row moves the one before
	windowed bool
	direct   bool // its batches are those of a source
	// Corrected: a row that a correction let through a filter went last, and now keeps the place of its
	// first arrival. So once that can have happened, no later result may depend on the order of arrival.
	reordered bool
}

type generator struct {
	*rand.Rand
	scenario
	stream
	feed    traits
	start   time.Time
	symType string
}

// generate may return a pipeline that does not build. The caller then asks for another.
func generate(r *rand.Rand) scenario {
	g := &generator{Rand: r}
	g.feed = traits{
		unit: oneOf(r, time.Second, time.Second, 7*time.Hour), moves: g.chance(70), disorder: g.chance(60), ties: g.chance(80), nullTimes: g.chance(30),
	}
	g.start = oneOf(r, time.Date(2026, 3, 22, 0, 0, 0, 0, time.UTC), time.Date(1969, 12, 31, 23, 59, 30, 0, time.UTC))
	g.batchRows, g.workers = oneOf(r, 1, 3, 16, 4096), oneOf(r, 1, 1, 1, 2)
	g.head()
	steps := []func(){ // one that does not fit the stream adds nothing
		g.window, g.window, g.window, g.window, g.reactive, g.reactive, g.reactive, g.filter, g.filter,
		g.project, g.dedup, g.dedup, g.dedup, g.keyChange, g.keyChange, g.asOf, g.asOf, g.lookup,
	}
	if g.declare != "" {
		oneOf(r, g.window, g.reactive)()
		g.declare = ""
	}
	for want := len(g.steps) + oneOf(r, 1, 1, 2, 2, 3); len(g.steps) < want; {
		oneOf(r, steps...)()
	}
	if g.keyed && g.chance(15) {
		g.add("changelog", "{}")
		if g.chance(40) {
			g.add("filter", oneOf(r, g.x+" > 2", `op == "+I"`))
		}
	}
	g.strays = g.feed.strays
	for nth, source := range g.sources {
		t := g.feed
		if source.name == "quotes" {
			t.again, t.strays, t.disorder = false, false, t.disorder && g.chance(30)
		}
		g.rows = append(g.rows, g.makeRows(source.name, nth, t)...)
	}
	return g.scenario
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// maybe returns a setting with one of the values, or nothing.
func (g *generator) maybe(percent int, key string, values ...string) string {
	if !g.chance(percent) {
		return ""
	}
	return key + ": " + oneOf(g.Rand, values...)
}

// units returns one of so many units, as a duration.
func (g *generator) units(counts ...int) string {
	return (time.Duration(oneOf(g.Rand, counts...)) * g.feed.unit).String()
}

// join leaves out the empty ones.
func join(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), ", ")
}

func settings(all ...string) string { return "{" + join(all...) + "}" }

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

// add appends a step that reads the stream, and any other inputs.
func (g *generator) add(kind, settings string, others ...string) {
	name := fmt.Sprint("s", len(g.steps)+1)
	g.steps = append(g.steps, node{name, kind, strings.Join(append([]string{g.name}, others...), ", "), settings})
	g.name, g.direct = name, g.direct && (kind == "status" || kind == "select")
}

func (g *generator) source(name, symType string, more ...string) {
	columns := fmt.Sprintf("columns: {id: LONG, venue: SYMBOL, sym: %s, time: TIMESTAMP, x: DOUBLE, n: LONG, ok: BOOL, flag: SYMBOL}", symType)
	g.sources = append(g.sources, node{name: name, settings: settings(append([]string{columns}, more...)...)})
}

// ttl may give a step that reads a source a ttl on this key.
func (g *generator) ttl(key string) string {
	if g.chance(50) {
		return ""
	}
	g.feed.ttlKey = func(r row) any { return r.id }
	if key == "[sym]" {
		g.feed.ttlKey = func(r row) any { return r.sym }
	}
	return "time: time, ttl: " + g.units(3, 8, 30)
}

// head adds one feed, or several and their merge, with one of the ways to flag corrections.
func (g *generator) head() {
	g.stream = stream{keys: []string{"sym", "venue"}, time: "time", x: "x", n: "n", others: []string{"ok", "venue", "time"}, direct: true}
	g.columns = strings.Fields("id venue sym time x n ok flag")
	g.symType = oneOf(g.Rand, "SYMBOL", "SYMBOL", "STRING", "LONG")
	key, flags, tag := oneOf(g.Rand, "[id]", "[id]", "[venue, id]"), "", ""
	g.revised, g.keyed, g.feed.again = true, true, true
	switch n := g.IntN(100); {
	case n < 35:
		g.revised, g.keyed, g.feed.again = false, false, g.chance(30)
	case n < 40:
		g.revised, g.feed.again, flags = false, false, "rowKey: "+key
	case n < 75:
		if g.chance(15) {
			key, g.coarse = "[sym]", true
		}
		tag = settings("key: "+key, g.ttl(key), g.maybe(20, "column", "change"), g.maybe(10, "output", "all"), g.maybe(70, "deleteWhen", `flag == "DELETE"`))
	case n < 90:
		g.feed.strays, flags = g.chance(50), join("statusColumn: flag", "rowKey: "+key, g.ttl(key))
	case n < 95:
		g.keyed, flags = false, "statusColumn: flag"
	default:
		// Corrected: a row key that was declared again in another order lost Final. So it is declared once.
		g.declare = "statusColumn: flag, rowKey: " + key
	}
	watermark := g.maybe(25, "watermark", settings("time: time", g.maybe(70, "delay", g.units(1, 5)), "every: "+g.units(1, 4)))
	var feeds []string
	for _, name := range []string{"a", "b", "c"}[:oneOf(g.Rand, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3)] {
		g.source(name, g.symType, flags, watermark)
		g.name = name
		if tag != "" {
			g.add("status", tag)
		}
		feeds = append(feeds, g.name)
	}
	if len(feeds) > 1 {
		groups, ties := g.maybe(40, "groupBy", "sym", "[sym, venue]"), g.maybe(30, "ties", "input", "arrival")
		label := g.maybe(50, "label", "input")
		if g.revised && !g.keyed || g.declare != "" {
			label = "label: input"
			g.declare = strings.Replace(g.declare, "id]", "id, input]", 1)
		}
		if label != "" || g.keyed {
			g.keys, g.columns = append(g.keys, "input"), append(g.columns, "input")
		}
		g.name = feeds[0]
		using := oneOf(g.Rand, "time", "time", "time", "time", "id", "x")
		g.add("merge", settings("using: "+using, groups, label, ties, g.maybe(10, "maxBuffered", "1000")), feeds[1:]...)
		g.byTurns = using == "x" || groups != "" || ties != "" || g.feed.disorder || g.feed.nullTimes || g.feed.again
	}
}

// someKeys returns a step's key.
func (g *generator) someKeys() []string {
	return slices.DeleteFunc(slices.Clone(g.keys), func(key string) bool { return key == "sym" && g.chance(20) || key != "sym" && g.chance(70) })
}

func keySetting(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	return "key: " + list(keys...)
}

// Corrected: "size // 2" was read as a comment. No expression here has two slashes.
func (g *generator) condition() string {
	return oneOf(g.Rand, g.x+" > 2", g.n+" != 3", g.x+" < 6 or isNull("+g.n+")", "true")
}

func (g *generator) filter() {
	if g.revised && !g.keyed {
		return
	}
	g.add("filter", "'"+g.condition()+"'")
	g.reordered = g.reordered || g.revised
}

var formulas = []string{
	`round($x / 3, 1)`, `floor($x) + ceil($x)`, `sqrt($x) + exp($x) - log($n)`, `$n ** 2 / $x`, `least($x, $n)`, `isNaN($x) or not ($n in [1, 2])`,
	`upper(concat("a", $n, $x))`, `len(trim(string($x)))`, `substring(string($x), 1, 2) matches "^[0-9]"`, `symbol($n) startsWith "1"`,
	`long($x)`, `bool($n)`, `1 < $x <= 4`, `hour(timestamp($n * 9000, "s"), "Europe/Paris")`, `truncate(timestamp($x, "s") + "5m", "1s")`,
}

// project keeps every column, and adds the next step's x and one more.
func (g *generator) project() {
	x, fill := fmt.Sprint("x", len(g.steps)), strings.NewReplacer("$x", g.x, "$n", g.n).Replace
	exact := oneOf(g.Rand, "$x * 2 + $n", "$x ?? 0.5", "$n > 2 ? $x : -$x", "abs($x) / 4", "greatest($x, double($n % 3))")
	g.add("select", list(append(slices.Clone(g.columns), fill("'"+x+" = "+exact+"'"), fill("'more = "+oneOf(g.Rand, formulas...)+"'"))...))
	g.x, g.columns = x, append(g.columns, x)
}

func (g *generator) dedup() {
	if g.revised {
		return
	}
	key, ttl := list(g.n), ""
	if len(g.steps) == 0 {
		key = oneOf(g.Rand, "[id]", "[sym]")
		ttl, g.feed.again = g.ttl(key), !g.keyed
	}
	g.add("dedup", settings("key: "+key, g.maybe(50, "compare", g.x, list(g.x, g.others[0])), ttl))
}

func (g *generator) keyChange() {
	if len(g.keys) > 0 && !g.revised {
		g.add("status", settings("key: "+g.keys[0], "output: keyChange"))
	}
}

func (g *generator) has(source string) bool {
	return slices.ContainsFunc(g.sources, func(n node) bool { return n.name == source })
}

func (g *generator) asOf() {
	if g.time != "time" || g.has("quotes") {
		return
	}
	g.source("quotes", g.symType, g.maybe(20, "watermark", settings("time: time", "every: "+g.units(2))))
	g.add("asof", settings("time: time", g.maybe(80, "key", "sym", "[sym, venue]"),
		g.maybe(40, "within", g.units(0, 2, 6)), g.maybe(60, "retain", g.units(3, 20))), "quotes")
	g.feed.oneNew = strings.Contains(g.sources[0].settings, "ttl:")
	g.x, g.columns = "quotes_x", append(g.columns, "quotes_x")
	g.byTurns = g.byTurns || g.feed.disorder || g.feed.nullTimes || g.feed.again
	g.reordered = g.reordered || g.revised // a row that is rejected at first is like one that a filter holds back
}

// Corrected: a lookup whose inputs came from one source read the future. So the table has a source of its own.
func (g *generator) lookup() {
	if !slices.Contains(g.keys, "sym") || g.has("facts") {
		return
	}
	left := g.stream
	g.source("facts", g.symType)
	g.name = "facts"
	if g.chance(60) {
		ttl := ""
		if g.feed.ttlKey == nil {
			ttl = g.ttl("[id]")
		}
		g.add("status", settings(oneOf(g.Rand, "key: sym", join("key: id", ttl)), `deleteWhen: flag == "DELETE"`))
	}
	g.add("select", "[id, sym, fact = x]")
	facts := g.name
	g.stream = left
	g.add("lookup", "{key: sym}", facts)
	g.x, g.columns = "fact", append(g.columns, "fact")
}
