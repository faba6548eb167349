package term

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	exprbuiltin "github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// The limits on one expression.
const (
	maxLength = 64 << 10 // bytes
	maxDepth  = 1000
)

var (
	identifier = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)
	firstToken = regexp.MustCompile(`^(\w+|=+|.)`)

	quotedOrComment = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|/\*(?s:.*?)\*/|//.*`)
)

const divHint = "to divide and round down, write div(a, b)"

// IsIdentifier reports whether name has the form of a name in an expression.
func IsIdentifier(name string) bool { return identifier.MatchString(name) }

// parserConfig overrides the parser's own functions, which makes count() and sum(x) plain calls.
var parserConfig = sync.OnceValue(func() *conf.Config {
	config := &conf.Config{Functions: conf.FunctionsTable{}, DisableIfOperator: true}
	for _, f := range exprbuiltin.Builtins {
		config.Functions[f.Name] = f
	}
	return config
})

func (g *Graph) parse(source string) (ast.Node, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(source) > maxLength {
		return nil, fmt.Errorf("the expression is %d bytes long; the limit is %d", len(source), maxLength)
	}
	tree, err := parser.ParseWithConfig(source, parserConfig())
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, g.syntaxError(source, syntax)
	} else if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

// lineComments returns where each comment that starts with // starts and ends.
func lineComments(source string) [][]int {
	return slices.DeleteFunc(quotedOrComment.FindAllStringIndex(source, -1), func(at []int) bool {
		return !strings.HasPrefix(source[at[0]:], "//")
	})
}

// checkComments refuses a comment that is likely to be another language's division.
func (g *Graph) checkComments(source string) error {
	if len(source) > maxLength {
		return nil
	}
	for _, at := range lineComments(source) {
		if strings.TrimSpace(source[:at[0]]) == "" { // there is nothing to divide
			continue
		}
		if _, err := g.compile(source[at[0]+len("//") : at[1]]); err == nil {
			return placed(errors.New("// starts a comment, but an expression follows it: "+divHint), source, utf8.RuneCountInString(source[:at[0]]))
		}
	}
	return nil
}

func (g *Graph) syntaxError(source string, syntax *file.Error) error {
	message, runes := syntax.Message, []rune(source)
	at := min(max(syntax.From, 0), len(runes))
	token := firstToken.FindString(string(runes[at:]))
	switch {
	case message == "unexpected token EOF":
		message = "the expression ends too soon"
		if len(lineComments(source)) > 0 {
			message += " (// starts a comment: " + divHint + ")"
		}
	case strings.HasSuffix(string(runes[:at]), "count(") && token == "*":
		message = `unexpected "*" (write count())`
	case strings.HasPrefix(message, "unexpected token"):
		message = fmt.Sprintf("unexpected %q%s", token, syntaxHint(token))
	}
	return placed(fmt.Errorf("%s%s", message, g.awkwardNameHint(source)), source, at)
}

// syntaxHint helps with what people bring from SQL and Python.
func syntaxHint(token string) string {
	switch lower := strings.ToLower(token); lower {
	case "=", "===":
		return " (compare with ==)"
	case "&":
		return " (write and)"
	case "is":
		return " (write isNull(x), x == nil or x != nil)"
	case "like":
		return " (use contains, startsWith, endsWith or matches)"
	case "between":
		return " (write low <= x <= high)"
	case "as":
		return " (to name it, write name = expression)"
	case ",":
		return " (a list goes in square brackets)"
	case "contains", "startswith", "endswith", "matches":
		return ` (write x contains "a", x startsWith "a", x endsWith "a" or x matches "a")`
	case "and", "or", "not", "in":
		if token != lower {
			return fmt.Sprintf(" (write %s)", lower)
		}
	}
	return ""
}

// awkwardNameHint notices a column that the source names without the col that it needs.
func (g *Graph) awkwardNameHint(source string) string {
	for _, t := range g.columns {
		if !IsIdentifier(t.Name) && strings.Contains(source, t.Name) && !strings.Contains(source, `"`+t.Name+`"`) {
			return fmt.Sprintf(" (for the column %q, write col(%[1]q))", t.Name)
		}
	}
	return ""
}

// placed adds to err the place in the source, counted in characters from 0.
func placed(err error, source string, at int) error {
	return fmt.Errorf("%w, at character %d of %s", err, at+1, excerpt(source, at))
}

// excerpt quotes the source on one line, cut down to the part around a place.
func excerpt(source string, at int) string {
	const reach = 60
	runes := []rune(source)
	from, to := max(at-reach, 0), min(at+reach, len(runes))
	text := strings.NewReplacer("\n", " ", "\r", " ", "\t", " ").Replace(string(runes[from:to]))
	if from > 0 {
		text = "..." + text
	}
	if to < len(runes) {
		text += "..."
	}
	return "`" + text + "`"
}
