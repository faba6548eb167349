package merge

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rows"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A relay passes on the handles of rows that a step holds back and sends in their order.
//
// Whoever gave out a handle may give it to another row while the first is still held.
// So the relay stores the key that each stands for as of the rows that have been sent,
// and is the source of keys for the steps downstream.
//
// Handles are not saved, and a stream has them on all batches or none. So a step that is
// restored with rows held turns its relay off.
type relay struct {
	off   bool
	keyAt []int
	keys  *rows.Store // by handle
	tags  rowstate.Tags

	// The handles and the keys of the rows that are being sent.
	sending []int32
	key     []*column.Vector
}

func newRelay(schema *table.Schema) relay {
	s := rowstate.Of(schema)
	return relay{off: s.Status < 0 || !s.Keyed || s.Changelog, keyAt: s.Key, keys: rows.New(rowstate.Pick(s.Types, s.Key))}
}

// AppendKeys implements [rowstate.KeySource].
func (r *relay) AppendKeys(dst []*column.Builder, handles []int32) { r.keys.Append(dst, handles) }

// forRows returns the tags for rows that are about to be sent. Either list may be nil.
// Call sent once they have been.
func (r *relay) forRows(b table.Batch, handles []int32, places []int64) *rowstate.Tags {
	if !r.off {
		r.sending, r.key = handles, rowstate.PickInto(r.key, b.Columns(), r.keyAt)
	}
	return r.tagsOf(handles, places)
}

// sent stores the keys of those rows. That must not happen sooner: a handle may pass to another
// row within the batch, and a step that saves its state before applying it needs the old key.
func (r *relay) sent() {
	if len(r.sending) > 0 {
		r.keys.Grow(int(slices.Max(r.sending)) + 1)
		r.keys.Put(r.sending, r.key, nil)
	}
	r.sending = nil
}

func (r *relay) tagsOf(handles []int32, places []int64) *rowstate.Tags {
	r.tags = rowstate.Tags{Places: places}
	if !r.off && handles != nil {
		r.tags.Handles, r.tags.Keys = handles, r
	} else if places == nil {
		return nil
	}
	return &r.tags
}

func (r *relay) size() int { return r.keys.Size() }

// heldSignal is a signal that waits behind rows, and the handles of a Final.
type heldSignal struct {
	signal  operator.Signal
	handles []int32
}

// clone returns a copy that borrows nothing.
func (h heldSignal) clone() heldSignal {
	if final, ok := h.signal.(operator.Final); ok {
		return heldSignal{operator.Final{Keys: final.Keys.Clone()}, slices.Clone(h.handles)}
	}
	return h
}

// mergeRelay is the relay of a merge without groups. It gives each input every nth handle.
// It passes on no places, since the merge makes the order.
type mergeRelay struct {
	relay
	tagged  []bool // by input: it has sent handles
	started bool   // something has been sent, so off can no longer change
	picked  rowstate.Tags
}

// appendHandles appends the output's handles for those that came from an input.
func (r *mergeRelay) appendHandles(handles []int32, input int, tags *rowstate.Tags) []int32 {
	if tags == nil || tags.Keys == nil {
		r.off = r.off || !r.started
	}
	if r.off || tags == nil {
		return nil
	}
	r.tagged[input] = true
	for _, handle := range tags.Handles {
		handles = append(handles, max(handle*int32(len(r.tagged))+int32(input), none))
	}
	return handles
}

// startRelay turns the relay off, before anything is sent, unless every input has handles.
func (s *sorted[K]) startRelay() {
	for i := 0; i < len(s.inputs) && !s.relay.started; i++ {
		s.relay.off = s.relay.off || !s.relay.tagged[i] && !s.inputs[i].ended
	}
	s.relay.started = true
}

func (s *sorted[K]) tagsOf(b table.Batch, rows []int32) *rowstate.Tags {
	s.startRelay()
	if s.relay.off || !s.TagsWanted {
		return nil
	}
	return s.relay.forRows(b, s.relay.picked.Pick(&s.buffer.tags, rows).Handles, nil)
}

func (s *sorted[K]) rowsSent() { s.relay.sent() }

func (s *sorted[K]) sendFinal(final heldSignal, out operator.Output) error {
	s.startRelay()
	s.Out = s.relay.tagsOf(final.handles, nil)
	return out.Signal(final.signal)
}
