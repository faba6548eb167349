// Package textscan splits CSV and JSON text into rows and cells, without
// copying and without knowing what the cells mean.
package textscan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/weir/weir/table"
)

// MaxCells is the most cells, or JSON members, in one row.
const MaxCells = table.MaxColumns

var (
	// ErrIncomplete means that the row goes on past the bytes given.
	ErrIncomplete = errors.New("incomplete row")
	// ErrTooWide means that the row has more than MaxCells cells.
	ErrTooWide = fmt.Errorf("the row has more than %d columns, which is the limit", MaxCells)

	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New(`a quoted cell has text after its closing quote; a quote inside it is written ""`)
)

// Kind says how a cell was written.
type Kind uint8

// The kinds of cell.
const (
	Bare   Kind = iota // CSV without quotes; a JSON number, true or false
	Quoted             // CSV in quotes; a JSON string
	Null               // JSON only
	Nested             // a JSON object or array
	Open               // the start of one, which goes on past the bytes given
)

// Cell is the text of one cell, without its quotes and escapes.
type Cell struct {
	Text []byte
	Kind Kind
}

// Dialect is how a CSV file is written.
type Dialect struct {
	Delimiter byte
	Runs      bool   // any run of spaces and tabs is one delimiter, which is then a space
	NoQuotes  bool   // a quote is text like any other
	Comment   string // starts a line that has no cells
}

// IsComment reports whether the line at the front of b is a comment.
func (d *Dialect) IsComment(b []byte) bool {
	return d.Comment != "" && bytes.HasPrefix(b[d.skipSpaces(b, 0):], []byte(d.Comment))
}

// CSV scans rows as RFC 4180 has them. As well, a lone CR or LF ends a row,
// spaces around a cell are dropped unless they are in its quotes, and a quote in
// the middle of an unquoted cell is text.
type CSV struct {
	Dialect
	// Cells holds the last row, until the next Scan or a change to its bytes.
	Cells []Cell

	unescaped []byte
}

// Scan reads the row at the front of b, and returns its length with its line
// end. With a malformed row, that reaches the end of the line on which the
// fault began, so that one stray quote costs one row.
func (s *CSV) Scan(b []byte, atEOF bool) (n int, err error) {
	s.Cells, s.unescaped = s.Cells[:0], s.unescaped[:0]
	if s.IsComment(b) {
		return LineEnd(b, 0, atEOF)
	}
	for i := 0; ; i++ {
		if len(s.Cells) == MaxCells {
			return 0, ErrTooWide
		}
		start := s.skipSpaces(b, i)
		if start < len(b) && b[start] == '"' && !s.NoQuotes {
			if i, err = s.quoted(b, start+1, atEOF); err != nil {
				return Malformed(b, start, atEOF, err)
			}
		} else {
			for i = start; i < len(b) && !s.endsCell(b[i]); {
				i++
			}
			s.Cells = append(s.Cells, Cell{Trim(b[start:i]), Bare})
		}
		if s.Runs {
			i = s.skipSpaces(b, i)
		}
		if i == len(b) || b[i] == '\n' || b[i] == '\r' {
			return LineEnd(b, i, atEOF)
		}
		if s.Runs {
			i-- // the next cell starts here
		}
	}
}

// quoted reads a cell whose text starts at b[start], and returns where it ends.
func (s *CSV) quoted(b []byte, start int, atEOF bool) (int, error) {
	end, escaped := start, false
	for {
		quote := bytes.IndexByte(b[end:], '"')
		if quote < 0 && atEOF {
			return 0, errOpenQuote
		} else if quote < 0 {
			return 0, ErrIncomplete
		}
		if end += quote; end+1 == len(b) || b[end+1] != '"' {
			break
		}
		end, escaped = end+2, true
	}
	next := s.skipSpaces(b, end+1)
	if next < len(b) && !s.endsCell(b[next]) && (!s.Runs || next == end+1) {
		return 0, errAfterQuote
	}
	text := b[start:end]
	if escaped {
		from := len(s.unescaped)
		for i := 0; i < len(text); i++ {
			s.unescaped = append(s.unescaped, text[i])
			if text[i] == '"' {
				i++
			}
		}
		text = s.unescaped[from:]
	}
	s.Cells = append(s.Cells, Cell{text, Quoted})
	return next, nil
}

