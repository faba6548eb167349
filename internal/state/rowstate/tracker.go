package rowstate

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/tuning"
)

// A Tracker holds every row that is resolved to New, until it is deleted, final or
// expired. For each batch call Begin, Apply and End.
type Tracker struct {
	*Resolver
	// Ops and Places are those of the batch's rows, as far as they have been applied.
	Ops    []Op
	Places []int64
	// Rejections is how many of Ops are Rejected.
	Rejections int

	ttl      *Expiry // or nil
	placeOf  []int64 // by id
	added    []int32
	whole    FlagReader
	tags     Tags
	incoming *Tags
}

// NewTracker returns a tracker that holds no rows. ttl may be nil. With one, batches must come without tags.
func NewTracker(s *Stream, ttl *Expiry) *Tracker {
	return &Tracker{Resolver: NewResolver(s), ttl: ttl, whole: NewFlagReader(s)}
}

// Begin starts on a batch. The caller may then replace Flags by its own.
func (t *Tracker) Begin(columns []*column.Vector, tags *Tags, share *Share) {
	t.Resolver.Begin(columns, tags, share)
	t.incoming, t.placeOf, t.Rejections = tags, grow.To(t.placeOf, t.Cap(), 0), 0
	t.Ops, t.Places = grow.Scratch(t.Ops, len(t.IDs)), grow.Scratch(t.Places, len(t.IDs))
	if t.ttl == nil {
		return
	}
	var flags []Op
	switch {
	case t.stream.Status >= 0 && share != nil:
		flags = t.whole.Read(share.Whole)
	case t.stream.Status >= 0:
		flags = t.Flags
	}
	t.ttl.Begin(columns, share, t.Cap(), flags, Rejected)
}

// Apply applies the batch. It calls applied, unless that is nil, for each run of rows.
// A run ends where an expired key returns, since downstream must hear first that its
// old row is final. It calls expired with the ids of such rows, which can be read then.
func (t *Tracker) Apply(applied func(from, to int) error, expired func(ids []int32) error) error {
	for from, n := 0, len(t.IDs); ; {
		to := t.applyRun(from)
		if applied != nil && to > from {
			if err := applied(from, to); err != nil {
				return err
			}
		}
		if t.ttl == nil {
			return nil
		}
		if ids := t.expire(to); len(ids) > 0 && expired != nil {
			if err := expired(ids); err != nil {
				return err
			}
		}
		if to == n {
			return nil
		}
		from = to
	}
}

// applyRun applies the rows up to one whose key has expired, and returns that one.
func (t *Tracker) applyRun(from int) int {
	ttl, keyed, current, placeOf := t.ttl, t.stream.Keyed, t.current, t.placeOf
	ids := t.IDs
	flags, ops, places := t.Flags[:len(ids)], t.Ops[:len(ids)], t.Places[:len(ids)]
	fast := ttl != nil && keyed && ttl.Times.Validity() == nil && t.places == nil && len(ids) > 1 && tuning.FastPaths()
	if fast && from == 0 {
		clear(ops)
		t.AppendAll(places[:0])
	}
	for row := from; row < len(ids); row++ {
		if fast {
			row = t.applyRecent(row)
			if row == len(ids) {
				break
			}
		}
		id := ids[row]
		held := current[id] != None
		op := resolve(flags[row], held, keyed)
		if ttl != nil && flags[row] != Rejected {
			switch {
			case held && ttl.Expired(id, row):
				return row
			case op == Delete:
				ttl.Drop(id)
			case op == Rejected:
			case ttl.Times.IsNull(row), !held && ttl.TooOld(row):
				op = Rejected
			default:
				ttl.Touch(id, ttl.Times.Longs()[row])
			}
		}
		switch op {
		case New:
			t.Hold(id, id)
			placeOf[id] = t.Place(row)
		case Delete:
			t.Release(id)
		case Rejected:
			t.Rejections++
		}
		ops[row], places[row] = op, placeOf[id]
	}
	return len(ids)
}

