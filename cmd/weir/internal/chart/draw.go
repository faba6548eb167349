package chart

import (
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Lengths, in points.
const (
	pageWidth   = 720
	panelHeight = 125
	margin      = 16
	lineHeight  = 18
)

const (
	dotsPerInch = 150
	maxLabel    = 40 // characters
)

// Shades of grey.
const (
	ink   = 0x22
	muted = 0x66
	faint = 0xe4
)

// colorOf returns the colour of one of up to maxKeys lines.
func colorOf(i int) color.Color {
	rgb := [maxKeys]uint32{0x1f6fb5, 0xe0751a, 0x199a74, 0xb8407f, 0x7657b8, 0xc9a50f, 0x4db3dd, 0x8a5a3c, 0xd13b32, 0x555555}[i]
	return color.RGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 0xff}
}

// style never reads text as markup.
func style(size vg.Length, shade uint8) text.Style {
	return text.Style{
		Color:   color.Gray{Y: shade},
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: text.Plain{Fonts: font.DefaultCache},
	}
}

// label makes users' text one short line that XML can hold.
func label(s string) string {
	if s == "" || strings.ContainsFunc(s, func(c rune) bool { return !strconv.IsGraphic(c) }) {
		s = strconv.Quote(s)
	}
	runes := []rune(s)
	if len(runes) > maxLabel {
		runes = append(runes[:maxLabel-1], '…')
	}
	return string(runes)
}

// WritePNG draws the chart.
func (c *Chart) WritePNG(w io.Writer) error {
	return c.write(w, func(height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(pageWidth, height), vgimg.UseDPI(dotsPerInch))}
	})
}

// WriteSVG draws the chart.
func (c *Chart) WriteSVG(w io.Writer) error {
	return c.write(w, func(height vg.Length) vg.CanvasWriterTo { return vgsvg.New(pageWidth, height) })
}

func (c *Chart) write(w io.Writer, newCanvas func(height vg.Length) vg.CanvasWriterTo) error {
	first, last := c.span()
	panels := c.panels(first, last)
	legend, legendHeight := c.layOutLegend()
	header := margin + 1.5*lineHeight + legendHeight
	canvas := newCanvas(header + max(vg.Length(len(panels)), 2)*panelHeight + 2*margin)
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())

	top := vg.Point{X: margin, Y: page.Max.Y - margin - 12}
	page.FillText(style(15, ink), top, label(c.spec.Title))
	caption := style(9.5, muted)
	caption.XAlign = draw.XRight
	page.FillText(caption, vg.Point{X: pageWidth - margin, Y: top.Y}, c.caption(first, last))
	for i, offset := range legend {
		at := top.Add(offset)
		page.StrokeLine2(draw.LineStyle{Color: colorOf(i), Width: 2.5}, at.X, at.Y+4, at.X+14, at.Y+4)
		page.FillText(style(10, ink), vg.Point{X: at.X + 19, Y: at.Y}, label(c.series[i].label))
	}

	body := draw.Crop(page, margin, -margin, margin, -header)
	for m, tile := range plot.Align(panels, draw.Tiles{Rows: len(panels), Cols: 1, PadY: 14}, body) {
		panels[m][0].Draw(tile[0])
	}
	_, err := canvas.WriteTo(w)
	return err
}

// span thins the lines and the candles, and returns the times that they cover.
func (c *Chart) span() (first, last int64) {
	for _, s := range c.series {
		s.candles.merge()
		for m := range s.lines {
			s.lines[m] = thin(s.lines[m])
		}
	}
	if len(c.series) == 0 {
		return 0, 0
	}
	return c.first, c.last
}

func (c *Chart) caption(first, last int64) string {
	caption := "by row"
	switch from, to := time.Unix(0, first).UTC().Format(time.DateOnly), time.Unix(0, last).UTC().Format(time.DateOnly); {
	case len(c.series) == 0:
		caption = "no rows"
	case c.timeAt >= 0:
		caption = strings.Join(slices.Compact([]string{from, to}), " to ") + ", UTC"
	}
	if slices.ContainsFunc(c.series, func(s *series) bool { return s.candles.shift > 0 }) {
		caption += "; candles join several rows"
	}
	if note := c.Note(); note != "" {
		return caption + "; " + note
	}
	return caption
}

