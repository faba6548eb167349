package cell

import (
	"bytes"
	"strings"
	"time"
)

// spelling is a time as it was written, before any check of its numbers.
type spelling struct {
	year, month, day            int
	hour, minute, second, nanos int
	offset                      int // seconds east of UTC
	hasOffset                   bool
	zoneName                    bool // an abbreviation such as EST stands for the offset
	eitherOrder                 bool // day holds the first number and month the second
	iso                         bool // the date is 2006-01-02
}

// readSpelling reads a date, then optionally a time of day and a zone.
func readSpelling(b []byte) (spelling, bool) {
	var s spelling
	c := cursor{b}
	if !c.date(&s) {
		return s, false
	}
	if len(c.rest) == 0 {
		return s, true
	}
	if !c.skipAny("TtD_-:,") && c.rest[0] != ' ' && !isDigit(c.rest[0]) {
		return s, false
	}
	c.skipSpaces()
	ok := c.clock(&s) && c.zone(&s)
	return s, ok && len(c.rest) == 0
}

type cursor struct{ rest []byte }

func (c *cursor) date(s *spelling) bool {
	const separators = "-/. "
	var width int
	word := c.word()
	if isWeekday(word) {
		c.skipAny(",")
		c.skipSpaces()
		word = c.word()
	}
	if len(word) > 0 { // Jan 15, 2026
		s.month = monthNamed(word)
		c.skipAny(separators)
		c.skipSpaces()
		s.day, width = c.number(2)
		c.skipAny(",-/")
		c.skipSpaces()
		return s.month > 0 && width > 0 && c.fixed(&s.year, 4)
	}

	if digits, _ := cutDigits(c.rest); len(digits) == 8 || len(digits) == 14 { // 20260115
		c.fixed(&s.year, 4)
		c.fixed(&s.month, 2)
		c.fixed(&s.day, 2)
		_, valid := midnight(s.year, s.month, s.day)
		return valid && s.year >= 1900 && s.year < 2200
	}

	first, firstWidth := c.number(4)
	if firstWidth == 0 || firstWidth == 3 || len(c.rest) == 0 {
		return false
	}
	separator := c.rest[0]
	separated := c.skipAny(separators)
	if word = c.word(); len(word) > 0 {
		s.month = monthNamed(word)
		c.skipAny(separators)
		c.skipSpaces()
		if s.month == 0 {
			return false
		}
	} else {
		s.month, width = c.number(2)
		if !separated || separator == ' ' || width == 0 || !c.skipAny(string(separator)) {
			return false
		}
	}
	if firstWidth == 4 {
		s.year, s.iso = first, separator == '-'
		s.day, width = c.number(2)
		return width > 0 && !c.atDigit()
	}
	s.day, s.eitherOrder = first, len(word) == 0
	return c.fixed(&s.year, 4) && !c.atDigit()
}

func (c *cursor) clock(s *spelling) bool {
	var hasSeconds bool
	if digits, _ := cutDigits(c.rest); len(digits) == 4 || len(digits) == 6 {
		c.fixed(&s.hour, 2)
		c.fixed(&s.minute, 2)
		hasSeconds = c.fixed(&s.second, 2)
	} else {
		var width int
		if s.hour, width = c.number(2); width == 0 || !c.skipAny(":") || !c.fixed(&s.minute, 2) {
			return false
		}
		if hasSeconds = c.skipAny(":"); hasSeconds && !c.fixed(&s.second, 2) {
			return false
		}
	}
	if hasSeconds && c.skipAny(".,") {
		fraction, width := c.number(9)
		if width == 0 {
			return false
		}
		s.nanos = fraction * int(powersOfTen[9-width])
		_, c.rest = cutDigits(c.rest)
	}

	c.skipSpaces()
	before := *c
	word := c.word()
	if !isWord(word, "am", "pm") {
		*c = before
		return true
	}
	if s.hour < 1 || s.hour > 12 {
		return false
	}
	s.hour %= 12
	if isWord(word, "pm") {
		s.hour += 12
	}
	c.skipSpaces()
	return true
}

func (c *cursor) zone(s *spelling) bool {
	if word := c.word(); len(word) > 0 {
		s.hasOffset = isWord(word, "z", "utc", "gmt", "ut")
		s.zoneName = !s.hasOffset
		if s.zoneName {
			return len(word) >= 2 && len(word) <= 5
		}
	}
	west := bytes.HasPrefix(c.rest, []byte("-"))
	if c.skipAny("+-") {
		var minutes int
		hours, width := c.number(2)
		if (c.skipAny(":") || c.atDigit()) && !c.fixed(&minutes, 2) || width == 0 || hours > 23 || minutes > 59 {
			return false
		}
		s.offset, s.hasOffset = hours*3600+minutes*60, true
		if west {
			s.offset = -s.offset
		}
		// A name after an offset adds nothing: "+0100 CET".
		c.skipSpaces()
		if word := c.word(); isWord(word, "am", "pm") {
			return false
		}
	}
	if s.hasOffset && bytes.HasPrefix(c.rest, []byte("[")) && bytes.HasSuffix(c.rest, []byte("]")) {
		c.rest = nil
	}
	return true
}

// number takes up to most digits.
func (c *cursor) number(most int) (v, width int) {
	for ; width < most && c.atDigit(); width++ {
		v = v*10 + int(c.rest[0]-'0')
		c.rest = c.rest[1:]
	}
	return v, width
}

// fixed takes exactly width digits.
func (c *cursor) fixed(v *int, width int) bool {
	n, got := c.number(width)
	*v = n
	return got == width
}

func (c *cursor) atDigit() bool { return len(c.rest) > 0 && isDigit(c.rest[0]) }

func (c *cursor) word() []byte {
	n := 0
	for n < len(c.rest) && c.rest[n]|0x20-'a' < 26 {
		n++
	}
	word := c.rest[:n]
	c.rest = c.rest[n:]
	return word
}

// skipAny takes one byte, if it is in set.
func (c *cursor) skipAny(set string) bool {
	if len(c.rest) == 0 || strings.IndexByte(set, c.rest[0]) < 0 {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) skipSpaces() { c.rest = bytes.TrimLeft(c.rest, " \u00a0\u202f") }

func monthNamed(word []byte) int {
	for m := time.January; m <= time.December; m++ {
		if name := m.String(); isWord(word, name, name[:3]) || m == time.September && isWord(word, "sept") {
			return int(m)
		}
	}
	return 0
}

func isWeekday(word []byte) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if name := d.String(); isWord(word, name, name[:3]) {
			return true
		}
	}
	return false
}
