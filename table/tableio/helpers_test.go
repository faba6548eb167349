package tableio_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// outcome is all that reading an input gives.
type outcome struct {
	schema, rows, err string
	notes             []string
	rejected          []tableio.RowError
}

// readOnce spells rows as "a|b" with "∅" for null, one a line.
func readOnce(in io.Reader, options tableio.Options, reject bool) (o outcome) {
	options.OnNote = func(note string) { o.notes = append(o.notes, note) }
	if reject {
		options.OnBadRow = func(bad *tableio.RowError) error {
			o.rejected = append(o.rejected, *bad)
			return nil
		}
	}
	r, err := tableio.NewReader(in, options)
	if err != nil {
		o.err = err.Error()
		return o
	}
	o.schema = r.Schema().String()
	var rows []string
	for err == nil {
		var b table.Batch
		b, err = r.Read()
		rows = append(rows, spell(b)...)
	}
	if o.rows = strings.Join(rows, "\n"); err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		o.err = errors.Join(err, r.Close()).Error()
	} else if err := r.Close(); err != nil {
		o.err = err.Error()
	}
	return o
}

func spell(b table.Batch) []string {
	rows := make([]string, b.Len())
	for row := range rows {
		cells := make([]string, len(b.Columns()))
		for i, v := range b.Columns() {
			if cells[i] = v.Text(row); v.IsNull(row) {
				cells[i] = "∅"
			}
		}
		rows[row] = strings.Join(cells, "|")
	}
	return rows
}

// read checks that neither the batch size nor how the bytes arrive matters.
func read(t *testing.T, text string, options tableio.Options, reject bool) outcome {
	t.Helper()
	want := readOnce(strings.NewReader(text), options, reject)
	for _, options.BatchRows = range []int{1, 2} {
		require.Equal(t, want, readOnce(strings.NewReader(text), options, reject))
	}
	if len(text) < 4096 {
		require.Equal(t, want, readOnce(iotest.OneByteReader(strings.NewReader(text)), options, reject))
	}
	return want
}

type readCase struct {
	name, text string
	columns    string // to declare
	options    tableio.Options
	schema     string // that is inferred
	rows       string
	err, note  string // a part of it
}

func runCases(t *testing.T, cases []readCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if c.columns != "" {
				c.options.Schema = table.MustSchema(c.columns)
			}
			got := read(t, c.text, c.options, false)
			assert.Equal(t, c.rows, got.rows)
			assert.Contains(t, got.err, c.err)
			assert.Contains(t, strings.Join(got.notes, "\n"), c.note)
			if c.err == "" {
				assert.Empty(t, got.err)
			}
			if c.schema != "" {
				assert.Equal(t, c.schema, got.schema)
			}
		})
	}
}
