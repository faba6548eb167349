package table

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/internal/encoding/arrowvec"
)

// revisionKey is the Arrow metadata key under which a Revision travels, as JSON.
const revisionKey = "weir.revision"

var errNoRecord = errors.New("the Arrow record is nil or was released")

// Arrow returns s as an Arrow schema, with its Revision in the metadata.
func (s *Schema) Arrow() *arrow.Schema {
	s.arrowOnce.Do(func() {
		fields := make([]arrow.Field, len(s.fields))
		for i, f := range s.fields {
			fields[i] = arrow.Field{Name: f.Name, Type: arrowvec.DataType(f.Type), Nullable: true}
		}
		var metadata arrow.Metadata
		if text, err := json.Marshal(s.revision); err == nil && string(text) != "{}" {
			metadata = arrow.NewMetadata([]string{revisionKey}, []string{string(text)})
		}
		s.arrow = arrow.NewSchema(fields, &metadata)
	})
	return s.arrow
}

// SchemaFromArrow returns the schema that best holds records of an Arrow schema,
// with the Revision that [Schema.Arrow] stored, if any.
func SchemaFromArrow(source *arrow.Schema) (*Schema, error) {
	if source == nil {
		return nil, errNoSchema
	}
	fields := make([]Field, source.NumFields())
	for i, f := range source.Fields() {
		t, ok := arrowvec.TypeOf(f.Type)
		if !ok {
			return nil, fmt.Errorf("column %q: no column type holds Arrow type %s; declare the columns that you need, without it", f.Name, f.Type)
		}
		fields[i] = Field{f.Name, t}
	}
	schema, err := NewSchema(fields...)
	text, revised := source.Metadata().GetValue(revisionKey)
	if err != nil || !revised {
		return schema, err
	}
	var revision Revision
	if err := json.Unmarshal([]byte(text), &revision); err != nil {
		return nil, fmt.Errorf("metadata %s: %w", revisionKey, err)
	}
	return schema.WithRevision(revision)
}

// FromArrow returns a record as a batch of the schema that [SchemaFromArrow]
// gives. It shares the record's memory where the types match, so Clone it
// before releasing the record.
func FromArrow(record arrow.Record) (Batch, error) {
	if record == nil {
		return Batch{}, errNoRecord
	}
	schema, err := SchemaFromArrow(record.Schema())
	if err != nil {
		return Batch{}, err
	}
	binder := NewBinder(schema)
	for _, importer := range binder.importers {
		importer.Once = true
	}
	return binder.BindArrow(record)
}

// Arrow returns b as a record that shares its memory, and so is borrowed if b
// is. It may be released, but need not be. The zero Batch gives nil.
func (b Batch) Arrow() arrow.Record {
	if b.schema == nil {
		return nil
	}
	arrays := make([]arrow.Array, len(b.columns))
	for i, v := range b.columns {
		arrays[i] = array.MakeFromData(arrowvec.Export(v))
	}
	return array.NewRecord(b.schema.Arrow(), arrays, int64(b.Len()))
}
