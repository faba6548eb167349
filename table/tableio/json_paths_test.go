package tableio_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func lines(texts ...string) string { return strings.Join(texts, "\n") }

func TestJSONPaths(t *testing.T) {
	runCases(t, []readCase{
		{
			name: "objects and arrays", text: lines(`{"d":{"t":7,"T":8,"b":[["20.5","3"]]}}`, `{"d":{"T":9,"b":[]}}`, `{"d":5}`, `{"result":null}`),
			columns: "t LONG, bid DOUBLE", options: settings{From: from{"t": {"d.T"}, "bid": {"d.b.0.0"}}}, rows: "8|20.5\n9|∅\n∅|∅\n∅|∅",
		},
		{
			name: "a key with the dots wins", text: lines(`{"a":{"b":1},"a.b":2}`, `{"a.b":3,"a":{"b":4}}`, `{"a":{"b":5}}`),
			columns: "v LONG", options: settings{From: from{"v": {"a.b"}}}, rows: "2\n3\n5",
		},
		{name: "a path that no row has", text: `{"data":{"p":1}}`, columns: "v LONG", options: settings{From: from{"v": {"date.p"}}}, rows: "∅", note: `did you mean "data.p"`},
		{name: "a key that is inside", text: `{"data":{"price":1}}`, columns: "price LONG", err: "from: data.price"},
		{
			name: "joined", text: `{"at":{"d":"2026-01-15","c":"09:30"}}`, columns: "t TIMESTAMP",
			options: settings{From: from{"t": {"at.d", "at.c"}}, Zone: "+01:00"}, rows: "2026-01-15T08:30:00Z",
		},
		{
			name: "flatten", text: lines(`{"a":{"b":1,"c":{"d":"x"}},"e":[1]}`, `{"a":null}`), options: settings{Flatten: true},
			schema: "a.b LONG, a.c.d SYMBOL, e SYMBOL", rows: "1|x|[1]\n∅|∅|∅",
		},
		{name: "objects name flatten", text: `{"a":{"b":1}}`, rows: `{"b":1}`, note: "set flatten"},
		{name: "arrays of them name rows", text: `{"a":[{"b":1}]}`, rows: `[{"b":1}]`, note: "set rows"},
		{name: "arrays as rows", text: `[[1,"2.5",0],[3,"4"]]`, columns: "n LONG, v DOUBLE", options: settings{NoHeader: true}, rows: "1|2.5\n3|4"},
		{name: "arrays, inferred", text: "[1,\"a\"]\n[2,\"b\"]\n", options: settings{NoHeader: true}, schema: "column1 LONG, column2 SYMBOL", rows: "1|a\n2|b"},
		{name: "arrays need noHeader", text: `[[1,2],[3,4]]`, err: "set noHeader"},
		{name: "nulls", text: `{"v":"unavailable","s":"unavailable"}`, columns: "v DOUBLE, s SYMBOL", options: settings{Nulls: []string{"unavailable"}}, rows: "∅|∅"},
	})
	got := read(t, `{"p":"1.5"}`, settings{Schema: table.MustSchema("p DOUBLE")}, false)
	assert.Equal(t, outcome{schema: "p DOUBLE", rows: "1.5"}, got, "a declared number in quotes needs no note")
}

func TestJSONRows(t *testing.T) {
	readings := settings{Rows: "r", From: from{"id": {"$.device.id"}}}
	runCases(t, []readCase{
		{
			name: "the message's cells, before or after", columns: "id SYMBOL, v LONG", options: readings, rows: "a|1\na|2\nc|3\n∅|4",
			text: lines(`{"device":{"id":"a"},"r":[{"v":1},{"v":2}]}`, `{"device":{"id":"b"},"r":[]}`, `{"ping":1}`, `{"r":[{"v":3}],"device":{"id":"c"}}`, `{"r":[{"v":4}]}`),
		},
		{name: "inferred", text: "{\"a\": {\"b\": [\n {\"v\": 1},\n {\"v\": 2.5}\n]}}", options: settings{Rows: "a.b"}, schema: "v DOUBLE", rows: "1\n2.5"},
		{name: "of arrays", text: `{"k":[[1,2],[3,4]]}`, columns: "a LONG, b LONG", options: settings{Rows: "k", NoHeader: true}, rows: "1|2\n3|4"},
		{name: "a slip", text: `{"readings":[{"v":1}]}`, options: settings{Rows: "reading"}, err: `did you mean "readings"`},
		{name: "not an array", text: lines(`{"r":[{"v":1}]}`, `{"r":5}`), options: settings{Rows: "r"}, rows: "1", err: `line 2: rows is "r", which here is "5"`},
		{name: "not JSON", text: "v\n1\n", options: settings{Rows: "r", Format: tableio.CSV}, err: "rows"},
	})
}

