package term

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

func comparison(r simd.Relation) builtin {
	return func(c *Call) (*Term, error) {
		if c.Args[0].Type == untyped || c.Args[1].Type == untyped {
			return compareWithNil(c, r)
		}
		if err := c.makeComparable(); err != nil {
			return nil, err
		}
		a, b, r := c.Args[0], c.Args[1], r
		if a.kind == constant || a.operator == nil && b.operator != nil {
			a, b, r = b, a, mirrored(r)
		}
		switch {
		case a.Type.IsText():
			return testText(c, a, b, textRelation(r))
		case a.operator != nil:
			return compareResults(c, r, a, b)
		case a.Type == column.Double:
			return compareNumbers(c, r, a, b, (*column.Vector).Doubles, simd.CompareDoubles)
		}
		return compareNumbers(c, r, a, b, (*column.Vector).Longs, simd.CompareLongs)
	}
}

// makeComparable brings two arguments to one type of number, or leaves them both text.
func (c *Call) makeComparable() error {
	if c.Args[0].Type.IsText() && c.Args[1].Type.IsText() {
		return nil
	}
	c.readDurations()
	if err := c.readTimesOfDay(); err != nil {
		return err
	}
	if _, ok := commonType(c.Args); !ok {
		return fmt.Errorf("cannot compare %s with %s: convert one with double, long, string or timestamp", c.Args[0].Type, c.Args[1].Type)
	}
	common, err := c.unify(0)
	for i := 0; err == nil && common == column.Bool && i < len(c.Args); i++ {
		c.Args[i], err = c.Apply("long", c.Args[i])
	}
	return err
}

// compareWithNil reads x == nil as its writer means it, where SQL would give null.
func compareWithNil(c *Call, r simd.Relation) (*Term, error) {
	if r != simd.Equal && r != simd.NotEqual {
		return nil, errors.New("nil can only be compared with == or !=")
	}
	x := c.Args[0]
	if x.Type == untyped {
		x = c.Args[1]
	}
	null, err := c.Apply("isNull", x)
	if err != nil || r == simd.Equal {
		return null, err
	}
	return c.Apply("not", null)
}

func compareNumbers[T any](
	c *Call, r simd.Relation, a, b *Term,
	values func(*column.Vector) []T, compare func(simd.Relation, []byte, []T, []T),
) (*Term, error) {
	if b.kind == constant && !b.isNull() {
		single := values(b.value)
		return c.piecewise(func(out *column.Vector, args []*column.Vector, from, to int) {
			compare(r, bools(out, from, to), values(args[0])[from:to], single)
		}, a)
	}
	return c.piecewise(func(out *column.Vector, args []*column.Vector, from, to int) {
		compare(r, bools(out, from, to), values(args[0])[from:to], values(args[1])[from:to])
	}, a, b)
}

// compareResults compares arithmetic in the pass that computes it.
func compareResults(c *Call, r simd.Relation, a, b *Term) (*Term, error) {
	op, args, single := *a.operator, slices.Clone(a.Args), []float64(nil)
	if b.kind == constant && !b.isNull() {
		single = b.value.Doubles()
	} else {
		args = append(args, b)
	}
	return c.piecewise(func(out *column.Vector, args []*column.Vector, from, to int) {
		right := single
		if right == nil {
			right = args[2].Doubles()[from:to]
		}
		simd.CompareResults(op, r, bools(out, from, to), args[0].Doubles()[from:to], args[1].Doubles()[from:], right)
	}, args...)
}

// mirrored returns the relation with its sides exchanged.
func mirrored(r simd.Relation) simd.Relation {
	switch r {
	case simd.Less:
		return simd.Greater
	case simd.LessOrEqual:
		return simd.GreaterOrEqual
	case simd.Greater:
		return simd.Less
	case simd.GreaterOrEqual:
		return simd.LessOrEqual
	}
	return r
}

func textRelation(r simd.Relation) func(a, b string) bool {
	switch r {
	case simd.Equal:
		return func(a, b string) bool { return a == b }
	case simd.NotEqual:
		return func(a, b string) bool { return a != b }
	case simd.Less:
		return func(a, b string) bool { return a < b }
	case simd.LessOrEqual:
		return func(a, b string) bool { return a <= b }
	case simd.Greater:
		return func(a, b string) bool { return a > b }
	}
	return func(a, b string) bool { return a >= b }
}

// in is x == a or x == b or ..., with the constants looked up in a set.
func in(c *Call) (*Term, error) {
	const fewNumbers = 8 // up to here, comparing with each is faster than a set
	x := c.Args[0]
	var tests, sought []*Term
	members := map[*Term][]*Term{} // by x, converted to be comparable with them
	for i, item := range c.Args[1:] {
		pair := &Call{Name: c.Name, Args: []*Term{x, item}, graph: c.graph}
		if item.kind != constant || item.isNull() || x.kind == constant || !x.Type.IsText() && len(c.Args)-1 <= fewNumbers {
			test, err := c.Apply("==", x, item)
			if err != nil {
				return nil, c.Errorf(i+1, "%w", err)
			}
			tests = append(tests, test)
			continue
		}
		if err := pair.makeComparable(); err != nil {
			return nil, c.Errorf(i+1, "%w", err)
		}
		if members[pair.Args[0]] == nil {
			sought = append(sought, pair.Args[0])
		}
		members[pair.Args[0]] = append(members[pair.Args[0]], pair.Args[1])
	}
	for _, x := range sought {
		test, err := c.strict(column.Bool, memberOf(members[x]), x)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return anyOf(c, tests)
}

func anyOf(c *Call, tests []*Term) (*Term, error) {
	if len(tests) == 0 {
		return c.graph.bool(false), nil
	}
	result := tests[0]
	for _, test := range tests[1:] {
		var err error
		if result, err = c.Apply("or", result, test); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func memberOf(constants []*Term) kernel {
	switch t := constants[0].Type; {
	case t.IsText():
		set := map[string]bool{}
		for _, member := range constants {
			set[member.value.Text(0)] = true
		}
		return testEachText(func(text string) bool { return set[text] })
	case t == column.Double:
		return memberOfNumbers(constants, (*column.Vector).Doubles)
	}
	return memberOfNumbers(constants, (*column.Vector).Longs)
}

func memberOfNumbers[T comparable](constants []*Term, values func(*column.Vector) []T) kernel {
	set := map[T]bool{}
	for _, member := range constants {
		set[values(member.value)[0]] = true
	}
	return func(f *frame) {
		x := values(f.args[0])
		f.fillBools(func(i int) bool { return set[x[i]] })
	}
}
