// Package colname finds declared columns among the names that a file gives.
package colname

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/suggest"
)

// Fold drops the differences that people do not see in a name: letter case,
// the form of accents, and spaces or underscores between and around its words.
func Fold(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '\ufeff' || unicode.IsSpace(r) })
	return strings.ToLower(norm.NFC.String(strings.Join(words, " ")))
}

// Bind returns the position in names of each wanted name. An exact match comes
// before a folded one. A name that is missing, or matches twice, is an error.
func Bind(wanted, names []string) ([]int, error) {
	isWanted := make(map[string]bool, len(wanted))
	for _, name := range wanted {
		isWanted[name] = true
	}
	exact, folded := map[string][]int{}, map[string][]int{}
	for i, name := range names {
		if isWanted[name] {
			exact[name] = append(exact[name], i)
		} else {
			folded[Fold(name)] = append(folded[Fold(name)], i)
		}
	}
	positions := make([]int, len(wanted))
	for i, name := range wanted {
		found := exact[name]
		if len(found) == 0 {
			found = folded[Fold(name)]
			delete(folded, Fold(name))
		}
		switch len(found) {
		case 0:
			return nil, suggest.Missing("column", name, others(names, isWanted))
		case 1:
			positions[i] = found[0]
		default:
			return nil, fmt.Errorf("columns %d and %d could both be %q; rename one of them", found[0]+1, found[1]+1, name)
		}
	}
	return positions, nil
}

// others returns the names that no declared column has taken.
func others(names []string, taken map[string]bool) []string {
	var free []string
	for _, name := range names {
		if !taken[name] && name != "" {
			free = append(free, name)
		}
	}
	return free
}

// Distinct returns names in which a blank one is "column3" and a repeated one
// "price_2".
func Distinct(names []string) []string {
	out, taken := make([]string, len(names)), make(map[string]bool, len(names))
	for i, name := range names {
		if !taken[name] {
			out[i], taken[name] = name, true
		}
	}
	lastSuffix := map[string]int{}
	for i, base := range names {
		if out[i] != "" {
			continue
		}
		if base == "" {
			base = fmt.Sprintf("column%d", i+1)
		}
		for out[i] = base; taken[out[i]]; {
			lastSuffix[base] = max(lastSuffix[base], 1) + 1
			out[i] = fmt.Sprintf("%s_%d", base, lastSuffix[base])
		}
		taken[out[i]] = true
	}
	return out
}
