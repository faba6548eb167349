package running

import (
	"hash/maphash"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/grow"
)

// A value is how functions see a cell: a DOUBLE, a text, or any other type as an
// integer, in which a BOOL is 0 or 1.
type value interface{ float64 | int64 | string }

type pair struct{ X, Y float64 }

// A call is one lane's use of a function: its arguments, its results (several
// only for a fused window) and its scratch memory.
type call struct {
	function function
	args     []*column.Vector
	reads    []int // where the arguments are among the inputs, in a direct lane
	results  []*result

	valid      column.Bitmap
	doubles    []float64
	longs      []int64
	texts      []string
	pairs      []pair
	conditions []timedCondition
	warmed     int64
	stretch    *stretch
	copies     *textCopies
}

func (c *call) run(steps *Steps) {
	c.function.run(steps, c)
	for _, r := range c.results {
		r.finish()
	}
}

// A reader returns what a function takes of each row, and the rows where that
// is not null; nil if it never is.
type reader[X any] func(c *call) ([]X, column.Bitmap)

func isSet(valid column.Bitmap, row int) bool { return valid == nil || valid.Get(row) }

// values reads the first argument.
func values[T value](c *call) (xs []T, valid column.Bitmap) {
	v := c.args[0]
	switch xs := any(&xs).(type) {
	case *[]float64:
		*xs = v.Doubles()
	case *[]int64:
		*xs = c.asLongs(v)
	case *[]string:
		*xs = c.asTexts(v)
	}
	return xs, v.Validity()
}

func (c *call) asLongs(v *column.Vector) []int64 {
	if v.Type() != column.Bool {
		return v.Longs()
	}
	c.longs = grow.Scratch(c.longs, v.Len())
	for i := range c.longs {
		c.longs[i] = oneIf(v.Bools().Get(i))
	}
	return c.longs
}

func (c *call) asTexts(v *column.Vector) []string {
	if c.copies == nil {
		c.copies = &textCopies{seed: maphash.MakeSeed()}
	}
	c.texts = grow.Scratch(c.texts, v.Len())
	for i := range c.texts {
		c.texts[i] = c.copies.of(v.Bytes(i))
	}
	return c.texts
}

// textCopies makes texts that state can keep without holding on to a batch or a
// dictionary. One that came lately is not copied again.
type textCopies struct {
	seed   maphash.Seed
	recent [2048][2]string
}

func (t *textCopies) of(text []byte) string {
	set := &t.recent[maphash.Bytes(t.seed, text)%uint64(len(t.recent))]
	switch string(text) {
	case set[0]:
	case set[1]:
		return set[1]
	default:
		set[0], set[1] = string(text), set[0]
	}
	return set[0]
}

// presence reads only whether the first argument is null.
func presence(c *call) ([]struct{}, column.Bitmap) {
	return make([]struct{}, c.args[0].Len()), c.args[0].Validity()
}

// pairs reads the first two arguments, which count only together.
func pairs(c *call) ([]pair, column.Bitmap) {
	xs, ys := c.args[0].Doubles(), c.args[1].Doubles()
	c.pairs = grow.Scratch(c.pairs, len(xs))
	for i, x := range xs {
		c.pairs[i] = pair{x, ys[i]}
	}
	return c.pairs, c.allValid(c.args[:2])
}

// allValid returns the rows where none of vectors is null.
func (c *call) allValid(vectors []*column.Vector) column.Bitmap {
	var all column.Bitmap
	for _, v := range vectors {
		valid := v.Validity()
		switch {
		case valid == nil:
		case all == nil:
			c.valid = append(c.valid[:0], valid[:(v.Len()+7)/8]...)
			all = c.valid
		default:
			for i := range all {
				all[i] &= valid[i]
			}
		}
	}
	return all
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// A result is the column that a call is filling.
type result struct {
	step    *term.Step
	output  fusedOutput
	builder *column.Builder
	// shared says that another core reads the values. Taking their memory back in one
	// sweep is then many times faster than a value at a time.
	shared bool
	rows   int
	valid  column.Bitmap // empty while no row is null
	bools  []int64
	texts  []string
}

func newResult(step *term.Step, shared bool) *result {
	return &result{step: step, shared: shared, output: step.Term.Data.(definition).fusion.output, builder: column.NewBuilder(step.Term.Type)}
}

// begin returns room for n values, each of which must be set or made null.
func begin[T value](r *result, n int) (out []T) {
	r.rows, r.valid = n, r.valid[:0]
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
	if r.shared {
		clear(out)
	}
	return out
}

// beginDoubles is begin without the cost of finding the type, which shows on a single row.
func (r *result) beginDoubles(n int) []float64 {
	r.rows, r.valid = n, r.valid[:0]
	out := r.builder.FillDoubles(n)
	if r.shared {
		clear(out)
	}
	return out
}

// validity returns the bitmap of the rows that are not null, for clearing bits in.
func (r *result) validity() column.Bitmap {
	for 8*len(r.valid) < r.rows {
		r.valid = append(r.valid, 0xff)
	}
	return r.valid
}

func (r *result) setNull(row int) { r.validity()[row>>3] &^= 1 << (row & 7) }

// nullBelow makes null those rows, from a multiple of 8 on, whose count is less than needed.
func (r *result) nullBelow(from int, counts []float64, needed float64) {
	valid := r.validity()[from/8:]
	for at := 0; at < len(counts); at += 8 {
		var bits int64
		for i, n := range counts[at:min(at+8, len(counts))] {
			bits |= oneIf(n >= needed) << (i & 7)
		}
		valid[at/8] = byte(bits)
	}
}

func (r *result) finish() {
	switch t := r.builder.Type(); {
	case t == column.Bool:
		bits := r.builder.FillBools(r.rows)
		clear(bits)
		for i, x := range r.bools {
			bits[i>>3] |= byte(x) << (i & 7)
		}
	case t.IsText():
		r.builder.Reset()
		for _, text := range r.texts {
			r.builder.AppendText(text)
		}
	}
	if len(r.valid) > 0 {
		r.builder.SetValidity(r.valid)
	}
	r.step.Result = r.builder.Vector()
}
