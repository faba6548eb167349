package running

import (
	"math"
	"math/bits"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// lone is a fused window for just one sum, mean or extreme. A row takes a third of the
// memory, and with many keys that decides the speed.
type lone struct {
	extent
	output FusedOutput
	blocks []loneBlock // by key
	pairs  grow.Arena[pair]
}

type loneBlock struct {
	pairs     []pair
	back      float64 // of pairs[:at]
	at, nulls int32   // nulls counts those in the window, and the places not yet filled
}

// A pair is a value, and the tally of those after it in the block before.
type pair struct{ x, rest float64 }

// unfilled stands for a place in a key's first block that no row has come to.
const unfilled = missing + 1

func (f *lone) emptyBlock() loneBlock {
	return loneBlock{back: f.output.identity(), nulls: int32(f.rows)}
}

func (f *lone) grow(keys, _ int) { f.blocks = grow.To(f.blocks, keys, f.emptyBlock()) }

func (f *lone) forget(key, _ int32) {
	f.pairs.Free(f.blocks[key].pairs)
	f.blocks[key] = f.emptyBlock()
}

func (f *lone) size() int { return grow.Bytes(f.blocks) + f.pairs.Size() }

func (f *lone) run(s *Steps, c *call) {
	xs, valid := c.Doubles(0), c.Valid(1)
	out, large := reduce.Begin[float64](c.results[0], len(xs)), len(xs) > 1 && f.size() > farBytes
	slide := (*lone).slideExtreme
	if f.output.isSum() {
		slide = (*lone).slideSum
	}
	for from := 0; from < len(xs); from += stretchRows {
		to := min(from+stretchRows, len(xs))
		if large {
			f.prefetch(s.Keys[from:to])
		}
		for i := from; i < to; i++ {
			if f.blocks[s.Keys[i]].nulls == 0 {
				if i = slide(f, s.Keys[:nextNull(valid, i, to)], xs, out, i); i == to {
					break
				}
			}
			result, ok := f.step(&f.blocks[s.Keys[i]], xs[i], reduce.IsSet(valid, i))
			if out[i] = result; !ok {
				c.results[0].SetNull(i)
			}
		}
	}
}

func (f *lone) prefetch(keys []int32) {
	simd.Prefetch(f.blocks, keys)
	for _, key := range keys {
		if b := &f.blocks[key]; len(b.pairs) > 0 {
			simd.PrefetchAt(&b.pairs[min(int(b.at), len(b.pairs)-1)])
		}
	}
}

// nextNull returns the first null row from i on, or end.
func nextNull(valid column.Bitmap, i, end int) int {
	for ; valid != nil && i < end; i = i&^7 + 8 {
		if nulls := ^valid[i>>3] >> (i & 7); nulls != 0 {
			return min(i+bits.TrailingZeros8(nulls), end)
		}
	}
	return end
}

// slideSum takes the steps from i on while their windows are full of numbers, and returns the
// first that it leaves. It calls nothing, so that its values stay in registers.
func (f *lone) slideSum(keys []int32, xs, out []float64, i int) int {
	blocks, divisor := f.blocks, 1.0
	if f.output == FusedAvg {
		divisor = float64(f.rows)
	}
	for xs, out = xs[:len(keys)], out[:len(keys)]; uint(i) < uint(len(keys)); i++ {
		b, x := &blocks[keys[i]], xs[i]
		if b.nulls != 0 || math.IsNaN(x) {
			break
		}
		pairs, at, back := b.pairs, int(b.at), b.back
		if uint(at) >= uint(len(pairs)) {
			at, back = 0, 0
			for j, rest := len(pairs)-1, 0.0; j >= 0; j-- {
				pairs[j].rest, rest = rest, rest+pairs[j].x
			}
		}
		back += x
		out[i] = (back + pairs[at].rest) / divisor
		pairs[at].x, b.at, b.back = x, int32(at+1), back
	}
	return i
}

// slideExtreme is slideSum for a minimum or maximum.
func (f *lone) slideExtreme(keys []int32, xs, out []float64, i int) int {
	blocks, sign, highest := f.blocks, f.output.sign(), math.Inf(1)
	for xs, out = xs[:len(keys)], out[:len(keys)]; uint(i) < uint(len(keys)); i++ {
		b, x := &blocks[keys[i]], xs[i]
		if b.nulls != 0 || math.IsNaN(x) {
			break
		}
		pairs, at, back := b.pairs, int(b.at), b.back
		if uint(at) >= uint(len(pairs)) {
			at, back = 0, highest
			for j, rest := len(pairs)-1, highest; j >= 0; j-- {
				pairs[j].rest, rest = rest, min(rest, sign*pairs[j].x)
			}
		}
		back = min(back, sign*x)
		out[i] = sign * min(back, pairs[at].rest)
		pairs[at].x, b.at, b.back = x, int32(at+1), back
	}
	return i
}

// step takes any step.
func (f *lone) step(b *loneBlock, x float64, ok bool) (result float64, _ bool) {
	if int(b.at) == len(b.pairs) {
		f.turn(b)
	}
	p := &b.pairs[b.at]
	b.at++
	old := math.Float64bits(p.x)
	b.nulls += int32(reduce.OneIf(!ok) - reduce.OneIf(old == missing || old == unfilled))
	p.x = math.Float64frombits(missing)
	if ok {
		p.x, b.back = stored(x), f.output.include(b.back, x)
	}
	count := f.rows - int64(b.nulls)
	return f.output.result(b.back, p.rest, count), count >= f.minValues && (old != unfilled || int64(b.at) >= f.minRows)
}

// turn lengthens a key's first block, or flips a full one.
func (f *lone) turn(b *loneBlock) {
	rest := f.output.identity()
	if int64(b.at) < f.rows {
		b.pairs = lengthen(&f.pairs, b.pairs, f.rows)
		for i := int(b.at); i < len(b.pairs); i++ {
			b.pairs[i] = pair{math.Float64frombits(unfilled), rest}
		}
		return
	}
	b.at, b.back = 0, rest
	for pairs, output, i := b.pairs, f.output, len(b.pairs)-1; i >= 0; i-- {
		pairs[i].rest = rest
		if x := pairs[i].x; math.Float64bits(x) != missing {
			rest = output.include(rest, x)
		}
	}
}

// save writes what moving would.
func (f *lone) save(t *snapshot.Table, name string, keys, _ []int32) {
	saveRows(t, name, false, func(rows []savedRow[float64], i int) []savedRow[float64] {
		b := &f.blocks[keys[i]]
		flipped := int(b.at) < len(b.pairs) && math.Float64bits(b.pairs[b.at].x) != unfilled
		return appendBlock(rows, b.pairs, int(b.at), flipped, func(p pair) cell[float64] { return cellOfStored(p.x) })
	}, func(rows []savedRow[float64], i int) { f.load(rows, keys[i]) })
}

func (f *lone) load(rows []savedRow[float64], key int32) {
	for _, row := range fromBlockStart(rows, f.rows) {
		f.step(&f.blocks[key], row.X, row.OK)
	}
}
