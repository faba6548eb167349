// Package intake has what the sources share whose messages cannot be read a second time.
package intake

import (
	"context"
	"time"

	"github.com/weir/weir/service"
)

// graceTime is how long a source that is told to stop may still take to store what it has.
const graceTime = 5 * time.Second

// WithGrace returns a context that ends a little after ctx. An append that was cut off might
// be stored without being acknowledged, so a clean stop lets it finish.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(graceTime, cancel) })
	return late, func() {
		stop()
		cancel()
	}
}

// Record returns a message as a record. If column is not "", it takes the message's address.
func Record(data []byte, column, address string) service.Record {
	if column == "" {
		return service.Record{Data: data}
	}
	return service.Record{Data: data, Columns: map[string]string{column: address}}
}
