package operator_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Sample is the config of a step that passes one row in N.
type Sample struct{ N int }

func (c Sample) Build(inputs ...operator.Input) (operator.Operator, error) {
	schema, err := operator.OneInput(inputs)
	switch {
	case err != nil:
		return nil, err
	case c.N < 1:
		return nil, errors.New("n must be at least 1")
	case schema.StatusIndex() >= 0:
		return nil, errors.New("a sample cannot honour corrections")
	}
	return &sampler{n: c.N, schema: schema, rows: table.NewBuilder(schema)}, nil
}

type sampler struct {
	n, seen int
	schema  *table.Schema
	rows    *table.Builder
}

func (s *sampler) Schema() *table.Schema { return s.schema }

func (s *sampler) Push(_ int, b table.Batch, out operator.Output) error {
	s.rows.Reset()
	for row := range b.Len() {
		s.seen++
		if s.seen%s.n == 0 { // counted across batches, so that their size changes nothing
			s.rows.AppendRange(b, row, row+1)
		}
	}
	sample, err := s.rows.Batch()
	if err != nil {
		return err
	}
	return out.Emit(sample)
}

func (s *sampler) Signal(_ int, signal operator.Signal, out operator.Output) error {
	if _, ok := signal.(operator.Watermark); ok {
		return out.Signal(signal)
	}
	return nil
}

func Example_ownOperator() {
	schema := table.MustSchema("n LONG")
	runner, err := operator.NewRunner(Sample{N: 2}, schema)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := table.FromSlices(schema, []int{1, 2, 3, 4, 5})
	if err != nil {
		log.Fatal(err)
	}
	sample, err := runner.Push(0, rows)
	fmt.Println(sample.Column("n").Longs(), err)
	// Output: [2 4] <nil>
}
