"""Times one workload in Polars and DuckDB, on one thread. Run by main.go."""
from functools import partial

import harness

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

runs = {}  # each peer's fastest way
sym, when, price, size = pl.col("sym"), pl.col("time"), pl.col("price"), pl.col("size")


def bars(trades, first=price.first(), last=price.last()):
    metrics = dict(open=first, high=price.max(), low=price.min(), close=last, volume=size.sum())
    minute = 60_000_000_000
    starts = {"truncate": when.dt.truncate("1m"), "divide": (when.to_physical() // minute * minute).cast(pl.Datetime("ns", "UTC"))}
    return {
        name: trades.with_columns(window_start=start, worth=price * size)
        .group_by("sym", "window_start")
        .agg(**metrics, worth=pl.col("worth").sum())
        .with_columns(vwap=pl.col("worth") / pl.col("volume"))
        .drop("worth")
        for name, start in starts.items()
    }


def polars_ways(workload, a, b):
    if workload == "status":
        return {"is_first_distinct": a.with_columns(new=sym.is_first_distinct())}
    if workload == "bars":
        return bars(a)
    if workload == "revised":
        by_id = price.min_by("id"), price.max_by("id")  # ids rise with time
        return {
            "group_by id": bars(a.group_by("id", maintain_order=True).last())["truncate"],
            "unique": bars(a.unique("id", keep="last"), *by_id)["truncate"],
            "is_last_distinct": bars(a.filter(pl.col("id").is_last_distinct()), *by_id)["truncate"],
        }
    if workload == "factors":
        factors = dict(ema=price.ewm_mean(span=20, adjust=False), mavg=price.rolling_mean(20), mstd=price.rolling_std(20), mmax=price.rolling_max(20))
        return {"over": a.with_columns(**{name: e.over("sym") for name, e in factors.items()})}
    if workload == "merge":
        return {"merge_sorted": a.merge_sorted(b, "time"), "sort": pl.concat([a, b]).sort("time", maintain_order=True)}
    if workload == "asof":
        right = b.select("sym", "time", b_time=when, b_price=price, b_size=size)
        return {"join_asof": a.join_asof(right, on="time", by="sym", check_sortedness=False)}
    return {"filter": a.filter(price * size > 25000)}


def sql_bars(source, first, last):
    return f"""select sym, time // 60000000000 * 60000000000 as window_start, {first} as open, max(price) as high, min(price) as low,
        {last} as close, sum(size) as volume, sum(price * size) / sum(size) as vwap from {source} group by 1, 2"""


# DuckDB has no ema, so its factors are three of the four. It is not asked which of
# several right rows with one time an asof join takes, so that is not compared.
SQL = {
    "status": "select a.*, a.rowid = f.first as new from a join (select sym, min(rowid) as first from a group by sym) f using (sym)",
    "bars": sql_bars("a", "first(price)", "last(price)"),
    "revised": sql_bars("(select * from a where rowid in (select max(rowid) from a group by id))", "arg_min(price, id)", "arg_max(price, id)"),
    "factors": """select *, avg(price) over w as mavg, stddev(price) over w as mstd, max(price) over w as mmax
        from a window w as (partition by sym order by rowid rows 19 preceding)""",
    "merge": "select * exclude (input, row) from (select *, 0 as input, rowid as row from a union all select *, 1, rowid from b) order by time, input, row",
    "asof": "select a.*, b.time as b_time, b.price as b_price, b.size as b_size from a asof left join b on a.sym = b.sym and a.time >= b.time",
    "filter": "select * from a where price * size > 25000",
}


def comparable(workload, frame, ordered):
    frame = frame.with_columns(sym.cast(pl.String).str.slice(1).cast(pl.Int32), pl.col(pl.Datetime).to_physical())
    if workload in ("bars", "revised"):
        return frame.sort("sym", "window_start")
    if not ordered and workload in ("status", "factors", "asof"):
        frame = frame.sort("time", "sym", "price")
    if workload == "factors":  # the engines start an ema differently; that has faded by now
        frame = frame.filter(pl.int_range(pl.len()).over("sym") >= 300)
    return frame


def check(workload, got, want, ordered):
    got = comparable(workload, got, ordered)
    columns = [c for c in got.columns if c in want.columns]
    if workload == "asof" and not ordered:
        tied = (got["b_price"] != want["b_price"]).sum()
        assert tied < len(want) / 1000, f"{tied} matches differ"
        columns = [c for c in columns if c not in ("b_price", "b_size")]
    assert set(want.columns) - set(got.columns) <= {"status", "window_end", "ema"}, got.columns
    assert_frame_equal(got.select(columns), want.select(columns), check_dtypes=False, rel_tol=1e-9, abs_tol=1e-7)


def prepare(workload, inputs):
    """Checks every way of writing the workload against weir.arrow, and times it. Returns each peer's fastest."""
    frames, weir = harness.load(*inputs), pl.read_ipc("weir.arrow", memory_map=False).rechunk()
    if workload == "status":
        weir = weir.with_columns(new=pl.col("status").cast(pl.String) == "NEW")
    if workload != "revised":
        frames = {name: f.set_sorted("time") for name, f in frames.items()}

    ways, want = [], comparable(workload, weir, True)
    for name, query in polars_ways(workload, frames["a"].lazy(), frames.get("b", frames["a"]).lazy()).items():
        for engine in harness.ENGINES:
            try:
                check(workload, query.collect(engine=engine), want, True)
            except AssertionError as difference:
                print(f"{workload}: Polars by {name}, {engine}, differs and is not counted: {str(difference).splitlines()[0]}")
                continue
            run = partial(query.collect, engine=engine)
            ways.append((harness.best(run), f"{name}, {engine}", run))
    assert ways, f"{workload}: Polars does not agree with weir"
    seconds, way, runs["Polars"] = min(ways)
    result = {"Polars": dict(Version=pl.__version__, Seconds=seconds, Way=way)}

    db = harness.database(frames)
    runs["DuckDB"] = partial(db.execute, f"create or replace temp table result as {SQL[workload]}")
    result["DuckDB"] = dict(Version=duckdb.__version__, Seconds=harness.best(runs["DuckDB"]), Way="SQL")
    check(workload, db.sql("select * replace (sym::varchar as sym) from result").pl(), comparable(workload, weir, False), False)
    return result


def again(peer):
    return harness.best(runs[peer])


harness.serve(globals())
