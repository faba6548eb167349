package query

import (
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// A summary is a column of a description. In its metric, x is the column described.
type summary struct {
	name, metric string
	result       column.Type // a DOUBLE is null for a column that is not a number
}

func summaries() []summary {
	return []summary{
		{"count", "count(x)", column.Long}, {"nulls", "count() - count(x)", column.Long}, {"distinct", "nunique(x)", column.Long},
		{"avg", "avg(x)", column.Double}, {"std", "std(x)", column.Double},
		{"min", "double(min(x))", column.Double},
		{"p25", "percentile(x, 25)", column.Double}, {"med", "med(x)", column.Double},
		{"p75", "percentile(x, 75)", column.Double}, {"max", "double(max(x))", column.Double},
	}
}

// Describe gives a row for each column: column and type; count, nulls and distinct; and,
// for a DOUBLE or a LONG, avg, std, min, p25, med, p75 and max.
func (q Query) Describe() Query {
	return q.then("describe", func(in stream) (stream, error) {
		fields := []table.Field{{Name: "column", Type: column.String}, {Name: "type", Type: column.Symbol}}
		for _, s := range summaries() {
			fields = append(fields, table.Field{Name: s.name, Type: s.result})
		}
		schema, err := table.NewSchema(fields...)
		return stream{schema, func(to sink) error {
			all, err := in.collect()
			if err != nil {
				return err
			}
			description := table.NewBuilder(schema)
			for c := range all.Columns() {
				if err := describe(description, all, c); err != nil {
					return fmt.Errorf("describe: %w", err)
				}
			}
			b, err := description.Batch()
			if err != nil {
				return err
			}
			return to(b)
		}}, err
	})
}

// describe appends the row for column c.
func describe(description *table.Builder, all table.Batch, c int) error {
	f := all.Schema().Field(c)
	var metrics []expr.Named
	for _, s := range summaries() {
		metric := s.metric
		if s.result == column.Double && f.Type != column.Double && f.Type != column.Long {
			metric = "double(nil)"
		}
		metrics = append(metrics, expr.Named{Name: s.name, Expr: metric})
	}
	schema, err := table.NewSchema(table.Field{Name: "x", Type: f.Type})
	if err != nil {
		return err
	}
	alone, err := table.NewBatch(schema, all.Columns()[c])
	if err != nil {
		return err
	}
	grouped, err := planGroups(stream{schema, func(to sink) error { return inPieces(alone, to) }}, nil, metrics)
	if err != nil {
		return err
	}
	return grouped.each(func(b table.Batch) error {
		row := []any{f.Name, f.Type.String()}
		for _, v := range b.Columns() {
			row = append(row, v.Value(0))
		}
		return description.AppendRow(row...)
	})
}
