package running

import (
	"cmp"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/encoding/plain"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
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

// lost returns the degrees of freedom that a variance loses.
func (o fusedOutput) lost() int64 { return oneIf(o == fusedVar || o == fusedStd) }

func (o fusedOutput) isRoot() bool { return o == fusedStd || o == fusedStdP }

type fusion struct {
	window frame
	output fusedOutput
}

// fused is sliding made fast for the usual case: sums, means, variances and one
// extreme of the same DOUBLE over the same number of rows, on an append-only
// stream. It does the same arithmetic in the same order, for all in one pass.
type fused struct {
	frame
	extreme fusedOutput // fusedMin, fusedMax or notFused
	blocks  []block     // by key
	slabs   [][]float64 // by group of keys, if the window is short: see house
	bytes   atomic.Int64

	// These stand for the tallies of a key's first block, which has no front.
	empty, warmingUp [chunk]summary
}

func newFused(first fusion) *fused {
	f := &fused{frame: first.window}
	f.take(first)
	for i := range chunk {
		f.empty[i], f.warmingUp[i] = emptySummary(), summary{n: math.Inf(-1)}
	}
	return f
}

// take gives f another output, if it can.
func (f *fused) take(wanted fusion) bool {
	if wanted.window != f.frame {
		return false
	}
	if wanted.output != fusedMin && wanted.output != fusedMax {
		return true
	}
	f.extreme = cmp.Or(f.extreme, wanted.output)
	return f.extreme == wanted.output
}

func (f *fused) grow(keys, _ int) {
	if f.blocks = grow.To(f.blocks, keys, block{back: emptySummary()}); f.rows <= slabRows {
		f.slabs = grow.To(f.slabs, (keys+KeyGroup-1)/KeyGroup, nil)
	}
}

func (f *fused) forget(key, _ int32) {
	f.bytes.Add(-int64(f.sizeOf(&f.blocks[key])))
	f.blocks[key] = block{back: emptySummary()}
}

func (f *fused) size() int { return bytesOf(f.blocks) + bytesOf(f.slabs) + int(f.bytes.Load()) }

// sizeOf returns the bytes that are a block's alone.
func (f *fused) sizeOf(b *block) int {
	switch {
	case !b.flipped:
		return bytesOf(b.values)
	case f.slabs == nil:
		return bytesOf(b.values) + bytesOf(b.tallies)
	}
	return 0
}

// sign makes either extreme a minimum.
func (f *fused) sign() float64 {
	if f.extreme == fusedMax {
		return -1
	}
	return 1
}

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
	if c.stretch == nil {
		c.stretch = &stretch{nextChunk: chunk * int(oneIf(f.rows > chunk))}
	}
	xs, valid := values[float64](c)
	for _, r := range c.results {
		r.beginDoubles(len(xs))
	}
	tail := (len(xs) - 2*lookAhead) &^ 7 // from here on, too few rows follow to prefetch for
	for from, p := 0, c.stretch; from < len(xs); from += len(p.keys) {
		to := len(xs)
		if p.later = nil; from < tail {
			to = min(from+stretchRows, tail)
			p.later = s.Keys[from+lookAhead : to+2*lookAhead]
		}
		p.keys, p.xs, p.valid = s.Keys[from:to], xs[from:to], valid.Slice(from, to)
		f.slide(p, (*fused).glideFast)
		for _, r := range c.results {
			p.finish(r.output, r.builder.Vector().Doubles()[from:to])
			if needed := float64(max(f.minValues, 1+r.output.lost())); p.fewest < needed {
				r.nullBelow(from, p.counts[:to-from], needed)
			}
		}
	}
}

func (p *stretch) finish(output fusedOutput, out []float64) {
	switch output {
	case fusedSum:
		copy(out, p.sums[:])
	case fusedAvg:
		simd.Doubles(simd.Divide, out, p.sums[:], p.counts[:])
	case fusedMin, fusedMax:
		copy(out, p.extremes[:])
	case fusedVar, fusedStd:
		simd.Doubles(simd.Divide, out, p.scatters[:], p.divisors[:])
	default:
		simd.Doubles(simd.Multiply, out, p.counts[:], p.counts[:])
		simd.Doubles(simd.Divide, out, p.scatters[:], out)
	}
	if output.isRoot() {
		simd.Sqrt(out, out)
	}
}

