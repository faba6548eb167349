package model

import (
	"math"
	"slices"
	"time"
)

// CrossMetrics are the expressions that CrossSection computes, of a DOUBLE called v.
var CrossMetrics = []string{
	"r = rank(v)", "dense = denseRank(v)", "share = pctRank(v)", "tile = ntile(v, 3)", "z = zscore(v)",
	"rest = v - avg(v)", "n = count()", "opening = first(v)", "worst = max(r)", "back = rank(-r)",
}

// CrossSection is the folded result of a cross-section.
type CrossSection struct {
	LiveRows
	Key   []int
	Time  int // the column, or -1
	Value int
	// Keep is delay and retain together, and Retain the second.
	Keep, Retain time.Duration

	Rejected     []Row
	sealedBefore time.Time
}

// Watermark moves the clock.
func (c *CrossSection) Watermark(at time.Time) { c.seal(at.Add(-c.Retain)) }

func (c *CrossSection) seal(before time.Time) {
	if c.Time < 0 || before.Before(c.sealedBefore) {
		return
	}
	c.sealedBefore = before
	for key, at := range c.at {
		if c.rows[at][c.Time].(time.Time).Before(before) {
			delete(c.at, key)
		}
	}
}

// Push applies a row.
func (c *CrossSection) Push(row Row) {
	if status := row[len(row)-1]; c.Time >= 0 && (c.RowKey == nil || status == "NEW" || status == "UPDATE") {
		at, ok := row[c.Time].(time.Time)
		if ok {
			c.seal(at.Add(-c.Keep))
		}
		if !ok || at.Before(c.sealedBefore) {
			c.Rejected = append(c.Rejected, row)
			return
		}
	}
	if before, after := c.Apply(row); before == nil && after == nil {
		c.Rejected = append(c.Rejected, row)
	}
}

// Result returns the live rows in order of first arrival, with CrossMetrics after their columns.
func (c *CrossSection) Result() (result []Row) {
	by, rows := c.Key, c.Rows()
	if c.Time >= 0 {
		by = append(slices.Clone(by), c.Time)
	}
	for i, row := range rows {
		var values Series
		own := 0
		for j, other := range rows {
			if j == i {
				own = len(values)
			}
			if Key(other, by) == Key(row, by) {
				values = append(values, other[c.Value])
			}
		}
		result = append(result, slices.Concat(row, crossMetrics(values, own)))
	}
	return result
}

func crossMetrics(values Series, own int) Row {
	x, xs := values[own], present(values)
	count := func(among Series, order int, of any) (n int64) {
		for _, y := range among {
			if y != nil && compareRanked(y, of) == order {
				n++
			}
		}
		return n
	}
	var worst any
	var distinct Series
	for _, y := range xs {
		if highest, _ := worst.(int64); count(values, -1, y) >= highest {
			worst = count(values, -1, y) + 1
		}
		if count(distinct, 0, y) == 0 {
			distinct = append(distinct, y)
		}
	}
	if x == nil {
		return Row{nil, nil, nil, nil, nil, nil, int64(len(values)), values[0], worst, nil}
	}
	n, below, ties := int64(len(xs)), count(values, -1, x), count(values, 0, x)
	var tiles []int64 // of each position: dealt like cards, then sorted
	for position := range n {
		tiles = append(tiles, position%3+1)
	}
	slices.Sort(tiles)
	rest := x.(float64) - total(xs)/float64(n)
	var z any
	if deviation := math.Sqrt(comoment(xs, xs) / float64(n-1)); n > 1 && deviation != 0 {
		z = rest / deviation
	}
	return Row{
		below + 1, count(distinct, -1, x) + 1, (float64(below) + float64(ties+1)/2) / float64(n), tiles[below+count(values[:own], 0, x)], z,
		rest, int64(len(values)), values[0], worst, count(values, 1, x) + 1,
	}
}
