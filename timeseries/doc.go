// Package timeseries aggregates rows into windows of time.
package timeseries
