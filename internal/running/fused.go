package running

import (
	"math"
	"sync/atomic"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/wire"
)

// A fusedOutput is a statistic that a fused window can give.
type fusedOutput int

const (
	notFused fusedOutput = iota
	fusedSum
	fusedAvg
	fusedMin
	fusedMax
	fusedVar
	fusedStd
	fusedVarP
	fusedStdP
)

// A fused window has one output of each kind.
const (
	totalKind = iota
	extremeKind
	spreadKind
	kinds
)

func (o fusedOutput) kind() int { return min(int(o-fusedSum)/2, spreadKind) }

// lost returns the degrees of freedom that a variance loses.
func (o fusedOutput) lost() int64 { return oneIf(o == fusedVar || o == fusedStd) }

func (o fusedOutput) isRoot() bool { return o == fusedStd || o == fusedStdP }

type fusion struct {
	window frame
	output fusedOutput
}

// fused is sliding made fast for the usual case: a sum or mean, an extreme and a
// variance of the same DOUBLE over the same number of rows, on an append-only
// stream. It does the same arithmetic in the same order, for all three in one pass.
type fused struct {
	frame
	outputs [kinds]fusedOutput
	blocks  []block // by key
	bytes   atomic.Int64

	// These stand for the tallies of a key's first block, which has no front.
	empty, warmingUp [chunk]summary
}

func newFused(window frame) *fused {
	f := &fused{frame: window}
	for i := range chunk {
		f.empty[i], f.warmingUp[i] = emptySummary(), summary{n: math.Inf(-1)}
	}
	return f
}

func (f *fused) grow(keys, _ int) { f.blocks = grow.To(f.blocks, keys, block{back: emptySummary()}) }

func (f *fused) forget(key, _ int32) {
	f.bytes.Add(-int64(f.blocks[key].size()))
	f.blocks[key] = block{back: emptySummary()}
}

func (f *fused) size() int { return bytesOf(f.blocks) + int(f.bytes.Load()) }

// sign makes either extreme a minimum.
func (f *fused) sign() float64 {
	if f.outputs[extremeKind] == fusedMax {
		return -1
	}
	return 1
}

// A pass is the rows that a fused window is going over.
type pass struct {
	keys    []int32
	xs      []float64
	valid   column.Bitmap
	out     [kinds][]float64
	counts  []float64 // of the values in each row's window; -Inf during warm-up
	fewest  float64
	touched float64
}

func (f *fused) run(s *Steps, c *call) {
	n := len(s.Keys)
	c.doubles = grow.Scratch(c.doubles, 2*n)
	unwanted := c.doubles[n:]
	p := pass{keys: s.Keys, out: [kinds][]float64{unwanted, unwanted, unwanted}, counts: c.doubles[:n], fewest: math.Inf(1)}
	p.xs, p.valid = values[float64](c)
	for _, r := range c.results {
		p.out[r.output.kind()] = begin[float64](r, n)
	}
	f.slide(&p)
	for _, r := range c.results {
		if needed := float64(max(f.minValues, 1+r.output.lost())); p.fewest < needed {
			r.nullBelow(p.counts, needed)
		}
	}
}

func (f *fused) slide(p *pass) {
	const stretch = 64
	for from := 0; from < len(p.keys); from += stretch {
		to := min(from+stretch, len(p.keys))
		p.touched += f.touch(p.keys[from:to])
		for row := f.glide(p, from, to); row < to; row = f.glide(p, row, to) {
			f.turn(&f.blocks[p.keys[row]])
		}
	}
}

// touch brings what the next rows need into the cache. In so short a loop the
// misses overlap, as they would not in glide's.
func (f *fused) touch(keys []int32) (sum float64) {
	for _, key := range keys {
		if b := &f.blocks[key]; b.at < b.stop {
			sum += b.tallies[b.at%chunk].extreme + b.values[b.at]
		}
	}
	return sum
}

// glide computes rows up to to, or to one whose block needs a turn, which it
// returns. It calls nothing, so that its values stay in registers.
func (f *fused) glide(p *pass, row, to int) int {
	sign, lost := f.sign(), float64(f.outputs[spreadKind].lost())
	for ; row < to; row++ {
		b, x := &f.blocks[p.keys[row]], p.xs[row]
		at := b.at
		if at == b.stop {
			break
		}
		back, sum, extreme := offsets{b.back.n, b.backOrigin, b.back.offsets, b.back.squares}, b.back.sum, b.back.extreme
		if isSet(p.valid, row) {
			back, sum, extreme = back.add(x), sum+x, min(extreme, sign*x)
			b.back.set(back, sum, extreme)
			b.backOrigin = back.origin
			b.values[at] = stored(x)
		} else {
			b.values[at] = math.Float64frombits(missing)
		}
		b.at = at + 1

		t := &b.tallies[at%chunk]
		front := offsets{t.n, b.frontOrigin, t.offsets, t.squares}
		all := front.merge(back)
		// Merging an empty front changes nothing, unless an origin is not finite.
		if back.n == 0 {
			all = front
		} else if math.IsNaN(all.squares) && t.n == 0 {
			all = back
		}
		if p.counts[row] = all.n; all.n < p.fewest {
			p.fewest = all.n
		}
		if sum += t.sum; f.outputs[totalKind] == fusedAvg {
			sum /= all.n
		}
		p.out[totalKind][row], p.out[extremeKind][row] = sum, sign*min(extreme, t.extreme)
		if output := f.outputs[spreadKind]; output != notFused {
			spread := all.variance(lost)
			if output.isRoot() {
				spread = math.Sqrt(spread)
			}
			p.out[spreadKind][row] = spread
		}
	}
	return row
}

// turn readies a block for its next row.
func (f *fused) turn(b *block) {
	rows, before := uint32(f.rows), b.size()
	switch {
	case b.at == rows:
		b.flip(f.sign())
	case b.flipped:
		b.fill(b.at, f.sign())
	default:
		if b.tallies, b.stop = f.empty[:], b.lengthen(rows); f.minRows > 0 && b.at < rows-1 {
			b.tallies, b.stop = f.warmingUp[:], min(b.stop, rows-1)
		}
	}
	if grown := b.size() - before; grown > 0 {
		f.bytes.Add(int64(grown))
	}
}

// save writes what sliding would: the window's rows, and how many are past mid.
func (f *fused) save(w *wire.Writer, key, _ int32) {
	b := &f.blocks[key]
	var front []float64
	if b.flipped {
		front = b.values[b.at:]
	}
	w.Int(len(front) + int(b.at))
	for _, part := range [][]float64{front, b.values[:b.at]} {
		for _, x := range part {
			row := cellOf(x, math.Float64bits(x) != missing)
			encode(w, &row)
		}
	}
	w.Int(int(b.at))
}

func (f *fused) load(r *wire.Reader, key, _ int32) {
	rows := wire.GetSlice(r, func() (row cell[float64]) {
		decode(r, &row)
		return row
	})
	if back := r.Below(len(rows) + 1); int64(len(rows)) == f.rows {
		rows = append(make([]cell[float64], back), rows...) // as if these had come before
	}
	unwanted := make([]float64, len(rows))
	p := pass{valid: make(column.Bitmap, len(rows)/8+1), out: [kinds][]float64{unwanted, unwanted, unwanted}, counts: unwanted}
	for i, row := range rows {
		p.keys, p.xs = append(p.keys, key), append(p.xs, row.X)
		p.valid.Set(i, row.OK)
	}
	f.slide(&p)
}
