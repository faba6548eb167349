"""What the peers' scripts share. Import it before Polars, which reads its number of threads once."""
import json
import os
import sys
import time

THREADS, TURN = int(sys.argv[1]), float(sys.argv[2])
clock = time.process_time if sys.argv[3] == "true" else time.perf_counter
os.environ["POLARS_MAX_THREADS"] = str(THREADS)
os.chdir(os.path.dirname(os.path.abspath(__file__)))

import duckdb
import polars as pl

ENGINES = ("in-memory", "streaming")  # of Polars


def once(run):
    """Returns the seconds that run takes, and its result. Freeing the result is not timed."""
    start = clock()
    result = run()
    return clock() - start, result


def best(run):
    """Repeats run for one turn, and returns its least time."""
    times = []
    while sum(times) <= TURN:
        times.append(once(run)[0])
    return min(times)


def load(*names):
    """Reads tables that Session.Put wrote, by name. Symbols become enums, one for each column name."""
    frames = {name: pl.read_ipc(f"{name}.arrow", memory_map=False).rechunk() for name in names}
    for column in {c for f in frames.values() for c, dtype in f.schema.items() if dtype == pl.Categorical}:
        having = {name: f for name, f in frames.items() if column in f}
        enum = pl.Enum(pl.concat([f[column].unique().drop_nulls().cast(pl.String) for f in having.values()]).unique().sort())
        frames |= {name: f.with_columns(pl.col(column).cast(enum)) for name, f in having.items()}
    return frames


def database(frames):
    """Returns a DuckDB that has the frames as its own tables, with their enums, and times as nanoseconds."""
    db = duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})
    db.execute("set enable_progress_bar = false")
    for name, frame in frames.items():
        columns = []
        for column, dtype in frame.schema.items():
            if dtype == pl.Enum:
                db.register("given", dtype.categories.to_frame().to_arrow())
                db.execute(f'create type if not exists "{column}_enum" as enum (from given)')
            columns.append(f'"{column}"::"{column}_enum" as "{column}"' if dtype == pl.Enum else f'"{column}"')
        db.register("given", frame.with_columns(pl.col(pl.Enum).cast(pl.String), pl.col(pl.Datetime).to_physical()).to_arrow())
        db.execute(f'create table "{name}" as select {", ".join(columns)} from given')
    db.unregister("given")
    return db


def serve(functions):
    """Answers Session.Call until the session is closed. What the script prints goes to standard error."""
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        function, *args = json.loads(line)
        print(json.dumps(functions[function](*args)), file=replies, flush=True)
