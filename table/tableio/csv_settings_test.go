package tableio_test

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

type (
	settings = tableio.Options
	from     = map[string][]string
)

func TestCSVColumnsFromElsewhere(t *testing.T) {
	runCases(t, []readCase{
		{name: "another name", text: "Last,v\n1.5,2\n", columns: "price DOUBLE", options: settings{From: from{"price": {"last"}}}, rows: "1.5"},
		{name: "one cell twice", text: "a,b\n007,2\n", columns: "a STRING, n LONG", options: settings{From: from{"n": {"a"}}}, rows: "007|7"},
		{name: "missing", text: "Last,v\n1.5,2\n", columns: "price DOUBLE", options: settings{From: from{"price": {"lasst"}}}, err: `did you mean "Last"`},
		{
			name: "joined under order and zone", text: "day,clock\n02/03/2026,09:30\n,\n02/07/2026,\n", columns: "t TIMESTAMP",
			options: settings{From: from{"t": {"day", "clock"}}, DateOrder: tableio.DayFirst, Zone: "America/New_York"},
			rows:    "2026-03-02T14:30:00Z\n2026-07-02T04:00:00Z",
		},
		{
			name: "joined, in the order that a later row shows", text: "day,clock\n02/03/2026,09:30\n13/03/2026,09:30\n", columns: "t TIMESTAMP",
			options: settings{From: from{"t": {"day", "clock"}}}, rows: "2026-03-02T09:30:00Z\n2026-03-13T09:30:00Z",
		},
		{
			name: "joined under a format", text: "y,doy,hm\n2026,032,0930\n", columns: "t TIMESTAMP",
			options: settings{From: from{"t": {"y", "doy", "hm"}}, TimeFormat: "%Y %j %H%M"}, rows: "2026-02-01T09:30:00Z",
		},
		{
			name: "joined and bad", text: "day,clock\n2026-03-02,25:30\n", columns: "t TIMESTAMP",
			options: settings{From: from{"t": {"day", "clock"}}}, err: `line 2, column "t": "2026-03-02 25:30"`,
		},
		{
			name: "by place", text: "2026.01.15,09:30,1,2,3\n", columns: "t TIMESTAMP, open LONG, low LONG",
			options: settings{NoHeader: true, From: from{"t": {"column1", "column2"}, "low": {"column5"}}}, rows: "2026-01-15T09:30:00Z|1|3",
		},
		{name: "no such place", text: "1,2\n", columns: "a LONG", options: settings{NoHeader: true, From: from{"a": {"b"}}}, err: "column1, column2"},
		{name: "not declared", text: "a\n1\n", options: settings{From: from{"a": {"b"}}}, err: "from is for declared columns"},
	})
}

func TestCSVDialects(t *testing.T) {
	runCases(t, []readCase{
		{name: "nulls", text: "s,v\nunknown,1.5\nb,unknown\nc,-9999\n", options: settings{Nulls: []string{"unknown", "-9999"}}, schema: "s SYMBOL, v DOUBLE", rows: "∅|1.5\nb|∅\nc|∅"},
		{name: "comments", text: "# a,b,c\ns,v\n#x,9\nb#,1\n# end", options: settings{Comment: "#"}, rows: "b#|1"},
		{name: "a comment's mark in quotes", text: "s,v\n\"a\n#b\",1\n", options: settings{Comment: "#"}, rows: "a\n#b|1"},
		{name: "spaces", text: "  s   v\n a \t 1 \n\"b c\" 2\n", options: settings{Delimiter: "spaces"}, schema: "s SYMBOL, v LONG", rows: "a|1\nb c|2"},
		{name: "no quotes", text: "s\tv\n\"a\t1\n5\" b\t2\n", options: settings{Quote: tableio.QuoteNone}, rows: "\"a|1\n5\" b|2"},
		{name: "short header", text: "s,v\na,1,2\nb,3,4\n", columns: "s SYMBOL, v LONG", err: "extraCells"},
		{name: "short header, inferred", text: "s,v\na,1,2\nb,3,4\n", err: "extraCells"},
		{name: "extra cells", text: "s,v\na,1,2\nb,3\nc,5,6,7\n", options: settings{ExtraCells: tableio.ExtraCellsIgnore}, rows: "a|1\nb|3\nc|5"},
		{name: "currency", text: "v\n$12.5\n-$9.75\n\"$1,234.50\"\n£3\n", columns: "v DOUBLE", rows: "12.5\n-9.75\n1234.5\n3"},
		{name: "currency after", text: "s;v\na;3,50 €\n", columns: "v DOUBLE", rows: "3.5"},
		{name: "currency is text if inferred", text: "v\n$12.5\n", schema: "v SYMBOL", rows: "$12.5"},
		{name: "leap second", text: "t\n2016-12-31T23:59:60.5Z\n", rows: "2017-01-01T00:00:00Z"},
		{
			name: "repeated hour", text: "t\n2025-10-26 02:00\n2025-10-26 02:30\n2025-10-26 02:00\n2025-10-26 03:00\n",
			options: settings{Zone: "Europe/Berlin", ClockChange: tableio.ClockInOrder},
			rows:    "2025-10-26T00:00:00Z\n2025-10-26T00:30:00Z\n2025-10-26T01:00:00Z\n2025-10-26T02:00:00Z",
		},
		{name: "epoch too small", text: "t\n1768449600250\n", columns: "t TIMESTAMP", options: settings{Epoch: tableio.EpochMicros}, rows: "1970-01-21T11:14:09.60025Z", note: "look like ms"},
		{name: "the host's zone", text: "t\n2026-01-15T00:00Z\n", options: settings{Zone: "Local"}, rows: "2026-01-15T00:00:00Z", note: "this machine's"},
	})
}

