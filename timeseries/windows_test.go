package timeseries_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/timeseries"
)

func TestCorrectionsReachAClosedWindow(t *testing.T) {
	config := timeseries.Config{Time: "time", Size: 10 * time.Second, Retain: time.Minute, Metrics: expr.List("total = sum(v)")}
	result := optest.Feed(t, config, optest.Rows(t, optest.Revised(t, "id LONG, time TIMESTAMP, v DOUBLE, flag SYMBOL", "id"), `
		1 1  1 NEW
		2 12 2 NEW
		1 1  5 UPDATE
		1 13 5 UPDATE
		3 4  7 NEW`))
	optest.Equal(t, `
		window_start total status
		0  1 NEW
		0  5 UPDATE
		0  5 DELETE
		0  7 NEW
		10 7 NEW`, result.Rows)
}
