package optest

import (
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// Encoding is a way to spell symbols in Arrow.
type Encoding int

// The encodings.
const (
	Plain   Encoding = iota // utf8, no dictionary
	Fresh                   // a new int32 dictionary for each record, in a random order
	Tangled                 // the same, with int16 indices, repeated values and a null among them
)

// Encode returns b as a record from mem: a slice at the given offset of longer
// arrays, with rubbish under its nulls.
func Encode(mem memory.Allocator, b table.Batch, offset int, encoding Encoding, random *rand.Rand) arrow.Record {
	fields, arrays := make([]arrow.Field, len(b.Columns())), make([]arrow.Array, len(b.Columns()))
	for c, v := range b.Columns() {
		whole := encodeColumn(mem, v, offset, encoding, random)
		arrays[c] = array.NewSlice(whole, int64(offset), int64(offset+v.Len()))
		defer arrays[c].Release()
		whole.Release()
		fields[c] = arrow.Field{Name: b.Schema().Field(c).Name, Type: arrays[c].DataType(), Nullable: true}
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(b.Len()))
}

// padded returns offset rows of rubbish, then v's rows, and which are not null.
func padded[T any](v *column.Vector, offset int, rubbish T, value func(i int) T) ([]T, []bool) {
	values, valid := slices.Repeat([]T{rubbish}, offset+v.Len()), slices.Repeat([]bool{true}, offset+v.Len())
	for i := range v.Len() {
		valid[offset+i] = !v.IsNull(i)
		if valid[offset+i] {
			values[offset+i] = value(i)
		}
	}
	return values, valid
}

func encodeColumn(mem memory.Allocator, v *column.Vector, offset int, encoding Encoding, random *rand.Rand) arrow.Array {
	switch t := v.Type(); {
	case t == column.Symbol && encoding != Plain:
		return encodeDictionary(mem, v, offset, encoding, random)
	case t.IsText():
		b := array.NewStringBuilder(mem)
		b.AppendValues(padded(v, offset, "rubbish", v.Text))
		return finish(b)
	case t == column.Double:
		b := array.NewFloat64Builder(mem)
		b.AppendValues(padded(v, offset, 6.66e66, func(i int) float64 { return v.Doubles()[i] }))
		return finish(b)
	case t == column.Long:
		b := array.NewInt64Builder(mem)
		b.AppendValues(padded(v, offset, 666<<50, func(i int) int64 { return v.Longs()[i] }))
		return finish(b)
	case t == column.Timestamp:
		b := array.NewTimestampBuilder(mem, &arrow.TimestampType{Unit: arrow.Nanosecond})
		b.AppendValues(padded(v, offset, 6666<<50, func(i int) arrow.Timestamp { return arrow.Timestamp(v.Longs()[i]) }))
		return finish(b)
	}
	b := array.NewBooleanBuilder(mem)
	b.AppendValues(padded(v, offset, true, v.Bools().Get))
	return finish(b)
}

func encodeDictionary(mem memory.Allocator, v *column.Vector, offset int, encoding Encoding, random *rand.Rand) arrow.Array {
	texts := []string{"rubbish"}
	for i := range v.Len() {
		if !v.IsNull(i) && (encoding == Tangled && len(texts) < 1000 || !slices.Contains(texts, v.Text(i))) {
			texts = append(texts, v.Text(i))
		}
	}
	random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	codes, valid := padded(v, offset, int32(slices.Index(texts, "rubbish")), func(i int) int32 {
		from := random.IntN(len(texts))
		if at := slices.Index(texts[from:], v.Text(i)); at >= 0 {
			return int32(from + at)
		}
		return int32(slices.Index(texts, v.Text(i)))
	})
	values := array.NewStringBuilder(mem)
	values.AppendValues(texts, nil)
	var indices arrow.Array
	if encoding == Fresh {
		b := array.NewInt32Builder(mem)
		b.AppendValues(codes, valid)
		indices = finish(b)
	} else {
		values.AppendNull()
		b := array.NewInt16Builder(mem)
		for i, code := range codes {
			if !valid[i] {
				code = int32(len(texts))
			}
			b.Append(int16(code))
		}
		indices = finish(b)
	}
	dict := finish(values)
	defer dict.Release()
	defer indices.Release()
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: indices.DataType(), ValueType: dict.DataType()}, indices, dict)
}

func finish(b array.Builder) arrow.Array {
	defer b.Release()
	return b.NewArray()
}

// Scribbler is an allocator that ruins what is freed, so that whoever kept a
// borrowed buffer reads nonsense.
type Scribbler struct{ memory.GoAllocator }

// Free overwrites b.
func (*Scribbler) Free(b []byte) {
	for i := range b {
		b[i] = 0x5a
	}
}