func TestLinesThatAreNotRows(t *testing.T) {
	const download = "Price,Close,Volume\nTicker,ACME,ACME\nDate,,\n2026-01-05,9.5,100\n"
	runCases(t, []readCase{
		{name: "header of three rows", text: download, schema: "Price TIMESTAMP, Close DOUBLE, Volume LONG", rows: "2026-01-05T00:00:00Z|9.5|100", note: "go on to line 3"},
		{name: "a name in a lower row", text: download, columns: "date TIMESTAMP, close DOUBLE", rows: "2026-01-05T00:00:00Z|9.5"},
		{
			name: "above a time in parts", text: "YY MM DD v\nyr mo dy m/s\n2026 01 05 5.5\n", columns: "t TIMESTAMP, v DOUBLE", rows: "2026-01-05T00:00:00Z|5.5",
			options: settings{Delimiter: "spaces", TimeFormat: "%Y %m %d", From: from{"t": {"YY", "MM", "DD"}}},
		},
		{name: "unless headerLine is set", text: download, columns: "close DOUBLE", options: settings{HeaderLine: 1}, err: `line 2, column "close"`},
		{name: "not four", text: "t,v\na,a\nb,b\nc,c\nd,d\n2026-01-05,1\n", columns: "t TIMESTAMP, v LONG", err: "line 2"},
		{name: "not without times", text: "s,v\na,b\nc,1\n", columns: "s SYMBOL, v LONG", err: "line 2"},
		{name: "a row of nulls is a row", text: "s,t,v\na,,\nb,2026-01-05,1\n", rows: "a|∅|∅\nb|2026-01-05T00:00:00Z|1"},
		{name: "notes", text: "s,v,w\na,1,2\n\nv: volts\nSource: a meter, read daily\n", rows: "a|1|2", note: `"v: volts"`},
		{name: "not notes if a row follows", text: "s,v\na,1\n\nv: volts\nb,2\n", rows: "a|1", err: "line 4"},
		{name: "not notes without an empty line", text: "s,v\na,1\nb,2\nv: volts\n", rows: "a|1\nb|2", err: "line 4"},
	})

	text := "A title\n\nt,v\nday,volts\n2026-01-05,1\n# checked\nt,v\n2026-01-06,2\n\nv: volts\nThe end\n"
	r, err := tableio.NewReader(strings.NewReader(text), settings{Comment: "#", Schema: table.MustSchema("t TIMESTAMP, v LONG")})
	require.NoError(t, err)
	rows, err := table.ReadAll(r)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 6}, []int{rows.Len(), r.Skipped()})
}

func TestZstd(t *testing.T) {
	b, err := table.FromSlices(table.MustSchema("s SYMBOL, n LONG"), []string{"a", "b"}, []int64{1, 2})
	require.NoError(t, err)
	rows := table.New(b.Schema())
	require.NoError(t, rows.Append(b))
	for _, name := range []string{"t.csv.zst", "t.jsonl.ZST"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, tableio.WriteFile(path, rows, tableio.WriteOptions{}))
		back, err := tableio.ReadFile(path, settings{})
		require.NoError(t, err)
		assert.Equal(t, rows.String(), back.String())
	}

	packed := written(t, tableio.WriteOptions{Compression: tableio.Zstd}, b)
	assert.True(t, strings.HasPrefix(packed, "\x28\xb5\x2f\xfd"))
	assert.Equal(t, "a|1\nb|2", readOnce(io.MultiReader(strings.NewReader(packed)), settings{}, false).rows)
	assert.Contains(t, readOnce(bytes.NewBufferString(packed[:len(packed)-5]), settings{}, false).err, "cut short")
}
