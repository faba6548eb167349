package query

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/table"
)

// Matrix runs the query, and returns the named columns as a matrix, or every DOUBLE and
// LONG column if none is named. Null becomes NaN, and a BOOL 0 or 1. With no rows, the
// matrix is an empty one.
func (q Query) Matrix(columns ...string) (*mat.Dense, error) {
	return run(q, func(s stream) (*mat.Dense, error) {
		at, err := findNumbers(s.schema, columns)
		if err != nil {
			return nil, fmt.Errorf("matrix: %w", err)
		}
		var cells []float64
		err = s.each(func(b table.Batch) error {
			first, n := len(cells), b.Len()*len(at)
			cells = grow.Room(cells, n)[:first+n]
			for k, c := range at {
				for row, v := 0, b.Columns()[c]; row < b.Len(); row++ {
					cells[first+row*len(at)+k] = numberAt(v, row)
				}
			}
			return nil
		})
		switch {
		case err != nil:
			return nil, err
		case len(cells) == 0:
			return new(mat.Dense), nil
		}
		return mat.NewDense(len(cells)/len(at), len(at), cells), nil
	})
}

func findNumbers(schema *table.Schema, names []string) (at []int, err error) {
	for _, name := range names {
		c, err := schema.Find(name, column.Double, column.Long, column.Bool)
		if err != nil {
			return nil, err
		}
		at = append(at, c)
	}
	for c, t := range schema.Types() {
		if len(names) == 0 && (t == column.Double || t == column.Long) {
			at = append(at, c)
		}
	}
	if len(at) == 0 {
		return nil, fmt.Errorf("there is no DOUBLE or LONG column among (%v)", schema)
	}
	return at, nil
}

func numberAt(v *column.Vector, row int) float64 {
	switch {
	case v.IsNull(row):
		return math.NaN()
	case v.Type() == column.Double:
		return v.Doubles()[row]
	case v.Type() == column.Long:
		return float64(v.Longs()[row])
	case v.Bools().Get(row):
		return 1
	}
	return 0
}

// FromMatrix starts a query on a matrix as it is when the query runs, with a name for each
// of its columns. They are DOUBLE, and NaN becomes null.
func FromMatrix(m mat.Matrix, names ...string) Query {
	names = slices.Clone(names)
	return Query{func() (stream, error) {
		if isNil(m) {
			return stream{}, errors.New("the matrix is nil")
		}
		rows, width := m.Dims()
		if rows > 0 && width != len(names) {
			return stream{}, fmt.Errorf("the matrix has %d columns, but there are %d names", width, len(names))
		}
		fields, columns := make([]table.Field, len(names)), make([]*column.Vector, len(names))
		for c, name := range names {
			b := column.NewBuilder(column.Double)
			values := b.FillDoubles(rows)
			for row := range values {
				values[row] = m.At(row, c)
				if math.IsNaN(values[row]) {
					b.SetNull(row)
				}
			}
			fields[c], columns[c] = table.Field{Name: name, Type: column.Double}, b.Vector()
		}
		schema, err := table.NewSchema(fields...)
		if err != nil {
			return stream{}, err
		}
		b, err := table.NewBatch(schema, columns...)
		return stream{schema, func(to sink) error { return inPieces(b, to) }}, err
	}}
}
