package tableio

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir/weir/table/tableio/internal/textscan"
)

// maxCachedSymbols keeps a symbolCache within the CPU's second-level cache.
const maxCachedSymbols = 1 << 14

// symbolCache is a direct-mapped cache of a field's codes, by the bytes of texts that fit
// one word. A hit takes the place of checking a cell, hashing it and comparing it.
type symbolCache []cachedSymbol

type cachedSymbol struct {
	word uint64
	code int32
}

func (c symbolCache) slot(word uint64) *cachedSymbol {
	return &c[int(word*0x9e3779b97f4a7c15>>48)&(len(c)-1)]
}

// scanSymbol sets a row from the text at the front of b, up to stop or a control character.
// It returns its length, or 0 unless it is one to seven ASCII characters with no space around them.
func (f *field) scanSymbol(row int, b []byte, stop byte) int {
	if len(b) < 8 {
		return 0
	}
	word := binary.LittleEndian.Uint64(b)
	n := textscan.FindInWord(word, stop)
	if n == 0 || n == 8 {
		return 0
	}
	word <<= (64 - 8*n) & 63
	if slot := f.cached.slot(word); slot.word == word {
		f.codes[row] = slot.code
		return n
	}
	if !isASCII(b[:n]) || hasSpaceAround(b[:n], true) {
		return 0
	}
	f.setText(row, b[:n])
	if size := min(8<<bits.Len(uint(f.symbols.Len())), maxCachedSymbols); size > len(f.cached) {
		f.cached = make(symbolCache, size)
	}
	*f.cached.slot(word) = cachedSymbol{word, f.codes[row]}
	return n
}
