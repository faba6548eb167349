package parquetio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/parquetio"
	"github.com/weir/weir/table/tableio"
)

func asCSV(r table.Reader) (string, error) {
	var out bytes.Buffer
	w, err := tableio.NewWriter(&out, r.Schema(), tableio.WriteOptions{})
	if err != nil {
		return "", err
	}
	err = errors.Join(table.Copy(w, r), w.Finish())
	return out.String(), err
}

func readAsCSV(in io.Reader, columns string) (string, error) {
	var options tableio.Options
	if columns != "" {
		options.Schema = table.MustSchema(columns)
	}
	r, err := parquetio.NewReader(in, options)
	if err != nil {
		return "", err
	}
	text, err := asCSV(r)
	return text, errors.Join(err, r.Close())
}

// writeSample writes batches from one reused builder, as an operator would.
func writeSample(t *testing.T, rows int) ([]byte, *table.Table) {
	columns, err := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP, x DOUBLE, n LONG, ok BOOL, status SYMBOL").
		WithRevision(table.Revision{StatusColumn: "status", RowKey: []string{"n"}})
	require.NoError(t, err)
	var out bytes.Buffer
	w, err := parquetio.NewWriter(&out, columns)
	require.NoError(t, err)
	kept, builder := table.New(columns), table.NewBuilder(columns)
	for i := range rows {
		row := []any{"S" + strconv.Itoa(i/7), strconv.Itoa(i), time.Unix(int64(i)-5, 1), float64(i) / 3, i, i%2 == 0, "NEW"}
		row[i%6] = nil
		require.NoError(t, builder.AppendRow(row...))
		if i%1001 == 0 || i == rows-1 {
			b, err := builder.Batch()
			require.NoError(t, err)
			require.NoError(t, errors.Join(w.Append(b), kept.Append(b)))
			builder.Reset()
		}
	}
	require.NoError(t, w.Finish())
	return out.Bytes(), kept
}

func TestRoundTrip(t *testing.T) {
	for _, rows := range []int{0, 10_000} {
		data, kept := writeSample(t, rows)
		want, err := asCSV(table.NewReader(kept))
		require.NoError(t, err)
		for _, in := range []io.Reader{bytes.NewReader(data), io.MultiReader(bytes.NewReader(data))} {
			got, err := readAsCSV(in, "")
			require.NoError(t, err)
			require.Equal(t, want, got)
		}

		path := filepath.Join(t.TempDir(), "t.parquet")
		require.NoError(t, parquetio.WriteFile(path, kept))
		back, err := parquetio.ReadFile(path, tableio.Options{})
		require.NoError(t, err)
		assert.Equal(t, rows, back.Len())
		assert.Equal(t, kept.Schema().String(), back.Schema().String())
		assert.Equal(t, kept.Schema().Revision(), back.Schema().Revision())
	}
}

func TestStatisticsOutliveBorrowedBatches(t *testing.T) {
	data, _ := writeSample(t, 3000)
	r, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	note, err := r.MetaData().RowGroup(0).ColumnChunk(1)
	require.NoError(t, err)
	stats, err := note.Statistics()
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "999"}, []string{string(stats.EncodeMin()), string(stats.EncodeMax())})
}

func TestDeltaEncodingRowGroupsAndNestedNeighbours(t *testing.T) {
	fields := arrow.NewSchema([]arrow.Field{
		{Name: "pair", Type: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "b", Type: arrow.PrimitiveTypes.Int8})},
		{Name: "Id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, fields)
	want := bytes.NewBufferString("id\n")
	for i := range int64(12_000) {
		b.Field(0).AppendEmptyValue()
		if i%5 == 0 {
			b.Field(1).AppendNull()
			fmt.Fprintln(want, `""`)
		} else {
			b.Field(1).(*array.Int64Builder).Append(i * i)
			fmt.Fprintln(want, i*i)
		}
	}
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithEncodingFor("Id", parquet.Encodings.DeltaBinaryPacked))
	require.NoError(t, pqarrow.WriteTable(array.NewTableFromRecords(fields, []arrow.Record{b.NewRecord()}), &data, 9000, properties, pqarrow.DefaultWriterProps()))

	got, err := readAsCSV(bytes.NewReader(data.Bytes()), "id LONG")
	require.NoError(t, err)
	require.Equal(t, want.String(), got)
	_, err = readAsCSV(bytes.NewReader(data.Bytes()), "pair STRING")
	require.ErrorContains(t, err, `column "pair"`)
	_, err = readAsCSV(bytes.NewReader(data.Bytes()), "idd LONG")
	require.ErrorContains(t, err, `did you mean "Id"`)
}

func TestInt96OutOfRangeIsNotWrappedAround(t *testing.T) {
	node := func(name string) schema.Node { return schema.NewInt96Node(name, parquet.Repetitions.Required, -1) }
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{node("near"), node("far")}, -1)
	require.NoError(t, err)
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, root)
	group := w.AppendRowGroup()
	for _, julianDay := range []uint32{2440587, 5373484} {
		c, err := group.NextColumn()
		require.NoError(t, err)
		_, err = c.(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{parquet.NewInt96([3]uint32{5, 0, julianDay})}, nil, nil)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())

	got, err := readAsCSV(bytes.NewReader(data.Bytes()), "near TIMESTAMP")
	require.NoError(t, err)
	assert.Equal(t, "near\n1969-12-31T00:00:00.000000005Z\n", got)
	_, err = readAsCSV(bytes.NewReader(data.Bytes()), "far TIMESTAMP")
	assert.ErrorContains(t, err, `column "far": a time on day 2932896 from 1970 is outside the range`)
}

func TestUUIDsAreSpelledOutDespiteAnUnreadableStoredSchema(t *testing.T) {
	id, err := schema.NewPrimitiveNodeLogical("id", parquet.Repetitions.Optional, schema.UUIDLogicalType{}, parquet.Types.FixedLenByteArray, 16, -1)
	require.NoError(t, err)
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{id}, -1)
	require.NoError(t, err)
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, root)
	require.NoError(t, w.AppendKeyValueMetadata("ARROW:schema", "AAAA"))
	c, err := w.AppendRowGroup().NextColumn()
	require.NoError(t, err)
	_, err = c.(*file.FixedLenByteArrayColumnChunkWriter).WriteBatch([]parquet.FixedLenByteArray{[]byte("\xff123456789abcdef")}, []int16{0, 1}, nil)
	require.NoError(t, err)
	require.NoError(t, w.Close())

	got, err := readAsCSV(&data, "")
	require.NoError(t, err)
	assert.Equal(t, "id\n\"\"\nff313233-3435-3637-3839-616263646566\n", got)
}

func TestDamageIsAnErrorNotACrash(t *testing.T) {
	data, _ := writeSample(t, 8)
	refused := 0
	for at := 0; at < len(data); at += 5 {
		_, err := readAsCSV(bytes.NewReader(data[:at]), "")
		require.Error(t, err)

		damaged := bytes.Clone(data)
		damaged[at] ^= 0xff
		text, err := readAsCSV(bytes.NewReader(damaged), "")
		if err != nil {
			refused++
		} else {
			require.GreaterOrEqual(t, bytes.Count([]byte(text), []byte("\n")), 1+8, "rows were lost with byte %d changed", at)
		}
	}
	assert.Positive(t, refused)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriteFailureIsReported(t *testing.T) {
	_, rows := writeSample(t, 3000)
	w, err := parquetio.NewWriter(fullDisk{}, rows.Schema())
	require.NoError(t, err)
	assert.ErrorContains(t, errors.Join(table.Copy(w, table.NewReader(rows)), w.Finish()), "disk full")
}
