package merge

import (
	"math"
	"sort"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/keys"
	"github.com/weir/weir/table"
)

// spare is the number of elements of history.latest before that of key 0. The first takes
// the writes that latestAt discards, and the second is always none, for keys.Absent.
const spare = 2

// history holds the right rows of an as-of join, in order of time. The first
// of them are applied: each key knows its latest among those.
type history struct {
	at      []int // the input's columns that are kept; the first is the time
	rows    *rowBuffer
	key     []int32 // by row
	applied int
	trimmed int // the rows that the last trim left

	index  *keys.Index
	latest []int32 // by key, after the spare slots
	first  []int64 // by key: the time of its first row ever

	// Each key's rows are listed only once a late left row needs them.
	byKey  [][]int32
	listed int

	picked  []*column.Vector
	inForce []int32
	kept    []int32
}

func newHistory(schema *table.Schema, at []int, keyTypes []column.Type) (*history, error) {
	fields := make([]table.Field, len(at))
	for i, c := range at {
		fields[i] = schema.Field(c)
	}
	kept, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return &history{at: at, rows: newRowBuffer(kept), index: keys.New(keyTypes), latest: grow.To[int32](nil, spare, none)}, nil
}

func (h *history) times() []int64 { return h.rows.batch.Columns()[0].Longs() }

// column returns one of the columns that a match brings.
func (h *history) column(c int) *column.Vector { return h.rows.batch.Columns()[c+1] }

// add appends rows that are sorted, and no earlier than those before.
func (h *history) add(columns []*column.Vector, keyAt []int) error {
	h.picked = h.picked[:0]
	for _, c := range h.at {
		h.picked = append(h.picked, columns[c])
	}
	known := h.index.Len()
	ids := h.index.Assign(columns, keyAt)
	if h.index.Len() > known {
		h.growKeys()
		for i, t := range h.picked[0].Longs() {
			h.first[ids[i]] = min(h.first[ids[i]], t)
		}
	}
	h.key = append(h.key, ids...)
	return h.rows.add(h.picked, 0, len(ids))
}

func (h *history) growKeys() {
	h.latest = grow.To(h.latest, spare+h.index.Cap(), none)
	h.first = grow.To(h.first, h.index.Cap(), math.MaxInt64)
}

// latestAt sets matches[i] to the latest row of key ids[i] as of times[i], which
// never fall. It walks both byInput as a merge would, but a branch on which is next would
// be mispredicted, so every step does the work of both and keeps that of one.
func (h *history) latestAt(matches []int32, times []int64, ids []int32) {
	rightTimes, latest := h.times(), h.latest
	key, ids, matches := h.key[:len(rightTimes)], ids[:len(times)], matches[:len(times)]
	i, j := 0, h.applied
	for i < len(times) && j < len(rightTimes) {
		isRight := 0
		if rightTimes[j] <= times[i] {
			isRight = 1
		}
		matches[i] = latest[spare+ids[i]]
		latest[int(spare+key[j])&-isRight] = int32(j)
		i, j = i+1-isRight, j+isRight
	}
	h.applied = j
	for ; i < len(times); i++ {
		matches[i] = latest[spare+ids[i]]
	}
}

// advance applies the rows up to a time, and returns how many are beyond it.
func (h *history) advance(until int64) int {
	times, row := h.times(), h.applied
	for ; row < len(times) && times[row] <= until; row++ {
		h.latest[spare+h.key[row]] = int32(row)
	}
	h.applied = row
	return len(times) - row
}

// search returns a key's last applied row at or before t, or none.
func (h *history) search(id int32, t int64) int32 {
	h.byKey = grow.To(h.byKey, h.index.Cap(), nil)
	for ; h.listed < h.applied; h.listed++ {
		key := h.key[h.listed]
		h.byKey[key] = append(h.byKey[key], int32(h.listed))
	}
	rows, times := h.byKey[id], h.times()
	if n := sort.Search(len(rows), func(i int) bool { return times[rows[i]] > t }); n > 0 {
		return rows[n-1]
	}
	return none
}

// needed lists the rows after horizon and, unless it is from before expiry, the
// one in force at the horizon for each key. It is valid until the next call.
func (h *history) needed(horizon, expiry int64) []int32 {
	times := h.times()
	after := sort.Search(h.applied, func(row int) bool { return times[row] > horizon })
	from := sort.Search(after, func(row int) bool { return times[row] >= expiry })
	h.inForce = grow.Scratch(h.inForce, h.index.Cap())
	key, inForce, kept := h.key[:after], h.inForce, h.kept[:0]
	for row := from; row < after; row++ {
		inForce[key[row]] = int32(row)
	}
	for row := from; row < after; row++ {
		if inForce[key[row]] == int32(row) {
			kept = append(kept, int32(row))
		}
	}
	h.kept = appendSpan(kept, after, len(times))
	return h.kept
}

// trim drops the rows that are not needed, and the keys that have none left, if
// enough rows have come since the last time to pay for it.
func (h *history) trim(horizon, expiry int64) error {
	if !h.rows.worthCompacting(max(h.trimmed, len(h.first)/4)) || h.applied < len(h.key)/2 {
		return nil
	}
	kept := h.needed(horizon, expiry)
	pending := len(h.key) - h.applied
	for i, row := range kept {
		h.key[i] = h.key[row]
	}
	h.key, h.trimmed = h.key[:len(kept)], len(kept)
	h.reapply(len(kept) - pending)
	if expiry > math.MinInt64 {
		h.dropUnusedKeys()
	}
	return h.rows.keep(kept)
}

func (h *history) reapply(rows int) {
	for i := range h.latest {
		h.latest[i] = none
	}
	for id := range h.byKey {
		h.byKey[id] = h.byKey[id][:0]
	}
	for row, id := range h.key[:rows] {
		h.latest[spare+id] = int32(row)
	}
	h.applied, h.listed = rows, 0
}

func (h *history) dropUnusedKeys() {
	used := h.inForce
	clear(used)
	for _, id := range h.key {
		used[id] = 1
	}
	for id := range used {
		if used[id] == 0 {
			h.index.Remove(int32(id))
			h.first[id] = math.MaxInt64
		}
	}
}

func (h *history) size() int {
	return h.rows.size() + h.index.Size() + 4*(cap(h.key)+cap(h.latest)+h.listed) + 8*cap(h.first) + 24*cap(h.byKey)
}
