package pipeline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

func Example() {
	p, err := pipeline.Parse([]byte(`
sources:
  orders:
    columns: {id: LONG, amount: DOUBLE}
steps:
  - name: tagged
    status: {key: id}
  - name: total
    timeseries: {metrics: {amount: sum(amount)}}
`))
	if err != nil {
		log.Fatal(err)
	}
	if err := feedOrders(context.Background(), p); err != nil {
		log.Fatal(err)
	}
	// Output:
	// amount  status
	//     10  NEW
	//     15  UPDATE
	//     12  UPDATE
}

func feedOrders(ctx context.Context, p *pipeline.Pipeline) error {
	g, err := p.Build(dag.Config{})
	if err != nil {
		return err
	}
	orders, _ := g.Node("orders")
	last, _ := g.Node(p.Last())
	results := last.Table()

	run, err := g.Start(ctx)
	if err != nil {
		return err
	}
	defer run.Close()
	for _, order := range [][]any{{1, 10}, {2, 5}, {1, 7}} {
		if err := orders.Source().AppendRow(ctx, order...); err != nil {
			return err
		}
	}
	fmt.Println(results)
	return nil
}

func ExampleError() {
	_, err := pipeline.Parse([]byte(`sources: {orders: {file: orders.csv}}
steps:
  - name: hourly
    timeseries: {time: at, sise: 1h}
`))
	fmt.Println(err)
	// Output:
	// line 4: hourly: timeseries: unknown key "sise" (did you mean "size"?)
}
