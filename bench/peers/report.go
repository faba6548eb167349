package main

import (
	"fmt"
	"image/color"
	"io"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

func report(w io.Writer, results []result, rows int) {
	peers := results[0].peers
	speed := func(seconds float64) float64 { return float64(rows) / seconds / 1e6 }
	fmt.Fprintf(w, "Millions of input rows a second, over %d rows. Ratios are to the faster peer.\n\n", rows)
	fmt.Fprintf(w, "| Workload | weir | Polars %s | DuckDB %s | Plain Go | Ratio | Target | weir, keeping its output | Its ratio |\n",
		peers["Polars"].Version, peers["DuckDB"].Version)
	fmt.Fprintln(w, "|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range results {
		fmt.Fprintf(w, "| `%s` | %.1f | %.1f | %.1f | %.1f | **%.1fx** | %gx | %.1f | %.1fx |\n",
			r.Name, speed(r.weir), speed(r.peers["Polars"].Seconds), speed(r.peers["DuckDB"].Seconds), speed(r.plain),
			r.ratio(r.weir), r.Target, speed(r.keeping), r.ratio(r.keeping))
	}
}

func draw(path string, results []result) error {
	p := plot.New()
	p.X.Label.Text = "times the speed of the faster of Polars and DuckDB, on one thread"
	var names []string
	var streaming, keeping plotter.Values
	for _, r := range slices.Backward(results) {
		names, streaming, keeping = append(names, r.Name), append(streaming, r.ratio(r.weir)), append(keeping, r.ratio(r.keeping))
	}
	p.NominalY(names...)
	const thickness = 10
	for i, series := range []struct {
		label  string
		values plotter.Values
		color  color.Color
	}{
		{"weir, streaming to a callback", streaming, color.RGBA{R: 0x1f, G: 0x5f, B: 0xa8, A: 0xff}},
		{"weir, keeping its output", keeping, color.RGBA{R: 0xa6, G: 0xc8, B: 0xe8, A: 0xff}},
	} {
		bars, err := plotter.NewBarChart(series.values, thickness)
		if err != nil {
			return err
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width, bars.Offset = true, series.color, 0, thickness*(0.5-vg.Length(i))
		p.Add(bars)
		p.Legend.Add(series.label, bars)
	}
	parity, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.5}, {X: 1, Y: float64(len(results)) - 0.5}})
	if err != nil {
		return err
	}
	parity.Dashes = []vg.Length{3, 3}
	p.Add(parity)
	p.Legend.Add("the faster peer", parity)
	return p.Save(7*vg.Inch, 3.6*vg.Inch, path)
}
