// Package service runs a pipeline file as a durable service: rows come in over HTTP, from
// files that grow and from connectors, and results go out to sinks.
//
// It has no durability of its own. A [Service] is a worker of a job of package cluster: by
// default a job of one partition on a JetStream server inside the process, with no open
// port. Input is logged before it is acknowledged, results are stored once, and sinks read
// the stored results. So the process can be killed at any moment.
//
// # Connectors
//
// A config that is registered in a [pipeline.Registry] is a live source if it is a [Source],
// and a sink if it is a [Sink]. The service runs each in one process of the job at a time,
// retries it for ever with growing pauses, and shows its lag and its last error. Errors are
// logged and served, so they must hold no secret: see [ExpandEnv].
package service
