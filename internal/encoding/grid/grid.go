// Package grid aligns rows under a header, for people to read.
package grid

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/weir/weir/column"
)

// Grid gathers rows and writes them aligned. Its columns never get narrower, so
// the rows of a stream line up from one Flush to the next.
type Grid struct {
	types  []column.Type
	widths []int
	cells  []string // row after row
}

// New returns a grid that holds the header.
func New(names []string, types []column.Type) *Grid {
	g := &Grid{types: types, widths: make([]int, len(names))}
	for c, name := range names {
		g.add(c, name)
	}
	return g
}

// Add adds the first n rows of columns.
func (g *Grid) Add(columns []*column.Vector, n int) {
	for row := range n {
		for c, v := range columns {
			if v.IsNull(row) {
				g.add(c, "null")
			} else {
				g.add(c, v.Text(row))
			}
		}
	}
}

func (g *Grid) add(c int, text string) {
	if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		text = strconv.Quote(text) // so that it cannot steer a terminal
	}
	g.cells, g.widths[c] = append(g.cells, text), max(g.widths[c], cellsWide(text))
}

// cellsWide returns the room that text takes on a terminal.
func cellsWide(text string) (n int) {
	for _, c := range text {
		switch kind := width.LookupRune(c).Kind(); {
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			n += 2
		case c < utf8.RuneSelf || !unicode.Is(unicode.Mn, c):
			n++
		}
	}
	return n
}

// Len returns the number of lines that have not been written.
func (g *Grid) Len() int { return len(g.cells) / len(g.types) }

// Flush writes those lines, with numbers to the right.
func (g *Grid) Flush(w io.Writer) error {
	out := bufio.NewWriter(w)
	for cells := g.cells; len(cells) > 0; cells = cells[len(g.types):] {
		for c, t := range g.types {
			padding := strings.Repeat(" ", g.widths[c]-cellsWide(cells[c]))
			if t == column.Double || t == column.Long {
				cells[c] = padding + cells[c]
			} else {
				cells[c] += padding
			}
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(cells[:len(g.types)], "  "), " ") + "\n") // Flush reports it
	}
	g.cells = g.cells[:0]
	return out.Flush()
}
