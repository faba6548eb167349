package table_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

func recordOf(values arrow.Array) arrow.Record {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: values.DataType(), Nullable: true}}, nil)
	return array.NewRecord(schema, []arrow.Array{values}, int64(values.Len()))
}

func fromJSON(t *testing.T, typ arrow.DataType, text string) arrow.Array {
	t.Helper()
	values, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(text), array.WithUseNumber())
	require.NoError(t, err)
	return values
}

func dictionaryOf(index, value arrow.DataType) *arrow.DictionaryType {
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}

func TestArrowTypes(t *testing.T) {
	numbers, texts := arrow.PrimitiveTypes, arrow.BinaryTypes
	for _, c := range []struct {
		from           arrow.DataType
		json, to, want string // the first value is sliced off
	}{
		{numbers.Int8, "[9, -1, null]", "LONG", "-1 -"},
		{numbers.Uint32, "[9, 4294967295]", "LONG", "4294967295"},
		{numbers.Uint64, "[9, 18446744073709551615]", "DOUBLE", "18446744073709551615"},
		{numbers.Int64, "[9, null, 3]", "DOUBLE", "- 3"},
		{numbers.Float32, "[9, 0.5]", "DOUBLE", "0.5"},
		{arrow.FixedWidthTypes.Float16, "[9, -1.5, 0]", "DOUBLE", "-1.5 0"},
		{&arrow.Decimal128Type{Precision: 38, Scale: 2}, `["9", "19.99", "-123456789012345678901234.50"]`, "DOUBLE", "19.99 -123456789012345678901234.5"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 3}, `["9", "0.007"]`, "DOUBLE", "0.007"},
		{arrow.FixedWidthTypes.Boolean, "[true, false, null, true]", "BOOL", "false - true"},
		{&arrow.TimestampType{Unit: arrow.Second}, "[9, -2]", "TIMESTAMP", "-2"},
		{&arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Asia/Tokyo"}, "[9, 1500]", "TIMESTAMP", "1.5"},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, "[9, 1]", "TIMESTAMP", "0.000001"},
		{numbers.Date32, `["2000-01-01", "1969-12-31"]`, "TIMESTAMP", "-86400"},
		{numbers.Date64, `["2000-01-01", "1970-01-02"]`, "TIMESTAMP", "86400"},
		{texts.String, `["z", "a", null, "a"]`, "SYMBOL", "a - a"},
		{texts.LargeString, `["z", "a", null]`, "SYMBOL", "a -"},
		{texts.StringView, `["z", "longer-than-twelve-bytes", null]`, "STRING", "longer-than-twelve-bytes -"},
		{dictionaryOf(numbers.Uint8, texts.String), `["z", "a", null, "z"]`, "STRING", "a - z"},
		{dictionaryOf(numbers.Int64, texts.String), `["z", "a"]`, "SYMBOL", "a"},
		{dictionaryOf(numbers.Int32, texts.String), `[null, null]`, "SYMBOL", "-"},
		{dictionaryOf(numbers.Int16, numbers.Int64), `[9, 5, null, 9]`, "LONG", "5 - 9"},
		{arrow.Null, `[null, null]`, "DOUBLE", "-"},
	} {
		values, schema := fromJSON(t, c.from, c.json), table.MustSchema("x "+c.to)
		got, err := table.NewBinder(schema).BindArrow(recordOf(array.NewSlice(values, 1, int64(values.Len()))))
		require.NoError(t, err, c.from)
		optest.Identical(t, optest.Rows(t, schema, strings.ReplaceAll(c.want, " ", "\n")), got, c.from.String())
	}
}

