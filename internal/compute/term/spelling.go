package term

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir/weir/column"
)

// maxSpelling is the length past which a spelling is replaced by its digest. Terms
// share their parts, so written out in full they could be of any length.
const maxSpelling = 256

// Spelling returns the term's canonical spelling, by which checkpoints know it: each
// operator as a function, each metric's name replaced by its definition, and constants
// folded. It must stay the same in every release.
func (t *Term) Spelling() string {
	if t.spelling != "" {
		return t.spelling
	}
	switch {
	case t.isNull():
		t.spelling = "nil"
	case t.kind == constant && t.Type.IsText():
		t.spelling = strconv.Quote(t.value.Text(0))
	case t.kind == constant:
		t.spelling = t.value.Text(0)
		if t.Type == column.Double && strings.Trim(t.spelling, "-0123456789") == "" {
			t.spelling += ".0" // n + 1 and n + 1.0 have different types
		}
	case t.kind == inputColumn || t.kind == groupColumn:
		t.spelling = t.Name
		if !IsIdentifier(t.Name) {
			t.spelling = fmt.Sprintf("col(%q)", t.Name)
		}
	default:
		t.spelling = Spell(t.Name, t.Args...)
	}
	return t.spelling
}

// Spell returns the spelling of a call.
func Spell(function string, args ...*Term) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		parts[i] = arg.Spelling()
	}
	spelling := function + "(" + strings.Join(parts, ", ") + ")"
	if len(spelling) > maxSpelling {
		return fmt.Sprintf("%s(#%.16x)", function, sha256.Sum256([]byte(spelling)))
	}
	return spelling
}

// spellAs names a new operation or engine call by what was written, since its Args may
// have lost the constants.
func (t *Term) spellAs(function string, args []*Term) {
	if t != nil && t.spelling == "" && (t.kind == operation || t.kind == engineCall) {
		t.spelling = Spell(function, args...)
	}
}

// Written returns a condition as it was written, without the part that takes null for false.
func (t *Term) Written() *Term {
	if t.kind == operation && t.Name == "is true" {
		return t.Args[0]
	}
	return t
}
