package feed

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table"
)

// WithStatus gives a change feed's columns a status column, unless they have one. It is
// added last, unless it is named and is among them. The default is a free name like "status".
func WithStatus(schema *table.Schema, name string) (*table.Schema, error) {
	if schema.StatusIndex() >= 0 {
		return schema, nil
	}
	fields, revision := schema.Fields(), schema.Revision()
	if name == "" {
		name = colname.Distinct(append(schema.Names(), "status"))[len(fields)]
	}
	if schema.Index(name) < 0 {
		fields = append(fields, table.Field{Name: name, Type: column.Symbol})
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	revision.StatusColumn = name
	return schema.WithRevision(revision)
}
