package tableio_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// A wait for more than was sent would deadlock the bubble.
func TestRowsOfASlowPipeComeOutAsTheyArrive(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, n LONG")
	for _, format := range []tableio.Format{tableio.CSV, tableio.JSONLines, tableio.ArrowStream} {
		for _, declared := range []*table.Schema{schema, nil} {
			synctest.Test(t, func(t *testing.T) {
				in, out := io.Pipe()
				received := make(chan bool)
				go func() {
					w, err := tableio.NewWriter(out, schema, tableio.WriteOptions{Format: format})
					assert.NoError(t, err)
					for n := range int64(3) {
						b, err := table.FromSlices(schema, []string{"A"}, []int64{n})
						assert.NoError(t, err)
						assert.NoError(t, w.Append(b))
						<-received
					}
					out.CloseWithError(w.Finish())
				}()
				r, err := tableio.NewReader(in, tableio.Options{Schema: declared})
				require.NoError(t, err)
				for n := range 3 {
					b, err := r.Read()
					require.NoError(t, err)
					require.Equal(t, []string{fmt.Sprint("A|", n)}, spell(b))
					received <- true
				}
				_, err = r.Read()
				require.Equal(t, io.EOF, err)
				require.NoError(t, r.Close())
			})
		}
	}
}

func TestCloseEndsAWaitingRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		go fmt.Fprintln(out, "size")
		r, err := tableio.NewReader(in, tableio.Options{Schema: table.MustSchema("size LONG")})
		require.NoError(t, err)
		go func() {
			synctest.Wait()
			assert.NoError(t, r.Close())
		}()
		_, err = r.Read()
		require.ErrorIs(t, err, fs.ErrClosed)
		require.NoError(t, out.Close())
	})
}

func TestLongInputKeepsItsRowsLinesAndMemory(t *testing.T) {
	const rows = 450_000 // more than the sample holds
	var text bytes.Buffer
	text.WriteString("sym,n\r\n")
	for i := range rows {
		fmt.Fprintf(&text, "symbol-%d,%d\r\n", i, i)
	}
	text.WriteString("last,x\r\n")
	for _, in := range []io.Reader{bytes.NewReader(text.Bytes()), io.MultiReader(&text)} {
		r, err := tableio.NewReader(in, tableio.Options{Schema: table.MustSchema("sym SYMBOL, n LONG")})
		require.NoError(t, err)
		var next int64
		b, err := r.Read()
		for ; err == nil; b, err = r.Read() {
			require.Less(t, b.Column("sym").Dictionary().Len(), rows/4)
			require.Equal(t, fmt.Sprint("symbol-", next), b.Column("sym").Text(0))
			next += int64(b.Len())
			require.Equal(t, next-1, b.Column("n").Longs()[b.Len()-1])
		}
		require.EqualValues(t, rows, next)
		require.ErrorContains(t, err, fmt.Sprint("line ", rows+2))
		require.NoError(t, r.Close())
	}
}

func TestGzipCutShortIsAnError(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, "a\n1\n22\n")
	require.NoError(t, w.Close())
	assert.Equal(t, "1\n22", read(t, zipped.String(), tableio.Options{}, false).rows)
	for n := 2; n < zipped.Len(); n++ {
		assert.NotEmpty(t, readOnce(strings.NewReader(zipped.String()[:n]), tableio.Options{}, true).err, n)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		start string
		rest  endless
		want  string
	}{
		{"a\n1\n\"", 'x', "line 3: the row is longer than the limit of 16 MiB"},
		{"a", ',', "line 1: the row has more than 10000 columns"},
		{`{"a":1}` + "\n" + `{"a":"`, 'x', "line 2: the row is longer"},
		{`[{"a":` + strings.Repeat("[", 20_000), '\n', "exceeded max depth"},
	} {
		got := readOnce(io.MultiReader(strings.NewReader(c.start), c.rest), tableio.Options{}, true)
		assert.Contains(t, got.err, c.want)
	}

	cell := strings.Repeat("x", 1<<20)
	assert.Equal(t, cell+"|1", readOnce(strings.NewReader("a,b\n"+cell+",1\n"), tableio.Options{}, false).rows)
}

func TestOtherKindsOfFileAreNamed(t *testing.T) {
	runCases(t, []readCase{
		{name: "workbook", text: "PK\x03\x04", err: "workbook"},
		{name: "Parquet", text: "PAR1\x15", err: "parquetio"},
		{name: "a header that starts alike", text: "PAR1,ARROW1\n1,2\n", rows: "1|2"},
		{name: "text as Arrow", text: "a,b\n", options: tableio.Options{Format: tableio.ArrowStream}, err: "does not start as Arrow"},
	})
}
