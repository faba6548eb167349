package term

import (
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
)

// A builtin checks a call and returns its term.
type builtin func(c *Call) (*Term, error)

// builtins returns every operator and function of the language.
func builtins() map[string]builtin {
	return map[string]builtin{
		"+":  plus,
		"-":  minus,
		"*":  arithmetic(doubles(simd.Multiply), multiplyLongs),
		"/":  arithmetic(division(divideDoubles), nil),
		"%":  arithmetic(division(remainderDoubles), remainderLongs),
		"**": alias("pow"),
		"^":  alias("pow"),

		"==": comparison(simd.Equal),
		"!=": comparison(simd.NotEqual),
		"<":  comparison(simd.Less),
		"<=": comparison(simd.LessOrEqual),
		">":  comparison(simd.Greater),
		">=": comparison(simd.GreaterOrEqual),
		"in": in,

		"and":     connective(false),
		"or":      connective(true),
		"not":     not,
		"&&":      alias("and"),
		"||":      alias("or"),
		"!":       alias("not"),
		"?:":      conditional,
		"??":      coalesce,
		"isNull":  isNull,
		"is true": isTrue,

		"abs":      abs,
		"sign":     sign,
		"div":      div,
		"sqrt":     vectorFunction(simd.Sqrt),
		"log":      vectorFunction(simd.Logs),
		"exp":      vectorFunction(simd.Exps),
		"pow":      power,
		"floor":    rounding(math.Floor),
		"ceil":     rounding(math.Ceil),
		"round":    round,
		"least":    extreme("<"),
		"greatest": extreme(">"),
		"isNaN":    isNaN,

		"contains":   textTest(strings.Contains),
		"startsWith": textTest(strings.HasPrefix),
		"endsWith":   textTest(strings.HasSuffix),
		"hasTag":     textTest(hasTag),
		"matches":    matches,
		"len":        length,
		"lower":      textFunction(mapRunes(unicode.ToLower)),
		"upper":      textFunction(mapRunes(unicode.ToUpper)),
		"trim":       textFunction(appendTrimmed),
		"substring":  substring,
		"concat":     concat,

		"splitPart":     splitPart,
		"regexpExtract": regexpExtract,
		"occurrences":   occurrences,
		"formatTime":    formatTime,

		"year":       timePart(time.Time.Year),
		"month":      timePart(func(t time.Time) int { return int(t.Month()) }),
		"day":        timePart(time.Time.Day),
		"hour":       timePart(time.Time.Hour),
		"minute":     timePart(time.Time.Minute),
		"second":     timePart(time.Time.Second),
		"nanosecond": timePart(time.Time.Nanosecond),
		"weekday":    timePart(isoWeekday),
		"week":       timePart(isoWeek),
		"yearDay":    timePart(time.Time.YearDay),
		"timeOfDay":  timeOfDay,
		"truncate":   truncateTime,
		"duration":   durationLiteral,

		"double":    cast(column.Double, toDouble),
		"long":      cast(column.Long, toLong),
		"bool":      cast(column.Bool, toBool),
		"string":    cast(column.String, toText),
		"symbol":    cast(column.Symbol, toText),
		"timestamp": timestamp,
	}
}

func alias(name string) builtin {
	return func(c *Call) (*Term, error) { return c.Apply(name, c.Args...) }
}
