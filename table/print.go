package table

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/column"
)

// stringRows is how many rows a String method shows.
const stringRows = 50

// Print writes all of rows as aligned text under a header, for people to read.
func Print(w io.Writer, rows Rows) error {
	if rows == nil || rows.Schema() == nil {
		return errNoSchema
	}
	return printRows(w, rows, math.MaxInt)
}

// String returns the first rows as [Print] writes them.
func (b Batch) String() string { return shorten(b) }

// String returns the first rows as [Print] writes them.
func (t *Table) String() string { return shorten(t) }

// String returns the first rows as [Print] writes them.
func (k *Keyed) String() string { return shorten(k) }

func shorten(rows Rows) string {
	if rows.Schema() == nil {
		return "(no columns)"
	}
	var text strings.Builder
	_ = printRows(&text, rows, stringRows) // writing to a string cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

func printRows(w io.Writer, rows Rows, limit int) error {
	fields := rows.Schema().fields
	lines, widths, total := [][]string{nil}, make([]int, len(fields)), 0
	add := func(c int, text string) {
		if strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
			text = strconv.Quote(text) // so that it cannot steer a terminal
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], text)
		widths[c] = max(widths[c], utf8.RuneCountInString(text))
	}
	for c, f := range fields {
		add(c, f.Name)
	}
	for b := range rows.Batches() {
		for row := range min(b.Len(), limit-total) {
			lines = append(lines, nil)
			for c, v := range b.columns {
				if v.IsNull(row) {
					add(c, "null")
				} else {
					add(c, v.Text(row))
				}
			}
		}
		total += b.Len()
	}
	out := bufio.NewWriter(w)
	for _, cells := range lines {
		for c, text := range cells {
			if t := fields[c].Type; t == column.Double || t == column.Long {
				cells[c] = fmt.Sprintf("%*s", widths[c], text)
			} else {
				cells[c] = text + strings.Repeat(" ", widths[c]-utf8.RuneCountInString(text))
			}
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	if total > limit {
		fmt.Fprintf(out, "... and %d more rows\n", total-limit)
	}
	return out.Flush()
}
