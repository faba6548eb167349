package term

import (
	"bytes"
	"fmt"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

// validByte returns the validity of rows 8i to 8i+7.
func validByte(v *column.Vector, i int) byte {
	if valid := v.Validity(); valid != nil {
		return valid[i]
	}
	return 0xff
}

// connective returns and, for which one false side decides the result even if
// the other is null, or or, for which one true side does.
func connective(decisive bool) builtin {
	flip := byte(0xff) // turns the decisive value into 1
	if decisive {
		flip = 0
	}
	return func(c *Call) (*Term, error) {
		for i := range c.Args {
			if err := c.Want(i, column.Bool); err != nil {
				return nil, err
			}
		}
		return c.nullAware(column.Bool, func(f *frame) {
			a, b := f.args[0], f.args[1]
			out, x, y := f.out.FillBools(f.rows), a.Bools(), b.Bools()
			for i := range out {
				out[i] = ((x[i] ^ flip) | (y[i] ^ flip)) ^ flip
			}
			if a.Validity() == nil && b.Validity() == nil {
				return
			}
			for i := range out {
				knownX, knownY := validByte(a, i), validByte(b, i)
				f.valid = append(f.valid, knownX&knownY|knownX&(x[i]^flip)|knownY&(y[i]^flip))
			}
		}, c.Args...)
	}
}

func not(c *Call) (*Term, error) {
	if c.Want(0, column.Bool) != nil {
		return nil, fmt.Errorf("not needs BOOL, not %s (it binds more tightly than a comparison: write not (a > b))", c.Args[0].Type)
	}
	return c.strict(column.Bool, func(f *frame) {
		out, x := f.out.FillBools(f.rows), f.args[0].Bools()
		for i := range out {
			out[i] = ^x[i]
		}
	}, c.Args...)
}

func isNull(c *Call) (*Term, error) {
	if err := c.Arity(1, 1, "x"); err != nil {
		return nil, err
	}
	if c.Args[0].Type == untyped {
		return c.graph.bool(true), nil
	}
	return c.nullAware(column.Bool, func(f *frame) {
		out, valid := f.out.FillBools(f.rows), f.args[0].Validity()
		clear(out)
		for i := 0; valid != nil && i < len(out); i++ {
			out[i] = ^valid[i]
		}
	}, c.Args...)
}

func isTrue(c *Call) (*Term, error) {
	return c.graph.operate(&Term{Type: column.Bool, Name: c.Name, Args: c.Args, seesNull: true, onlyNulls: true, kernel: func(f *frame) {
		if x := f.args[0]; x.Validity() == nil {
			f.result = x
		} else {
			trueRows(f.out.FillBools(f.rows), x)
		}
	}})
}

func trueRows(mask column.Bitmap, condition *column.Vector) column.Bitmap {
	values := condition.Bools()
	for i := range mask {
		mask[i] = values[i] & validByte(condition, i)
	}
	return mask
}

func conditional(c *Call) (*Term, error) {
	if err := c.Want(0, column.Bool); err != nil {
		return nil, err
	}
	common, err := c.unify(1)
	if err != nil || common == untyped {
		return c.Args[1], err
	}
	return c.nullAware(common, func(f *frame) {
		choose(f, trueRows(f.scratchMask(), f.args[0]), f.args[1], f.args[2])
	}, c.Args...)
}

func coalesce(c *Call) (*Term, error) {
	common, err := c.unify(0)
	if err != nil || common == untyped {
		return c.Args[0], err
	}
	return c.nullAware(common, func(f *frame) {
		if x := f.args[0]; x.Validity() == nil {
			f.result = x
		} else {
			choose(f, x.Validity(), x, f.args[1])
		}
	}, c.Args...)
}

// choose takes each row from a if its bit in mask is set, and otherwise from b.
func choose(f *frame, mask column.Bitmap, a, b *column.Vector) {
	if !a.Type().IsText() && f.rows > 0 {
		if set, uniform := allSame(mask, f.rows); uniform {
			f.result = [2]*column.Vector{b, a}[oneIf(set)]
			return
		}
	}
	if a.Validity() != nil || b.Validity() != nil {
		for i := range f.maskLen() {
			f.valid = append(f.valid, mask[i]&validByte(a, i)|^mask[i]&validByte(b, i))
		}
	}
	switch a.Type() {
	case column.Symbol, column.String:
		f.fillText(func(text []byte, i int) []byte {
			if mask.Get(i) {
				return append(text, a.Bytes(i)...)
			}
			return append(text, b.Bytes(i)...)
		})
	case column.Bool:
		out, x, y := f.out.FillBools(f.rows), a.Bools(), b.Bools()
		for i := range out {
			out[i] = mask[i]&x[i] | ^mask[i]&y[i]
		}
	case column.Double:
		blend(simd.Words(f.out.FillDoubles(f.rows)), mask, simd.Words(a.Doubles()), simd.Words(b.Doubles()))
	default:
		blend(f.out.FillLongs(f.rows), mask, a.Longs(), b.Longs())
	}
}

// allSame reports whether the first n > 0 bits of a mask are all as the first is.
func allSame(mask column.Bitmap, n int) (first, same bool) {
	first = mask.Get(0)
	all := -byte(oneIf(first))
	if whole := n / 8; whole > 0 && (mask[0] != all || !bytes.Equal(mask[1:whole], mask[:whole-1])) {
		return first, false
	}
	return first, n%8 == 0 || (mask[n/8]^all)<<(8-n%8) == 0
}

// blend picks by arithmetic, since a branch on the mask could not be predicted.
func blend(out []int64, mask column.Bitmap, set, unset []int64) {
	i := 0
	for ; i+8 <= len(out); i += 8 {
		to, a, b, bits := (*[8]int64)(out[i:]), (*[8]int64)(set[i:]), (*[8]int64)(unset[i:]), int64(mask[i>>3])
		to[0], to[1] = either(bits, a[0], b[0]), either(bits>>1, a[1], b[1])
		to[2], to[3] = either(bits>>2, a[2], b[2]), either(bits>>3, a[3], b[3])
		to[4], to[5] = either(bits>>4, a[4], b[4]), either(bits>>5, a[5], b[5])
		to[6], to[7] = either(bits>>6, a[6], b[6]), either(bits>>7, a[7], b[7])
	}
	for ; i < len(out); i++ {
		out[i] = either(int64(mask[i>>3]>>(i&7)), set[i], unset[i])
	}
}

func either(bit, set, unset int64) int64 { return unset ^ (set^unset)&-(bit&1) }
