package arrowvec

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
)

// dictionary remembers the last Arrow dictionary, so that one which is used
// again costs nothing and keeps its identity for the caches downstream.
type dictionary struct {
	source  arrow.ArrayData // held, not retained: only its address is used
	skipped arrow.ArrayData // the last one that was too large to be worth copying
	texts   *column.Dictionary
	valid   column.Bitmap // of texts
	values  *Importer
	indices *column.Builder
	rows    []int32
}

func (im *Importer) decodeDictionary(data arrow.ArrayData, t *arrow.DictionaryType, natural column.Type, valid column.Bitmap) (*column.Vector, error) {
	d, source := &im.dict, data.Dictionary()
	plain := natural
	if natural == column.Symbol {
		plain = column.String
	}
	if d.values == nil || d.values.typ != plain {
		*d = dictionary{values: NewImporter(plain), indices: column.NewBuilder(column.Long)}
	}
	if source != d.source {
		values, err := d.values.Import(source)
		if err != nil {
			return nil, fmt.Errorf("dictionary: %w", err)
		}
		if natural != column.Symbol || !d.keep(source, values, data.Len(), im.Once) {
			if err := d.readRows(data, t, valid, values.Len()); err != nil {
				return nil, err
			}
			b := im.builder(plain)
			b.AppendRows(values, d.rows)
			return b.Vector(), nil
		}
	}
	if t.IndexType.ID() == arrow.INT32 && d.valid == nil {
		if v, err := column.FromCodes(valuesOf[int32](data), d.texts); err == nil && valid == nil {
			return im.keep(v), nil
		} else if err == nil {
			return im.keep(v.WithValidity(valid)), nil
		}
	}
	if err := d.readRows(data, t, valid, d.texts.Len()); err != nil {
		return nil, err
	}
	b := im.builder(column.Symbol)
	codes := b.FillCodes(len(d.rows), d.texts)
	for i, row := range d.rows {
		codes[i] = max(row, 0)
		if row < 0 || d.valid != nil && !d.valid.Get(int(row)) {
			b.SetNull(i)
		}
	}
	return b.Vector(), nil
}

// keep makes values the current dictionary, unless it is empty, or much larger
// than the batch and not seen just before: then only the used texts are read.
// The first of a stream is kept all the same, since steps borrow codes only until a second dictionary comes.
func (d *dictionary) keep(source arrow.ArrayData, values *column.Vector, rows int, once bool) bool {
	const smallEnough = 1024
	if values.Len() == 0 || values.Len() > 4*rows+smallEnough && source != d.skipped && (d.texts != nil || once) {
		d.skipped = source
		return false
	}
	if d.texts == nil || !sameTexts(d.texts.Values(), values) {
		d.texts = column.NewDictionary(values)
	}
	d.source, d.skipped, d.valid = source, nil, slices.Clone(values.Validity())
	return true
}

func sameTexts(kept, values *column.Vector) bool {
	keptOffsets, keptText := kept.Offsets()
	offsets, text := values.Offsets()
	return slices.Equal(keptOffsets, offsets) && bytes.Equal(keptText, text[:offsets[len(offsets)-1]])
}

// readRows checks the indices and puts them in d.rows, with -1 for null.
func (d *dictionary) readRows(data arrow.ArrayData, t *arrow.DictionaryType, valid column.Bitmap, size int) error {
	d.rows = grow.Scratch(d.rows, data.Len())
	for i, index := range integers(data, t.IndexType, d.indices) {
		switch {
		case valid != nil && !valid.Get(i):
			d.rows[i] = -1
		case index < 0 || index >= int64(size):
			return fmt.Errorf("row %d has index %d, but the dictionary has %d values", i, index, size)
		default:
			d.rows[i] = int32(index)
		}
	}
	return nil
}
