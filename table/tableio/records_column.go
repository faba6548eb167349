package tableio

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/cell"
)

// exactDigits is how many decimal digits a DOUBLE always keeps.
const exactDigits = 15

// recordColumn reads one field of Arrow records.
type recordColumn struct {
	path      []int
	importer  *arrowvec.Importer
	spell     speller // in place of the importer, or nil
	converts  bool    // its vectors are never a batch's as they are
	wallClock bool    // its times are to be moved to the zone
	// onLoss is told of the first decimal that a DOUBLE changes, and is then set to nil.
	onLoss func(decimal []byte)

	vector  *column.Vector     // of the current batch; nil if it has a bad value
	checked *column.Dictionary // known to be UTF-8
	spelled *column.Builder
	text    []byte
}

// speller appends row i of an array as text.
type speller func(dst []byte, values arrow.Array, i int) []byte

func newRecordColumn(s *settings, from leaf, to *field, joined bool) (recordColumn, error) {
	natural, ok := arrowvec.TypeOf(from.Type)
	if !ok {
		return recordColumn{}, fmt.Errorf("column %q has the type %s, which cannot be read as %v", to.name, from.Type, to.typ)
	}
	c, t := recordColumn{path: from.path, converts: joined}, valueType(from.Type)
	stamp, isStamp := t.(*arrow.TimestampType)
	zoneless := isStamp && stamp.TimeZone == "" || t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64
	decimal, isDecimal := t.(arrow.DecimalType)
	switch {
	case isUUID(from.Field):
		c.spell = spellUUID
	case isDecimal && (joined || to.typ != column.Double):
		c.spell = spellDecimal
	case isDecimal && decimal.GetPrecision() > exactDigits && s.Schema == nil:
		c.onLoss = func(decimal []byte) {
			s.note("column %s is read as DOUBLE, which loses digits of decimals such as %s; declare it as LONG or STRING to keep them", quote(to.name), decimal)
		}
	case t.ID() == arrow.UINT64 && to.typ.IsText(), joined && (zoneless && !isStamp || t.ID() == arrow.TIME32 || t.ID() == arrow.TIME64):
		c.spell = func(dst []byte, values arrow.Array, i int) []byte { return append(dst, values.ValueStr(i)...) }
	}
	if !joined && arrowvec.Fits(natural, to.typ) || t.ID() == arrow.NULL {
		natural = to.typ
	}
	c.importer, c.spelled = arrowvec.NewImporter(natural), column.NewBuilder(column.String)
	c.wallClock = zoneless && to.typ == column.Timestamp && s.Zone != ""
	c.converts = c.converts || c.wallClock || len(s.Nulls) > 0 && (natural.IsText() || slices.ContainsFunc(s.Nulls, startsAsNumber))
	return c, nil
}

// valueType looks through a dictionary and an extension.
func valueType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return valueType(t.ValueType)
	case arrow.ExtensionType:
		return valueType(t.StorageType())
	}
	return t
}

func isUUID(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue("ARROW:extension:name")
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		name = extension.ExtensionName()
	}
	storage, ok := valueType(f.Type).(*arrow.FixedSizeBinaryType)
	return name == "arrow.uuid" && ok && storage.ByteWidth == 16
}

func spellUUID(dst []byte, values arrow.Array, i int) []byte {
	id := values.(*array.FixedSizeBinary).Value(i)
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

func spellDecimal(dst []byte, values arrow.Array, i int) []byte {
	var buffer [80]byte
	digits := buffer[:0]
	if narrow, ok := values.(*array.Decimal128); !ok {
		digits = values.(*array.Decimal256).Value(i).BigInt().Append(digits, 10)
	} else if x := narrow.Value(i); x.HighBits() == int64(x.LowBits())>>63 {
		digits = strconv.AppendInt(digits, int64(x.LowBits()), 10)
	} else {
		digits = x.BigInt().Append(digits, 10)
	}
	return cell.AppendDecimal(dst, digits, int(values.DataType().(arrow.DecimalType).GetScale()))
}

// slice returns rows [from, to) of the column.
func (c *recordColumn) slice(record arrow.Record, from, to int64) (v *column.Vector, err error) {
	var valid column.Bitmap // of the structs around it
	data := record.Column(c.path[0]).Data()
	for _, at := range c.path[1:] {
		from, to = from+int64(data.Offset()), to+int64(data.Offset())
		if bits := data.Buffers()[0]; bits != nil && bits.Len() > 0 && data.NullN() != 0 {
			valid = both(valid, column.Bitmap(bits.Bytes()).Slice(int(from), int(to)))
		}
		data = data.Children()[at]
	}
	if from > 0 || to != int64(data.Len()) {
		data = array.NewSliceData(data, from, to)
		defer data.Release() // the record still holds the buffers
	}
	if c.spell != nil {
		v = c.spellAll(data, c.spell)
	} else if v, err = c.importer.Import(data); err != nil {
		return nil, err
	}
	if valid != nil {
		v = v.WithValidity(both(valid, v.Validity()))
	}
	if c.onLoss != nil {
		c.checkDigits(data, v)
	}
	return v, nil
}

// both returns the rows that are valid in two bitmaps, either of which may be nil.
func both(a, b column.Bitmap) column.Bitmap {
	if a == nil {
		return slices.Clone(b)
	}
	for i := range min(len(a), len(b)) {
		a[i] &= b[i]
	}
	return a
}

func (c *recordColumn) spellAll(data arrow.ArrayData, spell speller) *column.Vector {
	rows := array.MakeFromData(data)
	defer rows.Release()
	values, index := rows, func(i int) int { return i }
	if coded, ok := rows.(*array.Dictionary); ok {
		values, index = coded.Dictionary(), coded.GetValueIndex
	}
	if extension, ok := values.(array.ExtensionArray); ok {
		values = extension.Storage()
	}
	c.spelled.Reset()
	for i := range rows.Len() {
		if rows.IsNull(i) || values.IsNull(index(i)) {
			c.spelled.AppendNull()
			continue
		}
		c.text = spell(c.text[:0], values, index(i))
		c.spelled.AppendBytes(c.text)
	}
	return c.spelled.Vector()
}

// checkDigits looks for a decimal that is written differently once it is a DOUBLE.
func (c *recordColumn) checkDigits(data arrow.ArrayData, doubles *column.Vector) {
	decimals := c.spellAll(data, spellDecimal)
	for i, x := range doubles.Doubles() {
		exact := decimals.Bytes(i)
		if doubles.IsNull(i) || len(bytes.Trim(exact, "-0.")) <= exactDigits {
			continue
		}
		c.text = strconv.AppendFloat(c.text[:0], x, 'f', -1, 64)
		if !bytes.Equal(bytes.Trim(c.text, "-0."), bytes.Trim(exact, "-0.")) {
			c.onLoss(exact)
			c.onLoss = nil
			return
		}
	}
}

func (c *recordColumn) isUTF8(v *column.Vector) bool {
	if v.Type() == column.Symbol {
		if v.Dictionary() == c.checked {
			return true
		}
		if !c.isUTF8(v.Dictionary().Values()) {
			return false
		}
		c.checked = v.Dictionary()
		return true
	}
	offsets, text := v.Offsets()
	return len(offsets) == 0 || utf8.Valid(text[offsets[0]:offsets[len(offsets)-1]])
}
