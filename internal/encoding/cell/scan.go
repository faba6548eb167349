package cell

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

const (
	maxDigits   = 19 // always fit in a uint64
	maxDecimals = 27 // five to this power does
)

var powersOfTen = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ScanInt reads an optional minus and digits from the front of b. It returns
// how many bytes it took, or 0 if there is no such number or it does not fit.
func ScanInt(b []byte) (v int64, n int) {
	if len(b) >= 8 { // a short one, without a call
		if u, n := leadingDigits(binary.LittleEndian.Uint64(b)); 0 < n && n < 8 {
			return int64(eightDigits(u)), int(n)
		}
	}
	start := 0
	if len(b) > 0 && b[0] == '-' {
		start = 1
	}
	u, n := scanManyDigits(b, start, 0)
	if n == start || n-start > maxDigits || u > math.MaxInt64 {
		return 0, 0
	}
	if start == 1 {
		return -int64(u), n
	}
	return int64(u), n
}

// ScanFloat reads an optional minus, digits, and optionally mark and more
// digits from the front of b, correctly rounded. It returns how many bytes it
// took, or 0 if there is no such number or it has too many digits. A mark of 0
// takes whole numbers only.
func ScanFloat(b []byte, mark byte) (v float64, n int) {
	start := 0
	if len(b) > 0 && b[0] == '-' {
		start = 1
	}
	u, n := scanDigits(b, start, 0)
	digits, decimals := n-start, 0
	if digits == 0 {
		return 0, 0
	}
	if n < len(b) && b[n] == mark && mark != 0 {
		point := n + 1
		u, n = scanManyDigits(b, point, u)
		decimals = n - point
	}
	switch {
	case digits+decimals > maxDigits:
		if decimals > maxDecimals || decimals < maxDigits || !onlyZeros(b[start:n-maxDigits], mark) {
			return 0, 0
		}
		// A power of ten is one of five, which fits, times one of two, which is exact.
		fives := powersOfTen[decimals/2] >> (decimals / 2) * (powersOfTen[(decimals+1)/2] >> ((decimals + 1) / 2))
		v = divide(u, fives) / float64(int64(1)<<decimals)
	case u < 1<<53:
		// Both operands are exact, so the one rounding is the right one.
		v = float64(int64(u)) / float64(int64(powersOfTen[decimals]))
	default:
		v = divide(u, powersOfTen[decimals])
	}
	if start == 1 {
		v = -v
	}
	return v, n
}

func onlyZeros(b []byte, mark byte) bool {
	for _, c := range b {
		if c != '0' && c != mark {
			return false
		}
	}
	return true
}

// NeedsScientific reports whether [ScanFloat], which took n bytes of b, may have left a number for [ScanScientific].
func NeedsScientific(b []byte, n int) bool { return n == 0 || n < len(b) && b[n]|0x20 == 'e' }

// ScanScientific reads a number with a decimal point that [ScanFloat] leaves, or stops
// in: one with an exponent, or with any number of digits.
func ScanScientific(b []byte) (v float64, n int) {
	n = NumberLen(b)
	if n == 0 {
		return 0, 0
	}
	v, err := strconv.ParseFloat(string(b[:n]), 64)
	if err != nil {
		return 0, 0
	}
	return v, n
}

// NumberLen returns the length of the number at the front of b, spelled as in JSON
// but for leading zeros and a bare point at its end, or 0 if there is none.
func NumberLen(b []byte) int {
	start := 0
	if len(b) > 0 && b[0] == '-' {
		start = 1
	}
	n := skipDigits(b, start)
	if n == start {
		return 0
	}
	if n < len(b) && b[n] == '.' {
		n = skipDigits(b, n+1)
	}
	if n+1 < len(b) && b[n]|0x20 == 'e' {
		start = n + 1
		if b[start] == '+' || b[start] == '-' {
			start++
		}
		if end := skipDigits(b, start); end > start {
			return end
		}
	}
	return n
}

func skipDigits(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if others := nonDigits(binary.LittleEndian.Uint64(b[i:]) ^ 0x3030303030303030); others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	return i
}

// divide returns x/y correctly rounded. It takes a quotient of at least 62 bits
// and sets the lowest one if there is a remainder, so that converting to
// float64 rounds as it would with every bit known.
func divide(x, y uint64) float64 {
	xShift, yShift := bits.LeadingZeros64(x), bits.LeadingZeros64(y)
	x, y = x<<xShift, y<<yShift
	q, remainder := bits.Div64(x>>2, x<<62, y)
	if remainder != 0 {
		q |= 1
	}
	return float64(int64(q)) * math.Float64frombits(uint64(1023+yShift-xShift-62)<<52)
}

// scanDigits appends the digits at b[i:] to u, wrapping on overflow, and returns
// the index after them.
func scanDigits(b []byte, i int, u uint64) (uint64, int) {
	for ; i < len(b) && isDigit(b[i]); i++ {
		u = u*10 + uint64(b[i]-'0')
	}
	return u, i
}

// scanManyDigits is scanDigits for runs that are long or vary in length. It
// takes eight at a step, with no branch on how many there are.
func scanManyDigits(b []byte, i int, u uint64) (uint64, int) {
	if rest := b[i:]; len(rest) >= 16 {
		first, n := leadingDigits(binary.LittleEndian.Uint64(rest))
		u = u*powersOfTen[n&15] + eightDigits(first)
		if n < 8 {
			return u, i + int(n)
		}
		second, n := leadingDigits(binary.LittleEndian.Uint64(rest[8:]))
		u, i = u*powersOfTen[n&15]+eightDigits(second), i+8+int(n)
		if n < 8 {
			return u, i
		}
	}
	return scanDigits(b, i, u)
}

