package running

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
)

// choosing returns the aggregate whose accumulator is a value itself.
func choosing[T value](choose func(older, newer T) T) aggregate[T, T, T] {
	return aggregate[T, T, T]{
		read: values[T], add: choose, merge: choose, result: itself[T],
		one:     func(x T) T { return x },
		prepend: func(rest, x T) T { return choose(x, rest) },
	}
}

func lesser[T value](a, b T) T  { return min(a, b) }
func greater[T value](a, b T) T { return max(a, b) }
func older[T value](a, _ T) T   { return a }
func newer[T value](_, b T) T   { return b }

func least(c *term.Call, at int, f frame) (column.Type, error) {
	return choice(c, at, f, fusedMin, lesser, lesser, lesser)
}

func greatest(c *term.Call, at int, f frame) (column.Type, error) {
	return choice(c, at, f, fusedMax, greater, greater, greater)
}

func first(c *term.Call, at int, f frame) (column.Type, error) {
	return choice(c, at, f, notFused, older, older, older)
}

func last(c *term.Call, at int, f frame) (column.Type, error) {
	return choice(c, at, f, notFused, newer, newer, newer)
}

// choice defines a statistic that is one of the values, of whatever type.
func choice(c *term.Call, at int, f frame, output fusedOutput,
	ofDoubles func(a, b float64) float64, ofLongs func(a, b int64) int64, ofTexts func(a, b string) string,
) (column.Type, error) {
	switch x := c.Args[at]; {
	case x.Type == column.Double:
		return ofDouble(c, at, f, output, choosing(ofDoubles))
	case x.Type.IsText():
		return define(c, x.Type, choosing(ofTexts).over(f), x)
	default:
		return define(c, x.Type, choosing(ofLongs).over(f), x)
	}
}
