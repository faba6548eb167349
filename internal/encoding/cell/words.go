package cell

import (
	"errors"
	"strings"
)

var errNotBool = errors.New("is not true or false")

// IsNull reports whether a trimmed cell means "no value" in a column that is
// not text.
func IsNull(b []byte) bool {
	return len(b) == 0 || !isDigit(b[0]) && isWord(b, "na", "n/a", "null", "none", "nat", "#n/a", "<na>", `\n`)
}

// IsNaN reports whether a trimmed cell is NaN, which programs that have no null
// write in its place.
func IsNaN(b []byte) bool { return isWord(b, "nan") }

// Bool reads a trimmed cell as a BOOL.
func Bool(b []byte) (bool, error) {
	switch {
	case isWord(b, "true", "t", "yes", "y", "1"):
		return true, nil
	case isWord(b, "false", "f", "no", "n", "0"):
		return false, nil
	}
	return false, errNotBool
}

// isWord reports whether b is one of words, in any letter case.
func isWord(b []byte, words ...string) bool {
	for _, word := range words {
		if len(b) == len(word) && strings.EqualFold(string(b), word) {
			return true
		}
	}
	return false
}