// layOutLegend returns where each key's entry starts, from the title.
func (c *Chart) layOutLegend() (offsets []vg.Point, height vg.Length) {
	if len(c.keyAt) == 0 || len(c.metricsAt) == 0 {
		return nil, 0
	}
	at := vg.Point{Y: -lineHeight}
	for _, s := range c.series {
		width := style(10, ink).Width(label(s.label)) + 36
		if at.X+width > pageWidth-margin {
			at = vg.Point{Y: at.Y - lineHeight}
		}
		offsets, at.X = append(offsets, at), at.X+width
	}
	return offsets, -at.Y
}

// panels returns one column of plots: each key's candles, then each metric's lines.
func (c *Chart) panels(first, last int64) (panels [][]*plot.Plot) {
	add := func(name string, marks ...plot.Plotter) {
		panels = append(panels, []*plot.Plot{panel(name, float64(uint64(last-first)), marks)})
	}
	if c.candleAt != nil {
		for _, s := range c.series {
			name := "price"
			if len(c.keyAt) > 0 {
				name = s.label
			}
			add(name, candlePlotter{&s.candles, first, last})
		}
	}
	for m := range c.metricsAt {
		add(c.spec.Metrics[m], c.lines(m, first, last)...)
	}
	if panels == nil {
		add("price")
	}
	for i, row := range panels {
		row[0].X.Tick.Marker = plot.ConstantTicks(c.xTicks(first, last, i == len(panels)-1))
	}
	return panels
}

func (c *Chart) lines(m int, first, last int64) (marks []plot.Plotter) {
	for i, s := range c.series {
		for _, run := range unbroken(s.lines[m], first) {
			if len(run) == 1 || first == last {
				marks = append(marks, &plotter.Scatter{XYs: run, GlyphStyle: draw.GlyphStyle{Color: colorOf(i), Radius: 1.8, Shape: draw.CircleGlyph{}}})
			} else {
				marks = append(marks, &plotter.Line{XYs: run, LineStyle: draw.LineStyle{Color: colorOf(i), Width: 1.3}})
			}
		}
	}
	return marks
}

func panel(name string, length float64, marks []plot.Plotter) *plot.Plot {
	p, grid := plot.New(), plotter.NewGrid()
	grid.Vertical = draw.LineStyle{Color: color.Gray{Y: faint}, Width: 0.6}
	grid.Horizontal = grid.Vertical
	p.Add(grid)
	p.Add(marks...)
	p.X.Min, p.X.Max = 0, length
	pad(&p.X, 0.008)
	pad(&p.Y, 0.06)
	p.Y.Tick.Marker = plot.ConstantTicks(numberTicks(p.Y.Min, p.Y.Max, 5))
	p.Y.Label.Text, p.Y.Label.Padding = label(name), 6
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = style(11, ink).Font, color.Gray{Y: ink}
		axis.Tick.Label.Font, axis.Tick.Label.Color = style(9, muted).Font, color.Gray{Y: muted}
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = color.Transparent, color.Transparent, 2, 0
	}
	return p
}

// xTicks are labelled under the last panel only.
func (c *Chart) xTicks(first, last int64, labelled bool) []plot.Tick {
	var ticks []plot.Tick
	switch {
	case len(c.series) == 0:
	case c.timeAt >= 0:
		ticks = timeTicks(first, last, 8)
	default:
		ticks = numberTicks(float64(first), float64(last)+0.5, int(min(max(last-first, 1), 8)))
		for i := range ticks {
			ticks[i].Value -= float64(first)
		}
	}
	for i := range ticks {
		if !labelled {
			ticks[i].Label = " " // an empty label would lose its grid line
		}
	}
	return ticks
}

// pad gives an axis some room at both ends, and a length even if its values are all one.
func pad(axis *plot.Axis, share float64) {
	if axis.Min > axis.Max {
		axis.Min, axis.Max = 0, 1
	}
	room := (axis.Max - axis.Min) * share
	if size := math.Abs(axis.Max); room <= max(size*1e-12, 1/maxValue) {
		room = max(size/10, 1)
	}
	axis.Min, axis.Max = axis.Min-room, axis.Max+room
}

// unbroken splits a line at its gaps.
func unbroken(line []point, first int64) (runs []plotter.XYs) {
	var run plotter.XYs
	for _, p := range append(line, point{y: math.NaN()}) {
		if !math.IsNaN(p.y) {
			run = append(run, plotter.XY{X: float64(uint64(p.at - first)), Y: p.y})
		} else if run != nil {
			runs, run = append(runs, run), nil
		}
	}
	return runs
}
