package arrow18_test

import (
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/arrow18"
	"github.com/weir/weir/table/tableio"
)

func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "price", Type: arrow.PrimitiveTypes.Float64}}, nil)
	theirs, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"price": 1.5}]`))
	if err != nil {
		log.Fatal(err)
	}

	record, err := arrow18.V17(theirs)
	if err != nil {
		log.Fatal(err)
	}
	batch, err := table.FromArrow(record)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(arrow18.Record(batch).Column(0))
	// Output: [1.5]
}

func TestThereAndBackWithoutACopy(t *testing.T) {
	schema, err := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP, x DOUBLE, n LONG, ok BOOL, status SYMBOL").
		WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"n"}})
	require.NoError(t, err)
	rows := table.NewBuilder(schema)
	require.NoError(t, rows.AppendRow("A", "é", time.Unix(5, 1), 1.5, 1, true, "NEW"))
	require.NoError(t, rows.AppendRow(nil, nil, nil, nil, 2, nil, "DELETE"))
	b, err := rows.Batch()
	require.NoError(t, err)

	for from := range 2 {
		record, err := arrow18.V17(arrow18.Record(b).NewSlice(int64(from), 2))
		require.NoError(t, err)
		back, err := table.FromArrow(record)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(b.Slice(from, 2)), fmt.Sprint(back))
		require.Equal(t, schema.Revision(), back.Schema().Revision())
		require.Same(t, &b.Column("x").Doubles()[from], &back.Column("x").Doubles()[0])
	}
}

func TestADriversTypes(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "list", Type: arrow.ListOf(arrow.PrimitiveTypes.Int8)},
		{Name: "price", Type: &arrow.Decimal64Type{Precision: 12, Scale: 2}, Nullable: true},
		{Name: "id", Type: extensions.NewUUIDType(), Nullable: true},
		{Name: "at", Type: arrow.StructOf(arrow.Field{Name: "time", Type: arrow.FixedWidthTypes.Timestamp_ms}), Nullable: true},
		{Name: "view", Type: arrow.BinaryTypes.StringView},
	}, nil)
	record, _, err := array.RecordFromJSON(allocator, schema, strings.NewReader(`[
		{"list": [1], "price": "-19.99", "id": "00000000-0000-0000-0000-0000000000ff", "at": {"time": "2026-01-05T09:00:00Z"}, "view": "longer than twelve bytes"},
		{"list": [], "price": null, "id": null, "at": null, "view": "x"}]`))
	require.NoError(t, err)
	defer record.Release()
	theirs, err := array.NewRecordReader(schema, []arrow.RecordBatch{record})
	require.NoError(t, err)
	defer theirs.Release()

	var notes, out strings.Builder
	r, err := arrow18.NewReader(theirs, tableio.Options{Flatten: true, OnNote: func(note string) { notes.WriteString(note) }})
	require.NoError(t, err)
	w, err := tableio.NewWriter(&out, r.Schema(), tableio.WriteOptions{})
	require.NoError(t, err)
	require.NoError(t, table.Copy(w, r))
	require.Equal(t, "price,id,at.time,view\n-19.99,00000000-0000-0000-0000-0000000000ff,2026-01-05T09:00:00Z,longer than twelve bytes\n,,,x\n", out.String())
	require.Contains(t, notes.String(), `column "list"`)
}

func TestNilIsAnError(t *testing.T) {
	_, err := arrow18.V17(nil)
	require.Error(t, err)
	_, err = arrow18.NewReader(nil, tableio.Options{})
	require.Error(t, err)
	require.Nil(t, arrow18.Record(table.Batch{}))
}
