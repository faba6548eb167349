package dag_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/table"
)

// chunked reads rows a few at a time.
type chunked struct {
	table.Reader
	rest table.Batch
	size int
}

func (c *chunked) Read() (b table.Batch, err error) {
	if c.rest.Len() == 0 {
		if c.rest, err = c.Reader.Read(); err != nil {
			return b, err
		}
	}
	n := min(c.size, c.rest.Len())
	b, c.rest = c.rest.Slice(0, n), c.rest.Slice(n, c.rest.Len())
	return b, nil
}

func TestReplayGoesInTimeOrder(t *testing.T) {
	for _, size := range []int{1, 2, 100} {
		g, order := dag.New(), table.New(readings)
		feed := func(name, timeColumn, rows string) dag.Feed {
			source := g.Source(name, readings)
			source.Each(func(_ context.Context, b table.Batch) error { return order.Append(b) })
			return dag.Feed{Source: source, Time: timeColumn, KeepOpen: name == "b", Reader: &chunked{Reader: table.NewReader(optest.Rows(t, readings, rows)), size: size}}
		}
		a := feed("a", "time", "2 1 0\n4 5 0\n5 0 0\n6 - 0\n7 5 0\n10 9 0")
		b := feed("b", "time", "3 2 0\n8 5 0\n9 6 0")
		first := feed("table", "", "1 99 0")
		require.NoError(t, start(t, g).Replay(t.Context(), a, b, first))

		ids, err := table.Values[int](order, "id")
		require.NoError(t, err)
		require.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, ids)
		require.ErrorIs(t, a.Source.AppendRow(t.Context(), 1, nil, nil), dag.ErrEnded)
		require.NoError(t, b.Source.AppendRow(t.Context(), 1, nil, nil))
	}
}
