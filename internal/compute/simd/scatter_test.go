package simd

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScatterRows(t *testing.T) {
	const limit = 11
	eachShape(t, func(t *testing.T, l level, s shape) {
		columns := make([][]int64, 1+s.IntN(2*ScatterWidth+1))
		for c := range columns {
			columns[c] = s.longs()
		}
		slots, through := fill(s, func() int32 { return s.Int32N(limit) }), []int32(nil)
		if s.IntN(2) == 0 {
			through = fill(shape{s.Rand, limit, 0}, func() int32 { return s.Int32N(limit) })
		}
		room := shape{s.Rand, limit * len(columns), s.offset}
		got, want := output(t, room, int64(7)), fill(room, func() int64 { return 7 })
		for i, slot := range slots {
			if through != nil {
				slot = through[slot]
			}
			for c := range columns {
				want[int(slot)*len(columns)+c] = columns[c][i]
			}
		}
		require.True(t, l.scatterRows(got, slots, through, columns))
		require.Equal(t, want, got)
		if s.n == 0 {
			return
		}
		spoilt := &slots[s.IntN(s.n)]
		if through != nil {
			spoilt = &through[*spoilt]
		}
		*spoilt = [...]int32{-1, limit}[s.IntN(2)]
		require.False(t, l.scatterRows(got, slots, through, columns))
	})
}

func BenchmarkScatterRows(b *testing.B) {
	const rows, limit = 4096, 1000
	cells, slots, columns := make([]int64, limit*ScatterWidth), make([]int32, rows), make([][]int64, ScatterWidth)
	for c := range columns {
		columns[c] = make([]int64, rows)
	}
	for i := range slots {
		slots[i] = int32(i * 617 % limit)
	}
	for l := range best + 1 {
		b.Run(l.String(), func(b *testing.B) {
			for b.Loop() {
				l.scatterRows(cells, slots, nil, columns)
			}
		})
	}
}
