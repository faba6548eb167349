package textscan

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/weir/weir/internal/encoding/cell"
)

const maxDepth = 10_000

var (
	errOpenString = errors.New("invalid JSON: a string is not closed on its line")
	errTooDeep    = errors.New("invalid JSON: exceeded max depth")
)

// Member is a member of an object, or an element of an array, which has no key.
type Member struct {
	Key []byte
	Cell
	Start, End int // of the value, in what was scanned
}

// JSON splits a value into its members, and checks but does not split theirs. It
// takes NaN and Infinity as numbers, since common encoders write them.
type JSON struct {
	// Members holds those of the last value, until the next Scan or a change to its
	// bytes. After an error, it holds those before the fault.
	Members []Member
}

// Scan reads the value at the front of b, and returns its length.
func (s *JSON) Scan(b []byte) (n int, err error) {
	s.Members = s.Members[:0]
	if len(b) > 0 && (b[0] == '{' || b[0] == '[') {
		return s.container(b, 0, 0)
	}
	return s.value(b, 0, 1, &Cell{})
}

// Value sets c from the value at the front of b, and returns its length.
func Value(b []byte, c *Cell) (n int, err error) {
	return (*JSON)(nil).value(b, 0, 0, c) // which keeps no members
}

// container reads the object or array that starts at b[i], and returns where it ends.
// Only at depth 0 are the members kept.
func (s *JSON) container(b []byte, i, depth int) (_ int, err error) {
	if depth == maxDepth {
		return 0, errTooDeep
	}
	closer := b[i] + '}' - '{'
	i = skipJSONSpaces(b, i+1)
	if i < len(b) && b[i] == closer {
		return i + 1, nil
	}
	var skipped Member
	for {
		m := &skipped
		if depth == 0 {
			if len(s.Members) == MaxCells {
				return 0, ErrTooWide
			}
			s.Members = append(s.Members, Member{Cell: Cell{Kind: Null}})
			m = &s.Members[len(s.Members)-1]
		}
		if closer == '}' {
			if i == len(b) || b[i] != '"' {
				return 0, Unexpected(b[i:], "a key in double quotes")
			}
			if m.Key, i, err = scanString(b, i, depth == 0); err != nil {
				return 0, err
			}
			i = skipJSONSpaces(b, i)
			if i == len(b) || b[i] != ':' {
				return 0, Unexpected(b[i:], "a colon")
			}
			i = skipJSONSpaces(b, i+1)
		}
		m.Start = i
		if i, err = s.value(b, i, depth, &m.Cell); err != nil {
			return 0, err
		}
		m.End = i
		i = skipJSONSpaces(b, i)
		switch {
		case i < len(b) && b[i] == ',':
			i = skipJSONSpaces(b, i+1)
		case i < len(b) && b[i] == closer:
			return i + 1, nil
		default:
			return 0, Unexpected(b[i:], "a comma or "+string(closer))
		}
	}
}

// value sets c from the value that starts at b[i], and returns where that ends.
func (s *JSON) value(b []byte, i, depth int, c *Cell) (end int, err error) {
	switch {
	case i == len(b):
		return 0, ErrIncomplete
	case b[i] == '"':
		c.Kind = Quoted
		c.Text, end, err = scanString(b, i, depth == 0)
		return end, err
	case b[i] == '{' || b[i] == '[':
		end, err = s.container(b, i, depth+1)
		if err != nil {
			*c = Cell{b[i:], Open}
			return 0, err
		}
		*c = Cell{b[i:end], Nested}
		return end, nil
	}
	number := i + cell.NumberLen(b[i:])
	for end = number; end < len(b) && b[end] > ' ' && b[end] != ',' && b[end]|0x20 != '}'; {
		end++
	}
	if end == len(b) {
		return 0, ErrIncomplete
	}
	*c = Cell{b[i:end], Bare}
	if end == number && end > i {
		return end, nil
	}
	switch string(c.Text) {
	case "null":
		*c = Cell{nil, Null}
	case "true", "false", "NaN", "Infinity", "-Infinity":
	default:
		return 0, fmt.Errorf("invalid JSON: want a value, found %.40q", c.Text)
	}
	return end, nil
}

// scanString returns the text of the string whose quote is b[start], and where it ends.
func scanString(b []byte, start int, unescape bool) (text []byte, end int, err error) {
	escaped := false
	for i := start + 1; i < len(b); i++ {
		for ; i+8 < len(b); i += 8 {
			word := binary.LittleEndian.Uint64(b[i:])
			if hits := bytesEqual(word, '"') | bytesEqual(word, '\\') | bytesBelow(word, '\r'+1); hits != 0 {
				i += bits.TrailingZeros64(hits) / 8
				break
			}
		}
		switch b[i] {
		case '"':
			if escaped && unescape {
				text, err = unescaped(b[start : i+1])
				return text, i + 1, err
			}
			return b[start+1 : i], i + 1, nil
		case '\\':
			i, escaped = i+1, true
		case '\n', '\r':
			return nil, 0, errOpenString
		}
	}
	return nil, 0, ErrIncomplete
}

// unescaped leaves bytes that are not UTF-8 for the caller to refuse; Unmarshal would replace them.
func unescaped(quoted []byte) ([]byte, error) {
	if !utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return []byte(text), nil
}

// Unexpected returns the error for b, which should start with something else.
func Unexpected(b []byte, want string) error {
	if len(b) == 0 {
		return ErrIncomplete
	}
	found, _ := utf8.DecodeRune(b)
	return fmt.Errorf("invalid JSON: want %s, found %q", want, found)
}

// JSONSpaces returns the length of the white space at the front of b.
func JSONSpaces(b []byte) int { return skipJSONSpaces(b, 0) }

func skipJSONSpaces(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\r' || b[i] == '\t') {
		i++
	}
	return i
}
