package timeseries_test

import (
	"testing"

	"github.com/weir/weir/internal/testing/optest"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/timeseries"
)

func TestSkewAndKurtAgreeWithPandas(t *testing.T) {
	config := timeseries.Config{Time: "time", Size: 10 * second, Metrics: expr.List("s = skew(v)", "k = kurt(v)", "far = kurt(v + 1e6)")}
	got := optest.Feed(t, config, optest.Rows(t, plain, `
		0 1
		1 2
		2 4
		3 8
		4 30
		10 0.1
		11 0.1
		12 0.1
		13 0.1
		20 1
		21 2
		22 3`))
	optest.Equal(t, `
		s                  k                  far
		1.9759096930717444 3.9859690844233064 3.9859690844233064
		0                  0                  0
		0                  -                  -`, got.Rows)
}

func TestArgmaxTakesTheFirstOfATie(t *testing.T) {
	config := timeseries.Config{Time: "time", Size: 10 * second, Metrics: expr.List(
		"top = argmax(v, k)", "bottom = argmin(v, k)", "when = argmax(v, time)", "newest = argmax(time, v > 0)")}
	got := optest.Feed(t, config, optest.Rows(t, keyed, `
		A 3  5
		B 1  5
		C 2  -7
		D 2  -7
		- 4  9
		E 10 0
		F 11 -0
		G 20 Inf
		H 21 NaN
		I 22 -Inf`))
	optest.Equal(t, "top bottom when newest \n B C 4 true \n E E 10 false \n H H 21 false", got.Rows)
}

func TestALateRowTakesItsPlaceInATimeWeightedMean(t *testing.T) {
	config := timeseries.Config{Time: "time", Size: 10 * second, Metrics: expr.List("mean = twavg(time, v)")}
	got := optest.Feed(t, config, optest.Rows(t, plain, "0 10 \n 8 99 \n 6 30 \n 3 - \n 12 1 \n 12 2"))
	optest.Equal(t, "mean \n 15 \n 2", got.Rows)
}
