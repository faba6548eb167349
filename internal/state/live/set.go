// Package live keeps the set of keys that an operator currently holds, through
// deletes and ttl.
package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/expiry"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// Set is the live keys, by id. For each batch, call Begin, then apply the rows,
// then End. A key that has expired stays live until Expire or Forget drops it,
// which is when the operator can announce it as final.
type Set struct {
	Index *keys.Index
	// TTL is nil without one.
	TTL *expiry.Tracker

	keyAt      []int
	timeAt     int
	times      *column.Vector // of the current batch
	born       []int64        // by id: the key's rank in order of appearance; 0 if not live
	births     int64
	unswept    int // rows since keys were last expired
	sweepAfter int
	dropped    []int32
	stale      bool // a key has been dropped that the ttl may yet sweep
	revived    bool // some of those may be live again
	finals     *table.Builder
}

// New checks an operator's settings key, time and ttl against its input.
func New(schema *table.Schema, key []string, timeColumn string, ttl time.Duration) (*Set, error) {
	if len(key) == 0 {
		return nil, errors.New("key is missing: name the columns that say which rows belong together")
	}
	keyAt, types, err := schema.FindAll(key)
	if err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	keySchema, err := schema.Select(key...)
	if err != nil {
		return nil, err
	}
	s := &Set{Index: keys.New(types), keyAt: keyAt, finals: table.NewBuilder(keySchema)}
	s.TTL, s.timeAt, err = expiry.New(schema, timeColumn, ttl)
	return s, err
}

// Single returns a set for the one key of no columns, which never expires.
func Single() *Set { return &Set{Index: keys.New(nil)} }

// Begin returns the id of each row's key, valid until the next Begin. A row that
// neither finds its key live nor Adds it must Drop it.
func (s *Set) Begin(b table.Batch) []int32 {
	ids := s.Index.Assign(b.Columns(), s.keyAt)
	if n := s.Index.Cap(); n > len(s.born) {
		if s.born = grow.To(s.born, n, 0); s.TTL != nil {
			s.TTL.Grow(n)
		}
	}
	if s.TTL != nil {
		s.times, s.unswept = b.Columns()[s.timeAt], s.unswept+len(ids)
	}
	return ids
}

// Has reports whether id is live.
func (s *Set) Has(id int32) bool { return s.born[id] != 0 }

// Add makes id live.
func (s *Set) Add(id int32) {
	s.births++
	s.born[id], s.revived = s.births, len(s.dropped) > 0
}

// AddAll makes each of ids live in turn, and sets its flag to New, or to Update if
// it was live already.
func (s *Set) AddAll(ids, tags []int32) {
	born, births := s.born, s.births
	tags = tags[:len(ids)]
	for i, id := range ids {
		rank, tag := born[id], flags.Update
		if births++; rank == 0 {
			rank, tag = births, flags.New
		}
		born[id], tags[i] = rank, tag
	}
	s.births, s.revived = births, len(s.dropped) > 0
}

// Drop makes id not live.
func (s *Set) Drop(id int32) {
	s.born[id], s.stale = 0, true
	s.dropped = append(s.dropped, id)
}

// TouchInTime admits the rows of the current batch from the given one on, up to the
// first that may lapse or be rejected, and returns that one.
func (s *Set) TouchInTime(ids []int32, from int) int {
	if s.TTL == nil {
		return len(ids)
	}
	if s.times.Validity() != nil {
		return from
	}
	return from + s.TTL.TouchInTime(ids[from:], s.times.Longs()[from:])
}

// Lapses moves the ttl's clock to a row of the current batch, and reports
// whether the row's key is live but has expired. The caller must then drop it,
// by Drop or Finalize, before it applies the row.
func (s *Set) Lapses(row int, id int32) bool {
	if s.TTL == nil {
		return false
	}
	if !s.times.IsNull(row) {
		s.TTL.See(s.times.Longs()[row])
	}
	return s.Has(id) && s.TTL.Expired(id)
}

