package textscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weir/weir/internal/encoding/cell"
)

var errCutShort = errors.New("invalid JSON: the object is cut short")

// JSON scans flat objects. It takes NaN and Infinity as numbers, since common
// encoders write them.
type JSON struct {
	// Keys and Cells hold the last object, until the next Scan or a change to its bytes.
	Keys  [][]byte
	Cells []Cell

	text []byte
	at   int
}

// Scan reads the object at the front of b and returns its length. With a
// malformed object, that reaches the end of its first line.
func (s *JSON) Scan(b []byte, atEOF bool) (n int, err error) {
	s.Keys, s.Cells, s.text, s.at = s.Keys[:0], s.Cells[:0], b, 0
	switch err = s.object(); {
	case err == nil:
		return s.at, nil
	case errors.Is(err, ErrTooWide):
		return 0, err
	case errors.Is(err, ErrIncomplete) && atEOF:
		err = errCutShort
	}
	return malformed(b, 0, atEOF, err)
}

func (s *JSON) object() error {
	if err := s.expect('{', "an object, starting with {"); err != nil {
		return err
	}
	if s.take('}') {
		return nil
	}
	for len(s.Cells) < MaxCells {
		if err := s.expect('"', "a key in double quotes"); err != nil {
			return err
		}
		key, err := s.string()
		if err != nil {
			return err
		}
		if err := s.expect(':', "a colon"); err != nil {
			return err
		}
		value, err := s.value()
		if err != nil {
			return err
		}
		s.Keys, s.Cells = append(s.Keys, key), append(s.Cells, value)
		if s.take('}') {
			return nil
		}
		if err := s.expect(',', "a comma or }"); err != nil {
			return err
		}
	}
	return ErrTooWide
}

func (s *JSON) value() (Cell, error) {
	if s.take('"') {
		text, err := s.string()
		return Cell{text, Quoted}, err
	}
	start := s.at
	if s.take('{') || s.take('[') {
		return s.nested(start)
	}
	for s.at < len(s.text) && s.text[s.at] > ' ' && s.text[s.at] != ',' && s.text[s.at] != '}' {
		s.at++
	}
	if s.at == len(s.text) {
		return Cell{}, ErrIncomplete
	}
	token := s.text[start:s.at]
	if _, n := cell.ScanFloat(token, '.'); n == len(token) && n > 0 {
		return Cell{token, Bare}, nil
	}
	switch string(token) {
	case "null":
		return Cell{nil, Null}, nil
	case "true", "false", "NaN", "Infinity", "-Infinity":
	default:
		if !json.Valid(token) {
			return Cell{}, fmt.Errorf("invalid JSON: want a value, found %.40q", token)
		}
	}
	return Cell{token, Bare}, nil
}

// string reads up to and including the closing quote.
func (s *JSON) string() ([]byte, error) {
	start, escaped := s.at, false
	for i := start; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i, escaped = i+1, true
		case '\n', '\r':
			return nil, errors.New("invalid JSON: a string is not closed on its line")
		case '"':
			s.at = i + 1
			// Bytes that are not UTF-8 are left for the caller to refuse; Unmarshal would replace them.
			if raw := s.text[start:i]; !escaped || !utf8.Valid(raw) {
				return raw, nil
			}
			var text string
			if err := json.Unmarshal(s.text[start-1:s.at], &text); err != nil {
				return nil, fmt.Errorf("invalid JSON: %w", err)
			}
			return []byte(text), nil
		}
	}
	return nil, ErrIncomplete
}

// nested reads the object or array that starts at start, with the standard
// decoder, which stops at the first fault and limits the depth.
func (s *JSON) nested(start int) (Cell, error) {
	var raw json.RawMessage
	var syntax *json.SyntaxError
	if err := json.NewDecoder(bytes.NewReader(s.text[start:])).Decode(&raw); errors.As(err, &syntax) {
		return Cell{}, fmt.Errorf("invalid JSON: %w", err)
	} else if err != nil {
		return Cell{}, ErrIncomplete
	}
	s.at = start + len(raw)
	return Cell{s.text[start:s.at], Nested}, nil
}

// take skips spaces, and then c if it is next.
func (s *JSON) take(c byte) bool {
	s.at += JSONSpaces(s.text[s.at:])
	if s.at == len(s.text) || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *JSON) expect(c byte, what string) error {
	if s.take(c) {
		return nil
	}
	if s.at == len(s.text) {
		return ErrIncomplete
	}
	found, _ := utf8.DecodeRune(s.text[s.at:])
	return fmt.Errorf("invalid JSON: want %s, found %q", what, found)
}

// JSONSpaces returns the length of the white space at the front of b.
func JSONSpaces(b []byte) int {
	n := 0
	for n < len(b) && (b[n] == ' ' || b[n] == '\n' || b[n] == '\r' || b[n] == '\t') {
		n++
	}
	return n
}
