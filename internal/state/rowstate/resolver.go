package rowstate

import (
	"math"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
)

// None is no row.
const None = -1

// A Resolver gives each row key a dense id, and remembers a number of its caller's
// choosing for each row that is held.
//
// For each batch call Begin, then Resolve for each row, followed by Hold or Release if
// the row is applied, and then End. Ids are reused only after End.
type Resolver struct {
	// Flags and IDs are those of the batch's rows.
	Flags []Op
	IDs   []int32
	Arrivals

	stream  *Stream
	reader  FlagReader
	columns []*column.Vector
	places  []int64 // of the batch's rows, if they came with it

	// An id is either the index's or, from firstHandle on, a handle plus that. Once
	// handles have come, the index only holds the rows from before a restore.
	index       *keys.Index
	source      KeySource
	firstHandle int32
	ids         []int32

	current  []int32 // by id: the caller's number, or None
	held     int
	released []int32
}

// NewResolver returns a resolver that holds no rows.
func NewResolver(s *Stream) *Resolver {
	return &Resolver{stream: s, reader: NewFlagReader(s), index: keys.New(Pick(s.Types, s.Key))}
}

// Begin starts on a batch.
func (r *Resolver) Begin(columns []*column.Vector, tags *Tags, share *Share) {
	r.columns, r.Flags, r.places = columns, r.reader.Read(columns), nil
	r.Arrivals.Begin(len(r.Flags), share)
	if tags != nil {
		r.places = tags.Places
	}
	if tags != nil && tags.Keys != nil {
		r.IDs = r.byHandle(columns, r.stream.Key, tags)
	} else {
		r.IDs = r.index.Assign(columns, r.stream.Key)
		r.current = grow.To(r.current, r.index.Cap(), None)
	}
	if n := len(r.IDs); n > 1 && uint(r.IDs[n-1]-r.IDs[0]) > uint(2*n) { // ids that rise need no asking
		simd.Prefetch(r.current, r.IDs)
	}
}

func (r *Resolver) byHandle(columns []*column.Vector, keyAt []int, tags *Tags) []int32 {
	if r.source == nil {
		r.firstHandle = int32(r.index.Cap())
	}
	r.source = tags.Keys
	ids := tags.Handles
	if r.firstHandle > 0 {
		r.ids = grow.Scratch(r.ids, len(ids))
		for row, handle := range ids {
			r.ids[row] = (handle + r.firstHandle) | handle>>31
		}
		ids = r.ids
	}
	if r.index.Len() > 0 {
		for row, id := range r.index.Find(columns, keyAt) {
			if id != keys.Absent {
				ids[row] = id
			}
		}
	}
	if len(ids) > 0 && !simd.InRange32(ids, int32(len(r.current))) {
		r.current = grow.To(r.current, int(slices.Max(ids))+1, None)
	}
	return ids
}

// Resolve returns what a row of the batch does, and the number of the row that its
// key has, or None. For a New, that is the row that stops being its group's newest.
func (r *Resolver) Resolve(row int) (op Op, old int32) {
	old = r.current[r.IDs[row]]
	return resolve(r.Flags[row], old != None, r.stream.Keyed), old
}

// Reason says why Resolve gave Rejected.
func (r *Resolver) Reason(row int) string { return r.reader.Reason(r.columns, row, r.Flags[row]) }

// Place returns the place of a row of the batch that is New.
func (r *Resolver) Place(row int) int64 {
	if r.places != nil {
		return r.places[row]
	}
	return r.Of(row)
}

// AllPlaces is Place for each row of the batch. It may use the memory of scratch.
func (r *Resolver) AllPlaces(scratch *[]int64) []int64 {
	if r.places != nil {
		return r.places
	}
	*scratch = r.AppendAll((*scratch)[:0])
	return *scratch
}

// Current returns the number of the row that an id has, or None.
func (r *Resolver) Current(id int32) int32 { return r.current[id] }

// Hold gives an id a row, which the caller knows by the given number.
func (r *Resolver) Hold(id, number int32) {
	if r.current[id] == None {
		r.held++
	}
	r.current[id] = number
}

// Numbers returns Current for every id, to a loop that holds many rows by setting them.
// It must then tell Added how many ids had no row before.
func (r *Resolver) Numbers() []int32 { return r.current }

// Added counts the rows that have been held through Numbers.
func (r *Resolver) Added(n int) { r.held += n }

// Release leaves an id that has a row without one.
func (r *Resolver) Release(id int32) {
	r.current[id] = None
	r.held--
	if r.source == nil || id < r.firstHandle {
		r.released = append(r.released, id)
	}
}

