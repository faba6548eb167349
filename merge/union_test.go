package merge_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/model"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

func TestUnionGivesEveryRowAsItComes(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, rows int, run func(testing.TB, optest.Case) optest.Result) {
		s, inputs := randomInputs(t, random, feed{rows, 4, coin(random), true, true, coin(random)})
		events := s.interleave(random, inputs, rows/8)
		var want []model.Row
		for _, e := range events {
			for _, row := range optest.Values(e.Rows) {
				want = append(want, append(row, nameOf(e.Input)))
			}
		}
		got := run(t, optest.Case{Config: merge.Union{Label: "from"}, Inputs: s.inputs, Events: events})
		require.Equal(t, want, optest.Values(got.Rows))
		require.Equal(t, countFinals(inputs), got.Finals.Len())
	})
}

func TestAUnionSendsTheWatermarkOfItsSlowestInput(t *testing.T) {
	s := newScript(t, slices.Repeat([]*table.Schema{optest.Revised(t, "id LONG, time TIMESTAMP, status SYMBOL", "id")}, 3)...)
	got := s.open(merge.Union{}, watermark(a, 5), watermark(b, 3), idle(c), s.rows(a, "1 6 NEW \n 1 6 GONE"), end(b), s.rows(c, "1 1 NEW"), watermark(a, 9))
	require.Equal(t, []string{"id", "input"}, got.Rows.Schema().Revision().RowKey)
	require.Equal(t, []optest.Watermark{{After: 0, Watermark: at(3)}, {After: 1, Watermark: at(5)}}, got.Watermarks)
	optest.Equal(t, "id input \n 1 a \n 1 c", got.Rows)
	optest.Equal(t, "status input \n GONE a", got.Rejected)
}