// applyRecent is a fast path for a run of rows whose keys are far from expiring, and whose
// times are in one stretch of the ttl if their keys are new. It returns the first row that is
// not such. Ops and Places are set already as for new keys.
func (t *Tracker) applyRecent(from int) int {
	ttl, ids := t.ttl, t.IDs
	shift, horizon := ttl.shift&63, ttl.horizon(ttl.newest)
	stretch := ttl.Times.Longs()[from] >> shift
	if stretch<<shift <= horizon {
		return from
	}
	t.added = grow.Scratch(t.added, len(ids))
	times, flags, ops, places := ttl.Times.Longs()[:len(ids)], t.Flags[:len(ids)], t.Ops[:len(ids)], t.Places[:len(ids)]
	current, added, n := t.current, t.added, 0
	placeOf, newest, queued := t.placeOf[:len(current)], ttl.times[:len(current)], ttl.queued[:len(current)]
	row, marked, start, width := from, mark(stretch), stretch<<shift, uint64(1)<<shift
	for ; uint(row) < uint(len(ids)) && flags[row] < Delete; row++ {
		id, at := ids[row], times[row]
		if current[id] != None {
			if newest[id] <= horizon {
				break
			}
			ops[row], places[row], newest[id] = Update, placeOf[id], max(newest[id], at)
			continue
		}
		if queued[id] != 0 || uint64(at-start) >= width {
			break
		}
		current[id], placeOf[id], newest[id], queued[id], added[n] = id, places[row], at, marked, id
		n++
	}
	t.held += n
	ttl.waiting.AddAll(stretch, added[:n])
	return row
}

// expire releases keys that have expired before a row, that row's own among them.
func (t *Tracker) expire(row int) (ids []int32) {
	if row == len(t.IDs) {
		ids = t.ttl.Sweep(None)
		t.forget(ids)
		return ids
	}
	t.ttl.Drop(t.IDs[row])
	ids = append(t.ttl.Sweep(row), t.IDs[row])
	t.ttl.swept = ids
	t.ReleaseAll(ids)
	return ids
}

// Reason says why a row's operation is Rejected.
func (t *Tracker) Reason(row int) string {
	switch {
	case t.Flags[row] >= Delete:
		return t.Resolver.Reason(row)
	case t.ttl.Times.IsNull(row):
		return ReasonNullTime
	}
	return t.ttl.ReasonTooOld(row)
}

// Tags returns the tags of the batch's rows, for a step that sends them on with their
// row key and passes on every Final. They are borrowed until the next call of this or Finalize.
func (t *Tracker) Tags() *Tags {
	t.tags = Tags{t.IDs, t.Resolver, t.Places}
	if t.source != nil {
		t.tags.Handles, t.tags.Keys = t.incoming.Handles, t.source
	}
	return &t.tags
}

// Finalize releases the rows of a Final, and calls final, unless that is nil, with the
// id of each. It returns the tags to pass the Final on with.
func (t *Tracker) Finalize(keys []*column.Vector, tags *Tags, final func(id int32)) *Tags {
	t.IDs, t.incoming, t.Places = t.Find(keys, tags), tags, t.Places[:0]
	for _, id := range t.IDs {
		if id != None && t.current[id] != None {
			t.Release(id)
			if final != nil {
				final(id)
			}
		}
	}
	tags = t.Tags()
	tags.Places, t.IDs = nil, nil
	t.End()
	return tags
}

// ByCode is keys.Index.ByCode, for a tracker without a ttl that has no handles from upstream.
func (t *Tracker) ByCode(v *column.Vector) []int32 { return t.index.ByCode(v) }

// PlaceOf returns the place of the row that an id has.
func (t *Tracker) PlaceOf(id int32) int64 { return t.placeOf[id] }

// InOrder returns the ids of the rows that have not expired, by their places.
func (t *Tracker) InOrder() []int32 {
	ids := slices.DeleteFunc(t.Held(), func(id int32) bool { return t.ttl != nil && t.ttl.ExpiredNow(id) })
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(t.placeOf[a], t.placeOf[b]) })
	return ids
}

// Size returns the bytes that the tracker holds.
func (t *Tracker) Size() int { return t.Resolver.Size() + grow.Bytes(t.placeOf) + t.ttl.Size() }

// Snapshot adds a table with the key and the place of each row, and returns it with the rows' ids.
func (t *Tracker) Snapshot(s *snapshot.Snapshot, name string) (*snapshot.Table, []int32) {
	ids := t.Held()
	order.Permute(ids, t.Keys(ids))
	saved := s.AddKeyed(name, len(ids), t.stream.KeyNames(), t.Keys(ids))
	s.Clocks().Long(name+".arrived", &t.Count)
	saved.PutLongs("place", func(i int) int64 { return t.placeOf[ids[i]] })
	t.ttl.Snapshot(saved, ids)
	return saved, ids
}

// Restore reads that table into a new tracker, so that each row's id is its number in it.
func (t *Tracker) Restore(s *snapshot.Snapshot, name string) *snapshot.Table {
	saved := s.Table(name)
	key := saved.GetAll(snapshot.KeyPrefix, t.stream.KeyNames(), t.index.Types())
	if !t.Resolver.Restore(key, saved.Len(), func(row int) int32 { return int32(row) }) {
		s.Failf("has a key twice in %s", name)
	}
	s.Clocks().Long(name+".arrived", &t.Count)
	t.placeOf = saved.GetLongs("place")
	t.ttl.Restore(saved)
	return s.Table(name) // which is empty after an error
}
