package tableio

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// route is what is left of a path, and the cell that it leads to.
type route struct {
	path string
	cell int
	cost int // of the way so far; the value with the least wins
}

// Each level costs 1, so that a key which itself holds the dots wins.
const (
	foldedCost = 1 << 20
	absent     = math.MaxInt
)

// jsonCells are the values that were found for some paths.
type jsonCells struct {
	cells []textscan.Cell
	costs []int
	stray []byte // the first key that no path leads through
}

// jsonPaths finds paths in one place of a JSON value. A key in another letter case
// serves if the exact one is absent, but never a single letter: feeds use both t and T.
type jsonPaths struct {
	routes        []route
	exact, folded map[string]*branch
	known         map[string]knownKey // keys that have been seen
	recent        []knownKey          // by position in the last object, whose order usually repeats
	elements      []*branch
	scanner       textscan.JSON
}

// branch is where a key leads.
type branch struct {
	ends, goOn []route
	inside     *jsonPaths
}

type knownKey struct {
	name string
	*branch
}

func newJSONPaths(routes []route) *jsonPaths {
	p := &jsonPaths{routes: routes, exact: map[string]*branch{}, folded: map[string]*branch{}, known: map[string]knownKey{}}
	for _, r := range routes {
		for end := range len(r.path) + 1 {
			if end < len(r.path) && r.path[end] != '.' {
				continue
			}
			addRoute(p.exact, r.path[:end], r, end)
			if utf8.RuneCountInString(r.path[:end]) > 1 {
				addRoute(p.folded, colname.Fold(r.path[:end]), route{r.path, r.cell, r.cost + foldedCost}, end)
			}
		}
	}
	return p
}

// addRoute has a key take a route as far as r.path[end].
func addRoute(branches map[string]*branch, key string, r route, end int) {
	if branches[key] == nil {
		branches[key] = new(branch)
	}
	if b := branches[key]; end == len(r.path) {
		b.ends = append(b.ends, r)
	} else {
		b.goOn = append(b.goOn, route{r.path[end+1:], r.cell, r.cost + 1})
	}
}

// find sets the cells of the paths from the members of an object or an array.
func (p *jsonPaths) find(members []textscan.Member, isArray bool, found *jsonCells) {
	for _, r := range p.routes {
		found.cells[r.cell], found.costs[r.cell] = textscan.Cell{Kind: textscan.Null}, absent
	}
	p.follow(members, isArray, found)
}

func (p *jsonPaths) follow(members []textscan.Member, isArray bool, found *jsonCells) {
	for i := range members {
		var b *branch
		m := &members[i]
		switch {
		case isArray:
			b = p.element(i)
		case i < len(p.recent) && p.recent[i].name == string(m.Key):
			b = p.recent[i].branch
		default:
			b = p.key(i, m.Key)
		}
		if b == nil {
			if found.stray == nil && len(m.Key) > 0 {
				found.stray = m.Key
			}
			continue
		}
		for _, r := range b.ends {
			if held := found.costs[r.cell]; r.cost < held || r.cost == held && held < foldedCost {
				found.cells[r.cell], found.costs[r.cell] = m.Cell, r.cost
			}
		}
		if b.goOn != nil && m.Kind >= textscan.Nested {
			if b.inside == nil {
				b.inside = newJSONPaths(b.goOn)
			}
			_, _ = b.inside.scanner.Scan(m.Text) // it has been checked, as far as it goes
			b.inside.follow(b.inside.scanner.Members, m.Text[0] == '[', found)
		}
	}
}

func (p *jsonPaths) element(i int) *branch {
	if i == len(p.elements) {
		p.elements = append(p.elements, p.exact[strconv.Itoa(i)])
	}
	return p.elements[i]
}

func (p *jsonPaths) key(position int, key []byte) *branch {
	k, seen := p.known[string(key)]
	if !seen {
		k = knownKey{string(key), p.exact[string(key)]}
		if k.branch == nil {
			k.branch = p.folded[colname.Fold(k.name)]
		}
		// A feed may make up keys without end.
		const mostKept, longestKept = 2 * textscan.MaxCells, 128
		if len(p.known) < mostKept && len(key) <= longestKept {
			p.known[k.name] = k
		}
	}
	p.recent = append(p.recent[:position], k)
	return k.branch
}
