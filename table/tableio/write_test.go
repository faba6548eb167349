package tableio_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func batchOf(t testing.TB, schema *table.Schema, rows ...[]any) table.Batch {
	t.Helper()
	builder := table.NewBuilder(schema)
	for _, row := range rows {
		require.NoError(t, builder.AppendRow(row...))
	}
	b, err := builder.Batch()
	require.NoError(t, err)
	return b
}

func written(t testing.TB, options tableio.WriteOptions, batches ...table.Batch) string {
	t.Helper()
	var out bytes.Buffer
	w, err := tableio.NewWriter(&out, batches[0].Schema(), options)
	require.NoError(t, err)
	for _, b := range batches {
		require.NoError(t, w.Append(b))
	}
	require.NoError(t, w.Finish())
	return out.String()
}

// awkward has every type, a status column, slices, and dictionaries that differ.
func awkward(t testing.TB) []table.Batch {
	schema, err := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP, x DOUBLE, n LONG, ok BOOL, status SYMBOL").
		WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"n"}})
	require.NoError(t, err)
	first := batchOf(t, schema,
		[]any{"unused", "skipped", nil, nil, nil, nil, nil},
		[]any{"A", "a,\"b\"\r\n\x01é", time.Unix(-1, 1), 0.1, math.MinInt64, true, "NEW"},
		[]any{nil, nil, nil, nil, nil, nil, nil},
		[]any{"NA", "", time.Unix(0, 0), math.Inf(-1), 0, false, "UPDATE"},
		[]any{"unused", "skipped", nil, nil, nil, nil, nil})
	return []table.Batch{
		first.Slice(2, 3), first.Slice(1, 4), first.Slice(0, 0),
		batchOf(t, schema, []any{" B ", "null", nil, math.NaN(), math.MaxInt64, nil, "DELETE"}, []any{"A", "x", nil, 1.234e-300, 1, true, "NEW"}),
	}
}

func TestEveryFormatRoundTrips(t *testing.T) {
	batches := awkward(t)
	schema := batches[0].Schema()
	for _, name := range []string{"t.csv", "t.TSV", "t.csv.gz", "t.jsonl", "t.ndjson.gz", "t.arrow", "t.arrows"} {
		for _, batches := range [][]table.Batch{batches, nil} {
			path := filepath.Join(t.TempDir(), name)
			w, err := tableio.Create(path, schema, tableio.WriteOptions{})
			require.NoError(t, err)
			var want []string
			for _, b := range batches {
				require.NoError(t, w.Append(b))
				want = append(want, spell(b)...)
			}
			require.NoFileExists(t, path)
			require.NoError(t, w.Finish())
			require.NoError(t, w.Close())

			options := tableio.Options{Schema: schema}
			if strings.Contains(name, "arrow") {
				options.Schema = nil
			}
			got, err := tableio.ReadFile(path, options)
			require.NoError(t, err, name)
			assert.Equal(t, schema.String(), got.Schema().String(), name)
			assert.Equal(t, schema.Revision(), got.Schema().Revision(), name)
			assert.Equal(t, len(want), got.Len(), name)

			if contents, _ := os.ReadFile(path); batches != nil { // again with no name to go by
				assert.Equal(t, strings.Join(want, "\n"), read(t, string(contents), options, false).rows, name)
			}
		}
	}
}

func TestTextOutput(t *testing.T) {
	b := batchOf(t, table.MustSchema("s STRING, t TIMESTAMP, x DOUBLE, ok BOOL"),
		[]any{"a;b", time.Unix(1, 25e7), 1e6, true}, []any{nil, nil, math.Inf(1), nil})
	assert.Equal(t, "s,t,x,ok\n\"a;b\",1970-01-01T00:00:01.25Z,1000000,true\n,,+Inf,\n", written(t, tableio.WriteOptions{}, b))
	assert.Equal(t, `{"s":"a;b","t":"1970-01-01T00:00:01.25Z","x":1000000,"ok":true}`+"\n"+`{"s":null,"t":null,"x":"+Inf","ok":null}`+"\n",
		written(t, tableio.WriteOptions{Format: tableio.JSONLines}, b))
	assert.Equal(t, "n\n\"\"\n", written(t, tableio.WriteOptions{}, batchOf(t, table.MustSchema("n LONG"), []any{nil})))
}

func TestFormulaGuard(t *testing.T) {
	schema, err := table.MustSchema("=text STRING, n LONG, op SYMBOL").WithRevision(table.Revision{StatusColumn: "op", Changelog: true})
	require.NoError(t, err)
	b := batchOf(t, schema,
		[]any{"=1+1", -1, "+I"}, []any{"-U", -1, "-U"}, []any{"@A1", 1, "=A1"}, []any{" +A1", 1, "+U"},
		[]any{"\tx", 1, "+U"}, []any{"-2+3", 1, "+U"}, []any{"-2.5", 1, "+U"}, []any{"-", 1, "-D"})
	const want = "'=text,n,op\n'=1+1,-1,+I\n'-U,-1,-U\n'@A1,1,'=A1\n\"' +A1\",1,+U\n\"'\tx\",1,+U\n'-2+3,1,+U\n-2.5,1,+U\n-,1,-D\n"
	assert.Equal(t, want, written(t, tableio.WriteOptions{}, b))
	assert.Equal(t, strings.ReplaceAll(want, "'", ""), written(t, tableio.WriteOptions{NoFormulaGuard: true}, b))
}

func TestUnfinishedFileLeavesTheOldOne(t *testing.T) {
	b := awkward(t)[1]
	for _, name := range []string{"t.csv", "t.arrow"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
		w, err := tableio.Create(path, b.Schema(), tableio.WriteOptions{})
		require.NoError(t, err)
		require.NoError(t, w.Append(b))
		require.ErrorContains(t, w.Append(batchOf(t, table.MustSchema("other LONG"))), `no column "sym"`)
		require.ErrorContains(t, w.Close(), "before Finish")
		require.Error(t, w.Append(b))

		contents, _ := os.ReadFile(path)
		assert.Equal(t, "old", string(contents))
		entries, _ := os.ReadDir(dir)
		assert.Len(t, entries, 1)
	}
	for name, want := range map[string]string{"t.xlsx": "names no format", "t.arrow.gz": "gzip is for", "t.parquet": "parquetio"} {
		assert.ErrorContains(t, tableio.WriteFile(filepath.Join(t.TempDir(), name), b, tableio.WriteOptions{}), want)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriteFailureIsReported(t *testing.T) {
	b := awkward(t)[1]
	for _, options := range []tableio.WriteOptions{{}, {Gzip: true}, {Format: tableio.ArrowFile}, {Format: tableio.ArrowStream}} {
		w, err := tableio.NewWriter(fullDisk{}, b.Schema(), options)
		require.NoError(t, err)
		_ = w.Append(b)
		assert.ErrorContains(t, w.Finish(), "disk full")
	}
}
