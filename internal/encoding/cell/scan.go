package cell

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// maxDigits is how many decimal digits always fit in a uint64.
const maxDigits = 19

var powersOfTen = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ScanInt reads an optional minus and digits from the front of b. It returns
// how many bytes it took, or 0 if there is no such number or it does not fit.
func ScanInt(b []byte) (v int64, n int) {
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
		return 0, 0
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
// takes up to eight at a step, with no branch on how many there are.
func scanManyDigits(b []byte, i int, u uint64) (uint64, int) {
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:]) ^ 0x3030303030303030
		others := nonDigits(word)
		if others == 0 {
			u, i = u*1e8+eightDigits(word), i+8
			continue
		}
		n := uint(bits.TrailingZeros64(others)) / 8 & 7
		return u*powersOfTen[n] + eightDigits(word<<8<<(56-8*n)), i + int(n)
	}
	return scanDigits(b, i, u)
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

// Scan reads a time such as 2026-01-15T04:00:00.25Z from the front of b, as
// nanoseconds since the epoch. The T may be a space, the zone an offset or
// absent, and the date may stand alone. It returns how many bytes it took, or 0
// to leave the cell to [Times.Parse].
func (p *Times) Scan(b []byte) (nanos int64, n int) {
	const dateLen, clockEnd = len("2006-01-02"), len("2006-01-02T15:04:05")
	if len(b) < dateLen || p.layout.text != "" || p.clockChange == InOrder {
		return 0, 0
	}
	if [dateLen]byte(b) != p.lastDate || b[4] != '-' {
		if !p.scanDate(b) {
			return 0, 0
		}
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

		if n = clockEnd; n < len(b) && b[n] == '.' {
			fraction, n = scanDigits(b, clockEnd+1, 0)
			digits := n - clockEnd - 1
			if digits == 0 || digits > 9 {
				return 0, 0
			}
			fraction *= powersOfTen[9-digits]
		}
		if n < len(b) && b[n] == 'Z' {
			return seconds*1e9 + int64(fraction), n + 1
		}
		if offset, ok := scanOffset(b[n:]); ok {
			return (seconds-offset)*1e9 + int64(fraction), n + len("+07:00")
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

// scanOffset reads +hh:mm or -hh:mm, as seconds.
func scanOffset(b []byte) (int64, bool) {
	if len(b) < 6 || b[0] != '+' && b[0] != '-' || b[3] != ':' ||
		!isDigit(b[1]) || !isDigit(b[2]) || b[4]-'0' > 5 || !isDigit(b[5]) {
		return 0, false
	}
	hours, minutes := int64(b[1]-'0')*10+int64(b[2]-'0'), int64(b[4]-'0')*10+int64(b[5]-'0')
	offset := hours*3600 + minutes*60
	if b[0] == '-' {
		offset = -offset
	}
	return offset, hours < 24
}
