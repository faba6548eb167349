package parquetio

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/pqarrow"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"github.com/weir/weir/column"
)

var errTooFewValues = errors.New("damaged Parquet data: it has fewer values than its row group has rows")

// chunk reads the next rows of one column of one row group.
type chunk func(rows int64) (arrow.Array, error)

func (c chunk) read(rows int64) (_ arrow.Array, err error) {
	defer recoverAs("damaged Parquet data", &err)
	return c(rows)
}

// openChunk leaves all but two physical types to pqarrow, which wraps INT96
// times around silently, and loses its place in delta-encoded INT64.
func openChunk(r *pqarrow.FileReader, group, position int) (chunk, error) {
	field, rows := r.Manifest.Fields[position], r.ParquetReader().RowGroup(group)
	metadata, err := rows.MetaData().ColumnChunk(field.ColIndex)
	if err != nil {
		return nil, err
	}
	const byteStreamSplit parquet.Encoding = 9
	if slices.Contains(metadata.Encodings(), byteStreamSplit) {
		return nil, errors.New("its encoding, BYTE_STREAM_SPLIT, is not supported; write the file without it")
	}
	if physical := metadata.Type(); (physical == parquet.Types.Int64 || physical == parquet.Types.Int96) && field.Field.Type.ID() != arrow.NULL {
		reader, err := rows.Column(field.ColIndex)
		if err != nil {
			return nil, err
		}
		if reader, ok := reader.(*file.Int96ColumnChunkReader); ok {
			return longChunk(reader, field.Field.Type, int96Nanos), nil
		}
		return longChunk(reader.(*file.Int64ColumnChunkReader), field.Field.Type, func(x int64) (int64, error) { return x, nil }), nil
	}

	reader, err := r.GetFieldReader(context.Background(), position, map[int]bool{field.ColIndex: true}, []int{group})
	read := func(rows int64) (arrow.Array, error) {
		chunked, err := reader.NextBatch(rows)
		switch {
		case err != nil:
			return nil, err
		case int64(chunked.Len()) != rows:
			return nil, errTooFewValues
		case len(chunked.Chunks()) == 1:
			return chunked.Chunk(0), nil
		}
		return array.Concatenate(chunked.Chunks(), memory.DefaultAllocator)
	}
	if isUUID(r.ParquetReader(), field) {
		return uuidChunk(read), err
	}
	return read, err
}

func isUUID(r *file.Reader, field pqarrow.SchemaField) bool {
	return field.IsLeaf() && r.MetaData().Schema.Column(field.ColIndex).LogicalType().Equals(schema.UUIDLogicalType{})
}

// uuidChunk spells out the 16 bytes of each UUID.
func uuidChunk(raw chunk) chunk {
	return func(rows int64) (arrow.Array, error) {
		values, err := raw(rows)
		if err != nil {
			return nil, err
		}
		ids, texts := values.(*array.FixedSizeBinary), array.NewStringBuilder(memory.DefaultAllocator)
		var text []byte
		for i := range ids.Len() {
			if ids.IsNull(i) {
				texts.AppendNull()
				continue
			}
			id := ids.Value(i)
			text = hex.AppendEncode(text[:0], id[:4])
			for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
				text = hex.AppendEncode(append(text, '-'), group)
			}
			texts.BinaryBuilder.Append(text)
		}
		return texts.NewArray(), nil
	}
}

type valueReader[T any] interface {
	file.ColumnChunkReader
	ReadBatch(rows int64, values []T, definitions, repetitions []int16) (int64, int, error)
}

// longChunk reads a column whose values come to 64 bits.
func longChunk[T any](reader valueReader[T], t arrow.DataType, convert func(T) (int64, error)) chunk {
	values, definitions := make([]T, recordRows), make([]int16, recordRows)
	defined := reader.Descriptor().MaxDefinitionLevel()
	return func(rows int64) (arrow.Array, error) {
		got, count, err := reader.ReadBatch(rows, values, definitions, nil)
		if err = errors.Join(err, reader.Err()); err != nil {
			return nil, err
		} else if got != rows {
			return nil, errTooFewValues
		}
		longs, valid, present := make([]int64, rows), make(column.Bitmap, (rows+7)/8), values[:count]
		for i := range longs {
			if definitions[i] != defined {
				continue
			}
			if longs[i], err = convert(present[0]); err != nil {
				return nil, err
			}
			valid.Set(i, true)
			present = present[1:]
		}
		data := arrow.GetBytes(longs)
		if t.ID() == arrow.DECIMAL128 {
			wide := make([]decimal128.Num, rows)
			for i, x := range longs {
				wide[i] = decimal128.FromI64(x)
			}
			data = arrow.GetBytes(wide)
		}
		buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(data)}
		return array.MakeFromData(array.NewData(t, len(longs), buffers, nil, len(longs)-count, 0)), nil
	}
}

func int96Nanos(v parquet.Int96) (int64, error) {
	const julianDayOf1970, nanosPerDay = 2440588, 86400e9
	days, nanos := int64(binary.LittleEndian.Uint32(v[8:]))-julianDayOf1970, int64(binary.LittleEndian.Uint64(v[:8]))
	if math.Abs(float64(float64(days)*nanosPerDay)+float64(nanos)) >= math.MaxInt64 {
		return 0, fmt.Errorf("a time on day %d from 1970 is outside the range of a TIMESTAMP (1678 to 2262)", days)
	}
	return days*nanosPerDay + nanos, nil
}
