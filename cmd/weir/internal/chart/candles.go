package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/ohlc"
	"github.com/weir/weir/table"
)

// maxCandles is about as many as fit across the page.
const maxCandles = 300

// candleColumns returns the positions of open, high, low and close, or nil unless all are numbers.
func candleColumns(schema *table.Schema) []int {
	at := ohlc.Find(schema.Names())
	for _, c := range at {
		if t := schema.Field(c).Type; t != column.Double && t != column.Long {
			return nil
		}
	}
	return at
}

// candle stands for the rows with times from first to last.
type candle struct {
	first, last            int64
	open, high, low, close float64
}

// candles are those of one key. When there are too many, all in the same stretch of 2^shift
// nanoseconds are joined. Each stretch lies within one of a higher shift, so the result does
// not depend on the order of the rows.
type candles struct {
	all   []candle
	shift int
}

// add leaves out a candle that lacks a price.
func (cs *candles) add(c candle) {
	if math.IsNaN(c.open + c.high + c.low + c.close) {
		return
	}
	if len(cs.all) >= 16*maxCandles {
		cs.merge()
	}
	cs.all = append(cs.all, c)
}

// merge sorts the candles, and joins them until they fit.
func (cs *candles) merge() {
	slices.SortStableFunc(cs.all, func(a, b candle) int { return cmp.Compare(a.first, b.first) })
	for cs.join(); len(cs.all) > maxCandles; cs.join() {
		cs.shift++
	}
}

func (cs *candles) join() {
	joined := cs.all[:0]
	for _, c := range cs.all {
		if len(joined) == 0 || joined[len(joined)-1].first>>cs.shift != c.first>>cs.shift {
			joined = append(joined, c)
			continue
		}
		into := &joined[len(joined)-1]
		into.high, into.low = max(into.high, c.high), min(into.low, c.low)
		if c.last >= into.last {
			into.last, into.close = c.last, c.close
		}
	}
	cs.all = joined
}

// candlePlotter draws merged candles on an axis that counts from the time first.
type candlePlotter struct {
	*candles
	first, last int64
}

func (p candlePlotter) DataRange() (xMin, xMax, yMin, yMax float64) {
	yMin, yMax = math.Inf(1), math.Inf(-1)
	for _, c := range p.all {
		yMin, yMax = min(yMin, c.open, c.high, c.low, c.close), max(yMax, c.open, c.high, c.low, c.close)
	}
	return 0, 0, yMin, yMax
}

func (p candlePlotter) Plot(canvas draw.Canvas, panel *plot.Plot) {
	x, y := panel.Transforms(&canvas)
	xs, gaps := make([]vg.Length, len(p.all)), []vg.Length{}
	for i, c := range p.all {
		middle := min(max(c.first>>p.shift<<p.shift+1<<p.shift>>1, p.first), p.last)
		xs[i] = x(float64(uint64(middle - p.first)))
		if i > 0 {
			gaps = append(gaps, xs[i]-xs[i-1])
		}
	}
	half := vg.Length(4) // of a body's width
	if len(gaps) > 0 {
		slices.Sort(gaps)
		half = min(max(0.35*gaps[len(gaps)/4], 0.3), half)
	}
	for i, c := range p.all {
		shade := color.RGBA{R: 0x12, G: 0x86, B: 0x6a, A: 0xff}
		if c.close < c.open {
			shade = color.RGBA{R: 0xd0, G: 0x3f, B: 0x4b, A: 0xff}
		}
		const thinnest = 0.6
		left, right, bottom, top := xs[i]-half, xs[i]+half, y(min(c.open, c.close))-thinnest/2, y(max(c.open, c.close))+thinnest/2
		canvas.StrokeLine2(draw.LineStyle{Color: shade, Width: thinnest}, xs[i], y(c.low), xs[i], y(c.high))
		canvas.FillPolygon(shade, []vg.Point{{X: left, Y: bottom}, {X: right, Y: bottom}, {X: right, Y: top}, {X: left, Y: top}})
	}
}
