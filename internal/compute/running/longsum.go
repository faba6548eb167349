package running

import (
	"math/bits"

	"github.com/weir/weir/internal/compute/reduce"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/grow"
)

// NoteLongSum says that a call which has been defined is a sum of whole numbers, which has a fast path.
func NoteLongSum(c *term.Call, frame Frame) {
	if frame.OfRows() {
		d := c.Data.(definition)
		d.buildAppended = func() function { return &longSum{extent: frame.extent} }
		c.Data = d
	}
}

// longSum is a fast path for the sum of whole numbers over a frame of rows, on an append-only
// stream. In 128 bits such a sum is exact, so the value that leaves can be subtracted.
type longSum struct {
	extent
	blocks []longBlock // by key
	values grow.Arena[cell[int64]]
}

type longBlock struct {
	values    []cell[int64]
	high, low uint64
	at, count int32
	flipped   bool
}

func (f *longSum) grow(keys, _ int) { f.blocks = grow.To(f.blocks, keys, longBlock{}) }

func (f *longSum) forget(key, _ int32) {
	f.values.Free(f.blocks[key].values)
	f.blocks[key] = longBlock{}
}

func (f *longSum) size() int { return grow.Bytes(f.blocks) + f.values.Size() }

func (f *longSum) run(s *Steps, c *call) {
	xs, valid := reduce.Column[int64](&c.Rows, 0), c.Valid(1)
	out := reduce.Begin[int64](c.results[0], len(xs))
	for i, x := range xs {
		if i%prefetchRows == 0 && f.size() > farBytes {
			simd.Prefetch(f.blocks, s.Keys[i:min(i+prefetchRows, len(xs))])
		}
		b := &f.blocks[s.Keys[i]]
		f.push(b, cellOf(x, reduce.IsSet(valid, i)))
		out[i] = int64(b.low)
		if int64(b.high) != out[i]>>63 || int64(b.count) < f.minValues || !b.flipped && int64(b.at) < f.minRows {
			c.results[0].SetNull(i)
		}
	}
}

func (f *longSum) push(b *longBlock, x cell[int64]) {
	switch {
	case int64(b.at) == f.rows:
		b.at, b.flipped = 0, true
	case int(b.at) == len(b.values):
		b.values = lengthen(&f.values, b.values, f.rows)
	}
	old := &b.values[b.at]
	low, borrow := bits.Sub64(b.low, uint64(old.X), 0)
	low, carry := bits.Add64(low, uint64(x.X), 0)
	b.high, b.low = b.high-uint64(old.X>>63)-borrow+uint64(x.X>>63)+carry, low
	b.at, b.count = b.at+1, b.count+int32(reduce.OneIf(x.OK)-reduce.OneIf(old.OK))
	*old = x
}

// save writes what moving would.
func (f *longSum) save(t *snapshot.Table, name string, keys, _ []int32) {
	saveRows(t, name, false, func(rows []savedRow[int64], i int) []savedRow[int64] {
		b := &f.blocks[keys[i]]
		return appendBlock(rows, b.values, int(b.at), b.flipped, func(x cell[int64]) cell[int64] { return x })
	}, func(rows []savedRow[int64], i int) { f.load(rows, keys[i]) })
}

func (f *longSum) load(rows []savedRow[int64], key int32) {
	for _, row := range fromBlockStart(rows, f.rows) {
		f.push(&f.blocks[key], cellOf(row.X, row.OK))
	}
}

func (f *longSum) readFormat1(r *wire.Reader, key, _ int32) {
	f.load(readRows[int64](r, false, true), key)
}