// slide goes over a stretch with glide or its twin in assembly.
func (f *fused) slide(p *stretch, glide func(*fused, *stretch, int) int) {
	p.fewest = math.Inf(1)
	for row := glide(f, p, 0); row < len(p.keys); row = glide(f, p, row) {
		f.turn(p.keys[row])
	}
}

// glide computes rows up to the end, or to one whose block needs a turn, which it
// returns. It calls nothing, so that its values stay in registers.
func (f *fused) glide(p *stretch, row int) int {
	sign, blocks, keys := f.sign(), f.blocks, p.keys[:min(len(p.keys), stretchRows)]
	for xs := p.xs[:len(keys)]; uint(row) < uint(len(keys)); row++ {
		b, x := &blocks[keys[row]], xs[row]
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
		if back.n == 0 {
			all = front
		} else if t.n == 0 {
			all = back
		}
		if p.counts[row] = all.n; all.n < p.fewest {
			p.fewest = all.n
		}
		p.sums[row], p.extremes[row] = sum+t.sum, sign*min(extreme, t.extreme)
		p.scatters[row], p.divisors[row] = all.scatter(), all.n*(all.n-1)
	}
	return row
}

// turn readies a key's block for its next row.
func (f *fused) turn(key int32) {
	b, rows := &f.blocks[key], uint32(f.rows)
	switch {
	case b.at == rows:
		if !b.flipped {
			f.house(key)
		}
		b.flip(f.sign())
	case b.flipped:
		b.fill(b.at, f.sign())
	default:
		before := f.sizeOf(b)
		if b.tallies, b.stop = f.empty[:], b.lengthen(rows); f.minRows > 0 && b.at < rows-1 {
			b.tallies, b.stop = f.warmingUp[:], min(b.stop, rows-1)
		}
		f.bytes.Add(int64(f.sizeOf(b) - before))
	}
}

// slabRows is the longest window whose keys share slabs.
const slabRows = 4 * chunk

// house gives a key whose first block is full its memory for good. A short window's
// is in a slab with that of its group. Left to the allocator, it would lie among
// other workers' keys, and their cores would prefetch it away.
func (f *fused) house(key int32) {
	b := &f.blocks[key]
	before, rows := f.sizeOf(b), len(b.values)
	tallies := min(rows, chunk) + (rows-1)/chunk
	if b.flipped = true; f.slabs == nil {
		b.tallies = make([]summary, tallies)
	} else {
		slab, each := &f.slabs[key/KeyGroup], rows+tallies*int(unsafe.Sizeof(summary{})/8)
		if *slab == nil {
			*slab = make([]float64, KeyGroup*each)
			f.bytes.Add(int64(bytesOf(*slab)))
		}
		own := (*slab)[int(key%KeyGroup)*each:][:each]
		b.values, b.tallies = append(own[:0:rows], b.values...), unsafe.Slice((*summary)(unsafe.Pointer(&own[rows])), tallies)
	}
	f.bytes.Add(int64(f.sizeOf(b) - before))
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
			plain.Write(w, &row)
		}
	}
	w.Int(int(b.at))
}

func (f *fused) load(r *wire.Reader, key, _ int32) {
	rows := wire.GetSlice(r, func() (row cell[float64]) {
		plain.Read(r, &row)
		return row
	})
	if back := r.Below(len(rows) + 1); int64(len(rows)) == f.rows {
		rows = append(make([]cell[float64], back), rows...) // as if these had come before
	}
	p := stretch{keys: []int32{key}, xs: []float64{0}, valid: column.Bitmap{0}}
	for _, row := range rows {
		p.xs[0], p.valid[0] = row.X, byte(oneIf(row.OK))
		f.slide(&p, (*fused).glide)
	}
}
