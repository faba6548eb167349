package term

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
)

// A Function checks a call of one of an engine's functions and returns the type
// of its result. It runs once for each distinct call in a graph.
type Function func(call *Call) (column.Type, error)

// A Call is a function applied to arguments, while it is being checked. The
// errors of its methods point at the argument in the source. Those that take an
// argument's position need Arity to have passed.
type Call struct {
	Name string
	// Args become the term's Args. A Function may replace them with just those
	// that it wants computed, converted as it needs.
	Args []*Term
	// Data becomes the term's Data.
	Data any

	graph *Graph
}

type argumentError struct {
	position int
	error
}

func (e argumentError) Unwrap() error { return e.error }

// Errorf returns an error that points at argument i.
func (c *Call) Errorf(i int, format string, args ...any) error {
	return argumentError{i, fmt.Errorf(format, args...)}
}

// Arity checks the number of arguments. The error shows the parameters, such as
// "x, n[, minPeriods]".
func (c *Call) Arity(least, most int, parameters string) error {
	if n := len(c.Args); n < least || n > most {
		return fmt.Errorf("wrong number of arguments (%d): write %s(%s)", n, c.Name, parameters)
	}
	return nil
}

// Want checks that argument i has one of the types.
func (c *Call) Want(i int, types ...column.Type) error {
	if c.Args[i].Type == untyped {
		c.Args[i] = c.graph.null(types[0])
	}
	if slices.Contains(types, c.Args[i].Type) {
		return nil
	}
	names := types[0].String()
	for k, t := range types[1:] {
		if k == len(types)-2 {
			names += " or " + t.String()
		} else {
			names += ", " + t.String()
		}
	}
	return c.Errorf(i, "%s needs %s here, not %s", c.Name, names, c.Args[i].Type)
}

// AsDouble returns argument i, which must be DOUBLE or LONG, as a DOUBLE.
func (c *Call) AsDouble(i int) (*Term, error) {
	if err := c.Want(i, column.Double, column.Long); err != nil {
		return nil, err
	}
	return c.Apply("double", c.Args[i])
}

// Apply is [Graph.Apply].
func (c *Call) Apply(name string, args ...*Term) (*Term, error) { return c.graph.Apply(name, args...) }

// Number returns the value of argument i, which must be a constant number.
func (c *Call) Number(i int) (float64, error) {
	arg := c.Args[i]
	if arg.kind != constant || !arg.isNumber() || arg.isNull() {
		return 0, c.Errorf(i, "%s needs a constant number here", c.Name)
	}
	if arg.Type == column.Long {
		return float64(arg.value.Longs()[0]), nil
	}
	return arg.value.Doubles()[0], nil
}

// Integer returns the value of argument i, which must be a constant whole
// number from least to most. A DOUBLE such as 1e4 or 20/2 will do.
func (c *Call) Integer(i int, least, most int64) (int64, error) {
	arg := c.Args[i]
	if arg.kind != constant || !arg.isNumber() || arg.isNull() {
		return 0, c.Errorf(i, "%s needs a constant whole number here", c.Name)
	}
	var n int64
	whole := true
	if arg.Type == column.Long {
		n = arg.value.Longs()[0]
	} else {
		n, whole = truncate(arg.value.Doubles()[0])
		whole = whole && float64(n) == arg.value.Doubles()[0]
	}
	if !whole || n < least || n > most {
		return 0, c.Errorf(i, "%s needs a whole number from %d to %d here, not %s", c.Name, least, most, arg.value.Text(0))
	}
	return n, nil
}

// Text returns the value of argument i, which must be constant text.
func (c *Call) Text(i int) (string, error) {
	text, ok := c.Args[i].constantText()
	if !ok {
		return "", c.Errorf(i, "%s needs constant text in quotes here", c.Name)
	}
	return text, nil
}

// Duration returns the value of argument i, which must be a positive duration such as "5m".
func (c *Call) Duration(i int) (time.Duration, error) {
	text, ok := c.Args[i].constantText()
	if !ok {
		return 0, c.Errorf(i, `%s needs a duration in quotes here, such as "5m"`, c.Name)
	}
	d, err := cell.ParseDuration(text)
	if err != nil {
		return 0, argumentError{i, err}
	}
	if d <= 0 {
		return 0, c.Errorf(i, "%s needs a positive duration here, not %q", c.Name, text)
	}
	return d, nil
}

// strict returns an operation that is null wherever one of args is.
func (c *Call) strict(result column.Type, k kernel, args ...*Term) (*Term, error) {
	return c.graph.operate(&Term{Type: result, Name: c.Name, Args: args, kernel: k})
}

// nullAware returns an operation whose kernel says which rows are null.
func (c *Call) nullAware(result column.Type, k kernel, args ...*Term) (*Term, error) {
	return c.graph.operate(&Term{Type: result, Name: c.Name, Args: args, kernel: k, seesNull: true})
}

// unary checks that there is one argument, of one of the types.
func (c *Call) unary(types ...column.Type) error {
	if err := c.Arity(1, 1, "x"); err != nil {
		return err
	}
	return c.Want(0, types...)
}

// unify converts the arguments from first on to one type.
func (c *Call) unify(first int) (column.Type, error) {
	args := c.Args[first:]
	common, ok := commonType(args)
	if !ok {
		return 0, c.mismatch(args)
	}
	for i, arg := range args {
		if arg.Type == common {
			continue
		}
		var err error
		if args[i], err = c.Apply(castName(common), arg); err != nil {
			return 0, c.Errorf(first+i, "%w", err)
		}
	}
	return common, nil
}

// commonType is the type that all the terms can be converted to without being
// asked. Constant text gives way to a SYMBOL or a TIMESTAMP.
func commonType(terms []*Term) (column.Type, bool) {
	common, hasLiteral := untyped, false
	for _, t := range terms {
		_, isLiteral := t.constantText()
		switch {
		case isLiteral && t.Type == column.String:
			hasLiteral = true
		case t.Type == untyped || t.Type == common:
		case common == untyped:
			common = t.Type
		case t.Type.IsText() && common.IsText():
			common = column.String
		case t.isNumber() && (common == column.Double || common == column.Long):
			common = column.Double
		default:
			return 0, false
		}
	}
	if hasLiteral && common == untyped {
		return column.String, true
	}
	return common, !hasLiteral || common.IsText() || common == column.Timestamp
}

func (c *Call) mismatch(args []*Term) error {
	first := args[max(0, slices.IndexFunc(args, func(t *Term) bool { return t.Type != untyped }))]
	other := args[len(args)-1]
	for _, arg := range args {
		if _, ok := commonType([]*Term{first, arg}); !ok {
			other = arg
		}
	}
	return fmt.Errorf("%s cannot combine %s with %s: convert one with double, long, string or timestamp",
		c.Name, first.typeName(), other.typeName())
}