// ReleaseAll is Release for each id that is not None.
func (r *Resolver) ReleaseAll(ids []int32) {
	current, released := r.current, 0
	for _, id := range ids {
		if id != None {
			current[id] = None
			released++
		}
	}
	r.held -= released
	switch {
	case r.source == nil && released == len(ids):
		r.released = append(r.released, ids...)
	case r.index.Len() > 0:
		for _, id := range ids {
			if r.ownerOf(id) == ownedByIndex {
				r.released = append(r.released, id)
			}
		}
	}
}

// forget is ReleaseAll for ids of the index, when no row of the batch is left to hold one again.
func (r *Resolver) forget(ids []int32) {
	current := r.current
	for _, id := range ids {
		current[id] = None
	}
	r.held -= len(ids)
	r.index.Remove(ids...)
}

// End frees the ids that have no row.
func (r *Resolver) End() {
	if len(r.released) > 0 {
		r.removeUnheld(r.released)
	}
	if r.source == nil && r.index.Len() > r.held {
		r.removeUnheld(r.IDs)
	}
	r.released, r.IDs, r.columns = r.released[:0], nil, nil
}

func (r *Resolver) removeUnheld(ids []int32) {
	r.ids = grow.Scratch(r.ids, len(ids))
	unheld, current, n := r.ids, r.current, 0
	for _, id := range ids {
		if current[id] == None {
			unheld[n] = id
			n++
		}
	}
	r.index.Remove(unheld[:n]...)
}

// Find returns the id of each key of a Final, or None. An id may have no row.
func (r *Resolver) Find(final []*column.Vector, tags *Tags) []int32 {
	if tags != nil && tags.Keys != nil {
		return r.byHandle(final, nil, tags)
	}
	return r.index.Find(final, nil)
}

// HoldsAny reports whether the row key of any of the listed rows of a batch is held.
func (r *Resolver) HoldsAny(columns []*column.Vector, tags *Tags, rows []int32) bool {
	var ids []int32
	if tags != nil && tags.Keys != nil {
		ids = r.byHandle(columns, r.stream.Key, tags)
	} else {
		ids = r.index.Find(columns, r.stream.Key)
	}
	return slices.ContainsFunc(rows, func(row int32) bool { return ids[row] != None && r.current[ids[row]] != None })
}

// Len returns the number of rows that are held.
func (r *Resolver) Len() int { return r.held }

// Cap returns a bound on the ids so far.
func (r *Resolver) Cap() int { return len(r.current) }

// Held returns the ids that have a row.
func (r *Resolver) Held() []int32 {
	ids := make([]int32, 0, r.held)
	for id, number := range r.current {
		if number != None {
			ids = append(ids, int32(id))
		}
	}
	return ids
}

// AppendKeys appends the row key of each id, and nulls for None. Ids can therefore be
// the handles of a stream that the caller sends.
func (r *Resolver) AppendKeys(dst []*column.Builder, ids []int32) {
	if r.source == nil && simd.InRange32(ids, math.MaxInt32) {
		r.index.AppendKeys(dst, ids)
		return
	}
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && r.ownerOf(ids[n]) == r.ownerOf(ids[0]) {
			n++
		}
		switch r.ownerOf(ids[0]) {
		case ownedByIndex:
			r.index.AppendKeys(dst, ids[:n])
		case ownedBySource:
			handles := make([]int32, n)
			for i, id := range ids[:n] {
				handles[i] = id - r.firstHandle
			}
			r.source.AppendKeys(dst, handles)
		default:
			for i := range n * len(dst) {
				dst[i%len(dst)].AppendNull()
			}
		}
		ids = ids[n:]
	}
}

const (
	ownedByNone = iota
	ownedByIndex
	ownedBySource
)

func (r *Resolver) ownerOf(id int32) int {
	switch {
	case id == None:
		return ownedByNone
	case r.source == nil || id < r.firstHandle:
		return ownedByIndex
	}
	return ownedBySource
}

// Keys is AppendKeys to vectors that the caller owns.
func (r *Resolver) Keys(ids []int32) []*column.Vector {
	builders, columns := make([]*column.Builder, len(r.stream.Key)), make([]*column.Vector, len(r.stream.Key))
	for k, t := range r.index.Types() {
		builders[k] = column.NewBuilder(t)
	}
	r.AppendKeys(builders, ids)
	for k, b := range builders {
		columns[k] = b.Vector()
	}
	return columns
}

// Restore makes a new resolver hold n rows, given their keys and the caller's numbers,
// and reports whether the keys are distinct. The id of each is its row.
func (r *Resolver) Restore(key []*column.Vector, n int, number func(row int) int32) bool {
	if !r.index.Fill(key, n) {
		return false
	}
	r.current = grow.To(r.current, n, None)
	for id := range int32(n) {
		r.Hold(id, number(int(id)))
	}
	return true
}

// Size returns the bytes that the resolver holds.
func (r *Resolver) Size() int { return r.index.Size() + grow.Bytes(r.current) + grow.Bytes(r.released) }
