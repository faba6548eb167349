package cluster

import (
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/column"
)

const logRejectionsEvery = 10 * time.Second

// rejectionLog logs the first row of each rejected output at once, and later ones as a
// count now and then, so that a flood of them cannot flood the log.
type rejectionLog struct {
	logger *slog.Logger

	mu      sync.Mutex
	outputs map[string]*rejectionCount
}

type rejectionCount struct {
	logged    time.Time
	rows      int // since then
	partition int
	reason    string // of the first of those
}

func (l *rejectionLog) add(output string, partition, rows int, reasons *column.Vector) {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := l.outputs[output]
	if count == nil {
		count = &rejectionCount{}
		l.outputs[output] = count
	}
	if count.rows == 0 {
		reason := reasons.Bytes(0)
		count.partition, count.reason = partition, string(reason[:min(len(reason), 500)])
	}
	count.rows += rows
	l.logCount(output, count, logRejectionsEvery)
}

// flush logs the counts of the outputs that have not been logged for a time.
func (l *rejectionLog) flush(quiet time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for output, count := range l.outputs {
		l.logCount(output, count, quiet)
	}
}

func (l *rejectionLog) logCount(output string, count *rejectionCount, quiet time.Duration) {
	if count.rows > 0 && time.Since(count.logged) >= quiet {
		l.logger.Warn("weir: rows were rejected", "output", output, "rows", count.rows, "partition", count.partition, "reason", count.reason)
		count.logged, count.rows = time.Now(), 0
	}
}
