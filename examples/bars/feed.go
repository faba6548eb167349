package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/table"
)

type trade struct {
	Time        time.Time
	Sym         string
	ID          int
	Price, Size float64
}

// feedMadeUp sends three minutes of made-up trades as Arrow records, as a database
// driver or a Flight stream would hand them over.
func feedMadeUp(ctx context.Context, source *dag.Source) error {
	random := rand.New(rand.NewPCG(1, 2))
	open, cents := time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC), []float64{10000, 2500}
	var trades []trade
	for id := range 180 {
		cents[id%2] += math.Round(5 * random.NormFloat64())
		trades = append(trades, trade{open.Add(time.Duration(id) * time.Second), []string{"ACME", "BOLT"}[id%2], id, cents[id%2] / 100, float64(1 + random.IntN(99))})
	}
	correction := trades[20]
	trades[20].Price = 1000
	trades = slices.Insert(trades, 140, correction)

	for some := range slices.Chunk(trades, 32) {
		batch, err := table.FromStructs(schema, some)
		if err != nil {
			return err
		}
		if err := source.AppendArrow(ctx, batch.Arrow()); err != nil {
			return err
		}
	}
	return nil
}
