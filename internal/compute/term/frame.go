package term

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/wallclock"
	"github.com/weir/weir/internal/state/codemap"
)

// maxText is the most bytes in one computed text.
const maxText = 16 << 20

// A kernel fills f.out from f.args, or sets f.result. It keeps no state outside
// f. Arguments hold arbitrary values at their null rows.
type kernel func(f *frame)

// A frame is the memory of one operation in one program.
type frame struct {
	kernel              kernel
	piece               piece
	seesNull, onlyNulls bool

	rows   int
	args   []*column.Vector
	out    *column.Builder
	result *column.Vector // a vector that already holds the answer
	valid  column.Bitmap  // the result's non-null rows; empty if all are
	err    error

	nullCasts nullCasts
	budget    *textBudget // or nil
	charged   int         // the most text that it has held

	mask    column.Bitmap
	text    []byte
	clock   wallclock.Clock
	symbols codemap.Cache[*column.Dictionary]
}

func newFrame(t *Term) *frame {
	return &frame{
		kernel: t.kernel, piece: t.piece, seesNull: t.seesNull, onlyNulls: t.onlyNulls,
		args: make([]*column.Vector, len(t.Args)), out: column.NewBuilder(t.Type),
	}
}

func (f *frame) run(rows int) *column.Vector {
	f.rows, f.result, f.valid, f.err = rows, nil, f.valid[:0], nil
	if !f.seesNull {
		for _, arg := range f.args {
			if valid := arg.Validity(); valid != nil {
				f.keepOnly(valid)
			}
		}
	}
	f.kernel(f)
	if f.result != nil {
		return f.result
	}
	if len(f.valid) > 0 {
		f.out.SetValidity(f.valid)
	}
	return f.out.Vector()
}

func (f *frame) maskLen() int { return (f.rows + 7) / 8 }

// scratchMask returns a bitmap for the kernel's own use, holding anything.
func (f *frame) scratchMask() column.Bitmap {
	f.mask = slices.Grow(f.mask[:0], f.maskLen())[:f.maskLen()]
	return f.mask
}

// keepOnly makes null the rows whose bit in mask is clear.
func (f *frame) keepOnly(mask column.Bitmap) {
	if len(f.valid) == 0 {
		f.valid = append(f.valid, mask[:f.maskLen()]...)
		return
	}
	for i := range f.valid {
		f.valid[i] &= mask[i]
	}
}

func (f *frame) setNull(row int) {
	for len(f.valid) < f.maskLen() {
		f.valid = append(f.valid, 0xff)
	}
	f.valid.Set(row, false)
}

func (f *frame) isNull(row int) bool { return len(f.valid) > 0 && !f.valid.Get(row) }

// fillBools sets each row of a BOOL result.
func (f *frame) fillBools(test func(row int) bool) {
	out := f.out.FillBools(f.rows)
	for i := range out {
		var verdicts byte
		for bit := range min(8, f.rows-8*i) {
			if test(8*i + bit) {
				verdicts |= 1 << bit
			}
		}
		out[i] = verdicts
	}
}

// fillLongs sets each row of a LONG or TIMESTAMP result, to null if not ok.
func (f *frame) fillLongs(value func(row int) (v int64, ok bool)) {
	out := f.out.FillLongs(f.rows)
	for i := range out {
		var ok bool
		if out[i], ok = value(i); !ok {
			f.setNull(i)
		}
	}
}

// fillText sets each row of a text result that is not null to what write appends.
func (f *frame) fillText(write func(text []byte, row int) []byte) {
	f.out.Reset()
	total := 0
	for i := range f.rows {
		if f.isNull(i) {
			f.out.AppendNull()
			continue
		}
		f.text = write(f.text[:0], i)
		total += len(f.text)
		if len(f.text) > maxText || total > math.MaxInt32 {
			f.err = fmt.Errorf("the computed text is too long: the limits are %d MiB a value and 2 GiB a batch", maxText>>20)
			return
		}
		if f.budget != nil && total > f.charged {
			if f.err = f.charge(total); f.err != nil {
				return
			}
		}
		f.out.AppendBytes(f.text)
	}
}

// repeat returns the kernel of a constant.
func repeat(value *column.Vector) kernel {
	return func(f *frame) {
		switch {
		case value.IsNull(0):
			f.out.Reset()
			for range f.rows {
				f.out.AppendNull()
			}
		case value.Type() == column.Symbol:
			fill(f.out.FillCodes(f.rows, value.Dictionary()), value.Codes()[0])
		case value.Type() == column.String:
			f.fillText(func(text []byte, _ int) []byte { return append(text, value.Bytes(0)...) })
		case value.Type() == column.Double:
			fill(f.out.FillDoubles(f.rows), value.Doubles()[0])
		case value.Type() == column.Bool:
			fill(f.out.FillBools(f.rows), -(value.Bools()[0] & 1))
		default:
			fill(f.out.FillLongs(f.rows), value.Longs()[0])
		}
	}
}

func fill[T any](values []T, v T) {
	for i := range values {
		values[i] = v
	}
}
