package table_test

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

func TestSchemaErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":               "want a name and a type",
		"a LONG, a BOOL": `two columns are called "a"`,
		"a FLOAT":        `no type "FLOAT"`,
	} {
		_, err := table.ParseSchema(text)
		require.ErrorContains(t, err, want)
	}
	schema := table.MustSchema("Last Price DOUBLE, flag STRING")
	for want, revision := range map[string]table.Revision{
		"must be SYMBOL or STRING":   {StatusColumn: "Last Price"},
		`did you mean "Last Price"`:  {RowKey: []string{"last price"}},
		"includes the status column": {StatusColumn: "flag", RowKey: []string{"flag"}},
	} {
		_, err := schema.WithRevision(revision)
		require.ErrorContains(t, err, want)
	}
}

func TestAnAppendThatDoesNotFitChangesNothing(t *testing.T) {
	rows := table.New(table.MustSchema("sym SYMBOL, n LONG, at TIMESTAMP"))
	require.NoError(t, rows.AppendRow("A", uint8(1), time.Time{}))
	for want, values := range map[string][]any{
		`column "n": a LONG cannot hold a Go float64`: {"B", 1.5, nil},
		"too large for a LONG":                        {"B", uint64(math.MaxUint64), nil},
		"outside the range":                           {"B", 1, time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)},
		"got 1 values":                                {"B"},
	} {
		require.ErrorContains(t, rows.AppendRow(values...), want)
	}
	require.ErrorContains(t, rows.Append(optest.Rows(t, table.MustSchema("sym SYMBOL, n DOUBLE, at TIMESTAMP"), "B 1 1")), `column "n" is LONG`)
	require.ErrorContains(t, rows.Append(optest.Rows(t, table.MustSchema("sym SYMBOL, n LONG"), "B 1")), `no column "at"`)
	require.Error(t, rows.Append(table.Batch{}))
	require.Error(t, rows.AppendArrow(nil))
	all, err := table.Concat(rows)
	require.NoError(t, err)
	optest.Equal(t, "sym n at\nA 1 -", all)
}

func TestReadingWhileAppending(t *testing.T) {
	schema := table.MustSchema("n LONG, name SYMBOL")
	rows := table.New(schema)
	var writer sync.WaitGroup
	writer.Go(func() {
		for n, round := 0, 0; round < 60; round++ {
			b := table.NewBuilder(schema)
			for range []int{10, 10, 1500}[round%3] {
				b.Columns()[0].AppendLong(int64(n))
				b.Columns()[1].AppendText(fmt.Sprint(n % 50))
				n++
			}
			if batch, err := b.Batch(); err != nil || rows.Append(batch) != nil {
				t.Error("append failed")
			}
		}
	})
	for range 20 {
		ns, err := table.Values[int](rows, "n")
		require.NoError(t, err)
		require.Zero(t, len(ns)%10, "a reader saw part of an append")
		for i, n := range ns {
			if i != n {
				t.Fatalf("row %d holds %d", i, n)
			}
		}
	}
	writer.Wait()
	require.Equal(t, 20*1520, rows.Len())
}

func TestStructsRoundTrip(t *testing.T) {
	type place struct{ WindowStart time.Time }
	type bar struct {
		place
		Sym    string `weir:"ticker,symbol"`
		VWAP   *float64
		Trades uint16
		Open   bool
		Notes  []string `weir:"-"`
	}
	schema, err := table.SchemaOf[bar]()
	require.NoError(t, err)
	require.Equal(t, "windowStart TIMESTAMP, ticker SYMBOL, vwap DOUBLE, trades LONG, open BOOL", schema.String())

	bars := []bar{{place{time.Unix(60, 0).UTC()}, "A", new(1.5), 7, true, nil}, {}}
	b, err := table.FromStructs(table.MustSchema("open BOOL, trades LONG, window_start TIMESTAMP, ticker STRING, vwap DOUBLE"), bars)
	require.NoError(t, err)
	optest.Equal(t, "window_start vwap\n60 1.5\n- -", b)
	back, err := table.Structs[bar](b)
	require.NoError(t, err)
	require.Equal(t, bars, back)

	_, err = table.Structs[struct{ Trade int }](b)
	require.ErrorContains(t, err, `did you mean "trades"`)
	_, err = table.Values[int](b, "vwap")
	require.ErrorContains(t, err, "a Go int cannot hold")
	_, err = table.Values[int8](optest.Rows(t, table.MustSchema("n LONG"), "300"), "n")
	require.ErrorContains(t, err, "300 does not fit")
	_, err = table.FromSlices(table.MustSchema("a LONG, b LONG"), []int{1}, []int{1, 2})
	require.ErrorContains(t, err, `column "b" has 2 rows`)
}

