package expr

import (
	"strings"

	"github.com/weir/weir/internal/compute/term"
)

// Named is an expression and the name of the column that it computes.
type Named struct {
	Name, Expr string
}

// List reads definitions of the form "name = expression". A column's name alone
// is short for "name = name". Any other entry gets no Name, which is reported
// when the config that holds it is built.
func List(definitions ...string) []Named {
	list := make([]Named, len(definitions))
	for i, definition := range definitions {
		list[i] = parseNamed(strings.TrimSpace(definition))
	}
	return list
}

func parseNamed(definition string) Named {
	if term.IsIdentifier(definition) {
		return Named{Name: definition, Expr: definition}
	}
	name, source, found := strings.Cut(definition, "=")
	comparison := strings.HasPrefix(source, "=") || strings.TrimRight(name, "<>!") != name
	if !found || comparison || strings.ContainsAny(name, "\"'`") {
		return Named{Expr: definition}
	}
	return Named{Name: strings.TrimSpace(name), Expr: strings.TrimSpace(source)}
}
