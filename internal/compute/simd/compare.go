package simd

// A Relation is a kind of comparison. Only NotEqual holds for a NaN.
type Relation uint8

// The relations.
const (
	Equal Relation = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// CompareDoubles sets bit i of mask to whether a[i] stands in the relation to
// b[i], or to b[0] if b has just one value. The rest of the last byte is cleared.
func CompareDoubles(r Relation, mask []byte, a, b []float64) { best.compareDoubles(r, mask, a, b) }

// CompareLongs is CompareDoubles for integers.
func CompareLongs(r Relation, mask []byte, a, b []int64) { best.compareLongs(r, mask, a, b) }

// CompareResults is CompareDoubles for x[i] op y[i], which it does not store. op is not Divide.
func CompareResults(op Operation, r Relation, mask []byte, x, y, b []float64) {
	best.compareResults(op, r, mask, x, y, b)
}

func (l level) compareResults(op Operation, r Relation, mask []byte, x, y, b []float64) {
	y = y[:len(x)]
	for from := l.compareResultsBlocks(op, r, mask[:maskLen(len(x))], x, y, b); from < len(x); from += 4 * block {
		var buffer [4 * block]float64
		results, right := buffer[:min(len(buffer), len(x)-from)], b
		if len(b) > 1 {
			right = b[from:]
		}
		portable.doubles(op, results, x[from:], y[from:])
		compare(r, mask[from/block:], results, right, 0)
	}
}

func (l level) compareDoubles(r Relation, mask []byte, a, b []float64) {
	compare(r, mask, a, b, l.compareDoublesBlocks(r, mask[:maskLen(len(a))], a, b))
}

func (l level) compareLongs(r Relation, mask []byte, a, b []int64) {
	compare(r, mask, a, b, l.compareLongsBlocks(r, mask[:maskLen(len(a))], a, b))
}

// compare fills the mask from a[from] on, a byte at a time.
func compare[T int64 | float64](r Relation, mask []byte, a, b []T, from int) {
	step := 1
	if len(b) == 1 {
		step = 0
	}
	for ; from < len(a); from += block {
		xs, ys := a[from:min(from+block, len(a))], b[from*step:]
		var m byte
		switch r {
		case Equal:
			for i, x := range xs {
				m |= bit(x == ys[i*step]) << (i & 7)
			}
		case NotEqual:
			for i, x := range xs {
				m |= bit(x != ys[i*step]) << (i & 7)
			}
		case Less:
			for i, x := range xs {
				m |= bit(x < ys[i*step]) << (i & 7)
			}
		case LessOrEqual:
			for i, x := range xs {
				m |= bit(x <= ys[i*step]) << (i & 7)
			}
		case Greater:
			for i, x := range xs {
				m |= bit(x > ys[i*step]) << (i & 7)
			}
		case GreaterOrEqual:
			for i, x := range xs {
				m |= bit(x >= ys[i*step]) << (i & 7)
			}
		}
		mask[from/block] = m
	}
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
