package stat

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/aggregate"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// MaxCustomArgs is the most numbers that an aggregate of the user's can take.
const MaxCustomArgs = 4

type numbers = [MaxCustomArgs]float64

// A custom is a user's aggregate, which format 1 needs to know to read its state.
type custom interface {
	format1(name string, shift int64) format1Column
}

// checkCustom returns the function that takes n numbers and is then what define says.
func checkCustom(n int, define func(*term.Call) *aggregate.Definition) (term.Function, error) {
	if n < 1 || n > MaxCustomArgs {
		return nil, fmt.Errorf("its Args is %d, but must be from 1 to %d", n, MaxCustomArgs)
	}
	return func(c *term.Call) (_ column.Type, err error) {
		if err := c.Arity(n, n, strings.Join([]string{"x", "y", "z", "w"}[:n], ", ")); err != nil {
			return 0, err
		}
		if c.Args, err = reduce.Doubles(c, 0, n); err == nil {
			c.Data = define(c)
		}
		return column.Double, err
	}, nil
}

func readNumbers(rows *reduce.Rows, scratch *[]numbers) []numbers {
	*scratch = grow.To((*scratch)[:0], rows.Len(), numbers{})
	for k := range rows.Args {
		for i, x := range rows.Doubles(k) {
			(*scratch)[i][k] = x
		}
	}
	return *scratch
}

// started keeps empty states from a user's functions.
type started[S any] struct {
	State S
	Seen  bool
}

// CustomFold returns a user's aggregate of n numbers, with a small state.
func CustomFold[S any](n int, add func(S, []float64) S, merge func(a, b S) S, result func(S) (float64, bool)) (term.Function, error) {
	if hasSlice, err := plain.Check[S](); hasSlice || err != nil {
		return nil, fmt.Errorf("the state %T may hold only numbers, bools and strings, in structs and arrays; use a Collect to see all values", *new(S))
	}
	return checkCustom(n, func(c *term.Call) *aggregate.Definition {
		args := new(numbers)
		d := aggregate.OfFold(reduce.Fold[started[S], numbers, float64]{
			Family: "custom " + c.Name, Read: readNumbers,
			Add: func(s *started[S], x numbers, _ reduce.At) {
				*args = x
				*s = started[S]{add(s.State, args[:n]), true}
			},
			Merge: func(a, b *started[S]) {
				if a.Seen && b.Seen {
					a.State = merge(a.State, b.State)
				} else if b.Seen {
					*a = *b
				}
			},
			Result: func(s *started[S]) (float64, bool) {
				if !s.Seen {
					return 0, false
				}
				return result(s.State)
			},
			Save: saveOpaque[started[S]],
		})
		d.Custom = customFold[started[S]]{}
		return d
	})
}

func saveOpaque[S any](t *snapshot.Table, name string, state func(int) *S) {
	if t.Wants(name) {
		snapshot.Opaque(t, name, state)
	}
}

// An observation is a row of a collected window. Its numbers are held as their bits, so
// that a NaN equals itself.
type observation struct {
	Time, Place int64
	X, Y, Z, W  uint64
}

func observe(time, place int64, x numbers) observation {
	return observation{time, place, math.Float64bits(x[0]), math.Float64bits(x[1]), math.Float64bits(x[2]), math.Float64bits(x[3])}
}

func compareObservations(a, b observation) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Place, b.Place))
}

// CustomCollect returns a user's aggregate that sees each of n arguments whole, in order.
func CustomCollect(n int, result func([][]float64) (float64, bool)) (term.Function, error) {
	return checkCustom(n, func(c *term.Call) *aggregate.Definition {
		var rowNumbers []numbers
		args := make([][]float64, n)
		d := aggregate.OfBag(reduce.Bag[observation, float64]{
			Family: "custom " + c.Name, Compare: compareObservations, Ordered: true,
			Read: func(rows *reduce.Rows, scratch *[]observation) []observation {
				times, places := rows.Order()
				*scratch = (*scratch)[:0]
				for i, x := range readNumbers(rows, &rowNumbers) {
					*scratch = append(*scratch, observe(times[i], places[i], x))
				}
				return *scratch
			},
			Of: func(all []observation) (float64, bool) {
				if len(all) == 0 {
					return 0, false
				}
				slices.SortFunc(all, compareObservations)
				for k := range args {
					args[k] = args[k][:0]
					for _, o := range all {
						args[k] = append(args[k], math.Float64frombits([...]uint64{o.X, o.Y, o.Z, o.W}[k]))
					}
				}
				return result(args)
			},
		})
		d.Custom = customCollect{}
		return d
	})
}
