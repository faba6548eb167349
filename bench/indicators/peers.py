"""TA-Lib's side of the indicators benchmark."""
import harness  # before Polars

import numpy as np
import talib as ta

PRICES = ("high", "low", "close", "volume")
bars = None


def indicators(h, l, c, v):
    """Returns the results of one symbol, in the order of the metrics in main.go."""
    return (
        ta.SMA(c, 50), ta.EMA(c, 20), ta.RSI(c, 14), *ta.MACD(c, 12, 26, 9), *ta.BBANDS(c, 20, 2, 2),
        ta.ATR(h, l, c, 14), ta.ADX(h, l, c, 14), *ta.STOCH(h, l, c, 14, 3, 0, 3, 0), ta.CCI(h, l, c, 20), ta.OBV(c, v),
    )


def by_polars():
    return [[group[name].to_numpy() for name in PRICES] for group in bars.partition_by("sym", maintain_order=False)]


def by_numpy():
    codes = bars["sym"].to_physical().to_numpy()
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]
    return list(zip(*(np.split(bars[name].to_numpy()[order], ends) for name in PRICES)))


def compute(groups):
    for group in groups:
        indicators(*group)  # and dropped, as weir's are


GROUPINGS = {"Polars": by_polars, "NumPy": by_numpy}


def start():
    """Loads the bars. Returns the count of each result's values, and the sum of their sizes."""
    global bars
    bars = harness.load("bars")["bars"].select("sym", *PRICES)
    results = [indicators(*group) for group in by_numpy()]
    return {
        "Version": ta.__version__,
        "Totals": [{"Count": sum(int(np.isfinite(x).sum()) for x in result), "Sum": sum(np.nansum(np.abs(x)) for x in result)}
                   for result in zip(*results)],
    }


def grouping(way):
    return harness.best(lambda: compute(GROUPINGS[way]()))


def grouped():
    groups = by_numpy()
    return harness.best(lambda: compute(groups))


harness.serve(globals())
