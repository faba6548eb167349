package main

import (
	"context"
	"flag"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/internal/testing/browser"
)

var pictures = flag.String("pictures", "", "a folder for screenshots, of which live.png is the one in docs")

func TestTheMarketShowsCorrectedCandles(t *testing.T) {
	page := browser.Start(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- run(ctx, listener) }()
	defer func() {
		stop()
		require.ErrorIs(t, <-result, context.Canceled)
	}()

	page.Emulate(1360, 820, "light")
	page.Open("http://" + listener.Addr().String() + "/#node=bars")
	page.AwaitTexts("#series button", "ALDER", "BIRCH", "CEDAR", "ELM")
	page.Await(`document.querySelectorAll("#chart .candle").length > 50 && document.querySelector("td.revised")`)
	if *pictures == "" {
		return
	}
	shoot := func(name string, after time.Duration) {
		time.Sleep(after)
		page.Screenshot(filepath.Join(*pictures, name+".png"))
	}
	time.Sleep(30 * time.Second) // for the rates' history
	page.Await(`document.querySelector("tr:nth-child(-n+7) td.revised") && document.querySelector(".waiting")`)
	shoot("live", 0)
	page.Emulate(1360, 820, "dark")
	page.Click(`.node[value="trend"]`)
	shoot("line", time.Second)
	page.Click(`.node[value="totals"]`)
	shoot("columns", time.Second)
	page.Emulate(375, 1500, "light")
	page.Click(`.node[value="bars"]`)
	page.Eval("scrollTo(0, 0)")
	shoot("phone", time.Second)
}
