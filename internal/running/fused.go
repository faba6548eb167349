package running

import (
	"math"
	"sync/atomic"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/grow"
	"github.com/weir/weir/internal/wire"
)

// fusedOutput is a statistic that a fused window can give.
type fusedOutput int

const (
	notFused fusedOutput = iota
	fusedSum
	fusedAvg
	fusedMin
	fusedMax
	fusedVarP
	fusedStdP
	fusedVar
	fusedStd
	fusedOutputs
)

type fusion struct {
	window frame
	output fusedOutput
}

// fused is sliding made fast for the usual case: sums, extremes and variances of
// the same DOUBLE over the same number of rows, on an append-only stream. It does
// the same arithmetic in the same order, for all of them in one pass.
//
// With n rows, a flip comes every n rows, and as nothing is taken back, each row
// can overwrite the one n before it. A flip keeps only the tally at the start of
// each chunk; the rest of a chunk's are filled in when the head reaches it. So a
// long window takes little more than its values, and no more of the cache than a
// short one.
type fused struct {
	frame
	keys  []block
	bytes atomic.Int64
}

const chunk = 32

// missing stands for null among a block's values. It is a NaN, and no other is
// stored with these bits.
const missing = 0x7ff8_dead_0000_0001

// A summary is a tally for all the outputs. The origin of its offsets is apart.
type summary struct{ n, offsets, squares, sum, low, negatedHigh float64 }

// A block is the window of one key.
type block struct {
	back                    summary // of values[:at]
	backOrigin, frontOrigin float64

	at      int
	values  []float64
	tallies []summary // of the head's chunk, then of each chunk's start; nil before a flip
	_       [8]byte   // fills two cache lines
}

func emptySummary() summary { return summary{low: math.Inf(1), negatedHigh: math.Inf(1)} }

func (f *fused) grow(keys, _ int) { f.keys = grow.To(f.keys, keys, block{back: emptySummary()}) }

func (f *fused) forget(key, _ int32) {
	f.bytes.Add(-int64(bytesOf(f.keys[key].values) + bytesOf(f.keys[key].tallies)))
	f.keys[key] = block{back: emptySummary()}
}

func (f *fused) size() int { return bytesOf(f.keys) + int(f.bytes.Load()) }

// fusedColumns has the values of each output that is wanted.
type fusedColumns struct {
	values  [fusedOutputs][]float64
	results [fusedOutputs]*result
}

// setNull makes a row null in the outputs from the given one on.
func (o *fusedColumns) setNull(from fusedOutput, row int) {
	for _, r := range o.results[from:] {
		if r != nil {
			r.setNull(row)
		}
	}
}

func (f *fused) run(s *Steps, c *call) {
	xs, valid := values[float64](c)
	var out fusedColumns
	for _, r := range c.results {
		output := r.step.Term.Data.(definition).fusion.output
		out.values[output], out.results[output] = begin[float64](r, len(xs)), r
	}
	f.slide(s.Keys, xs, valid, &out)
}

func (f *fused) slide(keys []int32, xs []float64, valid column.Bitmap, out *fusedColumns) {
	rows, minValues := int(f.rows), float64(f.minValues)
	for i, key := range keys {
		b, x := &f.keys[key], xs[i]
		spread := offsets{b.back.n, b.backOrigin, b.back.offsets, b.back.squares}
		sum, low, negatedHigh := b.back.sum, b.back.low, b.back.negatedHigh
		if isSet(valid, i) {
			if math.IsNaN(x) {
				x = math.NaN()
			}
			spread, sum, low, negatedHigh = spread.add(x), sum+x, min(low, x), min(negatedHigh, -x)
			b.back, b.backOrigin = summary{spread.n, spread.sum, spread.squares, sum, low, negatedHigh}, spread.origin
		} else {
			x = math.Float64frombits(missing)
		}
		if b.at == len(b.values) {
			f.lengthen(b)
		}
		b.values[b.at] = x
		b.at++
		switch {
		case b.at == rows:
			f.flip(b)
		case b.tallies != nil:
			if b.at%chunk == 0 {
				b.expand()
			}
			if t := &b.tallies[uint(b.at)%chunk]; t.n > 0 {
				front := offsets{t.n, b.frontOrigin, t.offsets, t.squares}
				if spread.n > 0 {
					front = front.merge(spread)
				}
				spread, sum, low, negatedHigh = front, t.sum+sum, min(low, t.low), min(negatedHigh, t.negatedHigh)
			}
		case f.minRows > 0:
			spread.n = 0
		}
		if spread.n < 2 || spread.n < minValues {
			if spread.n < minValues {
				out.setNull(fusedSum, i)
				continue
			}
			out.setNull(fusedVar, i)
		}
		if o := out.values[fusedSum]; o != nil {
			o[i] = sum
		}
		if o := out.values[fusedAvg]; o != nil {
			o[i] = sum / spread.n
		}
		if o := out.values[fusedMin]; o != nil {
			o[i] = low
		}
		if o := out.values[fusedMax]; o != nil {
			o[i] = -negatedHigh
		}
		if o := out.values[fusedVarP]; o != nil {
			o[i] = spread.variance(0)
		}
		if o := out.values[fusedStdP]; o != nil {
			o[i] = math.Sqrt(spread.variance(0))
		}
		if o := out.values[fusedVar]; o != nil {
			o[i] = spread.variance(1)
		}
		if o := out.values[fusedStd]; o != nil {
			o[i] = math.Sqrt(spread.variance(1))
		}
	}
}

