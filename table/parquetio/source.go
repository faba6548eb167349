package parquetio

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"

	"github.com/weir/weir/internal/encoding/safeipc"
)

const (
	// arrowSchemaKey is where writers keep the Arrow schema, in base64.
	arrowSchemaKey = "ARROW:schema"
	recordRows     = 4096
)

// source is an array.RecordReader over some columns of a file. pqarrow's own
// starts goroutines, in which a panic on damaged data would end the process.
type source struct {
	file          *file.Reader
	arrow         *pqarrow.FileReader
	closers       []io.Closer
	schema        *arrow.Schema
	wasDictionary map[string]bool
	storedErr     error // why the stored schema is not used: it may have types from a later Arrow
	positions     []int // in the file, of schema's fields

	group   int   // the next row group
	left    int64 // rows in the current one
	columns []chunk
	record  arrow.Record
	err     error
}

func (s *source) start(in *io.SectionReader) (err error) {
	defer recoverAs("damaged or unsupported Parquet data", &err)
	if s.file, err = file.NewParquetReader(in); err != nil {
		return fmt.Errorf("it is not Parquet, or is cut short or damaged: %w", err)
	}
	// pqarrow must not see the stored schema: it would trust the lengths in it,
	// and copy a whole dictionary for every record.
	var metadata arrow.Metadata
	s.wasDictionary = map[string]bool{}
	if text := s.file.MetaData().KeyValueMetadata().FindValue(arrowSchemaKey); text != nil {
		var stored *arrow.Schema
		if stored, s.storedErr = decodeSchema(*text); s.storedErr == nil {
			metadata = stored.Metadata()
			for _, f := range stored.Fields() {
				s.wasDictionary[f.Name] = f.Type.ID() == arrow.DICTIONARY
			}
		}
	}
	s.file.MetaData().FileMetaData.KeyValueMetadata = nil

	if s.arrow, err = pqarrow.NewFileReader(s.file, pqarrow.ArrowReadProperties{BatchSize: recordRows}, memory.DefaultAllocator); err != nil {
		return err
	}
	fields := make([]arrow.Field, len(s.arrow.Manifest.Fields))
	for i, f := range s.arrow.Manifest.Fields {
		if fields[i] = *f.Field; isUUID(s.file, f) {
			fields[i].Type = arrow.BinaryTypes.String
		}
	}
	s.schema = arrow.NewSchema(fields, &metadata)
	return nil
}

func decodeSchema(text string) (*arrow.Schema, error) {
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(message, []byte(safeipc.StreamMagic)) { // as writers before Arrow 0.15 left it
		message = append([]byte(safeipc.StreamMagic), message...)
	}
	stream, err := safeipc.NewStream(bytes.NewReader(message), 0)
	if err != nil {
		return nil, err
	}
	return stream.Schema(), nil
}

// recoverAs is deferred, to turn a panic in Arrow's code into an error.
func recoverAs(what string, err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%s: %v", what, p)
	}
}

func (s *source) Retain()               {}
func (s *source) Release()              {}
func (s *source) Schema() *arrow.Schema { return s.schema }
func (s *source) Record() arrow.Record  { return s.record }
func (s *source) Err() error            { return s.err }

func (s *source) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (s *source) Next() bool {
	s.record, s.err = s.next()
	return s.record != nil
}

func (s *source) next() (_ arrow.Record, err error) {
	defer recoverAs("damaged Parquet data", &err)
	for s.left == 0 {
		if s.group == s.file.NumRowGroups() {
			return nil, nil
		}
		if err := s.startGroup(); err != nil {
			return nil, err
		}
	}
	rows := min(s.left, recordRows)
	s.left -= rows
	arrays := make([]arrow.Array, len(s.columns))
	for i, c := range s.columns {
		if arrays[i], err = c.read(rows); err != nil {
			return nil, s.columnError(i, err)
		}
	}
	return array.NewRecord(s.schema, arrays, rows), nil
}

func (s *source) startGroup() error {
	if s.left = s.file.RowGroup(s.group).NumRows(); s.left < 0 {
		return errors.New("damaged Parquet data: a row group has a negative number of rows")
	}
	s.columns = s.columns[:0]
	for i, at := range s.positions {
		if s.left == 0 {
			break
		}
		c, err := openChunk(s.arrow, s.group, at)
		if err != nil {
			return s.columnError(i, err)
		}
		s.columns = append(s.columns, c)
	}
	s.group++
	return nil
}

// columnError does not wrap err: an EOF in it must not pass for the end of the file.
func (s *source) columnError(i int, err error) error {
	return fmt.Errorf("column %q: %s", s.schema.Field(i).Name, err.Error())
}
