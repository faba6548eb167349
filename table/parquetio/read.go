package parquetio

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Open opens a Parquet file. Only the columns that are wanted are read, one row
// group at a time.
func Open(path string, options tableio.Options) (*tableio.Reader, error) {
	if options.Name == "" {
		options.Name = path
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return open(file, &source{closers: []io.Closer{file}}, options)
}

// ReadFile reads a whole Parquet file.
func ReadFile(path string, options tableio.Options) (*table.Table, error) {
	r, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	t, err := table.ReadAll(r)
	return t, errors.Join(err, r.Close())
}

// NewReader reads from in, which it does not close. Parquet keeps its index at
// the end, so a pipe is first copied to a temporary file.
func NewReader(in io.Reader, options tableio.Options) (*tableio.Reader, error) {
	return open(in, &source{}, options)
}

func open(in io.Reader, s *source, options tableio.Options) (*tableio.Reader, error) {
	section, closer, err := feed.Section(in)
	if err == nil {
		s.closers = append(s.closers, closer)
		err = s.start(section)
	}
	prefix := options.Name
	if prefix != "" {
		prefix += ": "
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s%w", prefix, err), s.Close())
	}
	if s.storedErr != nil && options.OnNote != nil {
		options.OnNote(prefix + "the Arrow schema stored in it cannot be read, so a status column, if it has one, is plain data")
	}
	if options.Schema, err = s.choose(options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return tableio.NewRecordReader(s, options)
}

// choose narrows s to the columns to be read, and returns their schema, which
// it gets by opening the whole file's schema with no rows.
func (s *source) choose(options tableio.Options) (*table.Schema, error) {
	empty, err := array.NewRecordReader(s.schema, nil)
	if err != nil {
		return nil, err
	}
	defer empty.Release()
	probe, err := tableio.NewRecordReader(empty, options)
	if err != nil {
		return nil, err
	}
	schema := probe.Schema()
	if err := probe.Close(); err != nil {
		return nil, err
	}

	all := s.schema.Fields()
	names := make([]string, len(all))
	for i, f := range all {
		names[i] = f.Name
	}
	if options.Schema == nil {
		names = colname.Distinct(names)
	}
	if s.positions, err = colname.Bind(schema.Names(), names); err != nil {
		return nil, err
	}
	fields, chosen := schema.Fields(), make([]arrow.Field, schema.Len())
	for i, at := range s.positions {
		chosen[i] = arrow.Field{Name: fields[i].Name, Type: all[at].Type, Nullable: true}
		if options.Schema == nil && fields[i].Type == column.String && s.wasDictionary[all[at].Name] {
			fields[i].Type = column.Symbol
		}
	}
	s.schema = arrow.NewSchema(chosen, nil)
	if options.Schema != nil {
		return schema, nil
	}
	inferred, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return inferred.WithRevision(schema.Revision())
}
