package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator/expr"
	"github.com/weir/weir/table"
)

// Pivot gives a row for each group: its key, then a column for each value of the column
// across, in order. A cell is a metric, such as "last(price)", of the group's rows with that
// value, or null if there are none. Null and the empty text head the columns "(null)" and "(empty)".
func (g Groups) Pivot(across, metric string) Query {
	return g.query.then("pivot", func(in stream) (stream, error) {
		key, name := append(slices.Clone(g.key), across), metric
		for slices.Contains(key, name) {
			name += "_"
		}
		grouped, err := planGroups(in, key, []expr.Named{{Name: name, Expr: metric}})
		if err != nil {
			return stream{}, err
		}
		long, err := grouped.collect() // the columns are not known until the rows are
		if err != nil {
			return stream{}, err
		}
		p, err := newPivot(long)
		if err != nil {
			return stream{}, err
		}
		return stream{p.schema, p.each}, nil
	})
}

// A pivot spreads a long table, whose last two columns are a heading and a value.
type pivot struct {
	long   table.Batch
	schema *table.Schema
	// These say where each of its rows goes, among the rows and among the spread columns.
	rowOf, columnOf []int32
	firsts          []int32 // the first row that goes to each row
}

func newPivot(long table.Batch) (*pivot, error) {
	p, width := &pivot{long: long}, long.Schema().Len()-2
	headings, values := long.Columns()[width], long.Columns()[width+1]
	var headed []int32
	p.columnOf, headed = number(long, width, width+1)
	if width+len(headed) > table.MaxColumns {
		return nil, fmt.Errorf("%q has %d values, but a table can have only %d columns", long.Schema().Field(width).Name, len(headed), table.MaxColumns)
	}
	distinct := column.NewBuilder(headings.Type())
	distinct.AppendRows(headings, headed)
	fields, position := long.Schema().Fields()[:width], make([]int32, len(headed))
	for at, i := range order.Sort([]order.Key{{}}, []*column.Vector{distinct.Vector()}) {
		name := "(null)"
		if !distinct.Vector().IsNull(int(i)) {
			name = cmp.Or(distinct.Vector().Text(int(i)), "(empty)")
		}
		fields, position[i] = append(fields, table.Field{Name: strings.ToValidUTF8(name, "\uFFFD"), Type: values.Type()}), int32(at)
	}
	for row, c := range p.columnOf {
		p.columnOf[row] = position[c]
	}
	p.rowOf, p.firsts = number(long, 0, width)
	var err error
	p.schema, err = table.NewSchema(fields...)
	return p, err
}

// number numbers the distinct values of columns [from, to) as they appear. It returns each
// row's number, and the first row with each.
func number(b table.Batch, from, to int) (numbers, firsts []int32) {
	var at []int
	for c := from; c < to; c++ {
		at = append(at, c)
	}
	index := keys.New(b.Schema().Types()[from:to])
	numbers = index.Assign(b.Columns(), at)
	byID := grow.To(nil, index.Cap(), int32(-1))
	for row, id := range numbers {
		if byID[id] < 0 {
			byID[id], firsts = int32(len(firsts)), append(firsts, int32(row))
		}
		numbers[row] = byID[id]
	}
	return numbers, firsts
}

// each sends the wide rows a few at a time, since they can take far more memory than the long ones.
func (p *pivot) each(to sink) error {
	width := p.long.Schema().Len() - 2
	spread, values := p.schema.Len()-width, p.long.Columns()[width+1]
	rowsAtOnce := min(batchRows, 1+64*batchRows/max(spread, 1))
	byPiece := make([][]int32, len(p.firsts)/rowsAtOnce+1)
	for cell, row := range p.rowOf {
		byPiece[int(row)/rowsAtOnce] = append(byPiece[int(row)/rowsAtOnce], int32(cell))
	}
	wide := table.NewBuilder(p.schema)
	var cells []int32
	for from := 0; from < len(p.firsts); from += rowsAtOnce {
		n := min(rowsAtOnce, len(p.firsts)-from)
		cells = grow.To(cells[:0], n*spread, -1)
		for _, cell := range byPiece[from/rowsAtOnce] {
			cells[int(p.columnOf[cell])*n+int(p.rowOf[cell])-from] = cell
		}
		wide.Reset()
		for c, b := range wide.Columns() {
			if c < width {
				b.AppendRows(p.long.Columns()[c], p.firsts[from:][:n])
			} else {
				b.AppendRows(values, cells[(c-width)*n:][:n])
			}
		}
		b, err := wide.Batch()
		if err == nil {
			err = to(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
