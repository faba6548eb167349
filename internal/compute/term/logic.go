package term

import (
	"fmt"

	"github.com/weir/weir/column"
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
		out := f.out.FillBools(f.rows)
		for i := range out {
			out[i] = ^validByte(f.args[0], i)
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
		blend(f.out.FillDoubles(f.rows), mask, a.Doubles(), b.Doubles())
	default:
		blend(f.out.FillLongs(f.rows), mask, a.Longs(), b.Longs())
	}
}

// blend indexes by the mask's bit, since a branch on it could not be predicted.
func blend[T any](out []T, mask column.Bitmap, set, unset []T) {
	for i := range out {
		out[i] = [2]T{unset[i], set[i]}[mask[i>>3]>>(i&7)&1]
	}
}
