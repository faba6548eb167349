"""Writes the files of bench/reading with other programs, and reads them with Polars."""
import harness
import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq

TYPES = {"SYMBOL": pl.String, "STRING": pl.String, "LONG": pl.Int64, "DOUBLE": pl.Float64, "BOOL": pl.Boolean}
fastest = None


def trades(rows, seed):
    """Made-up trades: 3,000 skewed symbols, prices of 17 digits, and gaps in the fee."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(dict(
        id=np.arange(rows),
        sym=(3000 * rng.random(rows) ** 3).astype(int),
        epoch=1_767_600_000_000 + np.cumsum(rng.integers(0, 4, rows)),
        price=100 + np.cumsum(rng.normal(0, 0.01, rows)),
        size=rng.integers(1, 1000, rows),
        fee=np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows) * 1e-4),
        buy=rng.random(rows) < 0.5,
        order=rng.integers(0, 1 << 62, rows),
    ))
    return frame.with_columns(
        sym=pl.format("S{}", "sym"), time=pl.from_epoch("epoch", "ms").dt.cast_time_unit("us").dt.replace_time_zone("UTC"),
        cents=pl.col("price").round(2), fee=pl.col("fee").fill_nan(None), order=pl.format("order-{}", "order"),
    )


WRITERS = {
    "csv": lambda frame, path: frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ"),
    "quoted": lambda frame, path: frame.write_csv(path, quote_style="always", line_terminator="\r\n"),
    "jsonl": pl.DataFrame.write_ndjson,
    "polars": pl.DataFrame.write_parquet,
    "pyarrow": lambda frame, path: pq.write_table(frame.to_arrow(), path),
    "duckdb": lambda frame, path: duckdb.from_arrow(frame.to_arrow()).write_parquet(path),
}


def write(path, writer, names, rows, seed):
    WRITERS[writer](trades(rows, seed).select(names), path)


def prepare(path, columns):
    """Finds Polars' fastest way to read the columns, and writes what it reads as want.arrow."""
    global fastest
    types = {name: TYPES.get(kind, pl.String) for name, kind in columns} | {"epoch": pl.Int64}
    names = [name for name, _ in columns]
    if path.endswith(".parquet"):
        query = pl.scan_parquet(path)
    elif path.endswith(".jsonl"):
        query = pl.scan_ndjson(path, schema={name: types[name] for name in names})
    else:
        query = pl.scan_csv(path, schema_overrides={name: types[name] for name in names})
    query = query.select(names)
    if "epoch" in names:
        query = query.with_columns(pl.col("epoch").cast(pl.Datetime("ms", "UTC")))
    if "time" in names and not path.endswith(".parquet"):  # several times as fast as a Datetime in the schema
        query = query.with_columns(pl.col("time").str.to_datetime("%+", time_unit="us", time_zone="UTC", cache=False))
    query.collect().write_ipc("want.arrow", compat_level=pl.CompatLevel.oldest())
    ways = [lambda engine=engine: query.collect(engine=engine) for engine in harness.ENGINES]
    fastest = min(ways, key=harness.best)
    return pl.__version__


def read():
    return harness.best(fastest)


harness.serve(globals())
