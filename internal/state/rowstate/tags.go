package rowstate

import (
	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
)

// Tags travel beside a batch, or beside the keys of a Final. A nil *Tags is none. A
// stream has handles on all of its batches or on none, and likewise places.
type Tags struct {
	// Handles are nil if Keys is. One stands for its row until the row is deleted or
	// final, and may then stand for another. In a Final, None is a row that is not known.
	Handles []int32
	Keys    KeySource
	// Places put the rows in order of first arrival.
	Places []int64
}

// A KeySource knows the row key that each handle stands for. It is asked only while
// no rows flow, or before a batch is applied. It then answers as of the rows before that batch.
type KeySource interface {
	AppendKeys(dst []*column.Builder, handles []int32)
}

// Pick sets t to the tags of the listed rows, in memory of its own, and returns it.
func (t *Tags) Pick(from *Tags, rows []int32) *Tags {
	if from == nil {
		return nil
	}
	handles, places := t.Handles, t.Places
	*t = Tags{Keys: from.Keys} // t may have served a stream with other tags
	if from.Handles != nil {
		t.Handles = grow.Scratch(handles, len(rows))
		simd.Gather32(t.Handles, from.Handles, rows)
	}
	if from.Places != nil {
		t.Places = grow.Scratch(places, len(rows))
		simd.Gather64(t.Places, from.Places, rows)
	}
	return t
}

// Slice returns the tags of rows [from, to).
func (t *Tags) Slice(from, to int) *Tags {
	if t == nil {
		return nil
	}
	part := &Tags{Keys: t.Keys}
	if t.Handles != nil {
		part.Handles = t.Handles[from:to]
	}
	if t.Places != nil {
		part.Places = t.Places[from:to]
	}
	return part
}

// A Share says that a batch is some rows of a larger one, whose other rows go to other
// copies of the step. A nil *Share is the whole.
type Share struct {
	Whole []*column.Vector
	Rows  []int32 // they rise
}

// Of returns the whole batch that has the given columns as its share, and their rows in it, or nil for all.
func (s *Share) Of(columns []*column.Vector) (whole []*column.Vector, rows []int32) {
	if s == nil {
		return columns, nil
	}
	return s.Whole, s.Rows
}

// Arrivals numbers the rows of a stream from 0, the same in every copy of a step.
type Arrivals struct {
	// Count is the number of rows so far.
	Count int64
	first int64
	rows  []int32
}

// Begin starts on a batch of n rows.
func (a *Arrivals) Begin(n int, share *Share) {
	a.first, a.rows = a.Count, nil
	if share != nil {
		n, a.rows = share.Whole[0].Len(), share.Rows
	}
	a.Count += int64(n)
}

// Of returns the number of a row of the batch.
func (a *Arrivals) Of(row int) int64 { return a.first + int64(a.InWhole(row)) }

// InWhole returns where a row of the batch is in the whole.
func (a *Arrivals) InWhole(row int) int {
	if a.rows != nil {
		return int(a.rows[row])
	}
	return row
}

// AppendAll appends the number of each row of the batch.
func (a *Arrivals) AppendAll(numbers []int64) []int64 {
	if a.rows != nil {
		for _, row := range a.rows {
			numbers = append(numbers, a.first+int64(row))
		}
		return numbers
	}
	at, n := len(numbers), int(a.Count-a.first)
	numbers = grow.Room(numbers, n)[:at+n]
	next, rest := a.first, numbers[at:]
	for ; len(rest) >= 4; next, rest = next+4, rest[4:] {
		rest[0], rest[1], rest[2], rest[3] = next, next+1, next+2, next+3
	}
	for i := range rest {
		rest[i] = next + int64(i)
	}
	return numbers
}
