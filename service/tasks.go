package service

import (
	"context"
	"sync"
	"time"
)

// taskGroup is tasks that stop together.
type taskGroup struct {
	ctx    context.Context
	cancel func()
	fail   func(error)
	tasks  sync.WaitGroup
}

func newTaskGroup(parent context.Context, fail func(error)) *taskGroup {
	g := &taskGroup{fail: fail}
	g.ctx, g.cancel = context.WithCancel(parent)
	return g
}

func (g *taskGroup) run(task func(context.Context) error) {
	g.tasks.Go(func() {
		if err := task(g.ctx); err != nil {
			g.fail(err)
		}
	})
}

func (g *taskGroup) stop() {
	g.cancel()
	g.tasks.Wait()
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // being stopped is what caused it
	}
	return err
}

// sleep reports false if ctx ended before d had passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// cached is a figure from JetStream that many ask for.
type cached[T any] struct {
	maxAge time.Duration
	fetch  func(context.Context) (T, error)

	mu      sync.Mutex
	value   T
	err     error
	fetched time.Time
}

// get fails within two seconds in an outage.
func (c *cached[T]) get() (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.fetched) > c.maxAge {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		c.value, c.err = c.fetch(ctx)
		c.fetched = time.Now()
	}
	return c.value, c.err
}
