package live

import (
	"flag"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/testing/browser"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/status"
	"github.com/weir/weir/table"
	"github.com/weir/weir/timeseries"
)

var pictures = flag.String("pictures", "", "a folder for screenshots")

func TestThePageInABrowser(t *testing.T) {
	const markup = `<img src=x onerror="document.title='ran'">`
	page := browser.Start(t)
	shoot := func(name string) {
		if *pictures != "" {
			page.Screenshot(filepath.Join(*pictures, name+".png"))
		}
	}
	g := dag.New()
	trades := g.Source("trades", table.MustSchema("id LONG, sym SYMBOL, time TIMESTAMP, price DOUBLE"))
	g.Add("quoted", merge.AsOf{Time: "time"}, trades, g.Source("quotes", table.MustSchema("time TIMESTAMP, bid DOUBLE")))
	trades.Then("tagged", status.Config{Key: []string{"id"}}).
		Then("bars", timeseries.Config{Time: "time", Key: []string{"sym"}, Size: time.Minute, Retain: time.Hour, Metrics: expr.List(
			"open = first(price)", "high = max(price)", "low = min(price)", "close = last(price)")})
	s := serve(t, g, Config{Title: markup, Problems: func() []string { return []string{markup} }})
	minute := func(n int) time.Time { return time.Date(2026, 1, 5, 9, n, 0, 0, time.UTC) }

	page.Emulate(1200, 800, "light")
	page.Open(s.url) // without the slash
	page.AwaitTexts("#name", "bars")
	page.AwaitTexts("#empty", "No rows since the start. What the step holds is under State.")

	// Rows appear as they come, newest first, and a correction marks the cells that it changes.
	for id, trade := range [][2]int{{0, 10}, {0, 99}, {0, 12}, {1, 12}, {1, 11}, {2, 11}} {
		s.trade(id, "A", minute(trade[0]), trade[1])
	}
	page.AwaitTexts("td:nth-child(5)", "12", "99")
	page.Await(`document.querySelector(".candle.up") && document.querySelector(".candle.down")`)
	page.AwaitTexts(`.node[value="quoted"] .waiting`, "waits for quotes", "6 held")
	s.trade(1, "A", minute(0), 13)
	page.AwaitTexts("td.revised s", "99")
	page.AwaitTexts("td.revised", "9913")
	page.Await(`document.querySelectorAll("#chart .revised").length === 1`)

	page.Click("th:nth-child(5) button")
	page.AwaitTexts("td:nth-child(4)", "10", "12")
	page.Type("#where", "opn > 10")
	page.Await(`document.querySelector("#error").textContent.includes('did you mean "open"')`)
	page.Type("#where", "open > 10")
	page.AwaitTexts("td:nth-child(4)", "12")
	page.AwaitTexts("#error")
	page.AwaitTexts("#count", "1 row, filtered from 2")

	page.Click(`#tabs [value="state"]`)
	page.AwaitTexts("td:nth-child(2)", "09:02:00")
	page.AwaitTexts("#date", "2026-01-05, UTC")
	s.trade(10, "A", nil, 1)
	page.Click(`#tabs [value="rejected"]`)
	page.AwaitTexts("td.reason", "its time is null")
	page.AwaitTexts(`.node[value="bars"] .rejected`, "1 rejected")
	shoot("rejected")

	// Text stays text, a LONG keeps its digits, and no number breaks the chart.
	for i, price := range []any{math.NaN(), math.Inf(1), -1e300, 1e300, nil, 5e-324} {
		s.trade(math.MaxInt64-5+i, markup, minute(3+i), price)
	}
	page.Click(`.node[value="trades"]`)
	page.AwaitTexts("#series button", markup, "A")
	page.AwaitTexts("tr:first-child td", "9223372036854775807", markup, "09:08:00", "5e-324")
	page.AwaitTexts("h1, #problems li", markup, markup)
	assert.Equal(t, "1", page.Eval("document.images.length"), "the logo")
	assert.NotRegexp(t, "NaN|Infinity", page.Eval(`document.querySelector("#chart").innerHTML`))

	page.Click("#pause")
	time.Sleep(300 * time.Millisecond) // for a request that was on its way
	s.trade(11, "A", minute(9), 1)
	page.AwaitTexts("#stats div:first-child dd", "15")
	page.AwaitTexts("#count", "14 rows")
	page.Click("#pause")
	page.AwaitTexts("#count", "15 rows")

	page.Emulate(320, 900, "dark")
	page.Await("innerWidth === 320")
	require.Equal(t, "320", page.Eval("document.documentElement.scrollWidth"), "the page does not scroll sideways")
	shoot("narrow")

	page.AwaitTexts("#connection", "live")
	s.Close()
	page.AwaitTexts("#connection", "reconnecting")
}