// Admit records a row as the latest of its key under the ttl, or returns why it
// must be rejected.
func (s *Set) Admit(row int, id int32) (reason string) {
	if s.TTL == nil {
		return ""
	}
	switch time := s.times.Longs()[row]; {
	case s.times.IsNull(row):
		reason = expiry.ReasonNullTime
	case !s.Has(id) && s.TTL.TooOld(time):
		reason = expiry.ReasonTooOld
	default:
		s.TTL.Touch(id, time)
		return ""
	}
	if !s.Has(id) {
		s.Drop(id)
	}
	return reason
}

// Expire drops keys that have expired. Among many keys it lets a few rows go by
// first, so that single rows share the cost.
func (s *Set) Expire() {
	if s.TTL != nil && s.unswept >= s.sweepAfter {
		s.sweep()
	}
}

func (s *Set) sweep() {
	const mostUnswept = 64
	born, expired := s.born, s.TTL.Sweep()
	if s.stale {
		expired = slices.DeleteFunc(expired, func(id int32) bool { return born[id] == 0 })
	}
	for _, id := range expired {
		born[id] = 0
	}
	s.dropped = append(s.dropped, expired...)
	s.unswept, s.sweepAfter = 0, min(mostUnswept, (s.Index.Len()-len(expired))/16)
}

// Finalize drops the lapsed keys and others that have expired, and tells out
// that they are final. Their rows must have been emitted.
func (s *Set) Finalize(out operator.Output, lapsed ...int32) error {
	before := len(s.dropped)
	for _, id := range lapsed {
		s.Drop(id)
	}
	if s.Expire(); len(s.dropped) == before {
		return nil
	}
	s.finals.Reset()
	s.Index.AppendKeys(s.finals.Columns(), s.dropped[before:])
	final, err := s.finals.Batch()
	if err != nil {
		return err
	}
	return out.Signal(operator.Final{Keys: final})
}

// Forget drops the keys of a Final. Call End after it.
func (s *Set) Forget(final operator.Final) {
	for _, id := range s.Index.Find(final.Keys.Columns(), nil) {
		if id != keys.Absent {
			s.Drop(id)
		}
	}
}

// End frees the ids that are no longer live.
func (s *Set) End() {
	if gone := s.dropped; len(gone) > 0 {
		if s.revived {
			gone = slices.DeleteFunc(gone, s.Has)
		}
		s.Index.Remove(gone...)
	}
	s.dropped, s.revived, s.times = s.dropped[:0], false, nil
}

// Current returns the keys that have not expired, in order of appearance.
func (s *Set) Current() []int32 {
	return slices.DeleteFunc(s.inOrder(), func(id int32) bool { return s.TTL != nil && s.TTL.Expired(id) })
}

func (s *Set) inOrder() []int32 {
	ids := s.Index.IDs()
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(s.born[a], s.born[b]) })
	return ids
}

// Stats returns the number of keys and the bytes that the set holds.
func (s *Set) Stats() operator.Stats {
	size := s.Index.Size() + 8*cap(s.born) + 4*cap(s.dropped)
	if s.TTL != nil {
		size += s.TTL.Size()
	}
	return operator.Stats{Keys: s.Index.Len(), Bytes: size}
}

// Save writes the set, and returns its ids in the order written.
func (s *Set) Save(w *wire.Writer) []int32 {
	ids := s.inOrder()
	s.Index.Save(w, ids)
	if s.TTL != nil {
		s.TTL.Save(w, ids)
	}
	return ids
}

// Load reads what Save wrote into a new set, with ids from 0, and returns how many there are.
func (s *Set) Load(r *wire.Reader) int {
	n := s.Index.Load(r)
	s.born = make([]int64, n)
	for id := range int32(n) {
		s.Add(id)
	}
	if s.TTL != nil {
		s.TTL.Load(r, n)
	}
	return n
}
