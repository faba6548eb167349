package arrowvec

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/decimal256"
	"github.com/apache/arrow/go/v17/arrow/float16"

	"github.com/weir/weir/column"
)

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func valuesOf[T arrow.FixedWidthType](data arrow.ArrayData) []T {
	values := arrow.GetData[T](data.Buffers()[1].Bytes())
	return values[:len(values):len(values)][data.Offset() : data.Offset()+data.Len()]
}

func widen[To, From number](dst []To, src []From) []To {
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

// integers returns the values of any array of integers, widened in scratch if need be.
func integers(data arrow.ArrayData, t arrow.DataType, scratch *column.Builder) []int64 {
	width, unsigned := t.(arrow.FixedWidthDataType).BitWidth(), arrow.IsUnsignedInteger(t.ID())
	if width == 64 {
		return valuesOf[int64](data)
	}
	dst := scratch.FillLongs(data.Len())
	switch {
	case width == 8 && unsigned:
		return widen(dst, valuesOf[uint8](data))
	case width == 8:
		return widen(dst, valuesOf[int8](data))
	case width == 16 && unsigned:
		return widen(dst, valuesOf[uint16](data))
	case width == 16:
		return widen(dst, valuesOf[int16](data))
	case unsigned:
		return widen(dst, valuesOf[uint32](data))
	}
	return widen(dst, valuesOf[int32](data))
}

// decodeLongs reads a time of day or a duration as a count of its own unit.
func (im *Importer) decodeLongs(data arrow.ArrayData, t arrow.DataType, valid column.Bitmap) (*column.Vector, error) {
	values := integers(data, t, im.builder(column.Long))
	if t.ID() == arrow.UINT64 {
		for i, x := range values {
			if x < 0 && (valid == nil || valid.Get(i)) {
				return nil, fmt.Errorf("row %d: %d is too large for a LONG", i, uint64(x))
			}
		}
	}
	return im.keep(column.Longs(values)), nil
}

func (im *Importer) decodeTimes(data arrow.ArrayData, t arrow.DataType, valid column.Bitmap) (*column.Vector, error) {
	unit := time.Millisecond
	switch t := t.(type) {
	case *arrow.TimestampType:
		unit = t.Unit.Multiplier()
	case *arrow.Date32Type:
		unit = 24 * time.Hour
	}
	b := im.builder(column.Timestamp)
	values := integers(data, t, b)
	if unit == time.Nanosecond {
		return im.keep(column.Timestamps(values)), nil
	}
	nanos, limit := b.FillLongs(len(values)), math.MaxInt64/int64(unit)
	for i, x := range values {
		if uint64(x+limit) > uint64(2*limit) && (valid == nil || valid.Get(i)) {
			return nil, fmt.Errorf("row %d: %s value %d is outside the range of a TIMESTAMP (1678 to 2262)", i, t, x)
		}
		nanos[i] = x * int64(unit)
	}
	return b.Vector(), nil
}

func (im *Importer) decodeDoubles(data arrow.ArrayData, t arrow.DataType) *column.Vector {
	if t.ID() == arrow.FLOAT64 {
		return im.keep(column.Doubles(valuesOf[float64](data)))
	}
	dst := im.builder(column.Double).FillDoubles(data.Len())
	switch t := t.(type) {
	case *arrow.Float32Type:
		widen(dst, valuesOf[float32](data))
	case *arrow.Uint64Type:
		widen(dst, valuesOf[uint64](data))
	case *arrow.Float16Type:
		for i, x := range valuesOf[float16.Num](data) {
			dst[i] = halfToDouble(x.Uint16())
		}
	case *arrow.Decimal128Type:
		for i, x := range valuesOf[decimal128.Num](data) {
			dst[i] = decimal128ToDouble(x, t.Scale)
		}
	case *arrow.Decimal256Type:
		for i, x := range valuesOf[decimal256.Num](data) {
			dst[i] = decimalToDouble(x.BigInt(), t.Scale)
		}
	}
	return im.keep(column.Doubles(dst))
}

// halfToDouble stands in for Arrow's conversion, which misreads subnormal numbers.
func halfToDouble(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		x = math.Inf(1)
	case exponent == 0x1f:
		return math.NaN()
	}
	if bits>>15 != 0 {
		return -x
	}
	return x
}

// decimal128ToDouble rounds once. Arrow's conversion multiplies by an inexact
// power of ten, which turns 19.99 into 19.990000000000002.
func decimal128ToDouble(x decimal128.Num, scale int32) float64 {
	const exactInteger, exactPower = 1 << 53, 22
	if small := int64(x.LowBits()); x.HighBits() == small>>63 && -exactInteger < small && small < exactInteger && 0 <= scale && scale <= exactPower {
		return float64(small) / math.Pow10(int(scale))
	}
	return decimalToDouble(x.BigInt(), scale)
}

func decimalToDouble(digits *big.Int, scale int32) float64 {
	x, _ := strconv.ParseFloat(fmt.Sprintf("%ve%d", digits, -scale), 64) // out of range gives Inf
	return x
}

// Widen returns little-endian whole numbers of from bytes each as ones of to bytes.
func Widen(values []byte, from, to int, signed bool) []byte {
	wide := make([]byte, len(values)/from*to)
	for i := range len(values) / from {
		value := wide[i*to:][:to]
		copy(value, values[i*from:][:from])
		for k := from; k < to && signed && value[from-1] >= 0x80; k++ {
			value[k] = 0xff
		}
	}
	return wide
}
