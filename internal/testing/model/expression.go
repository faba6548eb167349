package model

import (
	"cmp"
	"math"
	"math/big"
	"strings"
)

// Operate returns the value of one operator or function of the expression
// language. Where LONG meets DOUBLE, the caller has converted the LONG.
func Operate(name string, args ...any) any {
	x, y := args[0], args[len(args)-1]
	switch name {
	case "isNull":
		return x == nil
	case "?:":
		if x == true {
			return args[1]
		}
		return y
	case "??":
		return cmp.Or(x, y)
	case "and":
		if x == false || y == false {
			return false
		}
	case "or":
		if x == true || y == true {
			return true
		}
	}
	if x == nil || y == nil {
		return nil
	}
	switch x := x.(type) {
	case bool:
		return map[string]any{"and": true, "or": false, "not": !x, "==": x == y, "!=": x != y}[name]
	case string:
		return operateOnText(name, x, y.(string))
	case int64:
		return operateOnLongs(name, x, y.(int64))
	}
	return operateOnDoubles(name, x.(float64), y.(float64))
}

func relate[T cmp.Ordered](name string, x, y T) any {
	return map[string]any{"==": x == y, "!=": x != y, "<": x < y, "<=": x <= y, ">": x > y, ">=": x >= y}[name]
}

func operateOnText(name, x, y string) any {
	return cmp.Or(relate(name, x, y), map[string]any{
		"+": x + y, "upper": strings.ToUpper(x), "len": int64(len([]rune(x))), "symbol": x,
		"contains": strings.Contains(x, y), "startsWith": strings.HasPrefix(x, y), "endsWith": strings.HasSuffix(x, y),
	}[name])
}

func operateOnLongs(name string, x, y int64) any {
	a, b := big.NewInt(x), big.NewInt(y)
	switch name {
	case "+":
		a.Add(a, b)
	case "-":
		a.Sub(a, b)
	case "*":
		a.Mul(a, b)
	case "%":
		if y == 0 {
			return nil
		}
		a.Rem(a, b)
	case "abs":
		a.Abs(a)
	case "/", "double":
		return operateOnDoubles(name, float64(x), float64(y))
	default:
		return relate(name, x, y)
	}
	if !a.IsInt64() {
		return nil
	}
	return a.Int64()
}

func operateOnDoubles(name string, x, y float64) any {
	switch {
	case (name == "/" || name == "%") && y == 0, name == "long" && (math.IsNaN(x) || x < -0x1p63 || x >= 0x1p63):
		return nil
	case name == "long":
		return int64(x)
	}
	return cmp.Or(relate(name, x, y), map[string]any{
		"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": math.Mod(x, y), "double": x,
		"abs": math.Abs(x), "sqrt": math.Sqrt(x), "floor": math.Floor(x), "round": math.Round(x),
	}[name])
}
