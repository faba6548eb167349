// Package suggest words the error for a name that does not exist.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxListed     = 12
	maxNameLength = 128 // longer names are not compared: the distance is quadratic
)

// MissingError says that there is no thing of a kind, such as "column", by a name.
type MissingError struct{ Kind, Name, hint string }

func (e *MissingError) Error() string { return fmt.Sprintf("no %s %q%s", e.Kind, e.Name, e.hint) }

// Missing returns an error such as `no column "prise" (did you mean "price"?)`.
// If no known name is near, it lists them.
func Missing(kind, name string, known []string) error {
	return &MissingError{kind, name, Hint(name, known)}
}

// Hint returns the parenthesis of Missing with a space before it, or "".
func Hint(name string, known []string) string { return hint(name, known, maxListed) }

// FullHint is Hint for names that weir fixes, which it lists however many they are.
func FullHint(name string, known []string) string { return hint(name, known, len(known)) }

func hint(name string, known []string, most int) string {
	if near, ok := Nearest(name, known); ok {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	var listed []string
	for _, k := range known {
		if !slices.Contains(listed, k) {
			listed = append(listed, k)
		}
		if len(listed) > most {
			return ""
		}
	}
	if len(listed) == 0 {
		return ""
	}
	return " (there are: " + strings.Join(listed, ", ") + ")"
}

// Nearest returns the known name that name is most likely a slip for.
func Nearest(name string, known []string) (string, bool) {
	if len(name) > maxNameLength {
		return "", false
	}
	best, limit := "", min(len(name)/3+1, len(name)-1, 3)
	for _, k := range known {
		if len(k) > maxNameLength {
			continue
		}
		a, b := strings.ToLower(name), strings.ToLower(k)
		d := distance(a, b)
		// Half of a short word is another word, unless it is only shorter or longer.
		unlike := 2*d >= max(len(a), len(b)) && d > 1 && !strings.Contains(a, b) && !strings.Contains(b, a)
		if d <= limit && !unlike {
			best, limit = k, d-1
		}
	}
	return best, best != ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := old[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
