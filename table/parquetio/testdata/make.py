"""Writes this folder's files with DuckDB, Polars and PyArrow. Run it here."""
from datetime import datetime
from decimal import Decimal
import uuid

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = range(300)


def column(every, value, kind):
    return pa.array([None if i % every == 0 else value(i) for i in ROWS], kind)


# The rows of commonRows in foreign_test.go.
rows = pa.table({
    "n": column(5, lambda i: i * i - 1000, pa.int64()),
    "small": column(7, lambda i: (-1) ** i * (2**31 - 1 - i), pa.int32()),
    "x": column(3, lambda i: i / 4, pa.float64()),
    "sym": column(11, lambda i: f"S{i % 4}", pa.string()),
    "note": column(13, lambda i: f"note {i}", pa.string()),
    "ok": column(17, lambda i: i % 3 == 0, pa.bool_()),
    "time": column(19, lambda i: (i - 5) * 1_000_001, pa.timestamp("us", "UTC")),
})
duckdb.sql("copy rows to 'rows-duckdb-v2.parquet' (parquet_version v2, compression zstd)")
pl.from_arrow(rows).write_parquet("rows-polars-lz4.parquet", compression="lz4", row_group_size=200)
pq.write_table(rows, "rows-small-pages.parquet", compression="gzip", data_page_size=1, write_batch_size=70, dictionary_pagesize_limit=300,
               write_statistics=False, store_schema=False)
pq.write_table(rows, "rows-deltas.parquet", compression="brotli", data_page_version="2.0", use_dictionary=False, column_encoding={
    "n": "DELTA_BINARY_PACKED", "small": "BYTE_STREAM_SPLIT", "x": "BYTE_STREAM_SPLIT", "sym": "DELTA_LENGTH_BYTE_ARRAY", "note": "DELTA_BYTE_ARRAY"})

ID = uuid.UUID("ff313233-3435-3637-3839-616263646566")
duckdb.sql(f"""copy (select (1234567890123456789 + i)::decimal(20, 0) id, (i / 4 - 0.25)::decimal(9, 2) price, '{ID}'::uuid "key",
    interval 1 day as span, i::variant as anything, [i] as list, case when i > 0 then {{'bid': {{'px': i}}}} end as "quote" from range(2) t(i)) to 'types.parquet'""")
types = pa.table({
    "id": pa.array([Decimal(1234567890123456789 + i) for i in range(2)], pa.decimal128(20, 0)),
    "price": pa.array([Decimal("-0.25"), Decimal(0)], pa.decimal32(9, 2)),
    "key": pa.array([ID.bytes] * 2, pa.uuid()),
    "span": pa.array([(0, 1, 0)] * 2, pa.month_day_nano_interval()),
    "list": pa.array([[Decimal(1)]] * 2, pa.list_(pa.decimal64(12, 1))),
    "quote": pa.array([None, {"bid": {"px": 1}}]),
})
with pa.ipc.new_file("types.arrow", types.schema) as file:
    file.write(types)
wide = pl.DataFrame({"wide": pl.Series([2**100, -1], dtype=pl.Int128), "n": [1, 2]})
wide.write_parquet("int128.parquet")
wide.write_ipc("int128.arrow")

pq.write_table(pa.table({"near": [datetime(1969, 12, 31, microsecond=5)], "far": [datetime(9999, 12, 31)]}), "int96.parquet",
               use_deprecated_int96_timestamps=True, store_schema=False)