// leadingDigits returns how many of eight characters are digits before one is not, and
// those digits as eightDigits takes them.
func leadingDigits(text uint64) (digits uint64, n uint) {
	digits = text ^ 0x3030303030303030
	n = uint(bits.TrailingZeros64(nonDigits(digits))) / 8
	return digits << (64 - 8*n), n
}

// eightDigits joins neighbouring digits, then pairs, then fours.
func eightDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// nonDigits sets the top bit of the first byte of word that is over 9, and of no
// byte before it.
func nonDigits(word uint64) uint64 {
	return (word + 0x7676767676767676 | word) & 0x8080808080808080
}

func isDigit(c byte) bool { return c-'0' <= 9 }

const dateLen, clockEnd = len("2006-01-02"), len("2006-01-02T15:04:05")

// Scan reads a time such as 2026-01-15T04:00:00.25Z from the front of b, as
// nanoseconds since the epoch. The T may be a space, the zone an offset or
// absent, and the date may stand alone. With an epoch, it also reads a number. It
// returns how many bytes it took, or 0 to leave the cell to [Times.Parse].
func (p *Times) Scan(b []byte) (nanos int64, n int) {
	switch {
	case len(b) < dateLen || p.neverScan:
		return 0, 0
	case b[4] != '-':
		return p.ScanEpoch(b)
	}
	return p.scanISO(b)
}

func (p *Times) scanISO(b []byte) (nanos int64, n int) {
	if [dateLen]byte(b) != p.lastDate && !p.scanDate(b) {
		return 0, 0
	}
	seconds, fraction, n := p.lastMidnight, uint64(0), dateLen

	if len(b) >= clockEnd && (b[dateLen] == 'T' || b[dateLen] == ' ') {
		clock := binary.LittleEndian.Uint64(b[dateLen+1:]) ^ 0x30303a30303a3030 // "00:00:00"
		if nonDigits(clock) != 0 || clock&0x0000ff0000ff0000 != 0 {
			return 0, 0
		}
		clock = clock*10 + clock>>8
		hour, minute, second := clock&0xff, clock>>24&0xff, clock>>48&0xff
		if hour > 23 || minute > 59 || second > 59 {
			return 0, 0
		}
		seconds += int64(hour*3600 + minute*60 + second)

		n = clockEnd
		if n < len(b) && b[n] == '.' {
			fraction, n = scanManyDigits(b, clockEnd+1, 0)
			digits := n - clockEnd - 1
			if digits == 0 || digits > 9 {
				return 0, 0
			}
			fraction *= powersOfTen[9-digits]
		}
		if n < len(b) && b[n] == 'Z' {
			return seconds*1e9 + int64(fraction), n + 1
		}
		if offset, size := scanOffset(b[n:]); size > 0 {
			return (seconds-offset)*1e9 + int64(fraction), n + size
		}
	}
	if p.zone != nil {
		var err error
		if seconds, err = p.fromWallClock(seconds); err != nil {
			return 0, 0
		}
	}
	return seconds*1e9 + int64(fraction), n
}

// ScanEpoch is Scan for only a count of units since 1970, with no more decimals than nanoseconds have.
func (p *Times) ScanEpoch(b []byte) (nanos int64, n int) {
	count, n := scanManyDigits(b, 0, 0)
	if p.unit == 0 || p.neverScan || n == 0 || n > maxDigits {
		return 0, 0
	}
	over, count := bits.Mul64(count, p.unit)
	if over != 0 || count > math.MaxInt64-p.unit {
		return 0, 0
	}
	if n == len(b) || b[n] != '.' {
		return int64(count), n
	}
	fraction, end := scanManyDigits(b, n+1, 0)
	decimals := end - n - 1
	if decimals > 9 || powersOfTen[decimals] > p.unit {
		return 0, 0
	}
	return int64(count + fraction*(p.unit/powersOfTen[decimals])), end
}

// scanDate makes the date at the front of b the last one seen. It refuses years
// near the ends of the range, so that Scan need not check for overflow.
func (p *Times) scanDate(b []byte) bool {
	year, yearEnd := scanDigits(b[:5], 0, 0)
	month, monthEnd := scanDigits(b[:8], 5, 0)
	day, dayEnd := scanDigits(b[:10], 8, 0)
	if yearEnd != 4 || monthEnd != 7 || dayEnd != 10 || b[4] != '-' || b[7] != '-' || year < 1678 || year > 2261 {
		return false
	}
	seconds, ok := midnight(int(year), int(month), int(day))
	if ok {
		p.lastDate, p.lastMidnight = [10]byte(b), seconds
	}
	return ok
}

// scanOffset reads +hh:mm, +hhmm or +hh, or the same with a minus, as seconds. It
// returns how many bytes it took, or 0.
func scanOffset(b []byte) (offset int64, n int) {
	twoDigits := func(at int, limit int64) (int64, bool) {
		if at+2 > len(b) || !isDigit(b[at]) || !isDigit(b[at+1]) {
			return 0, false
		}
		v := int64(b[at]-'0')*10 + int64(b[at+1]-'0')
		return v, v < limit
	}
	hours, ok := twoDigits(1, 24)
	if !ok || b[0] != '+' && b[0] != '-' {
		return 0, 0
	}
	offset, n = hours*3600, len("+07")
	if n < len(b) && (b[n] == ':' || isDigit(b[n])) {
		if b[n] == ':' {
			n++
		}
		minutes, ok := twoDigits(n, 60)
		if !ok {
			return 0, 0
		}
		offset, n = offset+minutes*60, n+2
	}
	if b[0] == '-' {
		offset = -offset
	}
	return offset, n
}