func (s *CSV) endsCell(c byte) bool {
	return c == s.Delimiter || c <= '\r' && (c == '\n' || c == '\r' || c == '\t' && s.Runs)
}

func (d *Dialect) skipSpaces(b []byte, i int) int {
	for i < len(b) && (b[i] == ' ' || b[i] == '\t') && (b[i] != d.Delimiter || d.Runs) {
		i++
	}
	return i
}

// Blank reports whether the last row has nothing but delimiters and spaces.
func (s *CSV) Blank() bool {
	for _, c := range s.Cells {
		if len(c.Text) > 0 || c.Kind == Quoted {
			return false
		}
	}
	return true
}

// Malformed returns fault, with the end of the line that b[at] is on.
func Malformed(b []byte, at int, atEOF bool, fault error) (int, error) {
	if errors.Is(fault, ErrIncomplete) {
		return 0, fault
	}
	n, err := LineEnd(b, at, atEOF)
	if err != nil {
		return 0, err
	}
	return n, fault
}

// LineEnd returns the index after the line that b[at] is on. A CR that is the
// last byte ends its line at once; the caller must allow for an LF to follow.
func LineEnd(b []byte, at int, atEOF bool) (int, error) {
	switch i, _ := Find(b, at, '\n'); {
	case i+1 < len(b) && b[i] == '\r' && b[i+1] == '\n':
		return i + 2, nil
	case i < len(b):
		return i + 1, nil
	case !atEOF:
		return 0, ErrIncomplete
	}
	return len(b), nil
}

// CountLines returns the number of line ends in b.
func CountLines(b []byte) int {
	n := bytes.Count(b, []byte("\n"))
	if bytes.IndexByte(b, '\r') >= 0 {
		n += bytes.Count(b, []byte("\r")) - bytes.Count(b, []byte("\r\n"))
	}
	return n
}

// Trim drops the spaces around b, no-break spaces among them.
func Trim(b []byte) []byte { return bytes.TrimSpace(b) }

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// bytesEqual sets the top bit of the first byte of word that is c, and of none before it.
func bytesEqual(word uint64, c byte) uint64 { return bytesBelow(word^(lowBits*uint64(c)), 1) }

// bytesBelow is bytesEqual for a byte that is less than c.
func bytesBelow(word uint64, c byte) uint64 { return (word - lowBits*uint64(c)) &^ word & highBits }

// Find returns the index of the first byte from b[i] on that is c or a line end, or
// else len(b), and whether all before it are ASCII.
func Find(b []byte, i int, c byte) (at int, ascii bool) {
	var seen uint64
	for ; len(b)-i >= 8; i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		if hits := bytesEqual(word, c) | bytesBelow(word, '\r'+1); hits != 0 {
			seen |= word & (hits&-hits - 1)
			i += bits.TrailingZeros64(hits) / 8
			break
		}
		seen |= word
	}
	for ; i < len(b) && b[i] != c && b[i] != '\n' && b[i] != '\r'; i++ {
		seen |= uint64(b[i])
	}
	return i, seen&highBits == 0
}

// FindInWord returns the index of the first byte of word that is c or at most a carriage return, or else 8.
func FindInWord(word uint64, c byte) int {
	return bits.TrailingZeros64(bytesEqual(word, c)|bytesBelow(word, '\r'+1)) / 8
}

// SkipCells returns the index after n more delimiters from b[i] on. It returns -1 if a
// quote, a line end or another control character comes first, or they are near the end of b.
func SkipCells(b []byte, i int, delimiter byte, n int) int {
	const low7 = ^uint64(highBits)
	for ; len(b)-i >= 8; i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		differs := word ^ lowBits*uint64(delimiter)
		found := ^(differs&low7 + low7 | differs) & highBits // exact for every byte
		word |= found                                        // so that a tab between cells is no control character
		odd := bytesEqual(word, '"') | bytesBelow(word, '\r'+1)
		found &= odd&-odd - 1
		if count := bits.OnesCount64(found); count < n {
			if odd != 0 {
				return -1
			}
			n -= count
			continue
		}
		for range n - 1 {
			found &= found - 1
		}
		return i + bits.TrailingZeros64(found)/8 + 1
	}
	return -1
}
