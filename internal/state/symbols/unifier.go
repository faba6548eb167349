// Package symbols brings the symbols of several streams under one dictionary.
package symbols

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// A Unifier serves one Symbol column of several inputs. It remembers each input's codes
// apart, so inputs that take turns cost an array lookup a row, here and in every cache downstream.
type Unifier struct {
	shared      *column.Interner
	byInput     []inputSymbols
	largest     int // of the inputs' dictionaries
	codes, rows []int32
	out         *column.Builder
}

type inputSymbols struct {
	dict  *column.Dictionary // the last that it sent
	same  int                // how many of its first codes are the shared dictionary's too
	codes codemap.Cache[*column.Dictionary]
}

// NewUnifier returns a unifier for so many inputs.
func NewUnifier(inputs int) *Unifier {
	return &Unifier{
		shared:  new(column.Interner),
		byInput: make([]inputSymbols, inputs),
		out:     column.NewBuilder(column.Symbol),
	}
}

// Unify returns v under the shared dictionary, valid until the next call. A
// vector of another type comes back as it is.
func (s *Unifier) Unify(input int, v *column.Vector) *column.Vector {
	if v.Type() != column.Symbol {
		return v
	}
	in, dict := &s.byInput[input], v.Dictionary()
	if in.dict != dict {
		s.bind(in, dict, v.Len())
	}
	if in.same >= dict.Len() {
		copy(s.out.FillCodes(v.Len(), s.shared.Dictionary()), v.Codes())
		s.out.SetValidity(v.Validity())
		return s.out.Vector()
	}
	cache := &in.codes
	known := cache.Bind(dict)
	codes := s.out.FillCodes(v.Len(), s.shared.Dictionary())
	simd.Gather32(codes, known, v.Codes())
	if !simd.InRange32(codes, int32(s.shared.Len())) {
		s.learn(cache, v, codes)
		simd.Gather32(s.out.FillCodes(v.Len(), s.shared.Dictionary()), known, v.Codes())
	}
	s.out.SetValidity(v.Validity())
	return s.out.Vector()
}

// learn adds the texts of the rows whose codes are Unknown.
func (s *Unifier) learn(cache *codemap.Cache[*column.Dictionary], v *column.Vector, codes []int32) {
	s.codes, s.rows = grow.Scratch(s.codes, len(codes)), cache.AppendUnknown(s.rows[:0], v.Codes(), codes)
	s.shared.AddRows(s.codes, v, s.rows)
	for _, row := range s.rows {
		cache.Set(v.Codes()[row], s.codes[row])
	}
}

// bind records an input's new dictionary. Inputs often have equal ones, whose codes
// need no translating if the shared one is filled in their order. That is tried
// only as far as the batch pays for, and until the first text that differs.
func (s *Unifier) bind(in *inputSymbols, dict *column.Dictionary, rows int) {
	if !dict.SharesCodes(in.dict) {
		in.same = 0
	}
	in.dict, s.largest = dict, max(s.largest, dict.Len())
	for dict.Len()-in.same <= rows && in.same < dict.Len() && s.shared.Code(dict.Value(int32(in.same))) == int32(in.same) {
		in.same++
	}
}

// Trim starts a new dictionary if the shared one is mostly texts that have
// passed. kept, if not nil, has the rows that are still needed, and is recoded.
func (s *Unifier) Trim(kept *column.Builder) {
	const slack = 1 << 14
	rows := 0
	if kept != nil {
		rows = kept.Len()
	}
	if s.shared.Len() <= 2*(rows+s.largest)+slack {
		return
	}
	s.shared, s.largest = new(column.Interner), 0
	clear(s.byInput)
	if rows > 0 {
		v := kept.Vector()
		codes, valid := slices.Clone(v.Codes()), slices.Clone(v.Validity())
		for i, code := range codes {
			codes[i] = s.shared.Code(v.Dictionary().Value(code))
		}
		copy(kept.FillCodes(rows, s.shared.Dictionary()), codes)
		kept.SetValidity(valid)
	}
}

// Size returns the bytes that the unifier holds.
func (s *Unifier) Size() int {
	size := s.shared.Size()
	for i := range s.byInput {
		size += s.byInput[i].codes.Size()
	}
	return size
}
