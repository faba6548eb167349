package running

import (
	"math"

	"github.com/weir/weir/internal/state/grow"
)

// A block is a fused window of one key.
//
// With n rows, a flip comes every n rows, and as nothing is taken back, each value
// can overwrite the one n before it. A flip keeps only the tally at the start of
// each chunk; the rest of a chunk's are filled in when the head reaches it. So a
// long window takes little more memory than its values, and no more of the cache
// than a short one.
type block struct {
	back                    summary // of values[:at]
	backOrigin, frontOrigin float64
	at, stop                uint32 // a turn is due when at reaches stop

	values []float64
	// tallies has, for each row of the present chunk, that of the values after it;
	// then that from each later chunk's start on.
	tallies []summary
	flipped bool
	_       [15]byte // fills two cache lines
}

const chunk = 32

// missing stands for null among a block's values. It is the bits of a NaN.
const missing = 0x7ff8_dead_0000_0001

// stored returns x, but never missing.
func stored(x float64) float64 {
	if math.IsNaN(x) {
		return math.NaN()
	}
	return x
}

func cellOfStored(x float64) cell[float64] { return cellOf(x, math.Float64bits(x) != missing) }

// A summary is a tally for every kind of output. The origin of its offsets is apart.
type summary struct{ n, sum, offsets, squares, extreme float64 }

func emptySummary() summary { return summary{extreme: math.Inf(1)} }

// set stores field by field. A literal would be built on the stack and then
// copied in wider pieces, which stalls.
func (s *summary) set(spread Offsets, sum, extreme float64) {
	s.n, s.offsets, s.squares, s.sum, s.extreme = spread.N, spread.Sum, spread.Squares, sum, extreme
}

// lengthen makes more room in a key's first block, which ends up with so many rows.
func lengthen[T any](arena *grow.Arena[T], values []T, rows int64) []T {
	longer := arena.Make(min(max(4*len(values), 4), int(rows)))
	copy(longer, values)
	arena.Free(values)
	return longer
}

// flip makes the values of a full block the front of the window.
func (b *block) flip(sign float64) {
	last := uint32(len(b.values) - 1)
	b.at = 0
	b.back.set(Offsets{}, 0, math.Inf(1))
	for i := int(last); i >= 0; i-- {
		b.frontOrigin = b.values[i]
		if math.Float64bits(b.frontOrigin) != missing {
			break
		}
	}
	for c := int(last / chunk); c >= 0; c-- {
		b.fill(uint32(c)*chunk, sign)
	}
}

// fill makes the chunk at start the present one, from the tally of those after it.
func (b *block) fill(start uint32, sign float64) {
	values, rest := b.values[start:], emptySummary()
	if len(values) > chunk {
		values, rest = values[:chunk], b.tallies[chunk+start/chunk]
	}
	tallyBackFast(b.tallies[:len(values)], values, &rest, b.frontOrigin, sign)
	b.stop = start + uint32(len(values))
	if start > 0 {
		b.tallies[chunk+start/chunk-1] = rest
	}
}

// tallyBack adds values to total from the last to the first, and notes in tallies
// what it was before each. There are as many tallies as values, and at least one.
func tallyBack(tallies []summary, values []float64, total *summary, origin, sign float64) {
	spread, sum, extreme := Offsets{total.n, origin, total.offsets, total.squares}, total.sum, total.extreme
	for i := len(values) - 1; i >= 0; i-- {
		tallies[i].set(spread, sum, extreme)
		if x := values[i]; math.Float64bits(x) != missing {
			spread, sum, extreme = spread.addOffset(x), sum+x, min(extreme, sign*x)
		}
	}
	total.set(spread, sum, extreme)
}

// appendBlock appends a block's rows, oldest first.
func appendBlock[T, X any](rows []savedRow[X], values []T, at int, flipped bool, value func(T) cell[X]) []savedRow[X] {
	add := func(values []T, back bool) {
		for _, v := range values {
			rows = append(rows, savedRow[X]{cell: value(v), back: back})
		}
	}
	if flipped {
		add(values[at:], false)
	}
	add(values[:at], true)
	return rows
}

// fromBlockStart puts nulls before a full window's saved rows, so that it is flipped where it was.
func fromBlockStart[X any](rows []savedRow[X], n int64) []savedRow[X] {
	if int64(len(rows)) != n {
		return rows
	}
	return append(make([]savedRow[X], countBack(rows)%len(rows)), rows...)
}
