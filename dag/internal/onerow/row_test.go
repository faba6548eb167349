package onerow_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag/internal/onerow"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

func TestARowIsWhatABuilderMakes(t *testing.T) {
	schema := table.MustSchema("sym SYMBOL, note STRING, time TIMESTAMP, price DOUBLE, id LONG, open BOOL")
	fitting := [][]any{
		{"A", "B", "", nil}, {"a note", "", nil}, {time.Unix(5, 6), time.Time{}, nil},
		{1.5, 2, int64(3), float32(4), nil}, {7, int64(-8), uint8(9), nil}, {true, false, nil},
	}
	anything := []any{"A", 1.5, 2, int64(3), true, time.Unix(5, 6), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), []byte("A")}
	random, row, builder, refused := rand.New(rand.NewPCG(1, 2)), onerow.NewRow(schema), table.NewBuilder(schema), 0
	for range 3000 {
		var values []any
		for _, choices := range fitting {
			if random.IntN(20) == 0 {
				choices = anything
			}
			values = append(values, choices[random.IntN(len(choices))])
		}
		if random.IntN(50) == 0 {
			values = values[1:]
		}
		builder.Reset()
		got, err := row.Of(values)
		if wantErr := builder.AppendRow(values...); wantErr != nil {
			require.EqualError(t, err, wantErr.Error())
			refused++
			continue
		}
		require.NoError(t, err)
		want, err := builder.Batch()
		require.NoError(t, err)
		optest.Identical(t, want, got, "the row")
	}
	require.Positive(t, refused)
}

func TestEndlessSymbolsTakeBoundedMemory(t *testing.T) {
	row := onerow.NewRow(table.MustSchema("sym SYMBOL"))
	for i := range 70_000 {
		b, err := row.Of([]any{strconv.Itoa(i)})
		require.NoError(t, err)
		if v := b.Column("sym"); v.Text(0) != strconv.Itoa(i) || v.Dictionary().Len() > 1<<16 {
			t.Fatalf("symbol %d is %q, in a dictionary of %d", i, v.Text(0), v.Dictionary().Len())
		}
	}
}