func TestRowsOfADocumentOverTheLimitOnARow(t *testing.T) {
	const rows = 1800
	element := `{"pad":"` + strings.Repeat("x", 10_000) + `","v":1},`
	text := `{"r":[` + strings.Repeat(element, rows) + `{"v":2}],"id":"late"}` + "\n" + `{"id":"next","r":[{"v":3}]}`
	got := readOnce(strings.NewReader(text), settings{Rows: "r", Schema: table.MustSchema("id SYMBOL, v LONG"), From: from{"id": {"$.id"}}}, false)
	require.Empty(t, got.err)
	assert.Equal(t, strings.Repeat("late|1\n", rows)+"late|2\nnext|3", got.rows)
}

func TestChangeFeed(t *testing.T) {
	feed := settings{Format: tableio.Debezium}
	typed := func(name, parameters, value string) string {
		return fmt.Sprintf(`{"schema":{"fields":[{"field":"after","fields":[{"field":"v","name":%q,"parameters":{%s}}]}]},"payload":{"op":"c","after":{"v":%s}}}`,
			name, parameters, value)
	}
	const decimal = "org.apache.kafka.connect.data.Decimal"
	runCases(t, []readCase{
		{
			name: "ops", options: feed, schema: "id LONG, v DOUBLE, status SYMBOL", rows: "1|1.5|NEW\n2|2|NEW\n1|3|UPDATE\n2|∅|DELETE",
			text: lines(`{"op":"r","after":{"id":1,"v":1.5}}`, `{"schema":null,"payload":{"op":"c","before":null,"after":{"id":2,"v":2}}}`,
				`{"op":"u","before":{"id":1,"v":1.5},"after":{"id":1,"v":3}}`, `{"op":"d","before":{"id":2},"after":null}`,
				`null`, `{"schema":null,"payload":null}`, `{"op":"m","message":{}}`),
		},
		{name: "a column named status", text: `{"op":"c","after":{"status":"paid"}}`, options: feed, schema: "status SYMBOL, status_2 SYMBOL", rows: "paid|NEW"},
		{
			name: "the event's cells", text: `{"payload":{"op":"c","after":{"id":1},"source":{"ts_ms":1768449600250}}}`, columns: "id LONG, at TIMESTAMP",
			options: settings{Format: tableio.Debezium, Epoch: tableio.EpochMillis, From: from{"at": {"$.source.ts_ms"}}}, rows: "1|2026-01-15T04:00:00.25Z|NEW",
		},
		{name: "truncate", text: `{"op":"t"}`, columns: "id LONG", options: feed, err: "truncated"},
		{name: "not an event", text: `{"id":1}`, columns: "id LONG", options: feed, err: "no op"},
		{name: "no row", text: `{"op":"d","before":null}`, columns: "id LONG", options: feed, err: "before is not an object"},
		{
			name: "times", options: feed, schema: "v TIMESTAMP, status SYMBOL",
			text: lines(typed("io.debezium.time.Date", "", "-1"), typed("io.debezium.time.Timestamp", "", "1529507596945"),
				typed("io.debezium.time.MicroTimestamp", "", "1529507596945104"), typed("io.debezium.time.NanoTimestamp", "", "1529507596945104001"),
				typed("io.debezium.time.ZonedTimestamp", "", `"2018-06-20T15:13:16.945104Z"`)),
			rows: lines("1969-12-31T00:00:00Z|NEW", "2018-06-20T15:13:16.945Z|NEW", "2018-06-20T15:13:16.945104Z|NEW",
				"2018-06-20T15:13:16.945104001Z|NEW", "2018-06-20T15:13:16.945104Z|NEW"),
		},
		{
			name: "decimals", columns: "v DOUBLE", options: feed, rows: "10.5|NEW\n-0.01|NEW\n1.05|NEW\n7.25|NEW",
			text: lines(typed(decimal, `"scale":"2"`, `"BBo="`), typed(decimal, `"scale":"2"`, `"/w=="`),
				typed("io.debezium.data.VariableScaleDecimal", "", `{"scale":3,"value":"BBo="}`), typed(decimal, `"scale":"2"`, "7.25")),
		},
		{name: "a decimal with no schema", text: `{"op":"c","after":{"v":"BBo="}}`, columns: "v DOUBLE", options: feed, err: "decimal.handling.mode"},
	})
}

func TestABadRowInAMessageCostsThatRow(t *testing.T) {
	var bad []string
	d, err := tableio.NewDecoder(settings{
		Schema: table.MustSchema("id SYMBOL, v LONG"), Rows: "r", From: from{"id": {"$.id"}},
		OnBadRow: func(row *tableio.RowError) error {
			bad = append(bad, row.Text)
			return nil
		},
	})
	require.NoError(t, err)
	b, err := d.Decode([]byte(`{"r":[{"v":1},{"v":"x"},{"v":3}],"id":"a"}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a|1", "a|3"}, spell(b))
	assert.Equal(t, []string{`{"v":"x"}`}, bad)

	b, err = d.Decode([]byte(`{"r":[{"v":4}]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"∅|4"}, spell(b), "nothing is left of the message before")
}
