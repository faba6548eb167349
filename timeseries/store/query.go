package store

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// View says which columns a query returns.
type View string

// The views.
const (
	ViewAll     View = "all"     // the built-in columns, then the user's fields; the default
	ViewBuiltIn View = "builtIn" // only the built-in columns
	ViewFields  View = "fields"  // only the user's fields
)

// Query selects entries. The zero value selects all, oldest first.
type Query struct {
	// From and To are the time range, which includes From but not To. Either
	// may be zero, for no limit on that side.
	From, To time.Time
	// Source, if not empty, selects the entries of one source.
	Source string
	// Tags selects the entries that have all of these.
	Tags []string
	// Limit, if not zero, is the most entries to return, counted in their order.
	Limit int
	// NewestFirst reverses the order, which is by timestamp and then by source.
	NewestFirst bool
	// View says which columns to return.
	View View
}

// Query returns a copy of the entries that q selects.
func (s *Store) Query(q Query) (table.Batch, error) {
	from, to := 0, s.schema.Len()
	switch q.View {
	case "", ViewAll:
	case ViewBuiltIn:
		to = builtIns
	case ViewFields:
		from = builtIns
		if from == to {
			return table.Batch{}, errors.New("the view is the user's fields, but the store has none")
		}
	default:
		return table.Batch{}, fmt.Errorf("the view is %q, but must be %s, %s or %s", q.View, ViewAll, ViewBuiltIn, ViewFields)
	}
	if q.Limit < 0 {
		return table.Batch{}, fmt.Errorf("the limit is %d, but must be positive, or 0 for none", q.Limit)
	}
	if !q.From.IsZero() && !q.To.IsZero() && q.To.Before(q.From) {
		return table.Batch{}, fmt.Errorf("the range ends at %s, before it starts at %s", q.To.Format(time.RFC3339Nano), q.From.Format(time.RFC3339Nano))
	}
	schema := s.schema
	if to-from < schema.Len() {
		var err error
		if schema, err = schema.Select(schema.Names()[from:to]...); err != nil {
			return table.Batch{}, err
		}
	}
	out := copier{Builder: table.NewBuilder(schema), first: from}
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := 0
	for p, at := range s.scan(q) {
		out.add(p, at)
		found++
		if found == q.Limit {
			break
		}
	}
	return out.batch()
}

// Batches yields a copy of all entries, oldest first. It makes a store a [table.Rows].
func (s *Store) Batches() iter.Seq[table.Batch] {
	return func(yield func(table.Batch) bool) {
		s.mu.RLock()
		all := slices.Collect(s.chunks())
		s.mu.RUnlock()
		slices.Values(all)(yield)
	}
}

// chunks yields all entries in order, in batches of their own that are sure to fit.
func (c *contents) chunks() iter.Seq[table.Batch] {
	return func(yield func(table.Batch) bool) {
		var out copier
		rows, text := 0, 0
		send := func() bool {
			b, _ := out.batch() // cannot fail: its text is limited
			return yield(b)
		}
		for p, at := range c.scan(Query{}) {
			size := textSize(p.segments[at.segment].Columns(), int(at.row))
			if rows == 0 || rows == segmentRows || text+size > segmentText {
				if rows > 0 && !send() {
					return
				}
				out, rows, text = copier{Builder: table.NewBuilder(c.layout.schema)}, 0, 0
			}
			out.add(p, at)
			rows, text = rows+1, text+size
		}
		if rows > 0 {
			send()
		}
	}
}

// copier gathers entries a column at a time, for as long as they share a segment.
type copier struct {
	*table.Builder
	first   int // the column to start at
	segment *table.Batch
	rows    []int32
}

func (c *copier) add(p *period, at address) {
	if segment := &p.segments[at.segment]; segment != c.segment {
		c.flush()
		c.segment = segment
	}
	c.rows = append(c.rows, at.row)
}

