"""Writes indicators.csv: made-up bars, and what TA-Lib and pandas make of them. Each column after the
first four is named by the expression that must give it. Run: python indicators.py [ROWS [SEED]] > indicators.csv"""
import sys

import numpy as np
import pandas as pd
import talib as ta

rows, seed = (int(arg) for arg in sys.argv[1:] + ["40", "1"][len(sys.argv) - 1:])
random = np.random.default_rng(seed)
c = 100 + np.cumsum(random.integers(-4, 5, rows)) / 4
h, l, v = c + random.integers(0, 5, rows) / 4, c - random.integers(0, 5, rows) / 4, random.integers(1, 99, rows) * 1.0
h[24:30] = l[24:30] = c[24:30] = c[24]  # no range to divide by
for series in h, l, c, v:
    series[:2] = np.nan
gaps = pd.Series(np.where(v % 5 == 0, np.nan, c))

columns = {"h": h, "l": l, "c": c, "v": v}
for name, function in dict(wma=ta.WMA, dema=ta.DEMA, tema=ta.TEMA, kama=ta.KAMA, trix=ta.TRIX, roc=ta.ROC, linregSlope=ta.LINEARREG_SLOPE).items():
    columns[f"{name}(c, 4)"] = function(c, 4)
for name, function in dict(atr=ta.ATR, natr=ta.NATR, adx=ta.ADX, plusDI=ta.PLUS_DI, minusDI=ta.MINUS_DI, cci=ta.CCI, willr=ta.WILLR).items():
    columns[f"{name}(h, l, c, 4)"] = function(h, l, c, 4)
for call, names, results in [
    ("macd(c, 3, 6, 4)", "line signal hist", ta.MACD(c, 3, 6, 4)),
    ("macd(c, 5, 2, 3)", "line", ta.MACD(c, 5, 2, 3)),
    ("bbands(c, 5, 2)", "upper middle lower", ta.BBANDS(c, 5, 2, 2)),
    ("bbands(c, 4, 1, 1.5)", "upper middle lower", ta.BBANDS(c, 4, 1, 1.5)),
    ("stoch(h, l, c, 5, 3, 2)", "k d", ta.STOCH(h, l, c, 5, 3, 0, 2, 0)),
    ("aroon(h, l, 5)", "down up", ta.AROON(h, l, 5)),
]:
    columns |= {f"{call}.{name}": result for name, result in zip(names.split(), results)}
columns |= {
    "trange(h, l, c)": ta.TRANGE(h, l, c), "obv(c, v)": ta.OBV(c, v), "ad(h, l, c, v)": ta.AD(h, l, c, v),
    "mfi(h, l, c, v, 4)": ta.MFI(h, l, c, v, 4), "mfi(h, l, c, v / 16384, 4)": ta.MFI(h, l, c, v / 16384, 4),
    "sar(h, l, 0.02, 0.2)": ta.SAR(h, l, 0.02, 0.2), "sar(-l, -h, 0.3, 0.1)": ta.SAR(-l, -h, 0.3, 0.1),
    "wma(ema(c, 3), 3)": ta.WMA(ta.EMA(c, 3), 3),
    "double(mrank(c, 5, 5))": pd.Series(c).rolling(5).rank(method="min"),
    "ewm(v % 5 == 0 ? nil : c, 0.3)": gaps.ewm(alpha=0.3, adjust=False).mean(),
    "ewmStd(v % 5 == 0 ? nil : c, 0.3)": gaps.ewm(alpha=0.3).std(),
}
pd.DataFrame(columns).to_csv(sys.stdout, index=False, float_format="%.10g")
