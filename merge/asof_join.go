package merge

import (
	"fmt"
	"math"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// join sends the left rows [from, to) of b up to the first that must wait, and
// returns how many that were.
func (a *asOf) join(b table.Batch, from, to int, out operator.Output) (int, error) {
	done := 0
	for from+done < to {
		start := from + done
		n, late := a.admit(b.Columns()[a.timeAt[left]], start, min(to, start+chunkRows))
		if n > 0 {
			if err := a.joinChunk(a.cutter.cut(b, start, start+n), late, out); err != nil {
				return 0, err
			}
		}
		if done += n; n < chunkRows {
			break
		}
	}
	a.joined += int64(done)
	return done, nil
}

// admit counts the left rows that the right input is past, and sets a.asOf for
// them. It also reports whether any of them is late or has no time.
func (a *asOf) admit(v *column.Vector, from, to int) (n int, late bool) {
	times, valid := v.Longs()[from:to], v.Validity()
	a.asOf = grow.Scratch(a.asOf, len(times))
	asOf, newest, answered := a.asOf[:len(times)], a.newest, a.answered
	reached, awaited := a.reached, a.inputs[right].awaited()
	for ; n < len(times); n++ {
		needs := times[n]
		switch {
		case valid != nil && !valid.Get(from+n):
			asOf[n], late = newest, true
			continue
		case needs >= newest:
			newest = needs
		case needs < a.horizon(newest):
			needs, late = newest, true // whether its match is still the latest
		default:
			late = true
		}
		if needs >= reached && awaited {
			break
		}
		asOf[n], answered = newest, max(answered, needs)
	}
	a.newest, a.answered = newest, answered
	return n, late
}

func (a *asOf) joinChunk(b table.Batch, late bool, out operator.Output) error {
	ids := a.history.index.Find(a.key.of(left, b.Columns()), nil)
	a.matches = grow.Scratch(a.matches, b.Len())
	a.history.latestAt(a.matches, a.asOf[:b.Len()], ids)

	a.columns = append(a.columns[:0], b.Columns()...)
	kept := b.Len()
	if late || a.unsent.any() {
		a.review(b, ids, out)
		kept = len(a.kept)
	}
	if within := max(a.config.Within, 0); a.config.Within != 0 {
		leftTimes, rightTimes := b.Columns()[a.timeAt[left]].Longs(), a.history.times()
		for i, match := range a.matches {
			if match != none && rightTimes[match] < before(leftTimes[i], within) {
				a.matches[i] = none
			}
		}
	}
	for c, matched := range a.matched {
		matched.Reset()
		matched.AppendRows(a.history.column(c), a.matches)
		a.columns = append(a.columns, matched.Vector())
	}
	joined, err := table.NewBatch(a.schema, a.columns...)
	if err == nil && kept < b.Len() {
		a.survivors.Reset()
		a.survivors.AppendRows(joined, a.kept)
		joined, err = a.survivors.Batch()
	}
	if err != nil {
		return err
	}
	return out.Emit(joined)
}

// review finds the matches of late rows, and lists in a.kept the rows that it
// does not reject.
func (a *asOf) review(b table.Batch, ids []int32, out operator.Output) {
	v, ops := b.Columns()[a.timeAt[left]], a.unsent.begin(b)
	a.kept = a.kept[:0]
	for row, t := range v.Longs() {
		var reason string
		if v.IsNull(row) {
			a.matches[row], reason = none, a.config.Time+" is null"
		} else if t < a.asOf[row] {
			var known bool
			if a.matches[row], known = a.lateMatch(ids[row], t, a.asOf[row], a.matches[row]); !known {
				reason = fmt.Sprintf("its match is no longer known: it is more than retain (%v) behind the newest left time", a.config.Retain)
			}
		}
		if ops != nil {
			reason = a.unsent.apply(b, row, reason)
		}
		if reason == "" {
			a.kept = append(a.kept, int32(row))
		} else {
			out.Reject(left, b, row, reason)
		}
	}
	if ops != nil {
		a.columns[b.Schema().StatusIndex()] = a.unsent.end()
	}
}

// lateMatch returns the match of a left row at time t, given its key's latest
// row as of the newest left time. What it calls known does not depend on when
// the history was last trimmed.
func (a *asOf) lateMatch(id int32, t, newest int64, latest int32) (match int32, known bool) {
	h, expiry := a.history, a.expiry(newest)
	stillLatest := latest != none && h.times()[latest] <= t
	switch {
	case t >= a.horizon(newest) && (stillLatest || latest == none):
		return latest, true
	case t >= a.horizon(newest):
		return h.search(id, t), true
	case stillLatest && h.times()[latest] >= expiry:
		return latest, true
	}
	return none, expiry == math.MinInt64 && (latest == none || t < h.first[id])
}

// unsent remembers the left rows whose NEW was rejected, so that the output
// stays well formed: their next UPDATE goes out as NEW, and a DELETE does not.
// It is nil for an append-only input.
type unsent struct {
	at     []int // the row key, or else the group whose newest row an UPDATE means
	index  *keys.Index
	marked []bool
	ids    []int32 // of the batch under review; nil until one of its rows matters
	reader flags.Reader
	ops    []int32
	status *column.Builder
}

func newUnsent(schema *table.Schema, key []string) (*unsent, error) {
	switch r := schema.Revision(); {
	case r.StatusColumn == "":
		return nil, nil
	case r.Keyed():
		key = r.RowKey
	case len(r.Group) > 0:
		key = r.Group
	}
	at, types, err := schema.FindAll(key)
	return &unsent{at: at, index: keys.New(types), status: column.NewBuilder(column.Symbol)}, err
}

func (u *unsent) any() bool { return u != nil && u.index.Len() > 0 }

// begin starts on a batch, and returns its flags, or nil if it has none.
func (u *unsent) begin(b table.Batch) []int32 {
	if u == nil {
		return nil
	}
	u.ops, u.ids = append(u.ops[:0], u.reader.Read(b.Columns()[b.Schema().StatusIndex()])...), nil
	return u.ops
}

// apply takes the reason, if any, why a row has no match, and returns the
// reason, if any, to reject it. A DELETE needs no match.
func (u *unsent) apply(b table.Batch, row int, reason string) string {
	if u.ids == nil && (u.any() || reason != "" && u.ops[row] == flags.New) {
		u.ids = u.index.Assign(b.Columns(), u.at)
		u.marked = grow.To(u.marked, u.index.Cap(), false)
	}
	marked := new(bool)
	if u.ids != nil {
		marked = &u.marked[u.ids[row]]
	}
	switch op := u.ops[row]; {
	case op == flags.Delete && *marked:
		*marked = false
		return "it deletes a row that was rejected"
	case op == flags.Delete:
		return ""
	case reason != "":
		*marked = *marked || op == flags.New
	case *marked:
		*marked, u.ops[row] = false, flags.New
	}
	return reason
}

// end returns the batch's status column as it should go out.
func (u *unsent) end() *column.Vector {
	for _, id := range u.ids {
		if !u.marked[id] {
			u.index.Remove(id)
		}
	}
	flags.Fill(u.status, u.ops)
	return u.status.Vector()
}

func (u *unsent) forget(final table.Batch) {
	if !u.any() {
		return
	}
	for _, id := range u.index.Find(final.Columns(), nil) {
		if id != keys.Absent {
			u.marked[id] = false
			u.index.Remove(id)
		}
	}
}

func (u *unsent) size() int {
	if u == nil {
		return 0
	}
	return u.index.Size() + cap(u.marked)
}
