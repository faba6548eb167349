package tableio_test

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// foreignStream is a stream with types that weir does not write.
func foreignStream(t testing.TB, options ...ipc.Option) string {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "Id", Type: arrow.PrimitiveTypes.Uint64},
		{Name: "list", Type: arrow.ListOf(arrow.PrimitiveTypes.Int8)},
		{Name: "wall", Type: &arrow.TimestampType{Unit: arrow.Second}},
		{Name: "text", Type: arrow.BinaryTypes.LargeString},
		{Name: "millis", Type: arrow.PrimitiveTypes.Float64},
		{Name: "blob", Type: arrow.BinaryTypes.Binary},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"Id": 1, "list": [1], "wall": "2026-01-15 04:00:00", "text": "2026-01-15", "millis": 1500, "blob": "YQ=="},
		{"Id": 2, "list": [],  "wall": "9999-01-01 00:00:00", "text": "soon",       "millis": 0.5,  "blob": "/w=="},
		{"Id": 3, "list": [2], "wall": null,                  "text": null,         "millis": null, "blob": null}]`))
	require.NoError(t, err)
	var out bytes.Buffer
	w := ipc.NewWriter(&out, append(options, ipc.WithSchema(schema))...)
	require.NoError(t, w.Write(record))
	require.NoError(t, w.Close())
	return out.String()
}

func TestArrowColumns(t *testing.T) {
	text := foreignStream(t, ipc.WithLZ4())
	runCases(t, []readCase{
		{name: "others are ignored", text: text, columns: "id DOUBLE, text SYMBOL", rows: "1|2026-01-15\n2|soon\n3|∅"},
		{name: "missing", text: text, columns: "test STRING", err: `no column "test" (did you mean "text"?)`},
		{name: "nested", text: text, columns: "list STRING", err: `column "list" has the type list`},
		{name: "out of range", text: text, columns: "wall TIMESTAMP", rows: "2026-01-15T04:00:00Z", err: `row 2, column "wall": timestamp[s] value`},
		{name: "zone", text: text, columns: "wall TIMESTAMP", options: tableio.Options{Zone: "Europe/Paris"}, rows: "2026-01-15T03:00:00Z", err: "row 2"},
		{name: "text as time", text: text, columns: "text TIMESTAMP", rows: "2026-01-15T00:00:00Z", err: `"soon" is not a time`},
		{name: "epoch", text: text, columns: "millis TIMESTAMP, id STRING", options: tableio.Options{Epoch: tableio.EpochMillis},
			rows: "1970-01-01T00:00:01.5Z|1\n1970-01-01T00:00:00.0005Z|2\n∅|3"},
		{name: "not whole", text: text, columns: "millis LONG", rows: "1500", err: "not a whole number"},
		{name: "not UTF-8", text: text, columns: "blob SYMBOL", rows: "a", err: "UTF-8"},
	})

	got := read(t, text, tableio.Options{}, true)
	assert.Equal(t, "Id LONG, wall TIMESTAMP, text STRING, millis DOUBLE, blob STRING", got.schema)
	assert.Contains(t, got.notes[0], `"list"`)
	assert.Equal(t, "1|2026-01-15T04:00:00Z|2026-01-15|1500|a\n3|∅|∅|∅|∅", got.rows)
	require.Len(t, got.rejected, 1)
	assert.Equal(t, 2, got.rejected[0].Line)
}

func TestStoredStatusReachesDeclaredColumns(t *testing.T) {
	text := written(t, tableio.WriteOptions{Format: tableio.ArrowStream}, awkward(t)...)
	r, err := tableio.NewReader(strings.NewReader(text), tableio.Options{Schema: table.MustSchema("status SYMBOL, n LONG")})
	require.NoError(t, err)
	assert.Equal(t, []string{"n"}, r.Schema().Revision().RowKey)

	got := read(t, text, tableio.Options{Schema: table.MustSchema("n LONG")}, false)
	assert.Contains(t, got.notes[0], "correct one another")
}

func TestDamagedArrowIsRefusedCheaply(t *testing.T) {
	inputs := []string{
		foreignStream(t, ipc.WithLZ4()),
		written(t, tableio.WriteOptions{Format: tableio.ArrowStream}, awkward(t)[1]),
		written(t, tableio.WriteOptions{Format: tableio.ArrowFile}, awkward(t)[1]),
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reads := 0
	for _, text := range inputs {
		for at := 8; at < len(text); at++ {
			if at%8 == 0 {
				require.NotEmpty(t, readOnce(strings.NewReader(text[:at]), tableio.Options{}, true).err, "cut at %d", at)
			}
			if at%4 == 3 { // the top of every length
				readOnce(strings.NewReader(text[:at]+"\x7f"+text[at+1:]), tableio.Options{}, true)
				reads++
			}
		}
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(reads)<<20)
}

func TestMessages(t *testing.T) {
	b := awkward(t)[1]
	message, err := tableio.Encode(b)
	require.NoError(t, err)
	assert.NotContains(t, string(message), "unused")
	assert.NotContains(t, string(message), "skipped")

	d, err := tableio.NewDecoder(tableio.Options{Schema: table.MustSchema("n LONG, sym SYMBOL, time TIMESTAMP")})
	require.NoError(t, err)
	for _, c := range []struct{ message, want string }{
		{string(message), "-9223372036854775808|A|1969-12-31T23:59:59.000000001Z ∅|∅|∅ 0|NA|1970-01-01T00:00:00Z"},
		{`{"n":1,"time":"13/04/2026"}`, "1|∅|2026-04-13T00:00:00Z"},
		{`{"n":1,"time":"03/04/2026"}`, "set dateOrder"},
		{`[{"n":1},`, "cut short"},
		{`[{"n":1}, {"sym":"B"}]`, "1|∅|∅ ∅|B|∅"},
		{"{\"n\":1}\n{\"n\":2}\n", "1|∅|∅ 2|∅|∅"},
		{"{\"n\":1}\n{\"n\":\"x\"}", `line 2, column "n"`},
		{string(message[:len(message)-8]), "cut short"},
		{string(message) + string(message), "after the end"},
		{foreignStream(t), `no column "n"`},
		{"n\n1\n", "neither"},
	} {
		got, err := d.Decode([]byte(c.message))
		if err != nil {
			assert.ErrorContains(t, err, c.want)
			assert.Zero(t, got.Len())
		} else {
			assert.Equal(t, c.want, strings.Join(spell(got), " "))
		}
	}
}
