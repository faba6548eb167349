package tableio_test

import (
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

func madeUpTrades(t testing.TB, rows int) table.Batch {
	rng := rand.New(rand.NewPCG(1, 2))
	builder := table.NewBuilder(table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE"))
	columns, now, price := builder.Columns(), time.Date(2026, 1, 15, 0, 0, 0, 0, time.UTC).UnixNano(), 100.0
	for range rows {
		now, price = now+rng.Int64N(5)*1e6, price+rng.NormFloat64()/1000
		columns[0].AppendText("S" + strconv.Itoa(rng.IntN(1000)))
		columns[1].AppendLong(now)
		columns[2].AppendDouble(price)
		columns[3].AppendDouble(float64(1 + rng.IntN(499)))
	}
	b, err := builder.Batch()
	require.NoError(t, err)
	return b
}

type discard struct{}

func (discard) Append(table.Batch) error { return nil }

func drain(t testing.TB, text string, schema *table.Schema) {
	r, err := tableio.NewReader(strings.NewReader(text), tableio.Options{Schema: schema})
	require.NoError(t, err)
	require.NoError(t, table.Copy(discard{}, r))
}

func TestTextTakesNoAllocationPerRow(t *testing.T) {
	const rows = 50_000
	b := madeUpTrades(t, rows)
	for _, format := range []tableio.Format{tableio.CSV, tableio.JSONLines} {
		var text string
		require.Less(t, testing.AllocsPerRun(1, func() { text = written(t, tableio.WriteOptions{Format: format}, b) }), rows/100.0)
		require.Less(t, testing.AllocsPerRun(1, func() { drain(t, text, b.Schema()) }), rows/10.0)
	}
}

var benchFormats = []tableio.Format{tableio.CSV, tableio.JSONLines, tableio.ArrowStream}

func BenchmarkRead(b *testing.B) {
	rows := madeUpTrades(b, 2_000_000)
	for _, format := range benchFormats {
		b.Run(string(format), func(b *testing.B) {
			text := written(b, tableio.WriteOptions{Format: format}, rows)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				drain(b, text, rows.Schema())
			}
			b.ReportMetric(float64(b.N*rows.Len())/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	rows := madeUpTrades(b, 4096)
	for _, format := range benchFormats {
		b.Run(string(format), func(b *testing.B) {
			w, err := tableio.NewWriter(io.Discard, rows.Schema(), tableio.WriteOptions{Format: format})
			require.NoError(b, err)
			for b.Loop() {
				require.NoError(b, w.Append(rows))
			}
			b.ReportMetric(float64(b.N*rows.Len())/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	rows := madeUpTrades(b, 1000)
	stream, err := tableio.Encode(rows)
	require.NoError(b, err)
	d, err := tableio.NewDecoder(tableio.Options{Schema: rows.Schema()})
	require.NoError(b, err)
	for name, message := range map[string][]byte{
		"arrow-1000": stream,
		"json-1":     []byte(written(b, tableio.WriteOptions{Format: tableio.JSONLines}, rows.Slice(0, 1))),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := d.Decode(message); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
