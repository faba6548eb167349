package running

import (
	"cmp"
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
)

// fused is a fast path for moving, in the usual case: sums, means, variances and one
// extreme of the same DOUBLE over the same number of rows, on an append-only
// stream. It does the same arithmetic in the same order, for all in one pass.
type fused struct {
	extent
	extreme FusedOutput // FusedMin, FusedMax or notFused
	blocks  []block     // by key
	values  grow.Arena[float64]
	tallies grow.Arena[summary]
	stretch stretch
	outs    [][]float64
	// These stand for the tallies of a key's first block, which has no front.
	empty, warmingUp [chunk]summary
}

func newFused(first fusion) *fused {
	f := &fused{extent: first.window}
	f.take(first)
	for i := range chunk {
		f.empty[i], f.warmingUp[i] = emptySummary(), summary{n: math.Inf(-1)}
	}
	return f
}

// take gives f another output, if it can.
func (f *fused) take(wanted fusion) bool {
	if wanted.window != f.extent {
		return false
	}
	if wanted.output != FusedMin && wanted.output != FusedMax {
		return true
	}
	f.extreme = cmp.Or(f.extreme, wanted.output)
	return f.extreme == wanted.output
}

func (f *fused) grow(keys, _ int) { f.blocks = grow.To(f.blocks, keys, block{back: emptySummary()}) }

func (f *fused) forget(key, _ int32) {
	b := &f.blocks[key]
	f.values.Free(b.values)
	if b.flipped {
		f.tallies.Free(b.tallies)
	}
	f.blocks[key] = block{back: emptySummary()}
}

func (f *fused) size() int { return grow.Bytes(f.blocks) + f.values.Size() + f.tallies.Size() }

func (f *fused) sign() float64 { return f.extreme.sign() }

const (
	stretchRows = 256 // few enough for their tallies to stay in the nearest cache
	lookAhead   = 8   // rows by which a prefetch leads its use
)

// A stretch is some rows that a fused window is going over, and their windows'
// tallies. Divisions and roots come afterwards, where vector kernels can do them.
type stretch struct {
	keys      []int32
	xs        []float64
	valid     column.Bitmap
	later     []int32 // the keys from lookAhead rows on, and as many more; or nil
	nextChunk int     // how far ahead in a block to prefetch values: a chunk, if it has several

	counts                             [stretchRows]float64 // -Inf during warm-up
	sums, extremes, scatters, divisors [stretchRows]float64
	fewest                             float64 // of counts
}

func (f *fused) run(s *Steps, c *call) {
	p, xs, valid := &f.stretch, c.Doubles(0), c.Valid(1)
	p.nextChunk, f.outs = chunk*int(reduce.OneIf(f.rows > chunk)), f.outs[:0]
	for _, r := range c.results {
		f.outs = append(f.outs, reduce.Begin[float64](r, len(xs)))
	}
	tail := (len(xs) - 2*lookAhead) &^ 7 // from here on, too few rows follow to prefetch for
	for from := 0; from < len(xs); from += len(p.keys) {
		to := len(xs)
		p.later = nil
		if from < tail {
			to = min(from+stretchRows, tail)
			p.later = s.Keys[from+lookAhead : to+2*lookAhead]
		}
		p.keys, p.xs, p.valid = s.Keys[from:to], xs[from:to], valid.Slice(from, to)
		f.computeRun(p, (*fused).slideFast)
		for i, r := range c.results {
			output := c.steps[i].Term.Data.(definition).fusion.output
			p.finish(output, f.outs[i][from:to])
			if needed := float64(max(f.minValues, 1+output.LostDegrees())); p.fewest < needed {
				nullBelow(r.Validity()[from/8:], p.counts[:to-from], needed)
			}
		}
	}
}

// nullBelow makes null those rows whose count is less than needed.
func nullBelow(valid column.Bitmap, counts []float64, needed float64) {
	for at := 0; at < len(counts); at += 8 {
		var bits int64
		for i, n := range counts[at:min(at+8, len(counts))] {
			bits |= reduce.OneIf(n >= needed) << (i & 7)
		}
		valid[at/8] = byte(bits)
	}
}

