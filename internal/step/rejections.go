package step

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Rejections gathers rejected rows. Their schema has the columns of all inputs,
// then "input" if there are several, then "reason". A name that is taken by a
// column of another type gets its input's name in front; "input" and "reason"
// get an underscore behind.
type Rejections struct {
	*table.Builder
	schema *table.Schema
	names  []string
	source [][]int // by input and output column: the input's column, or -1
}

// NewRejections returns an empty builder for inputs of the given names and schemas.
func NewRejections(names []string, schemas []*table.Schema) (*Rejections, error) {
	var fields []table.Field
	byName := map[string]int{}
	add := func(f table.Field) int {
		for _, taken := byName[f.Name]; taken; _, taken = byName[f.Name] {
			f.Name += "_"
		}
		byName[f.Name], fields = len(fields), append(fields, f)
		return len(fields) - 1
	}
	targets := make([][]int, len(schemas))
	for input, schema := range schemas {
		for _, f := range schema.Fields() {
			at, shared := byName[f.Name]
			if shared && (fields[at].Type != f.Type || slices.Contains(targets[input], at)) {
				f.Name, shared = names[input]+"_"+f.Name, false
			}
			if !shared {
				at = add(f)
			}
			targets[input] = append(targets[input], at)
		}
	}
	b := &Rejections{names: names, source: make([][]int, len(schemas))}
	for input := range schemas {
		b.source[input] = slices.Repeat([]int{-1}, len(fields))
		for c, at := range targets[input] {
			b.source[input][at] = c
		}
	}
	if len(schemas) > 1 {
		add(table.Field{Name: "input", Type: column.Symbol})
	}
	add(table.Field{Name: "reason", Type: column.String})
	var err error
	b.schema, err = table.NewSchema(fields...)
	b.Builder = table.NewBuilder(b.schema)
	return b, err
}

// Schema returns the schema of the rejected rows.
func (b *Rejections) Schema() *table.Schema { return b.schema }

// Add appends a row of a batch from the given input.
func (b *Rejections) Add(input int, from table.Batch, row int, reason string) {
	columns := b.Columns()
	for at, c := range b.source[input] {
		if c < 0 {
			columns[at].AppendNull()
		} else {
			columns[at].AppendRow(from.Columns()[c], row)
		}
	}
	if len(b.names) > 1 {
		columns[len(columns)-2].AppendText(b.names[input])
	}
	columns[len(columns)-1].AppendText(reason)
}
