package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/weir/weir/internal/encoding/grid"
)

// stringRows is how many rows a String method shows.
const stringRows = 50

// Print writes all of rows as aligned text under a header, for people to read.
func Print(w io.Writer, rows Rows) error {
	if w == nil {
		return errors.New("the writer is nil")
	}
	if missing(rows) {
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
	if missing(rows) {
		return "(no columns)"
	}
	var text strings.Builder
	_ = printRows(&text, rows, stringRows) // writing to a string cannot fail
	return strings.TrimSuffix(text.String(), "\n")
}

func printRows(w io.Writer, rows Rows, limit int) error {
	lines, total := grid.New(rows.Schema().Names(), rows.Schema().Types()), 0
	for b := range rows.Batches() {
		lines.Add(b.columns, min(b.Len(), limit-total))
		total += b.Len()
	}
	err := lines.Flush(w)
	if err == nil && total > limit {
		_, err = fmt.Fprintf(w, "... and %d more rows\n", total-limit)
	}
	return err
}
