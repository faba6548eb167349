package reduce

import (
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// Rows is rows [From, To) of the arguments of a call. A null holds any value.
type Rows struct {
	Args     []*Argument
	From, To int
	// Times and Places are those of all rows. They are nil in a running frame.
	Times, Places []int64
	// InRuns says that rows for one state mostly follow each other. It is then quicker to keep
	// the state in registers, than to have each row wait for the last to be stored.
	InRuns bool

	valid column.Bitmap
}

// A Reader returns what a statistic takes of each row. It may use the memory of scratch.
type Reader[X any] func(rows *Rows, scratch *[]X) []X

// Len returns the number of rows.
func (r *Rows) Len() int { return r.To - r.From }

// Doubles returns argument i, which is a DOUBLE.
func (r *Rows) Doubles(i int) []float64 { return r.Args[i].Doubles()[r.From:r.To] }

// Order returns the rows' times and places.
func (r *Rows) Order() (times, places []int64) { return r.Times[r.From:r.To], r.Places[r.From:r.To] }

// Valid returns the rows, from 0, in which none of the first n arguments is null; or nil for all.
func (r *Rows) Valid(n int) (all column.Bitmap) {
	for _, a := range r.Args[:n] {
		switch valid := a.Validity(); {
		case valid == nil:
		case all == nil:
			all = valid
		default:
			r.valid = append(r.valid[:0], all[:(a.Len()+7)/8]...)
			all = r.valid
			for i := range all {
				all[i] &= valid[i]
			}
		}
	}
	return all
}

// IsSet reports whether a row is among those that Valid returned.
func IsSet(valid column.Bitmap, row int) bool { return valid == nil || valid.Get(row) }

// Column returns argument i.
func Column[T Value](r *Rows, i int) (all []T) {
	switch all := any(&all).(type) {
	case *[]float64:
		*all = r.Args[i].Doubles()
	case *[]int64:
		*all = r.Args[i].longs()
	case *[]string:
		*all = r.Args[i].texts()
	}
	return all[r.From:r.To]
}

// Values reads the first argument.
func Values[T Value](r *Rows, _ *[]T) []T { return Column[T](r, 0) }

// Nothing reads no value, for a statistic of the rows' presence alone.
func Nothing(r *Rows, _ *[]struct{}) []struct{} { return make([]struct{}, r.Len()) }

// Pair is two numbers that count only together.
type Pair struct{ X, Y float64 }

// Pairs reads the first two arguments.
func Pairs(r *Rows, scratch *[]Pair) []Pair {
	*scratch = grow.Scratch(*scratch, r.Len())
	pairs, xs, ys := *scratch, r.Doubles(0), r.Doubles(1)
	for i := range pairs {
		pairs[i] = Pair{xs[i], ys[i]}
	}
	return pairs
}

// An Argument is a vector, decoded on demand if it is not a plain slice already.
type Argument struct {
	*column.Vector
	decoded bool
	bits    []int64
	strings []string

	page    strings.Builder
	byCode  codemap.Cache[*column.Dictionary]
	symbols []string // copies, as byCode numbers them
}

// Bind makes a stand for v.
func (a *Argument) Bind(v *column.Vector) { a.Vector, a.decoded = v, false }

func (a *Argument) longs() []int64 {
	if a.Type() != column.Bool {
		return a.Longs()
	}
	if !a.decoded {
		a.bits, a.decoded = grow.Scratch(a.bits, a.Len()), true
		for i, bools := 0, a.Bools(); i < len(a.bits); i++ {
			a.bits[i] = int64(bools[i>>3] >> (i & 7) & 1)
		}
	}
	return a.bits
}

// texts returns copies, which a state can keep without holding on to a batch or a dictionary.
func (a *Argument) texts() []string {
	if a.decoded {
		return a.strings
	}
	a.strings, a.decoded = grow.Scratch(a.strings, a.Len()), true
	if a.Type() == column.String {
		for i := range a.strings {
			a.strings[i] = a.copyOf(a.Bytes(i))
		}
		return a.strings
	}
	if !a.Dictionary().SharesCodes(a.byCode.Dictionary()) {
		a.symbols = a.symbols[:0]
	}
	known := a.byCode.Bind(a.Dictionary())
	for i, code := range a.Codes() {
		if known[code] == codemap.Unknown {
			a.byCode.Set(code, int32(len(a.symbols)))
			a.symbols = append(a.symbols, a.copyOf(a.Bytes(i)))
		}
		a.strings[i] = a.symbols[known[code]]
	}
	return a.strings
}

func (a *Argument) copyOf(text []byte) string {
	// A page is large enough to spread an allocation over many texts, and small enough
	// for a state that keeps one of them to pin.
	const pageBytes = 512
	if a.page.Cap()-a.page.Len() < len(text) {
		a.page.Reset()
		a.page.Grow(max(pageBytes, len(text)))
	}
	a.page.Write(text)
	return a.page.String()[a.page.Len()-len(text):]
}

// Results is the column that a call fills.
type Results struct {
	builder *column.Builder
	rows    int
	valid   column.Bitmap // empty while no row is null
	bools   []int64
	texts   []string
	single  bool
}

// NewResults returns an empty column of the given type.
func NewResults(t column.Type) *Results { return &Results{builder: column.NewBuilder(t)} }

// Begin returns room for n values, each of which must be set or made null.
func Begin[T Value](r *Results, n int) (out []T) {
	r.rows, r.valid, r.single = n, r.valid[:0], false
	switch out := any(&out).(type) {
	case *[]float64:
		*out = r.builder.FillDoubles(n)
	case *[]string:
		r.texts = grow.Scratch(r.texts, n)
		*out = r.texts
	case *[]int64:
		if r.builder.Type() == column.Bool {
			r.bools = grow.Scratch(r.bools, n)
			*out = r.bools
		} else {
			*out = r.builder.FillLongs(n)
		}
	}
	return out
}

// Validity returns the bitmap of the rows that are not null, for clearing bits in.
func (r *Results) Validity() column.Bitmap {
	for 8*len(r.valid) < r.rows {
		r.valid = append(r.valid, 0xff)
	}
	return r.valid
}

// SetNull makes a row null.
func (r *Results) SetNull(row int) { r.Validity()[row>>3] &^= 1 << (row & 7) }

// Finish returns the column, which is always the same vector.
func (r *Results) Finish() *column.Vector {
	switch t := r.builder.Type(); {
	case t == column.Bool:
		bits := r.builder.FillBools(r.rows)
		clear(bits)
		for i, x := range r.bools[:r.rows] {
			bits[i>>3] |= byte(x&1) << (i & 7)
		}
	case t.IsText():
		r.builder.Reset()
		for _, text := range r.texts[:r.rows] {
			r.builder.AppendText(text)
		}
	default:
		r.single = r.rows == 1 && len(r.valid) == 0
	}
	if len(r.valid) > 0 {
		r.builder.SetValidity(r.valid)
	}
	return r.builder.Vector()
}

// IsOneNumber reports whether the column has been finished with one row, whose value can be
// changed in the room that Begin returned.
func (r *Results) IsOneNumber() bool { return r.single }

// OneIf returns a BOOL as it is held. It also lets a loop count without a branch.
func OneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// ByType picks the version of something that is for the Go type of t's values.
func ByType[T any](t column.Type, doubles, longs, texts T) T {
	switch {
	case t == column.Double:
		return doubles
	case t.IsText():
		return texts
	}
	return longs
}

// Doubles returns n arguments of a call, from position at on, as DOUBLEs.
func Doubles(c *term.Call, at, n int) (args []*term.Term, err error) {
	args = make([]*term.Term, n)
	for i := 0; i < n && err == nil; i++ {
		args[i], err = c.AsDouble(at + i)
	}
	return args, err
}
