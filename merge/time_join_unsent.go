package merge

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
	"github.com/weir/weir/internal/encoding/snapshot"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/table"
)

// unsent holds the left rows whose NEW was rejected, so that the output stays well
// formed: their next UPDATE goes out as NEW, and a DELETE does not go out.
//
// If the input can send a NEW again, it also holds the rows that went out. Only so can it
// tell that a rejected NEW leaves a version downstream, which its DELETE must reach.
type unsent struct {
	*rowstate.Resolver
	stream *rowstate.Stream
	reader rowstate.FlagReader
	flags  []rowstate.Op // of the batch, as they are to go out
	status *column.Builder
}

// The numbers that the resolver has for a row.
const (
	wasRejected = iota
	wasSent
)

// newUnsent returns nil for an append-only stream. Without a row key or a group, an
// UPDATE means the newest row of the join's key.
func newUnsent(s rowstate.Stream, keyAt []int) *unsent {
	if s.Status < 0 {
		return nil
	}
	if !s.Keyed && len(s.Key) == 0 {
		s.Key = keyAt
	}
	s.Horizon.Resends = s.Horizon.Resends && s.Keyed
	return &unsent{Resolver: rowstate.NewResolver(&s), stream: &s, reader: rowstate.NewFlagReader(&s), status: column.NewBuilder(column.Symbol)}
}

// idle reports whether rows that all have a result can go out unseen.
func (u *unsent) idle() bool { return u == nil || u.Len() == 0 && !u.stream.Horizon.Resends }

// begin starts on a batch. It looks up the row keys only if one is held, or is about to be.
func (u *unsent) begin(b table.Batch, refused []refusal) {
	if u == nil {
		return
	}
	u.flags = append(u.flags[:0], u.reader.Read(b.Columns())...)
	if !u.idle() || slices.ContainsFunc(refused, func(r refusal) bool { return u.flags[r.row] == rowstate.New }) {
		u.Begin(b.Columns(), nil, nil)
	}
}

// apply takes the reason, if any, why a row has no result, and returns the reason, if
// any, to reject it. A DELETE needs no result.
func (u *unsent) apply(row int, reason string) string {
	flag, id, was := u.flags[row], int32(none), int32(none)
	if u.IDs != nil {
		id, was = u.IDs[row], u.Current(u.IDs[row])
	}
	switch {
	case flag == rowstate.Delete && was == wasRejected:
		u.Release(id)
		return "it deletes a row that was rejected"
	case flag == rowstate.Delete:
		if was == wasSent {
			u.Release(id)
		}
		return ""
	case reason != "":
		if flag == rowstate.New && was == none {
			u.Hold(id, wasRejected)
		}
		return reason
	case was == wasRejected:
		u.Release(id)
		u.flags[row] = rowstate.New
	}
	if u.stream.Horizon.Resends {
		u.Hold(id, wasSent)
	}
	return ""
}

func (u *unsent) forget(final table.Batch) {
	if u == nil || u.Len() == 0 {
		return
	}
	for _, id := range u.Find(final.Columns(), nil) {
		if id != none && u.Current(id) != none {
			u.Release(id)
		}
	}
	u.End()
}

func (u *unsent) snapshot(s *snapshot.Snapshot) {
	ids := u.Held()
	order.Permute(ids, u.Keys(ids))
	t := s.AddShared("rejected", len(ids))
	t.PutAll(snapshot.KeyPrefix, u.stream.KeyNames(), u.Keys(ids))
	if u.stream.Horizon.Resends {
		t.PutLongs("sent", func(i int) int64 { return int64(u.Current(ids[i])) })
	}
}

func (u *unsent) restore(s *snapshot.Snapshot) {
	t := s.Table("rejected")
	var sent []int64
	if t.Has("sent") {
		sent = t.GetLongs("sent")
	}
	u.fill(t.GetAll(snapshot.KeyPrefix, u.stream.KeyNames(), rowstate.Pick(u.stream.Types, u.stream.Key)), t.Len(), sent, s.Failf)
}

// fill takes the keys of n rows. Those for which sent is not 1 were rejected.
func (u *unsent) fill(key []*column.Vector, n int, sent []int64, failf func(string, ...any)) {
	number := func(row int) int32 {
		if row < len(sent) && sent[row] == wasSent {
			return wasSent
		}
		return wasRejected
	}
	if !u.Restore(key, n, number) {
		failf("has the key of a rejected row twice")
	}
}
