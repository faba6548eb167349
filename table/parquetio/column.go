package parquetio

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/safeipc"
)

var errNoSuchCode = errors.New(damaged + ": a value is not in the dictionary")

// values holds some of a column's values: side by side if they have one width, and
// else text[offsets[i]:offsets[i+1]].
type values struct {
	count   int
	text    []byte
	offsets []int32
}

func (v *values) reset() { v.count, v.text, v.offsets = 0, v.text[:0], append(v.offsets[:0], 0) }

// columnReader turns one column's pages into Arrow arrays. For each, it first gathers the
// values that are not null, and then spreads them out to their rows.
type columnReader struct {
	*node
	nextPage func() (*page, error)

	// Of the current page.
	left            int // rows
	encoding        format.Encoding
	data            []byte
	levels, indexes runs

	dictionary     values
	dictionaryData *array.Data // of byte arrays, made when it is first needed

	// Of the current array.
	out       values
	codes     []int32 // in place of out, while byte arrays all come from the dictionary
	valid     column.Bitmap
	numbers   []int32
	converted []byte
}

// read returns the next rows, which are in one row group. They are valid until the next call.
func (c *columnReader) read(rows int) (_ arrow.ArrayData, err error) {
	defer safeipc.Recover(damaged, &err)
	c.out.reset()
	c.codes, c.valid = c.codes[:0], slices.Grow(c.valid[:0], rows/8+1)[:rows/8+1]
	fill(c.valid, 0xff)
	for row := 0; row < rows; {
		for c.left == 0 {
			if err := c.turnPage(); err != nil {
				return nil, err
			}
		}
		n := min(rows-row, c.left)
		present, err := c.readLevels(row, n)
		if err == nil && present > 0 {
			err = c.readValues(present)
		}
		if err != nil {
			return nil, err
		}
		row, c.left = row+n, c.left-n
	}
	return c.array(rows)
}

func (c *columnReader) turnPage() error {
	p, err := c.nextPage()
	if err != nil {
		return err
	}
	if p.startsChunk || p.isDictionary {
		c.flushCodes()
		c.dictionary.reset()
		c.dictionaryData = nil
	}
	c.encoding, c.data = p.encoding, p.data
	if p.isDictionary {
		return c.readPlain(&c.dictionary, p.count)
	}
	c.left, c.levels = p.count, runs{data: p.levels, width: uint(bits.Len32(uint32(c.defined)))}
	switch {
	case len(p.data) == 0:
		c.indexes = runs{}
	case p.encoding == format.RLEDictionary:
		c.indexes = runs{data: p.data[1:], width: uint(p.data[0])}
	case p.encoding == format.RLE:
		bools, _ := cutSized(p.data)
		c.indexes = runs{data: bools, width: 1}
	case c.physical == format.Boolean: // plain ones are a single bit-packed run
		c.indexes = runs{data: p.data, width: 1, groups: len(p.data)}
	}
	return nil
}

// readLevels marks the nulls among n rows from row on, and returns how many are not.
func (c *columnReader) readLevels(row, n int) (present int, err error) {
	if c.defined == 0 || c.levels.skipRepeats(c.defined, n) {
		return n, nil
	}
	c.numbers = slices.Grow(c.numbers[:0], n)[:n]
	if err := c.levels.read(c.numbers); err != nil {
		return 0, err
	}
	valid, defined := c.valid, c.defined
	for i, level := range c.numbers {
		null := byte(uint32(level-defined) >> 31)
		valid[(row+i)>>3] ^= null << ((row + i) & 7)
		n -= int(null)
	}
	return n, nil
}

// readValues gathers n more values.
func (c *columnReader) readValues(n int) error {
	isCoded := c.encoding == format.RLEDictionary
	if !isCoded && c.physical != format.Boolean {
		c.flushCodes()
		return c.readPlain(&c.out, n)
	}
	start := len(c.codes)
	c.codes = slices.Grow(c.codes, n)[:start+n]
	if err := c.indexes.read(c.codes[start:]); err != nil {
		return err
	}
	if c.physical == format.Boolean {
		if isCoded {
			return errors.New("booleans in a dictionary are not supported")
		}
		return nil
	}
	if c.field.Type.ID() != arrow.BINARY || c.out.count > 0 {
		c.flushCodes() // which panics on a code that is out of range
		return nil
	}
	var most uint32
	for _, code := range c.codes[start:] {
		most = max(most, uint32(code))
	}
	if int(most) >= c.dictionary.count {
		return errNoSuchCode
	}
	return nil
}

// flushCodes replaces the codes by their values.
func (c *columnReader) flushCodes() {
	if len(c.codes) == 0 || c.physical == format.Boolean {
		return
	}
	out, from, start := &c.out, &c.dictionary, len(c.out.text)
	out.text = slices.Grow(out.text, len(c.codes)*c.width)[:start+len(c.codes)*c.width]
	switch c.width {
	case 8:
		gather(arrow.GetData[uint64](out.text[start:]), arrow.GetData[uint64](slices.Clip(from.text)), c.codes)
	case 4:
		gather(arrow.GetData[uint32](out.text[start:]), arrow.GetData[uint32](slices.Clip(from.text)), c.codes)
	case 0:
		for _, code := range c.codes {
			out.text = append(out.text, from.text[from.offsets[code]:from.offsets[code+1]]...)
			out.offsets = append(out.offsets, int32(len(out.text)))
		}
	default:
		for i, code := range c.codes {
			copy(out.text[start+i*c.width:], slices.Clip(from.text)[int(code)*c.width:][:c.width])
		}
	}
	out.count, c.codes = out.count+len(c.codes), c.codes[:0]
}

func gather[T any](dst, from []T, codes []int32) {
	dst = dst[:len(codes)]
	for i, code := range codes {
		dst[i] = from[code]
	}
}

// readPlain appends n values from the page.
func (c *columnReader) readPlain(to *values, n int) error {
	if n > len(c.data)/cmp.Or(c.width, 4) {
		return errTooFewValues
	}
	to.count += n
	if c.width > 0 {
		to.text, c.data = append(to.text, c.data[:n*c.width]...), c.data[n*c.width:]
		return nil
	}
	data, text, offsets := c.data, to.text, slices.Grow(to.offsets, n)
	for range n {
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return errTooFewValues
		}
		var value []byte
		value, data = cutSized(data)
		text = append(text, value...)
		offsets = append(offsets, int32(len(text)))
	}
	c.data, to.text, to.offsets = data, text, offsets
	return nil
}