func keyedSample(t *testing.T) (*table.Keyed, *table.Schema) {
	t.Helper()
	schema := optest.Revised(t, "sym SYMBOL, id LONG, note STRING, flag SYMBOL", "sym", "id")
	k, err := table.NewKeyed(schema)
	require.NoError(t, err)
	require.NoError(t, k.Append(optest.Rows(t, schema, `
		A 1 one   NEW
		B 1 two   NEW
		A - three NEW
		A 1 -     DELETE
		B 1 four  UPDATE
		A 1 five  NEW
		C 9 -     DELETE`)))
	return k, schema
}

func requireSample(t *testing.T, k *table.Keyed) {
	t.Helper()
	all, err := table.Concat(k)
	require.NoError(t, err)
	optest.Equal(t, "sym id note\nB 1 four\nA - three\nA 1 five", all)
}

func TestKeyed(t *testing.T) {
	k, schema := keyedSample(t)
	require.ErrorContains(t, k.Append(optest.Rows(t, schema, "B 1 x UPDATE\nB 1 x AMEND")), `row 1: unknown status "AMEND"`)
	requireSample(t, k)

	row, err := k.Get("A", nil)
	require.NoError(t, err)
	optest.Equal(t, "note\nthree", row)
	found, err := k.Delete("A", nil)
	require.NoError(t, err)
	require.True(t, found)
	row, err = k.Get("A", nil)
	require.NoError(t, err)
	require.Zero(t, row.Len())

	matches := table.NewBuilder(k.Schema())
	require.NoError(t, k.Lookup(matches, optest.Rows(t, table.MustSchema("id LONG, sym STRING"), "1 A\n2 A")))
	b, err := matches.Batch()
	require.NoError(t, err)
	optest.Equal(t, "note\nfive\n-", b)
}

func TestKeyedCheckpoint(t *testing.T) {
	k, schema := keyedSample(t)
	var saved bytes.Buffer
	require.NoError(t, k.Save(&saved))
	for i := range saved.Len() {
		require.ErrorContains(t, k.Load(bytes.NewReader(saved.Bytes()[:i])), "truncated")
		damaged := bytes.Clone(saved.Bytes())
		damaged[i] ^= 4
		require.Regexp(t, "damaged|not a weir checkpoint", k.Load(bytes.NewReader(damaged)))
	}
	requireSample(t, k)

	other, err := table.NewKeyed(schema, "id")
	require.NoError(t, err)
	require.ErrorContains(t, other.Load(&saved), "keyed by (id LONG)")

	path := filepath.Join(t.TempDir(), "keyed")
	require.NoError(t, k.SaveFile(path))
	// The files under testdata were written by earlier builds. Never write them again.
	for _, path := range []string{path, "testdata/keyed-v1.weir", "testdata/keyed-v2.weir"} {
		loaded, err := table.NewKeyed(schema)
		require.NoError(t, err)
		require.NoError(t, loaded.LoadFile(path))
		requireSample(t, loaded)
	}
}

func TestFoldByTheNewestRow(t *testing.T) {
	schema, err := table.MustSchema("flag SYMBOL, sym SYMBOL, x LONG").WithRevision(table.Revision{StatusColumn: "flag", Group: []string{"sym"}})
	require.NoError(t, err)
	folded, err := table.Fold(optest.Rows(t, schema, "NEW A 1\nNEW A 2\nUPDATE B 3\nUPDATE A 4"))
	require.NoError(t, err)
	require.Equal(t, "sym SYMBOL, x LONG", folded.Schema().String())
	optest.Equal(t, "x\n1\n4\n3", folded)
}

func TestPrintingEscapesControlCharacters(t *testing.T) {
	b, err := table.FromSlices(table.MustSchema("text STRING"), []string{"a\x1b[2J\nb"})
	require.NoError(t, err)
	require.Equal(t, "text\n\"a\\x1b[2J\\nb\"", b.String())
}
