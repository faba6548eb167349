package parquetio_test

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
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

func readAsCSV(in io.Reader) (string, error) {
	r, err := parquetio.NewReader(in, tableio.Options{})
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
			got, err := readAsCSV(in)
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
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	stats := file.Metadata().RowGroups[0].Columns[1].MetaData.Statistics
	assert.Equal(t, []string{"0", "999"}, []string{string(stats.MinValue), string(stats.MaxValue)})
}

func TestCompressionAndTimeUnit(t *testing.T) {
	b, err := table.FromSlices(table.MustSchema("time TIMESTAMP"), []time.Time{time.Unix(0, -1), time.Unix(0, 1999)})
	require.NoError(t, err)
	var out bytes.Buffer
	w, err := parquetio.NewWriterWith(&out, b.Schema(), tableio.WriteOptions{Compression: tableio.Zstd, TimeUnit: tableio.EpochMicros})
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Append(b), w.Finish()))

	file, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	require.NoError(t, err)
	assert.Equal(t, format.Zstd, file.Metadata().RowGroups[0].Columns[0].MetaData.Codec)
	assert.Contains(t, file.Schema().String(), "unit=MICROS")
	got, err := readAsCSV(&out)
	require.NoError(t, err)
	assert.Equal(t, "time\n1969-12-31T23:59:59.999999Z\n1970-01-01T00:00:00.000001Z\n", got)

	_, err = parquetio.NewWriterWith(&out, b.Schema(), tableio.WriteOptions{TimeUnit: tableio.EpochSeconds})
	assert.ErrorContains(t, err, "ns, us or ms")
}

func TestRowsOutliveAnUnreadableStoredSchema(t *testing.T) {
	var data bytes.Buffer
	require.NoError(t, parquet.Write(&data, []struct{ N int64 }{{7}}, parquet.KeyValueMetadata("ARROW:schema", "AAAA")))
	got, err := readAsCSV(&data)
	require.NoError(t, err)
	assert.Equal(t, "N\n7\n", got)
}

func TestDamageIsAnErrorNotACrash(t *testing.T) {
	data, _ := writeSample(t, 8)
	refused := 0
	for at := 0; at < len(data); at += 5 {
		_, err := readAsCSV(bytes.NewReader(data[:at]))
		require.Error(t, err)

		damaged := bytes.Clone(data)
		damaged[at] ^= 0xff
		text, err := readAsCSV(bytes.NewReader(damaged))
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
