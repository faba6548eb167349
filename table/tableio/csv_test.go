package tableio_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const trades = "sym SYMBOL, time TIMESTAMP, price DOUBLE"

func TestSavedFilesReadAsTheCleanOne(t *testing.T) {
	const (
		head  = "sym,time,price\n"
		first = "A,2026-01-15T04:00:00Z,1234.5\n"
		last  = "B,2026-02-03T04:00:01.25Z,\n"
		clean = head + first + last
		rows  = "A|2026-01-15T04:00:00Z|1234.5\nB|2026-02-03T04:00:01.25Z|∅"
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	var cases []readCase
	for name, text := range map[string]string{
		"clean":              clean,
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             utf16,
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"no last line end":   strings.TrimSpace(clean),
		"tabs":               with(",", "\t"),
		"bars":               with(",", "|"),
		"semicolons":         with(",", ";", "1234.5", "1.234,5"),
		"decimal comma":      with("1234.5", `"1234,5"`),
		"thousands":          with("1234.5", `"1,234.5"`),
		"spaces":             with(",", " , ", "A,", ` "A" ,`),
		"all quoted":         `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"trailing delimiter": with("\n", ",\n"),
		"only in the rows":   head + strings.ReplaceAll(first+last, "\n", ",\n"),
		"only in the header": with("price", "price,"),
		"blank rows":         "\n" + head + ",,\n" + first + "  \n\n" + last + ",,\n\n",
		"title":              "Trades,,\n,,\n" + clean,
		"bare title":         "Trades of 15 January\n\n" + clean,
		"title with a comma": "Trades, January\n" + with(",", ";", "1234.5", "1234,5"),
		"export details":     "# Exported: today\nFrom,2026-01-15,\n" + clean,
		"comment":            "# From Paris, Lyon, Nice\n" + clean,
		"two-line title":     "From,here,\nTo,there,\n" + clean,
		"group names":        "What,,Values\n" + clean,
		"delimiter line":     "sep=;\n" + with(",", ";"),
		"joined files":       head + first + "\ufeff" + head + last,
		"NA":                 with("Z,\n", "Z,NA\n"),
		"day first":          with("2026-01-15T", "15/01/2026 ", "2026-02-03T", "03/02/2026 ", "Z", ""),
		"month first":        with("2026-01-15T", "1/15/2026 ", "2026-02-03T", "2/3/2026 ", "Z", ""),
	} {
		cases = append(cases,
			readCase{name: name + ", declared", text: text, columns: trades, rows: rows},
			readCase{name: name + ", inferred", text: text, schema: trades, rows: rows})
	}
	runCases(t, cases)
}

func TestDeclaredColumns(t *testing.T) {
	runCases(t, []readCase{
		{name: "case, spaces and order", text: "x, Last Price ,SYM\n[,1,A\n", columns: "sym STRING, last_price LONG", rows: "A|1"},
		{name: "exact before folded", text: "T,t\n1,2\n", columns: "t LONG", rows: "2"},
		{name: "twice", text: "Price,PRICE\n1,2\n", columns: "price LONG", err: `columns 1 and 2 could both be "price"`},
		{name: "missing", text: "sym,time,prise\n", columns: trades, err: `no column "price" (did you mean "prise"?)`},
		{name: "header only", text: "sym,time,price", columns: trades, schema: trades},
		{name: "empty", text: "", columns: trades, err: "it is empty"},
		{name: "no header", text: "A,2026-01-15,1,x\n", columns: trades, err: "set noHeader"},
		{name: "noHeader", text: "A,2026-01-15,1,x\n", columns: trades, options: tableio.Options{NoHeader: true}, rows: "A|2026-01-15T00:00:00Z|1"},
		{name: "quotes", text: "a,b\n\"x,\"\"y\"\"\r\nz\",5\" disk\n\" k \",\"\"\n1,\"\"\n", columns: "a STRING, b STRING", rows: "x,\"y\"\r\nz|5\" disk\n k |∅\n1|"},
		{name: "NA is text", text: "a,b,c\nNA,null,nan\n", columns: "a SYMBOL, b BOOL, c LONG", rows: "NA|∅|∅"},
		{name: "booleans", text: "a\nTRUE\nno\n1\n", columns: "a BOOL", rows: "true\nfalse\ntrue"},
		{name: "encoding", text: "a\ncaf\xe9\n", columns: "a STRING", options: tableio.Options{Encoding: "windows-1252"}, rows: "café"},
		{name: "wrong encoding", text: "a\ncaf\xe9\n", columns: "a STRING", err: "set encoding"},
		{name: "zone", text: "t\n2026-07-01 09:30:00\n", columns: "t TIMESTAMP", options: tableio.Options{Zone: "America/New_York"}, rows: "2026-07-01T13:30:00Z"},
		{name: "epoch", text: "t\n1768449600000\n", columns: "t TIMESTAMP", options: tableio.Options{Epoch: tableio.EpochMillis}, rows: "2026-01-15T04:00:00Z"},
		{name: "spaces as delimiter", text: "d t\n2026-01-15 04:00:00\n", columns: "d TIMESTAMP, t STRING", options: tableio.Options{Delimiter: " "}, rows: "2026-01-15T00:00:00Z|04:00:00"},
		{name: "bad setting", text: "a\n", options: tableio.Options{Decimal: "dot"}, err: "point or comma"},
	})
}

func TestAmbiguityNamesItsSetting(t *testing.T) {
	runCases(t, []readCase{
		{name: "date", text: "t\n03/04/2026\n", err: `"03/04/2026" is ambiguous: the day or the month may come first; set dateOrder`},
		{name: "dateOrder", text: "t\n03/04/2026\n", options: tableio.Options{DateOrder: tableio.MonthFirst}, rows: "2026-03-04T00:00:00Z"},
		{name: "a later date decides", text: "t\n03/04/2026\n13/04/2026\n", rows: "2026-04-03T00:00:00Z\n2026-04-13T00:00:00Z"},
		{name: "another column decides", text: "a,b\n03/04/2026,4/13/2026\n", rows: "2026-03-04T00:00:00Z|2026-04-13T00:00:00Z"},
		{name: "comma", text: "a,b\nx,\"1,234\"\n", err: "set decimal"},
		{name: "point among semicolons", text: "a;b\nx;1.234\n", err: "set decimal"},
		{name: "point among commas", text: "a,b\nx,1.234\n", rows: "x|1.234"},
		{name: "decimal", text: "a;b\nx;1.234\n", options: tableio.Options{Decimal: tableio.DecimalComma}, schema: "a SYMBOL, b LONG", rows: "x|1234"},
		{name: "another number decides", text: "a;b\n1,234;2,5\n", rows: "1.234|2.5"},
		{name: "a list does not", text: "a,b\n1.234,\"2,5\"\n", err: "set decimal"},
		{name: "nor does one slip", text: "a,b\n" + strings.Repeat("x,1.234\n", 11) + "x,\"1,5\"\n", rows: strings.TrimSpace(strings.Repeat("x|1.234\n", 11)), err: "line 13"},
	})
}

func TestInference(t *testing.T) {
	runCases(t, []readCase{
		{name: "types", text: "a,b,c,d,e,f\n1,1,TRUE,2026-01-15,x,\n2,1e3,false,NA,NA,\n", schema: "a LONG, b DOUBLE, c BOOL, d TIMESTAMP, e SYMBOL, f SYMBOL",
			rows: "1|1|true|2026-01-15T00:00:00Z|x|∅\n2|1000|false|∅|NA|∅"},
		{name: "codes", text: "a,b,c\n600519,12345678901234567890,+4930123456\n000001,1,1\n", schema: "a SYMBOL, b SYMBOL, c SYMBOL",
			rows: "600519|12345678901234567890|+4930123456\n000001|1|1"},
		{name: "long text", text: "a\n" + strings.Repeat("x", 65), schema: "a STRING", rows: strings.Repeat("x", 65)},
		{name: "one odd cell", text: "a\n1\n2\n1O.5\n", schema: "a SYMBOL", rows: "1\n2\n1O.5", note: `line 4 has "1O.5"`},
		{name: "spreadsheet error", text: "a\n1\n#DIV/0!\n", schema: "a LONG", rows: "1", err: "#DIV/0!"},
		{name: "unnamed and repeated", text: ",a,a\n0,x,y\n", schema: "column1 LONG, a SYMBOL, a_2 SYMBOL", rows: "0|x|y"},
		{name: "years as names", text: "country,2025,2026\nFR,1,2\n", schema: "country SYMBOL, 2025 LONG, 2026 LONG", rows: "FR|1|2"},
		{name: "only words", text: "a,,c\nx,y,z\nu,v,w\n", schema: "a SYMBOL, column2 SYMBOL, c SYMBOL", rows: "x|y|z\nu|v|w"},
		{name: "title over words", text: "From,here,,\na,b,c,d\nw,x,y,z\n", schema: "a SYMBOL, b SYMBOL, c SYMBOL, d SYMBOL", rows: "w|x|y|z", note: "line 2"},
		{name: "# as a name", text: "#,a\n1,x\n2,y\n", schema: "# LONG, a SYMBOL", rows: "1|x\n2|y"},
		{name: "amounts", text: "a\n$1.5\n2 %\n", rows: "$1.5\n2 %", note: "currency"},
		{name: "only empty rows", text: " \n,,\n", err: "it is empty"},
		{name: "broken header", text: "\"a,b\nx,y\n", err: "line 1: a quote is opened"},
		{name: "one column", text: "note\nx\na;b\ny\n", schema: "note SYMBOL", rows: "x\na;b\ny"},
		{name: "units", text: "a,b\n,$\nx,1.5\n", schema: "a SYMBOL, b DOUBLE", err: `line 2, column "b": "$"`},
		{name: "total", text: "t,b\n2026-01-15,1\nTotal,1\n", schema: "t TIMESTAMP, b LONG", rows: "2026-01-15T00:00:00Z|1", err: "line 3"},
		{name: "no header", text: "A,1.5\nB,2.5\n", err: "set noHeader"},
		{name: "noHeader", text: "A,1.5\n", options: tableio.Options{NoHeader: true}, schema: "column1 SYMBOL, column2 DOUBLE", rows: "A|1.5"},
		{name: "headerLine", text: "a,b\nc,d\n1,2\n", options: tableio.Options{HeaderLine: 2}, schema: "c LONG, d LONG", rows: "1|2"},
		{name: "unquoted decimal commas", text: "a,b\nx,1,5\ny,2,5\nz,3,5\n", err: "line 2: the row has 3 cells"},
		{name: "timeFormat", text: "t\n150126\n", options: tableio.Options{TimeFormat: "%d%m%y"}, rows: "2026-01-15T00:00:00Z"},
	})

	late := read(t, "a\n"+strings.Repeat("10\n", 100_000)+"10.5\n", tableio.Options{}, false)
	assert.Equal(t, "a DOUBLE", late.schema)
}

func TestBadRows(t *testing.T) {
	const text = "sym,time,price\r\n" +
		"\"A\r\nA\",2026-01-15,1\r\n" +
		"B,2026-01-15,1O.5\r\n" +
		"C,2026-01-15\r\n" +
		"\"D,2026-01-15,4\r\n" +
		"\"E\",2026-01-15,5\r\n" +
		"Total,,6\r\n"
	options := tableio.Options{Schema: table.MustSchema(trades), Name: "feed.csv"}

	stopped := read(t, text, options, false)
	assert.Equal(t, "A\r\nA|2026-01-15T00:00:00Z|1", stopped.rows)
	assert.Equal(t, `feed.csv: line 4, column "price": "1O.5" is not a number`, stopped.err)

	got := read(t, text, options, true)
	assert.Empty(t, got.err)
	assert.Equal(t, "A\r\nA|2026-01-15T00:00:00Z|1\nE|2026-01-15T00:00:00Z|5", got.rows)
	require.Len(t, got.rejected, 4)
	for i, want := range []struct {
		line         int
		text, reason string
	}{
		{4, "B,2026-01-15,1O.5", "not a number"}, {5, "C,2026-01-15", "2 of the table's 3"},
		{6, `"D,2026-01-15,4`, "quote"}, {8, "Total,,6", "looks like a total"},
	} {
		assert.Equal(t, want.line, got.rejected[i].Line)
		assert.Equal(t, want.text, got.rejected[i].Text)
		assert.Contains(t, got.rejected[i].Reason, want.reason)
	}
}