func (c *copier) flush() {
	for i := 0; len(c.rows) > 0 && i < len(c.Columns()); i++ {
		c.Columns()[i].AppendRows(c.segment.Columns()[c.first+i], c.rows)
	}
	c.rows = c.rows[:0]
}

func (c *copier) batch() (table.Batch, error) {
	c.flush()
	return c.Batch()
}

// timestamps returns q's range with both ends included, unless it is empty.
func (q Query) timestamps() (first, last int64, some bool) {
	first, last, some = math.MinInt64, math.MaxInt64, true
	if !q.To.IsZero() {
		last, some = lastBefore(q.To)
	}
	if nanos, err := column.Nanos(q.From); err == nil {
		first = nanos
	} else if q.From.Unix() > 0 {
		some = false
	}
	return first, last, some && first <= last
}

// scan yields where the entries that q selects are, in its order, without its limit.
func (c *contents) scan(q Query) iter.Seq2[*period, address] {
	return func(yield func(*period, address) bool) {
		first, last, some := q.timestamps()
		if !some {
			return
		}
		from, _ := c.search(first)
		to, found := c.search(last)
		if found {
			to++
		}
		periods := slices.All(c.periods[from:to])
		if q.NewestFirst {
			periods = slices.Backward(c.periods[from:to])
		}
		tags, w := newTagFilter(q.Tags), walk{first: first, last: last, backward: q.NewestFirst}
		for _, p := range periods {
			buckets, id := maps.Values(p.buckets), int32(0)
			if q.Source != "" {
				id, found = p.sourceID[q.Source]
				if !found {
					continue
				}
				buckets = slices.Values([]*bucket{p.sources[id].bucket})
			}
			for w.start(p, buckets); len(w.cursors) > 0; w.step() {
				r := w.cursors[0].ref
				if q.Source != "" && r.source != id || tags != nil && !tags.matches(p.segments[r.segment].Columns()[tagsAt].Bytes(int(r.row))) {
					continue
				}
				if !yield(p, r.address) {
					return
				}
			}
		}
	}
}

// walk merges a time range of some buckets of a period. It is a heap of cursors.
type walk struct {
	first, last int64
	backward    bool
	sources     []source
	cursors     []cursor
}

type cursor struct {
	ref    ref
	bucket *bucket
	at     place
}

func (w *walk) start(p *period, buckets iter.Seq[*bucket]) {
	w.sources = p.sources
	for b := range buckets {
		c := cursor{bucket: b}
		if w.backward {
			c.at = b.previous(b.seek(func(r *ref) bool { return r.time <= w.last }))
		} else {
			c.at = b.seek(func(r *ref) bool { return r.time < w.first })
		}
		if w.load(&c) {
			w.cursors = append(w.cursors, c)
		}
	}
	heap.Init(w)
}

// load reads a cursor's entry, and reports whether it has one within the range.
func (w *walk) load(c *cursor) bool {
	r := c.bucket.get(c.at)
	if r == nil || r.time < w.first || r.time > w.last {
		return false
	}
	c.ref = *r
	return true
}

func (w *walk) step() {
	c := &w.cursors[0]
	if w.backward {
		c.at = c.bucket.previous(c.at)
	} else {
		c.at = c.bucket.next(c.at)
	}
	if w.load(c) {
		heap.Fix(w, 0)
	} else {
		heap.Pop(w)
	}
}

func (w *walk) Len() int      { return len(w.cursors) }
func (w *walk) Swap(i, j int) { w.cursors[i], w.cursors[j] = w.cursors[j], w.cursors[i] }
func (w *walk) Push(x any)    { w.cursors = append(w.cursors, x.(cursor)) }

func (w *walk) Pop() any {
	w.cursors = w.cursors[:len(w.cursors)-1]
	return nil
}

func (w *walk) Less(i, j int) bool {
	a, b := &w.cursors[i].ref, &w.cursors[j].ref
	order := cmp.Compare(a.time, b.time)
	if order == 0 {
		order = cmp.Compare(w.sources[a.source].name, w.sources[b.source].name)
	}
	return order < 0 != w.backward
}
