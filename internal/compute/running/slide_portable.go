//go:build !amd64 || purego

package running

func (f *fused) slideFast(p *stretch, row int) int { return f.slide(p, row) }

func tallyBackFast(tallies []summary, values []float64, total *summary, origin, sign float64) {
	tallyBack(tallies, values, total, origin, sign)
}

func sumDistancesFast(xs []float64, last, share float64) (offset, distances float64) {
	return sumDistances(xs, last, share)
}