func (f *fused) lengthen(b *block) {
	longer := make([]float64, min(max(4*len(b.values), 2), int(f.rows)))
	f.bytes.Add(int64(bytesOf(longer) - bytesOf(b.values)))
	copy(longer, b.values)
	b.values = longer
}

// flip makes the values of a full block the front of the window.
func (f *fused) flip(b *block) {
	n := len(b.values)
	if b.tallies == nil {
		b.tallies = make([]summary, min(n, chunk)+(n-1)/chunk)
		f.bytes.Add(int64(bytesOf(b.tallies)))
	}
	b.at, b.back = 0, emptySummary()
	for i := n - 1; i >= 0; i-- {
		if b.frontOrigin = b.values[i]; math.Float64bits(b.frontOrigin) != missing {
			break
		}
	}
	for start := (n - 1) / chunk * chunk; start >= 0; start -= chunk {
		if b.fill(start); start > 0 {
			b.tallies[chunk+start/chunk-1] = b.tallies[0]
		}
	}
}

func (b *block) expand() { b.fill(b.at) }

// fill works out the tallies of the chunk at start, from that of the next chunk.
func (b *block) fill(start int) {
	values, rest := b.values[start:], emptySummary()
	if len(values) > chunk {
		values, rest = values[:chunk], b.tallies[chunk+start/chunk]
	}
	n, offsets, squares, sum, low, negatedHigh := rest.n, rest.offsets, rest.squares, rest.sum, rest.low, rest.negatedHigh
	tallies, origin := b.tallies[:len(values)], b.frontOrigin
	for i := len(values) - 1; i >= 0; i-- {
		if x := values[i]; math.Float64bits(x) != missing {
			d := x - origin
			n, offsets, squares = n+1, offsets+d, squares+float64(d*d)
			sum, low, negatedHigh = sum+x, min(low, x), min(negatedHigh, -x)
		}
		tallies[i] = summary{n, offsets, squares, sum, low, negatedHigh}
	}
}

// save writes what sliding would: the window's rows, and how many are past mid.
func (f *fused) save(w *wire.Writer, key, _ int32) {
	b := &f.keys[key]
	var front []float64
	if b.tallies != nil {
		front = b.values[b.at:]
	}
	w.Int(len(front) + b.at)
	for _, part := range [][]float64{front, b.values[:b.at]} {
		for _, x := range part {
			row := cellOf(x, math.Float64bits(x) != missing)
			encode(w, &row)
		}
	}
	w.Int(b.at)
}

func (f *fused) load(r *wire.Reader, key, _ int32) {
	rows := wire.GetSlice(r, func() (row cell[float64]) {
		decode(r, &row)
		return row
	})
	if back := r.Below(len(rows) + 1); int64(len(rows)) == f.rows {
		rows = append(make([]cell[float64], back), rows...) // as if these had come before
	}
	var nowhere fusedColumns
	for _, row := range rows {
		f.slide([]int32{key}, []float64{row.X}, column.Bitmap{byte(oneIf(row.OK))}, &nowhere)
	}
}
