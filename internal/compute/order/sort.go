package order

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/column"
)

const (
	fewRows   = 12 // are sorted by comparing them
	fewWords  = 32 // are sorted by insertion
	digitBits = 11 // the most that one radix pass takes, so that its buckets stay in the cache
)

// Sort returns the numbers of the rows, in order. Rows that tie keep theirs.
func Sort(keys []Key, columns []*column.Vector) []int32 { return new(Sorter).Sort(keys, columns) }

// Sorter is [Sort] with memory that it reuses: 20 bytes a row. The zero value is ready.
//
// It sorts by the first key, then each run of ties by the next. For one key, each
// row becomes a single word: its value, less the smallest, above its row number.
// The words are radix-sorted from the top digit, so all passes but the first stay in
// the cache. Where a value does not fit beside the row number, its low bits (or a
// text's later bytes) are left out, and the runs that tie without them go round again.
type Sorter struct {
	keys    []Key
	columns []*column.Vector
	ranks   [][]int32 // by key: the place in order of each of a Symbol's codes
	rowBits int

	rows         []int32
	words, spare []uint64
}

// Sort returns a slice that is valid until the next call. There must be a column.
func (s *Sorter) Sort(keys []Key, columns []*column.Vector) []int32 {
	return s.SortRuns(keys, columns, []int{columns[0].Len()})
}

