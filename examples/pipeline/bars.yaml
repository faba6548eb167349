# A made-up day of trades in three made-up shares. Eight trades come at ten times
# their price, and are sent again some minutes later, corrected, with the same id.
#
#   go run ./cmd/weir run examples/pipeline/bars.yaml                # bars, and their corrections
#   go run ./cmd/weir run examples/pipeline/bars.yaml --final        # the bars as they end up
#   go run ./cmd/weir run examples/pipeline/bars.yaml --out bars=docs/bars.png
sources:
  trades:
    file: trades.csv
    columns: {id: LONG, sym: SYMBOL, time: TIMESTAMP, price: DOUBLE, size: LONG}
steps:
  - name: tagged
    status: {key: id, time: time, ttl: 35m}
  - name: bars
    timeseries:
      time: time
      key: sym
      size: 5m
      retain: 30m
      metrics:
        vwap: wavg(price, size)
        volume: sum(size)
