package dag

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

func TestSourceWatermarks(t *testing.T) {
	config := feedConfig{Watermark: WatermarkConfig{Time: "time", Delay: 2 * time.Second, Every: 10 * time.Second}}
	got := optest.Run(t, optest.Case{Config: config, Events: []optest.Event{
		{Rows: optest.Rows(t, table.MustSchema("time TIMESTAMP"), "-\n-13\n-9\n-8\n1\n-30\n2\n11\n45\n51")},
		{Signal: operator.Watermark{Column: "time", At: 40e9}},
	}})
	var after, at []int64
	for _, w := range got.Watermarks {
		after, at = append(after, int64(w.After)), append(at, w.At/1e9)
	}
	require.Equal(t, []int64{2, 4, 7, 9}, after)
	require.Equal(t, []int64{-15, -10, 0, 43}, at)
	require.Equal(t, 10, got.Rows.Len())
}

func TestSourceTTL(t *testing.T) {
	schema := optest.Revised(t, "id LONG, time TIMESTAMP, flag SYMBOL", "id")
	got := optest.Run(t, optest.Case{Config: feedConfig{Time: "time", TTL: 10 * time.Second}, Events: []optest.Event{{Rows: optest.Rows(t, schema, `
		1 0  NEW
		2 5  NEW
		1 1  UPDATE
		3 11 NEW
		1 1  UPDATE
		2 -  DELETE
		4 -  NEW
		1 12 NEW`)}}})
	optest.Equal(t, "id time\n1 1\n4 -", got.Rejected)
	optest.Equal(t, "id\n1", got.Finals)
	require.Equal(t, 6, got.Rows.Len())
	require.Equal(t, 2, got.Stats.Keys)
}
