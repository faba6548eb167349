package cell

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrAmbiguous is in the errors for cells that have two readings.
var ErrAmbiguous = errors.New("is ambiguous")

var (
	errNotNumber   = errors.New("is not a number")
	errNotWhole    = errors.New("is not a whole number")
	errLongRange   = errors.New("does not fit in a LONG")
	errDoubleRange = errors.New("does not fit in a DOUBLE")
	errWhichMark   = fmt.Errorf("%w: its mark may start the decimals or group thousands; set decimal to point or comma", ErrAmbiguous)
	errWantPoint   = errors.New("is not a number with a decimal point, which this column is read with (see the decimal setting)")
	errWantComma   = errors.New("is not a number with a decimal comma, which this column is read with (see the decimal setting)")
)

// ParseFloat reads a number as programs write it: with a decimal point, an
// optional exponent and no grouping, or NaN or Inf.
func ParseFloat(s string) (float64, bool) {
	s = strings.TrimSpace(s)
	if strings.ContainsAny(s, "xX_") {
		return 0, false
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil
}

// Numbers reads the numbers of one column as people write them: with either
// decimal mark, grouped thousands, and a minus that may be typographic, trailing
// or a pair of brackets. The first cell that has only one reading sets Mark.
type Numbers struct {
	// Mark is the decimal mark, '.' or ',', or 0 while it is not known.
	Mark byte
	// PreferPoint reads 1.234 with a decimal point while Mark is not known,
	// where it would otherwise be ambiguous.
	PreferPoint bool
	// Currency allows a currency sign before or after the number.
	Currency bool

	plain, signless []byte
}

// Float reads a trimmed cell as a DOUBLE.
func (p *Numbers) Float(b []byte) (float64, error) {
	if v, n := ScanFloat(b, p.Mark); n == len(b) && n > 0 {
		return v, nil
	}
	if p.Mark == '.' {
		if v, n := ScanScientific(b); n == len(b) && n > 0 {
			return v, nil
		}
	}
	if v, ok := notFinite(b); ok {
		return v, nil
	}
	if err := p.normalize(b); err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(string(p.plain), 64)
	if err != nil {
		return 0, errDoubleRange
	}
	return v, nil
}

// Int reads a trimmed cell as a LONG. 12.0 and 1.2e1 are whole numbers too.
func (p *Numbers) Int(b []byte) (int64, error) {
	if v, n := ScanInt(b); n == len(b) && n > 0 {
		return v, nil
	}
	if err := p.normalize(b); err != nil {
		return 0, err
	}
	v, exact, fits := scale(p.plain, 0)
	switch {
	case !fits:
		return 0, errLongRange
	case !exact:
		return 0, errNotWhole
	}
	return v, nil
}

func notFinite(b []byte) (float64, bool) {
	word, sign := b, 1
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		word = b[1:]
		if b[0] == '-' {
			sign = -1
		}
	}
	if isWord(word, "inf", "infinity", "∞") {
		return math.Inf(sign), true
	}
	return math.NaN(), isWord(word, "nan")
}

// normalize leaves b in p.plain, spelled as strconv reads it.
func (p *Numbers) normalize(b []byte) error {
	if p.Currency {
		b = p.withoutCurrency(b)
	}
	if p.Mark != 0 && p.rewrite(b, p.Mark) {
		return nil
	}
	withPoint, withComma := p.rewrite(b, '.'), p.rewrite(b, ',')
	switch {
	case !withPoint && !withComma:
		return errNotNumber
	case p.Mark == '.':
		return errWantPoint
	case p.Mark == ',':
		return errWantComma
	case !bytes.ContainsAny(b, ".,"):
		return nil
	case !withPoint:
		p.Mark = ','
	case !withComma || p.PreferPoint && bytes.IndexByte(b, '.') >= 0:
		p.Mark = '.'
	default:
		return errWhichMark
	}
	p.rewrite(b, p.Mark)
	return nil
}

