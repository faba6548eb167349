package pipeline

import (
	"fmt"
	"sync"

	"github.com/weir/weir/table"
)

// behindBatches is how many batches a writer may be behind the graph.
const behindBatches = 4

// behind has a writer work on a goroutine of its own, on copies of the batches. A
// failure shows in a later call.
type behind struct {
	Writer
	full  chan *table.Builder
	empty chan written
	stop  func() // waits for the batches that have been appended
	err   error  // the goroutine's
}

// written is a batch's memory, and the first failure so far.
type written struct {
	rows *table.Builder
	err  error
}

func writeBehind(w Writer, schema *table.Schema) *behind {
	b := &behind{Writer: w, full: make(chan *table.Builder, behindBatches), empty: make(chan written, behindBatches)}
	for range behindBatches {
		b.empty <- written{rows: table.NewBuilder(schema)}
	}
	var running sync.WaitGroup
	running.Go(func() {
		for rows := range b.full {
			if b.err == nil {
				b.err = b.write(rows)
			}
			b.empty <- written{rows, b.err}
		}
	})
	b.stop = sync.OnceFunc(func() {
		close(b.full)
		running.Wait()
	})
	return b
}

func (b *behind) write(rows *table.Builder) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the writer panicked: %v", p)
		}
	}()
	batch, err := rows.Batch()
	if err != nil {
		return err
	}
	return b.Writer.Append(batch)
}

func (b *behind) Append(batch table.Batch) error {
	next := <-b.empty
	if next.err != nil {
		b.empty <- next
		return next.err
	}
	next.rows.Reset()
	next.rows.AppendRange(batch, 0, batch.Len())
	b.full <- next.rows
	return nil
}

func (b *behind) Finish() error {
	b.stop()
	if b.err != nil {
		return b.err
	}
	return b.Writer.Finish()
}

func (b *behind) Close() error {
	b.stop()
	return b.Writer.Close()
}
