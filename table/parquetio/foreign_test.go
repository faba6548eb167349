package parquetio_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

// The files here are written by other programs: see testdata/make.py.

// readForeign returns a Parquet or Arrow file as CSV, and the notes on it.
func readForeign(name, columns string, options tableio.Options) (text, notes string, err error) {
	if columns != "" {
		options.Schema = table.MustSchema(columns)
	}
	options.OnNote = func(note string) { notes += note + "\n" }
	open := parquetio.Open
	if filepath.Ext(name) == ".arrow" {
		open = tableio.Open
	}
	r, err := open(filepath.Join("testdata", name), options)
	if err != nil {
		return "", notes, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	text, err = asCSV(r)
	return text, notes, err
}

func commonRows() string {
	var text strings.Builder
	text.WriteString("n,small,x,sym,note,ok,time\n")
	for i := range 300 {
		at := time.UnixMicro(int64(i-5) * 1_000_001).UTC().Format(time.RFC3339Nano)
		values := []any{i*i - 1000, (1 - i%2*2) * (1<<31 - 1 - i), float64(i) / 4, fmt.Sprint("S", i%4), fmt.Sprint("note ", i), i%3 == 0, at}
		cells := make([]string, len(values))
		for k, every := range []int{5, 7, 3, 11, 13, 17, 19} {
			if i%every != 0 {
				cells[k] = fmt.Sprint(values[k])
			}
		}
		if i == 0 {
			cells = slices.Repeat([]string{`""`}, len(cells)) // which keeps a row of nulls a row
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return text.String()
}

func TestEncodingsAndCodecsOfOtherWriters(t *testing.T) {
	for _, name := range []string{"duckdb-v2", "polars-lz4", "small-pages", "deltas"} {
		for _, workers := range []int{1, 2, 3, 8} {
			got, _, err := readForeign("rows-"+name+".parquet", "", tableio.Options{Workers: workers, BatchRows: 100 * workers})
			require.NoError(t, err, name)
			require.Equal(t, commonRows(), got, name)
		}
	}
}

func TestTypesOfOtherWriters(t *testing.T) {
	const key = "ff313233-3435-3637-3839-616263646566"
	for _, name := range []string{"types.parquet", "types.arrow"} {
		for _, c := range []struct {
			columns         string
			options         tableio.Options
			want, note, err string
		}{
			{want: "id,price,key\n1234567890123456800,-0.25," + key + "\n1234567890123456800,0," + key + "\n", note: "loses digits of decimals such as 1234567890123456789"},
			{columns: "id LONG, price STRING", want: "id,price\n1234567890123456789,-0.25\n1234567890123456790,0.00\n"},
			{columns: "price LONG", want: "price\n", err: "not a whole number"},
			{columns: "px LONG", options: tableio.Options{From: map[string][]string{"px": {"quote.bid.px"}}}, want: "px\n\"\"\n1\n"},
			{columns: "span STRING", err: "interval"},
			{columns: "list STRING", err: `column "list"`},
			{columns: "idd LONG", err: `did you mean "id"`},
		} {
			got, notes, err := readForeign(name, c.columns, c.options)
			assert.Equal(t, c.want, got, name)
			assert.Contains(t, notes, c.note, name)
			if c.err == "" {
				assert.NoError(t, err, name)
			} else {
				assert.ErrorContains(t, err, c.err, name)
			}
		}
		got, _, err := readForeign(name, "", tableio.Options{Flatten: true})
		require.NoError(t, err)
		assert.Contains(t, got, "id,price,key,quote.bid.px\n")
	}
	for _, name := range []string{"int128.parquet", "int128.arrow"} {
		got, _, err := readForeign(name, "n LONG", tableio.Options{})
		require.NoError(t, err)
		assert.Equal(t, "n\n1\n2\n", got)
	}
}

func TestInt96IsUTCAndIsNotWrappedAround(t *testing.T) {
	got, _, err := readForeign("int96.parquet", "near TIMESTAMP", tableio.Options{Zone: "Asia/Tokyo"})
	require.NoError(t, err)
	assert.Equal(t, "near\n1969-12-31T00:00:00.000005Z\n", got)
	_, _, err = readForeign("int96.parquet", "far TIMESTAMP", tableio.Options{})
	assert.ErrorContains(t, err, `column "far": a time on day 2932896 from 1970 is outside the range`)
}

func TestDamageCostsLittleMemoryAndShowsNoPanic(t *testing.T) {
	for _, name := range []string{"rows-duckdb-v2", "rows-polars-lz4", "rows-deltas", "types"} {
		data, err := os.ReadFile("testdata/" + name + ".parquet")
		require.NoError(t, err)
		for at := 0; at < len(data); at += len(data)/150 | 1 {
			damaged := bytes.Clone(data)
			copy(damaged[at:], "\xfe\xff\xff\xff\x07") // nearly 2 GiB, as a varint
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := readAsCSV(bytes.NewReader(damaged))
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20), "%s, at %d", name, at)
			if err != nil {
				require.NotContains(t, err.Error(), "runtime error", "%s, at %d", name, at)
			}
		}
	}
}