// withoutCurrency drops one sign such as €, $ or US$ that stands outside the digits,
// with the spaces around it.
func (p *Numbers) withoutCurrency(b []byte) []byte {
	at := bytes.IndexFunc(b, func(r rune) bool { return r == '$' || r >= utf8.RuneSelf && unicode.Is(unicode.Sc, r) })
	if at < 0 {
		return b
	}
	_, size := utf8.DecodeRune(b[at:])
	before, after := b[:at], bytes.TrimSpace(b[at+size:])
	for range len("US") {
		if last := len(before) - 1; last >= 0 && 'A' <= before[last] && before[last] <= 'Z' {
			before = before[:last]
		}
	}
	if bytes.ContainsFunc(before, unicode.IsDigit) && bytes.ContainsFunc(after, unicode.IsDigit) {
		return b
	}
	p.signless = append(append(p.signless[:0], bytes.TrimSpace(before)...), after...)
	return p.signless
}

// rewrite is normalize for one decimal mark. It reports whether b is a number
// under that mark.
func (p *Numbers) rewrite(b []byte, mark byte) bool {
	p.plain = p.plain[:0]
	b, negative := cutSign(b)
	if negative {
		p.plain = append(p.plain, '-')
	}
	whole, b := cutDigits(b)
	p.plain = append(p.plain, whole...)

	if separator, _ := utf8.DecodeRune(b); separator != rune(mark) && strings.ContainsRune(".,'’ \u00a0\u2009\u202f", separator) {
		if len(whole) == 0 || len(whole) > 3 || whole[0] == '0' {
			return false
		}
		var group []byte
		for r, size := utf8.DecodeRune(b); r == separator; r, size = utf8.DecodeRune(b) {
			group, b = cutDigits(b[size:])
			if lakh := len(group) == 2 && separator == ','; len(group) != 3 && !lakh {
				return false
			}
			p.plain = append(p.plain, group...)
		}
		if len(group) != 3 {
			return false
		}
	}

	var decimals []byte
	if len(b) > 0 && b[0] == mark {
		decimals, b = cutDigits(b[1:])
		p.plain = append(append(p.plain, '.'), decimals...)
	}
	if len(whole)+len(decimals) == 0 {
		return false
	}
	if len(b) > 1 && b[0]|0x20 == 'e' {
		p.plain = append(append(p.plain, 'e'), b[1:]...)
		b = b[1:]
		if len(b) > 1 && (b[0] == '+' || b[0] == '-') {
			b = b[1:]
		}
		_, b = cutDigits(b)
	}
	return len(b) == 0
}

func cutSign(b []byte) (rest []byte, negative bool) {
	last := len(b) - 1
	switch {
	case last < 1:
		return b, false
	case b[0] == '+' || b[0] == '-':
		return b[1:], b[0] == '-'
	case b[0] == '(' && b[last] == ')':
		return b[1:last], true
	case b[last] == '-':
		return b[:last], true
	}
	return bytes.CutPrefix(b, []byte("−"))
}

func cutDigits(b []byte) (digits, rest []byte) {
	n := 0
	for n < len(b) && isDigit(b[n]) {
		n++
	}
	return b[:n], b[n:]
}

// scale returns a normalized number times 10^power, cut toward zero, without
// the rounding that a float64 would bring.
func scale(plain []byte, power int) (v int64, exact, fits bool) {
	plain, negative := bytes.CutPrefix(plain, []byte("-"))
	mantissa, exponent, hasExponent := bytes.Cut(plain, []byte("e"))
	if hasExponent {
		e, _ := strconv.ParseInt(string(exponent), 10, 30) // saturates, which serves as well
		power += int(e)
	}
	whole, _, _ := bytes.Cut(mantissa, []byte("."))
	wanted := len(whole) + power

	var u uint64
	exact = true
	for _, c := range mantissa {
		switch {
		case c == '.':
		case wanted <= 0:
			exact = exact && c == '0'
		case u > math.MaxInt64/10:
			return 0, false, false
		default:
			u = u*10 + uint64(c-'0')
			wanted--
		}
	}
	for ; wanted > 0 && u != 0; wanted-- {
		if u > math.MaxInt64/10 {
			return 0, false, false
		}
		u *= 10
	}
	if negative {
		return -int64(u), exact, u <= 1<<63
	}
	return int64(u), exact, u <= math.MaxInt64
}
