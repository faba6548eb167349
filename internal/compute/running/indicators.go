package running

import (
	"strings"

	"github.com/weir/weir/internal/compute/term"
)

// Indicators returns the indicators that go by TA-Lib's names, and other functions that are
// formulas. They call the statistics, which must be in the graph's scope.
//
// Checkpoints know the calls in these formulas by their spellings, so a call that is
// changed loses its saved state.
func Indicators() (term.Library, error) {
	library := term.Library{Check: checkIndicator, Functions: map[string]term.Function{
		"wma":          wma,
		"linregSlope":  linregSlope,
		"sar":          sar,
		"_rowOfMax":    rowOfMax,
		"_deviation":   deviation,
		"obv":          obv,
		"_emaAfter":    emaAfter,
		"_adaptive":    adaptive,
		"_wilderEarly": wilderEarly,
	}}
	for line := range strings.SplitSeq(strings.ReplaceAll(formulas, "\n\t", " "), "\n") {
		if head, body, ok := strings.Cut(line, " = "); ok {
			d, err := term.ParseDefinition(head, body)
			if err != nil {
				return library, err
			}
			library.Definitions = append(library.Definitions, d)
		}
	}
	return library, nil
}

// A formula goes on in indented lines. A moving window asks for n values, so that nulls
// ahead of a series, such as another indicator's warm-up, only delay the start.
const formulas = `
_ratio(a, b) = b == 0 and a != nil ? 0.0 : a / b
_typical(high, low, close) = (high + low + close) / 3
_row() = double(cumcount(true))

margmax(x, n) = long(_row() - _rowOfMax(x, _row(), n))
margmin(x, n) = margmax(-x, n)

dema(x, n) = 2 * ema(x, n) - ema(ema(x, n), n)
tema(x, n) = let once = ema(x, n); let twice = ema(once, n);
	3 * once - 3 * twice + ema(twice, n)
kama(x, n) = let change = abs(deltas(x, n)); let path = msum(abs(deltas(x)), n, n);
	let efficiency = path <= change ? 1.0 : change / path;
	let speed = efficiency * (2 / 3 - 2 / 31) + 2 / 31;
	_adaptive(x, speed * speed, prev(x))
roc(x, n) = 100 * _ratio(x - move(x, n), move(x, n))
trix(x, n) = roc(ema(ema(ema(x, n), n), n), 1)

_macd(x, fast, slow) = let short = least(fast, slow); let long = greatest(fast, slow);
	_emaAfter(x, short, long - short) - ema(x, long)
macd(x, fast, slow, signal).signal = ema(_macd(x, fast, slow), signal)
macd(x, fast, slow, signal).line = isNull(macd(x, fast, slow, signal).signal) ? nil : _macd(x, fast, slow)
macd(x, fast, slow, signal).hist = _macd(x, fast, slow) - macd(x, fast, slow, signal).signal

bbands(x, n, up, down).middle = mavg(x, n, n)
bbands(x, n, up, down).upper = mavg(x, n, n) + up * mstdp(x, n, n)
bbands(x, n, up, down).lower = mavg(x, n, n) - down * mstdp(x, n, n)
bbands(x, n, width).middle = bbands(x, n, width, width).middle
bbands(x, n, width).upper = bbands(x, n, width, width).upper
bbands(x, n, width).lower = bbands(x, n, width, width).lower

trange(high, low, close) = let before = prev(close);
	isNull(high) or isNull(low) or isNull(before) ? nil : greatest(high, before) - least(low, before)
atr(high, low, close, n) = wilder(trange(high, low, close), n)
natr(high, low, close, n) = 100 * _ratio(atr(high, low, close, n), close)

_movement(own, other, n) = _wilderEarly(own <= other or own <= 0 ? 0.0 : own, n)
_plus(high, low, n) = _movement(deltas(high), -deltas(low), n)
_minus(high, low, n) = _movement(-deltas(low), deltas(high), n)
plusDI(high, low, close, n) = 100 * _ratio(_plus(high, low, n), _wilderEarly(trange(high, low, close), n))
minusDI(high, low, close, n) = 100 * _ratio(_minus(high, low, n), _wilderEarly(trange(high, low, close), n))
adx(high, low, close, n) = let plus = _plus(high, low, n); let minus = _minus(high, low, n);
	wilder(100 * _ratio(abs(plus - minus), plus + minus), n)

cci(high, low, close, n) = _deviation(_typical(high, low, close), n) / 0.015
willr(high, low, close, n) = 100 * _ratio(close - mmax(high, n, n), mmax(high, n, n) - mmin(low, n, n))

_stoch(high, low, close, n, slowK) = let lowest = mmin(low, n, n);
	mavg(100 * _ratio(close - lowest, mmax(high, n, n) - lowest), slowK, slowK)
stoch(high, low, close, n, slowK, slowD).d = mavg(_stoch(high, low, close, n, slowK), slowD, slowD)
stoch(high, low, close, n, slowK, slowD).k = isNull(stoch(high, low, close, n, slowK, slowD).d) ? nil :
	_stoch(high, low, close, n, slowK)

_aroon(x, other, n) = 100 * (n - (_row() - _rowOfMax(isNull(other) ? nil : x, _row(), n + 1, n + 1))) / n
aroon(high, low, n).up = _aroon(high, low, n)
aroon(high, low, n).down = _aroon(-low, high, n)

ad(high, low, close, volume) = cumsum(high <= low ? 0.0 : ((close - low) - (high - close)) / (high - low) * volume)
mfi(high, low, close, volume, n) = let typical = _typical(high, low, close);
	let inflow = msum(typical * volume * double(deltas(typical) > 0), n, n);
	let flow = inflow + msum(typical * volume * double(deltas(typical) < 0), n, n);
	flow < 1 ? 0.0 : 100 * (inflow / flow)
`

// checkIndicator goes by the names of the parameters, so that an error points at the user's
// argument and not into a formula.
func checkIndicator(c *term.Call, parameters []string) (err error) {
	for i := 0; err == nil && i < len(parameters); i++ {
		switch parameters[i] {
		case "n", "fast", "slow", "signal", "slowK", "slowD":
			_, err = c.Integer(i, 1, MaxRows)
		default:
			c.Args[i], err = c.AsDouble(i)
		}
	}
	return err
}
