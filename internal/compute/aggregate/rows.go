package aggregate

import (
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
)

// Value is how an aggregate holds a value: a TIMESTAMP or a BOOL is an int64.
type Value interface{ float64 | int64 | string }

// Rows is a run of rows for an aggregate to add. Those for the slot None may
// hold anything.
type Rows struct {
	Slots []Slot // where each row goes

	*input
	arguments []*argument
	from      int
}

type input struct {
	arguments       []*argument
	times, arrivals []int64
}

// Doubles returns argument i, which is a DOUBLE.
func (r *Rows) Doubles(i int) []float64 { return r.arguments[i].Doubles()[r.from:][:len(r.Slots)] }

// Order returns the rows' times, and the arrival numbers that break their ties.
func (r *Rows) Order() (times, arrivals []int64) {
	return r.times[r.from:][:len(r.Slots)], r.arrivals[r.from:][:len(r.Slots)]
}

// values returns the first argument.
func values[T Value](r *Rows) (all []T) {
	switch all := any(&all).(type) {
	case *[]float64:
		*all = r.arguments[0].Doubles()
	case *[]int64:
		*all = r.arguments[0].longs()
	case *[]string:
		*all = r.arguments[0].texts()
	}
	return all[r.from:][:len(r.Slots)]
}

// An argument is a vector, decoded on demand if it is not a plain slice already.
type argument struct {
	*column.Vector
	decoded bool
	bits    []int64
	strings []string
	page    strings.Builder
}

func (a *argument) longs() []int64 {
	if a.Type() != column.Bool {
		return a.Longs()
	}
	if !a.decoded {
		a.bits, a.decoded = grow.Scratch(a.bits, a.Len()), true
		for i := range a.bits {
			a.bits[i] = int64(a.Bools()[i>>3] >> (i & 7) & 1)
		}
	}
	return a.bits
}

// textPage is large enough to spread an allocation over many texts, and small
// enough for a state that keeps one of them to pin.
const textPage = 1 << 10

// texts returns copies, which states may keep.
func (a *argument) texts() []string {
	if !a.decoded {
		a.strings, a.decoded = grow.Scratch(a.strings, a.Len()), true
		for i := range a.strings {
			text := a.Bytes(i)
			if a.page.Cap()-a.page.Len() < len(text) {
				a.page.Reset()
				a.page.Grow(max(textPage, len(text)))
			}
			a.page.Write(text)
			a.strings[i] = a.page.String()[a.page.Len()-len(text):]
		}
	}
	return a.strings
}
