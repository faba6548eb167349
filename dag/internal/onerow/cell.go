// Package onerow holds batches of one row whose values are set in place. On a live
// feed rows come one by one, and building a batch would cost more than computing it.
package onerow

import "github.com/weir/weir/column"

// A Cell is a vector of one row. Call only the setters that are meant for its type.
type Cell struct {
	vector column.Vector
	null   bool
	bits   [1]byte
	code   [1]int32
	long   [1]int64
	double [1]float64

	symbols *column.Interner
	known   int32           // how many of them the vector's dictionary has
	text    *column.Builder // of a String
}

// These bound the symbols that a cell remembers, as for a column.Builder.
const maxSymbols, maxSymbolBytes = 1 << 16, 16 << 20

// NewCell returns a cell of type t.
func NewCell(t column.Type) *Cell {
	c := new(Cell)
	var v *column.Vector
	switch t {
	case column.Double:
		v = column.Doubles(c.double[:])
	case column.Long:
		v = column.Longs(c.long[:])
	case column.Timestamp:
		v = column.Timestamps(c.long[:])
	case column.Bool:
		v, _ = column.FromBitmap(c.bits[:], 1) // a byte holds a row
	case column.Symbol:
		v, c.symbols = column.Symbols([]string{""}), new(column.Interner)
	default:
		v, c.text = column.Strings([]string{""}), column.NewBuilder(t)
	}
	c.vector = *v
	return c
}

// Vector returns the cell's vector, which is always the same one.
func (c *Cell) Vector() *column.Vector { return &c.vector }

// SetDouble sets a Double.
func (c *Cell) SetDouble(x float64) {
	c.double[0] = x
	if c.null {
		c.setNull(false)
	}
}

// SetLong sets a Long or a Timestamp, or a Bool to whether x is odd.
func (c *Cell) SetLong(x int64) {
	c.long[0], c.bits[0] = x, byte(x)
	if c.null {
		c.setNull(false)
	}
}

// SetText sets a Symbol or a String to a copy of s.
func (c *Cell) SetText(s string) {
	if c.symbols == nil {
		c.text.Reset()
		c.text.AppendText(s)
		c.vector, c.null = *c.text.Vector(), false
		return
	}
	c.code[0] = c.symbols.Code(s)
	if c.code[0] >= c.known {
		c.learn(s)
	} else if c.null {
		c.setNull(false)
	}
}

func (c *Cell) learn(s string) {
	if c.known >= maxSymbols || c.symbols.Size() > maxSymbolBytes {
		c.symbols = new(column.Interner)
		c.code[0] = c.symbols.Code(s)
	}
	v, _ := column.FromCodes(c.code[:], c.symbols.Dictionary()) // the code is the interner's own
	c.vector, c.null, c.known = *v, false, int32(c.symbols.Len())
}

// SetNull makes the cell null.
func (c *Cell) SetNull() {
	if !c.null {
		c.setNull(true)
	}
}

var noRow = column.Bitmap{0}

func (c *Cell) setNull(null bool) {
	var valid column.Bitmap
	c.null = null
	if null {
		valid = noRow
	}
	c.vector = *c.vector.WithValidity(valid)
}
