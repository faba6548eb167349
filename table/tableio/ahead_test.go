package tableio

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/table"
)

// spoiledLines returns a file whose lines are mostly good.
func spoiledLines(rng *rand.Rand, json bool) string {
	names := []string{"s", "t", "x", "n", "note"}
	odd := []string{`""`, `"NA"`, `"`, `"1,5"`, `"a""b"`, `"\u00e9"`, "\"x\nA,2026-01-15,1,1,y\nz\"", `"13/04/2026"`, `"03/04/2026"`, "null", "1e3", "1.5e-3", "1e", "-", "01", `{"a":[1]}`, " 1", "\"\xe9\""}
	var text strings.Builder
	if !json {
		text.WriteString(strings.Join(names, ",") + "\n")
	}
	for i := range 120 {
		row := []string{fmt.Sprintf(`"S%d"`, rng.IntN(9)), `"2026-01-15T04:00:00Z"`, fmt.Sprint(rng.Float64()), fmt.Sprint(i), fmt.Sprintf(`"n%d"`, i)}
		if i > 0 && rng.IntN(6) == 0 {
			row[rng.IntN(len(row))] = odd[rng.IntN(len(odd))]
		}
		if json {
			for k, name := range names {
				row[k] = fmt.Sprintf("%q:%s", name, row[k])
			}
			if rng.IntN(12) == 0 {
				rng.Shuffle(len(row), func(a, b int) { row[a], row[b] = row[b], row[a] })
				row = row[rng.IntN(2):]
			}
			row[0], row[len(row)-1] = "{"+row[0], row[len(row)-1]+"}"
		}
		text.WriteString(strings.Join(row, ",") + []string{"\n", "\n", "\n", "\r\n", "\r", "\n\n"}[rng.IntN(6)])
	}
	return text.String()
}

func TestWorkersAndFastPathsChangeNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	declared := table.MustSchema("s SYMBOL, t TIMESTAMP, x DOUBLE, n LONG, note STRING")
	for i := range 80 {
		text := spoiledLines(rng, i%2 == 0)
		for _, schema := range []*table.Schema{nil, declared} {
			options := Options{Schema: schema, BatchRows: 1 + rng.IntN(50), Workers: []int{2, 3, 8}[rng.IntN(3)]}
			want := transcript(text, options, slowly)
			require.Equal(t, want, transcript(text, options, nil), "%q", text)
			require.Equal(t, want, transcript(text, options, func(r *Reader, source *textReader) {
				r.readAhead(source, strings.NewReader(""), 16<<rng.IntN(8))
			}), "%q", text)
		}
	}
}

func TestWorkersReadPastTheSampleAndStopAtClose(t *testing.T) {
	const rows = 90_000
	var text strings.Builder
	text.WriteString("n,pad\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,%0150d\n", i, 0)
	}
	for _, limit := range []int64{1, rows} {
		r, err := NewReader(strings.NewReader(text.String()), Options{Schema: table.MustSchema("n LONG"), Workers: 3})
		require.NoError(t, err)
		require.NotNil(t, r.source.(*textReader).ahead)
		for next := int64(0); next < limit; {
			b, err := r.Read()
			require.NoError(t, err)
			for _, n := range b.Columns()[0].Longs() {
				if n != next {
					t.Fatalf("row %d is %d", next, n)
				}
				next++
			}
		}
		require.NoError(t, r.Close())
	}
}
