package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/operator"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table/tableio"
)

func ExamplePipeline_Open() {
	p, err := pipeline.Parse([]byte(`
sources:
  orders: {file: "-"}
steps:
  - {name: tagged, status: {key: id}}
  - {name: total, timeseries: {metrics: {amount: sum(amount)}}}
`))
	if err != nil {
		log.Fatal(err)
	}
	folder, _ := os.MkdirTemp("", "")
	path := filepath.Join(folder, "total.csv")
	config := pipeline.RunConfig{Stdin: strings.NewReader("ID,Amount\n1,10\n2,5\n1,7\n")}
	if err := runInto(context.Background(), p, config, path); err != nil {
		log.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	fmt.Print(string(text))
	_ = os.RemoveAll(folder)
	// Output:
	// amount
	// 12
}

func runInto(ctx context.Context, p *pipeline.Pipeline, config pipeline.RunConfig, path string) error {
	runner, err := p.Open(ctx, config)
	if err != nil {
		return err
	}
	defer runner.Close()
	file := pipeline.ToFile(path, tableio.WriteOptions{})
	if err := runner.Write(p.Last(), pipeline.Final(file)); err != nil {
		return err
	}
	return runner.Run()
}

// Above is a step that keeps the rows in which a column is over a limit.
type Above struct {
	Column string
	Limit  float64
}

func (a Above) Build(inputs ...operator.Input) (operator.Operator, error) {
	return operator.Filter{Where: fmt.Sprintf("col(%q) > %v", a.Column, a.Limit)}.Build(inputs...)
}

func ExampleRegistry() {
	registry := pipeline.Registry{
		Steps: map[string]operator.Config{"above": Above{Column: "price"}},
	}
	p, err := registry.Parse([]byte(`
sources: {trades: {file: trades.csv}}
steps: [{name: dear, above: {limit: 99.5}}]
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %+v\n", p.Steps[0].Kind(), p.Steps[0].Config)
	// Output: above {Column:price Limit:99.5}
}
