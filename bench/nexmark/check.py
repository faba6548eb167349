"""Checks weir's results against DuckDB's."""
import harness
import polars as pl

db = harness.duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("""
    set enable_progress_bar = false;
    create macro date_format(t, f) as case f when 'yyyy-MM-dd' then strftime(t, '%Y-%m-%d') when 'HH:mm' then strftime(t, '%H:%M') end;
    create macro split_index(s, separator, n) as string_split(s, separator)[n + 1];
    create macro occurrences(s, c) as length(s) - length(replace(s, c, ''));
""")


def load(name):
    frame = pl.read_ipc(f"{name}.arrow", memory_map=False)
    given = frame.with_columns(pl.col(pl.Datetime).to_physical().floordiv(1000).cast(pl.Datetime("us"))).to_arrow()
    db.register("given", given)
    db.execute(f"create or replace table {name} as from given")
    db.unregister("given")


def check(sql):
    """Returns how many rows the query gives, and how many rows only it or only the table weir has."""
    load("weir")
    db.execute(f"create or replace table wanted as {sql}")
    got = f"select {', '.join(db.table('wanted').columns)} from weir"
    count = lambda rows: db.execute(f"select count(*) from ({rows})").fetchone()[0]
    return {"rows": count("from wanted"), "missing": count(f"from wanted except all {got}"), "extra": count(f"{got} except all from wanted")}


harness.serve(globals())
