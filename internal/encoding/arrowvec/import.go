package arrowvec

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/weir/weir/column"
)

// Importer turns the successive arrays of one column into vectors of one type.
// A result shares the array's memory or the importer's, so it is valid while
// the array is, and until the next call.
type Importer struct {
	// Once says that no other array will follow the first.
	Once bool

	typ       column.Type
	decoded   *column.Builder // of the array's own kind of type
	converted *column.Builder
	dict      dictionary
	shared    column.Vector // of the array's own memory
}

// NewImporter returns an importer that makes vectors of type t.
func NewImporter(t column.Type) *Importer {
	return &Importer{typ: t, converted: column.NewBuilder(t)}
}

// Import converts data. Arrow's accessors panic on buffers that are too short
// or released, so a panic is reported as malformed input.
func (im *Importer) Import(data arrow.ArrayData) (v *column.Vector, err error) {
	defer func() {
		if recover() != nil {
			v, err = nil, errors.New("the Arrow array is malformed or was released")
		}
	}()
	if data.DataType().ID() == arrow.NULL {
		return im.nulls(data.Len()), nil
	}
	natural, ok := TypeOf(data.DataType())
	if !ok || !Fits(natural, im.typ) {
		return nil, fmt.Errorf("Arrow type %s cannot be read as %v", data.DataType(), im.typ) //nolint:staticcheck // a proper noun
	}
	if v, err = im.decode(data, natural); err != nil {
		return nil, err
	}
	return im.Convert(v), nil
}

func (im *Importer) nulls(n int) *column.Vector {
	im.converted.Reset()
	for range n {
		im.converted.AppendNull()
	}
	return im.converted.Vector()
}

// Convert converts a vector whose type Fits the importer's.
func (im *Importer) Convert(v *column.Vector) *column.Vector {
	if v.Type() == im.typ {
		return v
	}
	if im.typ == column.Double {
		widen(im.converted.FillDoubles(v.Len()), v.Longs())
	} else {
		im.converted.Reset()
		for i := range v.Len() {
			im.converted.AppendBytes(v.Bytes(i))
		}
	}
	im.converted.SetValidity(v.Validity())
	return im.converted.Vector()
}

func (im *Importer) builder(t column.Type) *column.Builder {
	if im.decoded == nil || im.decoded.Type() != t {
		im.decoded = column.NewBuilder(t)
	}
	im.decoded.Reset()
	return im.decoded
}

func (im *Importer) decode(data arrow.ArrayData, natural column.Type) (v *column.Vector, err error) {
	if data.Len() == 0 {
		return im.builder(natural).Vector(), nil
	}
	t := data.DataType()
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	var valid column.Bitmap
	if bits := data.Buffers()[0]; data.NullN() != 0 && bits != nil && bits.Len() > 0 {
		valid = column.Bitmap(bits.Bytes()).Slice(data.Offset(), data.Offset()+data.Len())
	}
	switch {
	case t.ID() == arrow.DICTIONARY:
		return im.decodeDictionary(data, t.(*arrow.DictionaryType), natural, valid)
	case natural == column.String:
		v, err = im.decodeText(data, t, valid)
	case natural == column.Timestamp:
		v, err = im.decodeTimes(data, t, valid)
	case natural == column.Bool:
		bits := column.Bitmap(data.Buffers()[1].Bytes())
		v, err = column.FromBitmap(bits.Slice(data.Offset(), data.Offset()+data.Len()), data.Len())
	case natural == column.Double || t.ID() == arrow.UINT64 && im.typ == column.Double:
		v = im.decodeDoubles(data, t)
	default:
		v, err = im.decodeLongs(data, t, valid)
	}
	if err != nil || valid == nil {
		return v, err
	}
	return im.keep(v.WithValidity(valid)), nil
}

// keep copies a vector's header into the importer, so that it need not be allocated.
func (im *Importer) keep(v *column.Vector) *column.Vector {
	im.shared = *v
	return &im.shared
}

func (im *Importer) decodeText(data arrow.ArrayData, t arrow.DataType, valid column.Bitmap) (*column.Vector, error) {
	if t.ID() == arrow.STRING || t.ID() == arrow.BINARY {
		var text []byte
		if buffer := data.Buffers()[2]; buffer != nil {
			text = buffer.Bytes()
		}
		offsets := arrow.GetData[int32](data.Buffers()[1].Bytes())
		return column.FromOffsets(offsets[data.Offset():data.Offset()+data.Len()+1], text)
	}
	storage := array.NewData(t, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())
	defer storage.Release()
	values := array.MakeFromData(storage)
	defer values.Release()
	b := im.builder(column.String)
	var add func(i int)
	if texts, ok := values.(interface{ Value(int) string }); ok {
		add = func(i int) { b.AppendText(texts.Value(i)) }
	} else {
		blobs := values.(interface{ Value(int) []byte })
		add = func(i int) { b.AppendBytes(blobs.Value(i)) }
	}
	for i := range data.Len() {
		if valid == nil || valid.Get(i) {
			add(i)
		} else {
			b.AppendText("")
		}
	}
	if _, text := b.Vector().Offsets(); len(text) > math.MaxInt32 {
		return nil, errors.New("it has more than 2 GiB of text; send it in smaller records")
	}
	return b.Vector(), nil
}
