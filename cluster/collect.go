package cluster

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/cluster/metrics"
)

// lagTimeout bounds a scrape while JetStream does not answer. The lag is then left out.
const lagTimeout = 2 * time.Second

// Describe implements [prometheus.Collector]. It sends nothing, since the metrics
// come and go with the partitions.
func (w *Worker) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector]. For each partition that the worker runs
// it gives the lag, the checkpoint's age, and the stats of every node.
func (w *Worker) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, labels prometheus.Labels, kind prometheus.ValueType, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
	}
	runs := w.runs()
	send("weir_worker_partitions", "Partitions that the worker runs.", prometheus.Labels{"weir_job": w.job.name}, prometheus.GaugeValue, float64(len(runs)))

	ctx, cancel := context.WithTimeout(context.Background(), lagTimeout)
	defer cancel()
	var asking sync.WaitGroup
	defer asking.Wait()
	for partition, r := range runs {
		labels := prometheus.Labels{"weir_job": w.job.name, "partition": strconv.Itoa(partition)}
		metrics.NewCollector(r.graph, labels).Collect(out)
		send("weir_partition_checkpoint_age_seconds", "Time since the checkpoint was last known to be up to date.",
			labels, prometheus.GaugeValue, time.Since(time.Unix(0, r.savedAt.Load())).Seconds())
		send("weir_partition_malformed_messages_total", "Input messages that could not be applied.",
			labels, prometheus.CounterValue, float64(r.malformed.Load()))
		send("weir_partition_repeated_rows_total", "Input rows that were dropped because they had come before.",
			labels, prometheus.CounterValue, float64(r.inbox.repeated.Load()))
		asking.Go(func() {
			if state, err := r.log.State(ctx); err == nil {
				lag, _ := unapplied(state, r.position.Load())
				send("weir_partition_lag_messages", "Input messages that have yet to be applied.", labels, prometheus.GaugeValue, float64(lag))
			}
		})
	}
}
