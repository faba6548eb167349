package running

import (
	"math"
	"runtime"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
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

func (f *lone) isSum() bool { return f.output == FusedSum || f.output == FusedAvg }

// identity returns the tally of no values.
func (o FusedOutput) identity() float64 {
	if o == FusedSum || o == FusedAvg {
		return 0
	}
	return math.Inf(1)
}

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
	out, large := reduce.Begin[float64](c.results[0], len(xs)), len(xs) > 1 && f.size() > grow.CacheBytes
	for from := 0; from < len(xs); from += stretchRows {
		to := min(from+stretchRows, len(xs))
		if large {
			f.prefetch(s.Keys[from:to])
		}
		for i := from; i < to; i++ {
			if i = f.slide(s.Keys[:to], xs, out, valid, i); i == to {
				break
			}
			result, ok := f.step(&f.blocks[s.Keys[i]], xs[i], reduce.IsSet(valid, i))
			if out[i] = result; !ok {
				c.results[0].SetNull(i)
			}
		}
	}
}

func (f *lone) prefetch(keys []int32) {
	grow.Touch(f.blocks, keys)
	var read uint64
	for _, key := range keys {
		if b := &f.blocks[key]; uint(b.at) < uint(len(b.pairs)) {
			read += math.Float64bits(b.pairs[b.at].x)
		}
	}
	runtime.KeepAlive(read)
}

// slide takes the steps from i on while their windows are full of numbers and need no flip. It
// returns the first that it leaves. It calls nothing, so that its values stay in registers.
//
//go:noinline
func (f *lone) slide(keys []int32, xs, out []float64, valid column.Bitmap, i int) int {
	blocks, isSum, sign, divisor := f.blocks, f.isSum(), f.output.sign(), 1.0
	if f.output == FusedAvg {
		divisor = float64(f.rows)
	}
	for xs, out = xs[:len(keys)], out[:len(keys)]; uint(i) < uint(len(keys)); i++ {
		b, x := &blocks[keys[i]], xs[i]
		if uint(b.at) >= uint(len(b.pairs)) || b.nulls != 0 || math.IsNaN(x) || !reduce.IsSet(valid, i) {
			break
		}
		p := &b.pairs[b.at]
		p.x = x
		b.at++
		if isSum {
			b.back += x
			out[i] = (b.back + p.rest) / divisor
		} else {
			b.back = min(b.back, sign*x)
			out[i] = sign * min(b.back, p.rest)
		}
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

// include adds a value to a tally.
func (o FusedOutput) include(tally, x float64) float64 {
	if o == FusedSum || o == FusedAvg {
		return tally + x
	}
	return min(tally, o.sign()*x)
}

// result returns the output over two tallies, of so many values in all.
func (o FusedOutput) result(a, b float64, count int64) float64 {
	switch o {
	case FusedSum:
		return a + b
	case FusedAvg:
		return (a + b) / float64(count)
	}
	return o.sign() * min(a, b)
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
		return appendBlock(rows, b.pairs, int(b.at), flipped, func(p pair) float64 { return p.x })
	}, func(rows []savedRow[float64], i int) { f.load(rows, keys[i]) })
}

func (f *lone) load(rows []savedRow[float64], key int32) {
	for _, row := range fromBlockStart(rows, f.rows) {
		f.step(&f.blocks[key], row.X, row.OK)
	}
}
