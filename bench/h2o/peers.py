"""Times the questions in Polars and DuckDB. Run by main.go, and questions.go writes the queries."""
from functools import partial

import harness

import duckdb
import polars as pl

TYPES = dict(SYMBOL="varchar", STRING="varchar", LONG="bigint", DOUBLE="double")
frames = {}
runs = {}  # each peer's fastest way to answer the question at hand
db = None


def load(names):
    global db
    frames.update(harness.load(*names))
    db = harness.database(frames)
    return f"Polars {pl.__version__}, DuckDB {duckdb.__version__}"


def timed(run):
    """Returns the least time of one turn, and a result."""
    seconds, result = harness.once(run)
    return (min(seconds, harness.best(run)) if seconds < harness.TURN else seconds), result


def polars(code):
    query = eval(code, dict(pl=pl, col=pl.col) | {name: frame.lazy() for name, frame in frames.items()})
    fastest = None
    for engine in harness.ENGINES:
        run = partial(query.collect, engine=engine)
        seconds, result = timed(run)
        if fastest is None or seconds < fastest["Seconds"]:
            runs["Polars"], fastest = run, dict(Seconds=seconds, Rows=len(result))
    return fastest


def sql(text, columns):
    runs["DuckDB"] = partial(db.execute, f"create or replace temp table result as {text}")
    seconds, _ = timed(runs["DuckDB"])
    plain = ", ".join(f"{name}::{TYPES[type]} as {name}" for name, type in columns.items())
    result = db.sql(f"select {plain} from result").pl()
    result.write_ipc("result.arrow")
    db.execute("drop table result")
    return dict(Seconds=seconds, Rows=len(result))


def again(peer):
    return harness.best(runs[peer])


harness.serve(globals())
