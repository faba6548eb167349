package tableio_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func TestJSON(t *testing.T) {
	jsonl := tableio.Options{Format: tableio.JSONLines}
	runCases(t, []readCase{
		{
			name:   "types",
			text:   `{"s":"caf\u00e9\n","t":"2026-01-15","n":1,"x":1,"ok":true,"code":"600519","tags":["a", {"b":"]"}]}` + "\r\n" + `{"x":NaN,"late":2,"s":null}`,
			schema: "s SYMBOL, t TIMESTAMP, n LONG, x DOUBLE, ok BOOL, code SYMBOL, tags SYMBOL, late LONG",
			rows:   "café\n|2026-01-15T00:00:00Z|1|1|true|600519|[\"a\", {\"b\":\"]\"}]|∅\n∅|∅|∅|NaN|∅|∅|∅|2",
		},
		{name: "array", text: "[\n {\"a\": 1},\n {\n\"a\": 2\n}\n]\n", rows: "1\n2"},
		{name: "array cut short", text: `[{"a":1},`, rows: "1", err: "cut short"},
		{name: "object cut short", text: "{\"a\":1}\n{\"a\":2", rows: "1", err: "line 2: invalid JSON: the object is cut short"},
		{name: "t and T", text: `{"T":2,"t":1}` + "\n" + `{"T":3,"Price":4}`, columns: "t LONG, price LONG", rows: "1|∅\n∅|4"},
		{name: "exact before folded", text: `{"Price":1,"price":2,"PRICE":3}`, columns: "price LONG", rows: "2"},
		{name: "numbers in quotes", text: `{"p":"1.250","q":""}`, columns: "p DOUBLE, q LONG", rows: "1.25|∅"},
		{name: "are text if inferred", text: `{"p":"1.250"}`, schema: "p SYMBOL", rows: "1.250", note: "in quotes"},
		{name: "decimal is for strings", text: `{"p":1.234,"q":"1,234"}`, columns: "p DOUBLE, q DOUBLE", options: tableio.Options{Decimal: tableio.DecimalComma}, rows: "1.234|1.234"},
		{name: "exact integers", text: `{"id":9007199254740993}`, rows: "9007199254740993"},
		{name: "epoch", text: `{"t":1768449600.5}`, columns: "t TIMESTAMP", options: tableio.Options{Epoch: tableio.EpochSeconds}, rows: "2026-01-15T04:00:00.5Z"},
		{name: "missing key", text: `{"prise":1}`, columns: "price LONG", err: `no key "price" (did you mean "prise"?)`},
		{name: "nested", text: `{"p":{"a":1}}`, columns: "p DOUBLE", err: `line 1, column "p"`},
		{name: "not UTF-8", text: "{\"a\":\"\\n\xe9\"}", err: "set encoding"},
		{name: "no rows", columns: "a LONG", options: jsonl},
		{name: "no objects", text: "[1,2]\n", options: jsonl, err: "line 1: invalid JSON"},
	})
}

func TestJSONBadRows(t *testing.T) {
	text := strings.Join([]string{`{"a":1}`, `{"a":`, `{"a":3}`, `{"a":"x"}`, `{"b":5}`, `{"a":[1,}`, `{"a":0x7}`, `{"a":8}`}, "\n")
	got := read(t, text, tableio.Options{Schema: table.MustSchema("a LONG")}, true)
	require.Empty(t, got.err)
	assert.Equal(t, "1\n3\n8", got.rows)
	var lines []int
	for _, bad := range got.rejected {
		lines = append(lines, bad.Line)
		assert.Equal(t, strings.Split(text, "\n")[bad.Line-1], bad.Text)
	}
	assert.Equal(t, []int{2, 4, 5, 6, 7}, lines)
}
