package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
)

// A parabola is the state of Wilder's stop and reverse. In a short position all prices are
// negated, so that one set of rules serves both: the stop is below, and rises.
type parabola struct {
	Bars          int64 // so far, up to 2
	Side          float64
	High, Low     float64 // of the bar before, as they came
	Stop, Extreme float64
	Factor        float64
}

func sar(c *term.Call) (column.Type, error) {
	if err := c.Arity(4, 4, "high, low, acceleration, maximum"); err != nil {
		return 0, err
	}
	args, err := reduce.Doubles(c, 0, 2)
	if err != nil {
		return 0, err
	}
	var factors [2]float64
	for i := range factors {
		if factors[i], err = c.Number(2 + i); err != nil {
			return 0, err
		}
		if !(factors[i] >= 0 && factors[i] <= 1) {
			return 0, c.Errorf(2+i, "sar needs a number from 0 to 1 here, such as 0.02, not %v", factors[i])
		}
	}
	acceleration, maximum := min(factors[0], factors[1]), factors[1]
	return define(c, column.Double, recur(reduce.Pairs, func(p *parabola, bar reduce.Pair, ok bool) (stop float64, _ bool) {
		if !ok {
			return 0, false
		}
		if p.Bars == 1 {
			p.open(bar.X, bar.Y, acceleration)
		}
		if p.Bars > 0 {
			stop = p.step(bar.X, bar.Y, acceleration, maximum)
		}
		p.High, p.Low, p.Bars = bar.X, bar.Y, min(p.Bars+1, 2)
		return stop, p.Bars == 2
	}), args...)
}

// sided returns a bar's best and worst price for the position.
func (p *parabola) sided(high, low float64) (best, worst float64) {
	if p.Side < 0 {
		return -low, -high
	}
	return high, low
}

// open takes a position at the second bar: short if that moved down more than up. The first
// bar gives the stop, and has no further say.
func (p *parabola) open(high, low, acceleration float64) {
	p.Side, p.Factor = 1, acceleration
	if fall := p.Low - low; fall > 0 && fall > high-p.High {
		p.Side = -1
	}
	_, p.Stop = p.sided(p.High, p.Low)
	p.Extreme, _ = p.sided(high, low)
	p.High, p.Low = high, low
}

// step returns a bar's stop, and sets the next one's. No stop is inside the two bars before it.
func (p *parabola) step(high, low, acceleration, maximum float64) float64 {
	best, worst := p.sided(high, low)
	_, worstBefore := p.sided(p.High, p.Low)
	if worst <= p.Stop {
		p.Side = -p.Side
		best, worst = p.sided(high, low)
		_, worstBefore = p.sided(p.High, p.Low)
		p.Stop, p.Extreme, p.Factor = min(-p.Extreme, worst, worstBefore), best, acceleration
	} else if best > p.Extreme {
		p.Extreme, p.Factor = best, min(p.Factor+acceleration, maximum)
	}
	stop := p.Side * p.Stop
	p.Stop = min(p.Stop+float64(p.Factor*(p.Extreme-p.Stop)), worst, worstBefore)
	return stop
}