func TestArrowErrorsNameTheColumn(t *testing.T) {
	outOfRange := array.NewDictionaryArray(dictionaryOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String),
		fromJSON(t, arrow.PrimitiveTypes.Int32, "[0, 1]"), fromJSON(t, arrow.BinaryTypes.String, `["a"]`))
	for want, c := range map[string]struct {
		values arrow.Array
		to     string
	}{
		"too large for a LONG":          {fromJSON(t, arrow.PrimitiveTypes.Uint64, "[9223372036854775808]"), "LONG"},
		"outside the range":             {fromJSON(t, arrow.PrimitiveTypes.Date32, `["2300-01-01"]`), "TIMESTAMP"},
		"float64 cannot be read as LON": {fromJSON(t, arrow.PrimitiveTypes.Float64, "[1]"), "LONG"},
		"cannot be read as LONG":        {fromJSON(t, arrow.ListOf(arrow.PrimitiveTypes.Int64), "[[1]]"), "LONG"},
		"row 1 has index 1":             {outOfRange, "SYMBOL"},
	} {
		_, err := table.NewBinder(table.MustSchema("x " + c.to)).BindArrow(recordOf(c.values))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, `column "x"`)
	}
	released := recordOf(fromJSON(t, arrow.PrimitiveTypes.Int64, "[1]"))
	released.Release()
	_, err := table.FromArrow(released)
	require.ErrorContains(t, err, "released")
}

func TestArrowRoundTripSharesMemory(t *testing.T) {
	schema := optest.Revised(t, "id LONG, at TIMESTAMP, x DOUBLE, note STRING, ok BOOL, flag SYMBOL", "id")
	b := optest.Rows(t, schema, "1 1 1.5 a true NEW\n2 - - - - UPDATE\n3 3 3 ccc false NEW")
	back, err := table.FromArrow(b.Arrow().NewSlice(1, 3))
	require.NoError(t, err)
	optest.Identical(t, b.Slice(1, 3), back, "round trip")
	require.Equal(t, schema.Revision(), back.Schema().Revision())
	require.Same(t, &b.Column("id").Longs()[1], &back.Column("id").Longs()[0])
	require.Same(t, &b.Column("x").Doubles()[1], &back.Column("x").Doubles()[0])
	require.Same(t, &b.Column("flag").Codes()[1], &back.Column("flag").Codes()[0])
	require.Same(t, &b.Column("note").Bytes(2)[0], &back.Column("note").Bytes(1)[0])
}

func TestATableOutlivesItsRecords(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, note STRING, x DOUBLE")
	b := optest.Rows(t, schema, strings.Repeat("A a 1\n- - -\nB bb 2\n", 400))
	mem := memory.NewCheckedAllocator(new(optest.Scribbler))
	defer mem.AssertSize(t, 0)
	for _, encoding := range []optest.Encoding{optest.Plain, optest.Fresh, optest.Tangled} {
		rows := table.New(schema)
		for _, part := range []table.Batch{b.Slice(0, 5), b.Slice(5, 1100), b.Slice(1100, 1200)} {
			record := optest.Encode(mem, part, 3, encoding, rand.New(rand.NewPCG(1, 1)))
			require.NoError(t, rows.AppendArrow(record))
			record.Release()
		}
		all, err := table.Concat(rows)
		require.NoError(t, err)
		optest.Identical(t, b, all, fmt.Sprint("encoding ", encoding))
	}
}

// A dictionary far larger than its batch is read in part until it is seen again, unless it is a stream's first.
func TestALargeDictionaryIsCopiedOnce(t *testing.T) {
	newRecord := func(prefix string) arrow.Record {
		texts := array.NewStringBuilder(memory.DefaultAllocator)
		for i := range 5000 {
			texts.Append(fmt.Sprint(prefix, i))
		}
		return recordOf(array.NewDictionaryArray(dictionaryOf(arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String),
			fromJSON(t, arrow.PrimitiveTypes.Int32, "[4999, 7, 12]"), texts.NewArray()))
	}
	binder, kept := table.NewBinder(table.MustSchema("x SYMBOL")), []*column.Dictionary(nil)
	for _, prefix := range []string{"s", "t"} {
		record := newRecord(prefix)
		for row, want := range []string{"4999", "7", "12"} {
			b, err := binder.BindArrow(record.NewSlice(int64(row), int64(row+1)))
			require.NoError(t, err)
			require.Equal(t, prefix+want, b.Column("x").Text(0))
			kept = append(kept, b.Column("x").Dictionary())
		}
	}
	require.Same(t, kept[0], kept[2])
	require.Equal(t, 1, kept[3].Len())
	require.Same(t, kept[4], kept[5])

	alone, err := table.FromArrow(newRecord("s"))
	require.NoError(t, err)
	require.Equal(t, 3, alone.Column("x").Dictionary().Len())
}
