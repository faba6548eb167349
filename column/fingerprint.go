package column

import (
	"encoding/binary"
	"hash/maphash"
)

// A fingerprint stands for a text in 16 bytes, and identifies most symbols and ids by itself.
// Its last byte says what the others are:
//
//	below 16   the length of a text, which is padded with zeros
//	16         the hash of any text that cannot be held whole
//	above 16   nothing: all are those of a text of 16 bytes
type fingerprint struct{ low, high uint64 }

const printBytes = 16

// exact reports whether only one text has the fingerprint.
func (f fingerprint) exact() bool { return f.high != printBytes<<56 }

func fingerprintOf(s string, seed maphash.Seed) fingerprint {
	switch n := uint(len(s)); {
	case n > printBytes || n == printBytes && s[n-1] <= printBytes:
		return fingerprint{maphash.String(seed, s), printBytes << 56}
	case n == printBytes:
		return fingerprint{firstEight(s), firstEight(s[8:])}
	case n >= 8:
		return fingerprint{firstEight(s), uint64(n)<<56 | firstEight(s[n-8:])>>(8*(printBytes-n))}
	case n >= 4:
		return fingerprint{firstFour(s[n-4:])<<(8*(n-4)) | firstFour(s), uint64(n) << 56}
	case n > 0:
		return fingerprint{uint64(s[n-1])<<(8*(n-1)) | uint64(s[n/2])<<(8*(n/2)) | uint64(s[0]), uint64(n) << 56}
	}
	return fingerprint{}
}

// shortPrint is fingerprintOf for the first n < 16 of some bytes. It has no branch.
func shortPrint(b *[printBytes]byte, n uint) fingerprint {
	mask := &firstBytes[n%printBytes]
	return fingerprint{binary.LittleEndian.Uint64(b[:8]) & mask.low, binary.LittleEndian.Uint64(b[8:])&mask.high | uint64(n)<<56}
}

var firstBytes = func() (masks [printBytes]fingerprint) {
	for n := range masks {
		masks[n] = fingerprint{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func firstFour(s string) uint64 {
	return uint64(s[3])<<24 | uint64(s[2])<<16 | uint64(s[1])<<8 | uint64(s[0])
}

func firstEight(s string) uint64 { return firstFour(s[4:8])<<32 | firstFour(s) }