// SortRuns is Sort within each run of rows. ends says where each ends, the last at the end of the columns.
func (s *Sorter) SortRuns(keys []Key, columns []*column.Vector, ends []int) []int32 {
	n := columns[0].Len()
	s.keys, s.columns, s.rowBits = keys, columns, bits.Len(uint(n))
	s.ranks = resize(s.ranks, len(keys))
	clear(s.ranks)
	s.rows, s.words, s.spare = resize(s.rows, n), resize(s.words, n), resize(s.spare, n)
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	from := 0
	for _, to := range ends {
		s.refine(from, to, 0, 0)
		from = to
	}
	s.columns = nil
	return s.rows
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// refine sorts rows [from, to), which are in the order of their numbers, and tie on
// the keys before k and on the first skip bytes of that one.
func (s *Sorter) refine(from, to, k, skip int) {
	for k < len(s.keys) && to-from > fewRows {
		key := s.keys[k]
		if v := s.columns[key.Column]; v.Validity() != nil && skip == 0 {
			nulls := s.moveNullsLast(from, to, v.Validity())
			s.refine(nulls, to, k+1, 0)
			to = nulls
			if to-from <= fewRows {
				break
			}
		}
		rows, words := s.rows[from:to], s.words[from:to]
		isText := s.load(words, rows, k, skip)
		var flip uint64
		if key.Descending {
			flip = math.MaxUint64
		}
		least, most := uint64(math.MaxUint64), uint64(0)
		for _, word := range words {
			least, most = min(least, word^flip), max(most, word^flip)
		}
		// after says where rows that tie on a whole word go on.
		after := func(word uint64) (int, int) {
			if isText && byte(word^flip) > textStep {
				return k, skip + textStep
			}
			return k + 1, 0
		}
		if least == most {
			k, skip = after(least)
			continue
		}

		rowBits, dropped := s.rowBits&63, max(0, bits.Len64(most-least)+s.rowBits-64)&63
		for i, row := range rows {
			words[i] = (words[i]^flip-least)>>dropped<<rowBits | uint64(row)
		}
		if !slices.IsSorted(words) {
			radixSort(words, s.spare[from:to], rowBits)
			for i, word := range words {
				rows[i] = int32(word & (1<<rowBits - 1))
			}
		}
		if dropped == 0 && !isText && k+1 == len(s.keys) {
			return
		}
		for start, end := 0, 1; start < len(words); start, end = end, end+1 {
			value := words[start] >> rowBits
			for end < len(words) && words[end]>>rowBits == value {
				end++
			}
			if end-start == 1 {
				continue
			}
			nextKey, nextSkip := k, skip
			if dropped == 0 {
				nextKey, nextSkip = after(value + least)
			}
			s.refine(from+start, from+end, nextKey, nextSkip)
		}
		return
	}
	if k < len(s.keys) {
		slices.SortStableFunc(s.rows[from:to], func(a, b int32) int {
			return Compare(s.keys[k:], s.columns, int(a), s.columns, int(b))
		})
	}
}

// moveNullsLast returns where the nulls start.
func (s *Sorter) moveNullsLast(from, to int, valid column.Bitmap) int {
	kept, nulls := from, s.spare[from:from]
	for _, row := range s.rows[from:to] {
		if valid.Get(int(row)) {
			s.rows[kept] = row
			kept++
		} else {
			nulls = append(nulls, uint64(row))
		}
	}
	for i, row := range nulls {
		s.rows[kept+i] = int32(row)
	}
	return kept
}

// load sets the rows' words for key k, and reports whether they are parts of texts.
func (s *Sorter) load(words []uint64, rows []int32, k, skip int) (isText bool) {
	switch v := s.columns[s.keys[k].Column]; {
	case v.Type() == column.Symbol && v.Dictionary().Len() <= v.Len():
		if s.ranks[k] == nil {
			s.ranks[k] = ranksOf(v.Dictionary().Values())
		}
		ranks, codes := s.ranks[k], v.Codes()
		for i, row := range rows {
			words[i] = uint64(ranks[codes[row]])
		}
	case v.Type().IsText():
		for i, row := range rows {
			words[i] = textWord(v.Bytes(int(row))[skip:])
		}
		return true
	case v.Type() == column.Double:
		values := v.Doubles()
		for i, row := range rows {
			words[i] = doubleWord(values[row])
		}
	case v.Type() == column.Bool:
		for i, row := range rows {
			words[i] = boolWord(v.Bools().Get(int(row)))
		}
	default:
		values := v.Longs()
		for i, row := range rows {
			words[i] = uint64(values[row]) ^ signBit
		}
	}
	return false
}

// ranksOf numbers texts in their order, and equal ones alike.
func ranksOf(texts *column.Vector) []int32 {
	sorted, ranks := Sort([]Key{{}}, []*column.Vector{texts}), make([]int32, texts.Len())
	for i := 1; i < len(sorted); i++ {
		ranks[sorted[i]] = ranks[sorted[i-1]]
		if !bytes.Equal(texts.Bytes(int(sorted[i])), texts.Bytes(int(sorted[i-1]))) {
			ranks[sorted[i]]++
		}
	}
	return ranks
}

// radixSort sorts words whose lowest rowBits are already in order.
func radixSort(words, spare []uint64, rowBits int) {
	if len(words) <= fewWords {
		insertionSort(words)
		return
	}
	var differing uint64
	for _, word := range words {
		differing |= word ^ words[0]
	}
	top := bits.Len64(differing)
	if top <= rowBits {
		return
	}
	width := min(digitBits, top-rowBits, bits.Len(uint(len(words))))
	shift, mask := (top-width)&63, uint64(1<<width-1)&(1<<digitBits-1)
	var ends [1 << digitBits]int32
	for _, word := range words {
		ends[word>>shift&mask]++
	}
	var sum, largest int32
	for digit, count := range ends[:mask+1] {
		ends[digit], sum, largest = sum, sum+count, max(largest, count)
	}
	for _, word := range words {
		end := &ends[word>>shift&mask]
		spare[*end] = word
		*end++
	}
	copy(words, spare)
	switch {
	case shift == rowBits:
	case largest <= fewWords: // no word is far from its place
		insertionSort(words)
	default:
		var start int32
		for _, end := range ends[:mask+1] {
			if end-start > 1 {
				radixSort(words[start:end], spare[:end-start], rowBits)
			}
			start = end
		}
	}
}

func insertionSort(words []uint64) {
	for i, word := range words {
		for ; i > 0 && words[i-1] > word; i-- {
			words[i] = words[i-1]
		}
		words[i] = word
	}
}
