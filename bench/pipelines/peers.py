"""Times one job in Polars and DuckDB. Run by peers.go, which writes the queries."""
import threading
from functools import partial

import harness

import duckdb
import polars as pl

TYPES = dict(SYMBOL=pl.String, STRING=pl.String, TIMESTAMP=pl.Int64, LONG=pl.Int64, DOUBLE=pl.Float64, BOOL=pl.Boolean)
frames = {}
runs = {}  # each peer's fastest way

# The names that a step's forms can use.
col = pl.col
x, w, xw, wx = col("x"), col("w"), col("xw"), col("wx")


def operands(rows, x_text, w_text):
    return rows.with_columns(x=pl.sql_expr(x_text), w=pl.sql_expr(w_text)).with_columns(xw=x * w, wx=pl.when(x.is_not_null()).then(w))


def one(names):
    return col(names[0]) if len(names) == 1 else pl.struct(names)


def seeded(ema, n):
    """Turns an ema that starts at the first value into weir's, which starts at the mean of the first n.

    The two differ by an amount that shrinks by a constant factor with each value.
    """
    seen = x.cum_count()
    gap = x.drop_nulls().head(n).mean() - ema.filter(seen == n).first()
    return pl.when(seen >= n).then(ema + gap * (1 - 2 / (n + 1)) ** (seen.cast(pl.Float64) - n))


def query(way, tables):
    scope = globals() | {name: frame.lazy() for name, frame in tables.items()}
    for code in way:
        scope["rows"] = eval(code, scope)
    return scope["rows"]


def save(name, result, columns):
    result.select(col(c).cast(TYPES[type]) for c, type in columns.items()).write_ipc(f"{name}.arrow")


def load(inputs, ordered):
    frames.update(harness.load(*inputs))
    for name in ordered:
        frames[name] = frames[name].set_sorted("time")


def polars(ways, adjust, columns):
    # Every key of a lookup's table stays, and each feed gives its first tenth.
    sample = {name: f.head(len(f) // 10) if "time" in f else f for name, f in frames.items()}
    fastest = None
    for engine in harness.ENGINES:
        def collect(way, tables):
            return partial(query(way, tables).select(list(columns)).collect, engine=engine)

        way = min(ways, key=lambda way: harness.once(collect(way, sample))[0]) if len(ways) > 1 else ways[0]
        run = collect(way, frames)
        seconds, result = harness.once(run)
        if seconds < harness.TURN:
            seconds = min(seconds, harness.best(run))
        if fastest is None or seconds < fastest["Seconds"]:
            runs["Polars"], kept = run, result
            fastest = dict(Version=pl.__version__, Seconds=seconds, Way="\n".join([f"# {engine}", *way]))
    save("Polars", query(["result", adjust or "rows"], {"result": kept}).collect(), columns)
    return fastest


def sql(text, columns, limit):
    db = harness.database(frames)
    names = ", ".join(f'"{c}"' for c in columns)
    runs["DuckDB"] = partial(db.execute, f"create or replace temp table result as select {names} from ({text})")
    timing = dict(Version=duckdb.__version__, Way=text)
    alarm = threading.Timer(limit, db.interrupt)
    alarm.start()
    start = harness.clock()
    try:
        runs["DuckDB"]()
    except duckdb.InterruptException:
        return timing | dict(Seconds=harness.clock() - start, Stopped=True)
    finally:
        alarm.cancel()
    seconds = harness.clock() - start
    if seconds < harness.TURN:
        seconds = min(seconds, again("DuckDB"))
    plain = ", ".join(f'"{c}"::varchar as "{c}"' if type == "SYMBOL" else f'"{c}"' for c, type in columns.items())
    save("DuckDB", db.sql(f"select {plain} from result").pl(), columns)
    return timing | dict(Seconds=seconds)


def again(peer):
    return harness.best(runs[peer])


harness.serve(globals())
