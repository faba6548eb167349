package term

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/tuning"
)

func regexpExtract(c *Call) (*Term, error) {
	if err := c.Arity(2, 3, "x, pattern[, group]"); err != nil {
		return nil, err
	}
	if err := c.Want(0, column.String, column.Symbol); err != nil {
		return nil, err
	}
	pattern, err := c.Text(1)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, c.Errorf(1, "%w", err)
	}
	var group int64
	if len(c.Args) == 3 {
		if group, err = c.Integer(2, 0, int64(re.NumSubexp())); err != nil {
			return nil, err
		}
	}
	required := findRequired(pattern)
	return textPart(c, func(text string) (string, bool) {
		text, possible := required.skip(text)
		if !possible {
			return "", false
		}
		at := re.FindStringSubmatchIndex(text)
		if at == nil || at[2*group] < 0 {
			return "", false
		}
		return text[at[2*group]:at[2*group+1]], true
	})
}

// required is a literal that every match of a pattern holds, after at most so many characters.
// Looking for it is many times faster than trying the pattern at each position.
type required struct {
	literal string // empty if there is none
	after   int
}

func findRequired(pattern string) (r required) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || re.Op != syntax.OpConcat || !tuning.FastPaths() {
		return r
	}
	for _, part := range re.Sub {
		// A pattern's U+FFFD also matches bytes that are not UTF-8.
		if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && !slices.Contains(part.Rune, utf8.RuneError) {
			return required{string(part.Rune), r.after}
		}
		length, bounded := longestMatch(part)
		if !bounded {
			break
		}
		r.after += length
	}
	return required{}
}

// longestMatch returns the most characters that a pattern matches.
func longestMatch(re *syntax.Regexp) (length int, bounded bool) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return 0, false
	case syntax.OpLiteral:
		return len(re.Rune), true
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, true
	}
	for _, part := range re.Sub { // their sum also bounds alternatives
		n, bounded := longestMatch(part)
		if !bounded {
			return 0, false
		}
		length += n
	}
	return length, true
}

// skip drops the start of a text, where no match can begin. It keeps one character more than a
// match can have before the literal, so that ^ and \b see what they would in the whole.
func (r required) skip(text string) (rest string, possible bool) {
	at := strings.Index(text, r.literal)
	if at < 0 {
		return "", false
	}
	for range r.after + 1 {
		_, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
	}
	return text[at:], true
}
