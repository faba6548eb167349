# A second stage for bars.yaml; see docs/cluster.md. It looks across symbols, so it cannot be
# partitioned by sym, and runs as a job of one partition on the first job's stored bars.
sources:
  bars:
    job: bars
steps:
  - name: market
    timeseries:
      time: window_start
      size: 5m
      retain: 1d
      metrics:
        symbols: count()
        busiest: max(volume)
        total: sum(volume)
