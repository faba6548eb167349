# The bars of ../pipeline, for several workers; see docs/cluster.md. Every step's key
# includes sym, so the feed can be partitioned by it.
sources:
  trades:
    file: ../pipeline/trades.csv
    columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, price: DOUBLE, size: LONG}
steps:
  - name: tagged
    status: {key: [sym, id], time: time, ttl: 1h}
  - name: bars
    timeseries:
      time: time
      key: sym
      size: 5m
      retain: 30m
      metrics:
        vwap: wavg(price, size)
        volume: sum(size)
