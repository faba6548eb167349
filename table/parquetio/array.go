package parquetio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/column"
)

// array spreads the values over the rows.
func (c *columnReader) array(rows int) (arrow.ArrayData, error) {
	t, present := c.field.Type, c.out.count+len(c.codes)
	buffers := []*memory.Buffer{nil}
	if present < rows {
		buffers[0] = memory.NewBufferBytes(c.valid)
	}
	add := func(b []byte) { buffers = append(buffers, memory.NewBufferBytes(b)) }
	var dictionary *array.Data
	switch {
	case len(c.out.text) > math.MaxInt32:
		return nil, errors.New("it has more than 2 GiB of text in 4096 rows")
	case t.ID() == arrow.NULL:
		present = 0
	case c.physical == format.Boolean:
		c.codes, c.converted = spread(c.codes, 1, c.valid, rows), sized(c.converted, len(c.valid))
		clear(c.converted)
		for i, bit := range c.codes {
			c.converted[i>>3] |= byte(bit&1) << (i & 7)
		}
		add(c.converted)
	case len(c.codes) > 0:
		if c.dictionaryData == nil {
			texts := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(c.dictionary.offsets)), memory.NewBufferBytes(c.dictionary.text)}
			c.dictionaryData = array.NewData(arrow.BinaryTypes.Binary, c.dictionary.count, texts, nil, 0, 0)
		}
		t, dictionary, c.codes = codedText(), c.dictionaryData, spread(c.codes, 1, c.valid, rows)
		add(arrow.GetBytes(c.codes))
	case t.ID() == arrow.BINARY:
		c.out.offsets = spreadOffsets(c.out.offsets, c.valid, rows)
		add(arrow.GetBytes(c.out.offsets))
		add(c.out.text)
	default:
		data, err := c.fixed(rows)
		if err != nil {
			return nil, err
		}
		add(data)
	}
	return array.NewDataWithDictionary(t, rows, buffers, rows-present, 0, dictionary), nil
}

// fixed returns the values of a type that has one width in Arrow.
func (c *columnReader) fixed(rows int) (data []byte, err error) {
	width, values := c.field.Type.(arrow.FixedWidthDataType).Bytes(), &c.out.text
	switch _, isDecimal := c.field.Type.(arrow.DecimalType); {
	case isDecimal:
		c.converted, err = c.decimals(sized(c.converted, c.out.count*width), width)
		values = &c.converted
	case c.physical == format.Int96:
		c.converted, err = int96Times(c.converted[:0], c.out.text)
		values = &c.converted
	}
	if err != nil {
		return nil, err
	}
	*values = slices.Grow(*values, rows*width-len(*values))
	data = (*values)[:rows*width]
	if width%8 == 0 {
		spread(arrow.GetData[uint64](data)[:c.out.count*width/8], width/8, c.valid, rows)
	} else {
		spread(*values, width, c.valid, rows)
	}
	return data, nil
}

// spread moves values of size items each to the rows that are valid, and zeroes the others.
func spread[T int32 | uint64 | byte](values []T, size int, valid column.Bitmap, rows int) []T {
	from := len(values)
	values = slices.Grow(values, rows*size-from)[:rows*size]
	if size == 1 && from > 0 {
		for row := rows - 1; from > 0 && row >= from; row-- {
			bit := valid[row>>3] >> (row & 7) & 1
			values[row] = values[from-1] & -T(bit)
			from -= int(bit)
			if from == 0 {
				clear(values[:row])
			}
		}
		return values
	}
	for row := rows - 1; (row+1)*size > from; row-- {
		if to := values[row*size:][:size]; valid.Get(row) {
			from -= copy(to, values[from-size:from])
		} else {
			clear(to)
		}
	}
	return values
}

// spreadOffsets gives each null row an empty text.
func spreadOffsets(offsets []int32, valid column.Bitmap, rows int) []int32 {
	from := len(offsets) - 1
	offsets = slices.Grow(offsets, rows-from)[:rows+1]
	for row := rows - 1; row >= from; row-- {
		offsets[row+1] = offsets[from]
		from -= int(valid[row>>3] >> (row & 7) & 1)
	}
	return offsets
}

// decimals fills dst with the values as Arrow has decimals: little-endian, in width bytes.
func (c *columnReader) decimals(dst []byte, width int) ([]byte, error) {
	isInteger := c.physical == format.Int32 || c.physical == format.Int64
	for i := range c.out.count {
		value := c.out.text[i*c.width:][:c.width]
		if c.width == 0 {
			value = c.out.text[c.out.offsets[i]:c.out.offsets[i+1]]
		}
		if !isInteger {
			slices.Reverse(value)
		}
		var sign byte
		if len(value) > 0 && value[len(value)-1] >= 0x80 {
			sign = 0xff
		}
		to := dst[i*width:][:width]
		n := copy(to, value)
		fill(to[n:], sign)
		if (to[width-1]^sign) >= 0x80 || slices.ContainsFunc(value[n:], func(b byte) bool { return b != sign }) {
			return nil, errors.New(damaged + ": a decimal has more digits than its type")
		}
	}
	return dst, nil
}

// int96Times appends, as nanoseconds since 1970, times that are nanoseconds into a Julian day.
func int96Times(dst, values []byte) ([]byte, error) {
	const julianDayOf1970, nanosPerDay = 2440588, 86400e9
	for v := range slices.Chunk(values, 12) {
		days, nanos := int64(binary.LittleEndian.Uint32(v[8:]))-julianDayOf1970, int64(binary.LittleEndian.Uint64(v))
		if math.Abs(float64(float64(days)*nanosPerDay)+float64(nanos)) >= math.MaxInt64 {
			return nil, fmt.Errorf("a time on day %d from 1970 is outside the range of a TIMESTAMP (1678 to 2262)", days)
		}
		dst = binary.LittleEndian.AppendUint64(dst, uint64(days*nanosPerDay+nanos))
	}
	return dst, nil
}
