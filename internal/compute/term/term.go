package term

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

// untyped is the type of the literal nil, until its use gives it another.
const untyped column.Type = 0

type kind uint8

const (
	inputColumn kind = iota
	groupColumn
	constant
	operation  // computed by a kernel
	engineCall // computed by the engine
)

// A Term is a column, a constant, or a function of other terms. It never
// changes, and within a graph equal terms are the same pointer.
type Term struct {
	Type column.Type
	Name string  // of the column or function
	Args []*Term // what it is computed from
	Data any     // what an engine's Function left in Call.Data

	kind      kind
	spelling  string
	id        int
	position  int            // of a column
	value     *column.Vector // of a constant: one row
	kernel    kernel
	piece     piece           // does part of what kernel does; or nil
	operator  *simd.Operation // of a sum, difference or product of DOUBLEs
	seesNull  bool            // the kernel decides which rows are null; otherwise a null argument does
	onlyNulls bool            // the result is the argument, if that has no nulls
	lossless  bool            // a cast that loses no difference between values
	readsText bool            // a cast from text, which can fail
	perGroup  bool            // depends on a group column or an aggregate
}

// Column returns t's position in Scope.Columns, if t is just such a column.
func (t *Term) Column() (position int, ok bool) { return t.position, t.kind == inputColumn }

// Identifies is like Column, but looks through casts that keep values apart, so
// that t can stand for the column in a key.
func (t *Term) Identifies() (position int, ok bool) {
	if t.lossless {
		return t.Args[0].Identifies()
	}
	return t.Column()
}

// Reads returns the names of the input columns that t depends on.
func (t *Term) Reads() []string {
	var names []string
	walk([]*Term{t}, map[*Term]bool{}, func(t *Term) {
		if t.kind == inputColumn {
			names = append(names, t.Name)
		}
	})
	return names
}

// IsCall reports whether t is a call of one of Scope.Functions.
func (t *Term) IsCall() bool { return t.kind == engineCall }

func (t *Term) isNull() bool {
	return t.Type == untyped || t.kind == constant && t.value.IsNull(0)
}

func (t *Term) isNumber() bool { return t.Type == column.Double || t.Type == column.Long }

func (t *Term) constantText() (string, bool) {
	if t.kind != constant || !t.Type.IsText() || t.isNull() {
		return "", false
	}
	return t.value.Text(0), true
}

func (t *Term) typeName() string {
	if t.Type == untyped {
		return "nil"
	}
	return t.Type.String()
}

// Calls returns the engine calls that the terms depend on, each once, and each
// after those in its arguments.
func Calls(terms ...*Term) []*Term {
	var calls []*Term
	walk(terms, map[*Term]bool{}, func(t *Term) {
		if t.IsCall() {
			calls = append(calls, t)
		}
	})
	return calls
}

// walk visits the terms and all beneath them, arguments first, apart from those seen.
func walk(terms []*Term, seen map[*Term]bool, visit func(*Term)) {
	for _, t := range terms {
		if !seen[t] {
			seen[t] = true
			walk(t.Args, seen, visit)
			visit(t)
		}
	}
}