func (p *stretch) finish(output FusedOutput, out []float64) {
	switch output {
	case FusedSum:
		copy(out, p.sums[:])
	case FusedAvg:
		simd.Doubles(simd.Divide, out, p.sums[:], p.counts[:])
	case FusedMin, FusedMax:
		copy(out, p.extremes[:])
	case FusedVar, FusedStd:
		simd.Doubles(simd.Divide, out, p.scatters[:], p.divisors[:])
	default:
		simd.Doubles(simd.Multiply, out, p.counts[:], p.counts[:])
		simd.Doubles(simd.Divide, out, p.scatters[:], out)
	}
	if output.IsRoot() {
		simd.Sqrt(out, out)
	}
}

// computeRun goes over a stretch with slide or its twin in assembly.
func (f *fused) computeRun(p *stretch, slide func(*fused, *stretch, int) int) {
	p.fewest = math.Inf(1)
	for row := slide(f, p, 0); row < len(p.keys); row = slide(f, p, row) {
		f.turn(p.keys[row])
	}
}

// slide computes rows up to the end, or to one whose block needs a turn, which it
// returns. It calls nothing, so that its values stay in registers.
func (f *fused) slide(p *stretch, row int) int {
	sign, blocks, keys := f.sign(), f.blocks, p.keys[:min(len(p.keys), stretchRows)]
	for xs := p.xs[:len(keys)]; uint(row) < uint(len(keys)); row++ {
		b, x := &blocks[keys[row]], xs[row]
		at := b.at
		if at == b.stop {
			break
		}
		back, sum, extreme := Offsets{b.back.n, b.backOrigin, b.back.offsets, b.back.squares}, b.back.sum, b.back.extreme
		if reduce.IsSet(p.valid, row) {
			back, sum, extreme = back.Add(x), sum+x, min(extreme, sign*x)
			b.back.set(back, sum, extreme)
			b.backOrigin = back.Origin
			b.values[at] = stored(x)
		} else {
			b.values[at] = math.Float64frombits(missing)
		}
		b.at = at + 1

		t := &b.tallies[at%chunk]
		front := Offsets{t.n, b.frontOrigin, t.offsets, t.squares}
		all := front.Merge(back)
		if back.N == 0 {
			all = front
		} else if t.n == 0 {
			all = back
		}
		p.counts[row] = all.N
		if all.N < p.fewest {
			p.fewest = all.N
		}
		p.sums[row], p.extremes[row] = sum+t.sum, sign*min(extreme, t.extreme)
		p.scatters[row], p.divisors[row] = all.Scatter(), all.N*(all.N-1)
	}
	return row
}

// turn readies a key's block for its next row.
func (f *fused) turn(key int32) {
	b, rows := &f.blocks[key], uint32(f.rows)
	switch {
	case b.at == rows:
		if !b.flipped {
			b.flipped, b.tallies = true, f.tallies.Make(int(min(rows, chunk)+(rows-1)/chunk))
		}
		b.flip(f.sign())
	case b.flipped:
		b.fill(b.at, f.sign())
	default:
		if int(b.at) == len(b.values) {
			b.values = lengthen(&f.values, b.values, f.rows)
		}
		b.tallies, b.stop = f.empty[:], uint32(len(b.values))
		if f.minRows > 0 && b.at < rows-1 {
			b.tallies, b.stop = f.warmingUp[:], min(b.stop, rows-1)
		}
	}
}

// save writes what moving would.
func (f *fused) save(t *snapshot.Table, name string, keys, _ []int32) {
	saveRows(t, name, false, func(rows []savedRow[float64], i int) []savedRow[float64] {
		b := &f.blocks[keys[i]]
		return appendBlock(rows, b.values, int(b.at), b.flipped, cellOfStored)
	}, func(rows []savedRow[float64], i int) { f.load(rows, keys[i]) })
}

func (f *fused) load(rows []savedRow[float64], key int32) {
	p := &f.stretch
	p.keys, p.xs, p.valid, p.later = []int32{key}, []float64{0}, column.Bitmap{0}, nil
	for _, row := range fromBlockStart(rows, f.rows) {
		p.xs[0], p.valid[0] = row.X, byte(reduce.OneIf(row.OK))
		f.computeRun(p, (*fused).slide)
	}
}
