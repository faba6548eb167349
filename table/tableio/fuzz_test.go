package tableio

import (
	"encoding/csv"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// slowOnly turns the fast path off.
type slowOnly struct{ syntax }

func (slowOnly) plainRow([]byte) int { return 0 }

func slowly(_ *Reader, source *textReader) {
	if json, ok := source.syntax.(*jsonSyntax); ok {
		json.shape.off = true
	}
	source.syntax = slowOnly{source.syntax}
}

// transcript returns the rows, rejections and error of an input. Unless it is nil, adjust changes how text is read.
func transcript(text string, options Options, adjust func(*Reader, *textReader)) (out []string) {
	var rejected []string
	options.OnBadRow = func(bad *RowError) error {
		rejected = append(rejected, bad.Error(), bad.Text)
		return nil
	}
	r, err := NewReader(strings.NewReader(text), options)
	if err != nil {
		return []string{err.Error()}
	}
	defer r.Close() //nolint:errcheck // it is only read
	if source, ok := r.source.(*textReader); ok && adjust != nil {
		adjust(r, source)
	}
	const enough = 10_000 // a few bytes of Arrow can hold billions of nulls
	for err == nil && len(out) < enough {
		var b table.Batch
		b, err = r.Read()
		for row := range b.Len() {
			for _, v := range b.Columns() {
				if out = append(out, v.Text(row)); v.IsNull(row) {
					out = append(out, "(null)")
				}
			}
		}
	}
	if err != nil {
		out = append(out, err.Error())
	}
	return append(out, rejected...)
}

func FuzzFastPathAgreesWithSlow(f *testing.F) {
	for _, seed := range []string{
		"s,t,x,n,b\nA,2026-01-15T04:00:00.5Z,1.5,-3,true\r\n\"B\",\"2026-01-15\",NA,,\n,,,,\n é,15.01.2026,\"1,5\",1e3,0\n",
		"s;t;x;n;b\r\"\";2026-01-15 04:00:00;1,5;1.000;no\rTotal;;1;2;\r\"a\"\"b\";;;;;\r",
		"Title\n\ns\tt\tx\tn\tb\t\nx\"y\t2026-01-15\t-0\t007\tT\t\n",
		`{"s":"a\n","t":"2026-01-15","x":1.5,"n":1,"b":[true]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(requireSameOnBothPaths)
}

func requireSameOnBothPaths(t *testing.T, text string) {
	for _, schema := range []*table.Schema{nil, table.MustSchema("s SYMBOL, t TIMESTAMP, x DOUBLE, n LONG, b BOOL"), table.MustSchema("x DOUBLE"), table.MustSchema("b SYMBOL"), table.MustSchema("s SYMBOL")} {
		require.Equal(t, transcript(text, Options{Schema: schema}, slowly), transcript(text, Options{Schema: schema}, nil), "%q", text)
	}
}

func TestFastPathAgreesWithSlowOnSpoiledRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	good := []string{"A", "2026-01-15T04:00:00Z", "1.5", "-3", "true"}
	odd := []string{"", "", `""`, " ", "NA", `"`, `"1"`, `"a""b"`, "\"x\ny\"", "1,5", "1.", "-", " 1", "1 ", "\u00a01", "é", "\xe9", "Total", "2026-01-15", "1;2", "\v",
		"1.5e-3", "2E", "0.00012345678901234567", "A B", "A\tB", "A\x00", `"A"`, `" A"`, `"A"x`, `A"`, "ABCDEFG", "ABCDEFGH"}
	for range 100 {
		delimiter := string(",;\t"[rng.IntN(3)])
		text := strings.Join([]string{"s", "t", "x", "n", "b"}, delimiter)
		for range 40 {
			row := append([]string{}, good...)
			for range rng.IntN(4) {
				row[rng.IntN(len(row))] = odd[rng.IntN(len(odd))]
			}
			text += []string{"\n", "\r\n", "\r", "\n\n", delimiter + "\n"}[rng.IntN(5)] + strings.Join(row, delimiter)
		}
		requireSameOnBothPaths(t, text)
	}
}

func FuzzScannerAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a,\"b,\"\"c\"\"\nd\",\n\n\"\",e")
	f.Fuzz(func(t *testing.T, text string) {
		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, err := reference.ReadAll()
		if err != nil || strings.Contains(text, "\r") || len(text) > textscan.MaxCells {
			return
		}
		scanner := textscan.CSV{Dialect: textscan.Dialect{Delimiter: ','}}
		for b := []byte(text); len(b) > 0; {
			n, err := scanner.Scan(b, true)
			require.NoError(t, err)
			if b[0] != '\n' {
				require.Len(t, scanner.Cells, len(want[0]))
				for i, c := range scanner.Cells {
					if c.Kind == textscan.Bare {
						want[0][i] = strings.TrimSpace(want[0][i])
					}
					require.Equal(t, want[0][i], string(c.Text))
				}
				want = want[1:]
			}
			b = b[n:]
		}
		require.Empty(t, want)
	})
}

func FuzzDecoder(f *testing.F) {
	schema := table.MustSchema("s SYMBOL, note STRING, x DOUBLE")
	b, err := table.FromSlices(schema, []string{"a", "b"}, []string{"c", ""}, []float64{1, 2})
	require.NoError(f, err)
	message, err := Encode(b)
	require.NoError(f, err)
	f.Add(message)
	f.Add([]byte(`[{"s":"a","x":1},{"note":"\u00e9"}]`))
	f.Fuzz(func(t *testing.T, message []byte) {
		d, err := NewDecoder(Options{Schema: schema})
		require.NoError(t, err)
		if b, err := d.Decode(message); err == nil {
			w, err := NewWriter(io.Discard, schema, WriteOptions{})
			require.NoError(t, err)
			require.NoError(t, w.Append(b), "what is accepted can be read in full")
		}
	})
}
