package store

import (
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// A segment is closed at either size, so that growing never copies much.
const (
	segmentRows = 1 << 16
	segmentText = 1 << 26
)

// period holds the entries of one time bucket. Their columns lie in segments,
// filled one after the other, and its source buckets point into those.
// An entry that is overwritten or deleted leaves a dead row behind, until the
// dead outnumber the living and the period is copied afresh.
type period struct {
	*layout
	number   int64
	buckets  map[uint64]*bucket
	sources  []source
	sourceID map[string]int32
	segments []table.Batch  // the last is open, and up to date only after refresh
	open     *table.Builder // of the last segment
	text     int            // bytes of strings in it
	written  []int64        // its rows, each under its source's id in the high half
	rows     int
	live     int
	dirty    bool // the write under way has changed it
}

type source struct {
	name   string
	bucket *bucket
}

// address is a row of a period.
type address struct{ segment, row int32 }

func newPeriod(l *layout, number int64) *period {
	return &period{layout: l, number: number, buckets: map[uint64]*bucket{}, sourceID: map[string]int32{}}
}

// seek returns where the key is or would be in its bucket, and the entry if it is there.
func (p *period) seek(t int64, id int32) (*bucket, place, *ref) {
	s := &p.sources[id]
	at := s.bucket.seek(func(r *ref) bool { return r.time < t || r.time == t && p.sources[r.source].name < s.name })
	if r := s.bucket.get(at); r != nil && r.time == t && r.source == id {
		return s.bucket, at, r
	}
	return s.bucket, at, nil
}

func (p *period) find(t int64, source string) (address, bool) {
	if id, ok := p.sourceID[source]; ok {
		if _, _, r := p.seek(t, id); r != nil {
			return r.address, true
		}
	}
	return address{}, false
}

// put stores a row of an entry's columns, and reports whether its key is new.
func (p *period) put(columns []*column.Vector, row int) bool {
	t, id := columns[timestampAt].Longs()[row], p.idOf(columns[sourceAt].Text(row))
	stored := p.write(columns, row, id)
	b, at, old := p.seek(t, id)
	if old != nil {
		old.address = stored
		return false
	}
	b.insert(at, ref{t, id, stored})
	p.live++
	return true
}

func (p *period) idOf(name string) int32 {
	id, ok := p.sourceID[name]
	if !ok {
		number := p.bucketOf(name)
		if p.buckets[number] == nil {
			p.buckets[number] = new(bucket)
		}
		name, id = strings.Clone(name), int32(len(p.sources))
		p.sourceID[name], p.sources = id, append(p.sources, source{name, p.buckets[number]})
	}
	return id
}

func textSize(columns []*column.Vector, row int) (size int) {
	for _, v := range columns {
		if v.Type() == column.String {
			size += len(v.Bytes(row))
		}
	}
	return size
}

func (p *period) write(columns []*column.Vector, row int, source int32) address {
	text := textSize(columns, row)
	if p.open == nil || p.open.Len() == segmentRows || p.text+text > segmentText {
		if p.open != nil {
			p.closeSegment()
		}
		p.open, p.text, p.segments = table.NewBuilder(p.schema), 0, append(p.segments, table.Batch{})
	}
	for c, b := range p.open.Columns() {
		b.AppendRow(columns[c], row)
	}
	p.written = append(p.written, int64(source)<<32|int64(len(p.written)))
	p.rows++
	p.text += text
	return address{int32(len(p.segments) - 1), int32(p.open.Len() - 1)}
}

// closeSegment puts each source's rows in the open segment side by side, so that
// a query for one reads a few cache lines of each column, not one for each entry.
func (p *period) closeSegment() {
	old, last := p.refresh(), int32(len(p.segments)-1)
	times, order := old.Columns()[timestampAt].Longs(), make([]int32, len(p.written))
	slices.Sort(p.written)
	for i, w := range p.written {
		order[i] = int32(w)
		// Of the versions of an entry, the live one comes last, so none is moved twice.
		if _, _, r := p.seek(times[order[i]], int32(w>>32)); r != nil && r.address == (address{last, order[i]}) {
			r.row = int32(i)
		}
	}
	p.open, p.written = table.NewBuilder(p.schema), p.written[:0]
	p.open.AppendRows(old, order)
	p.refresh()
}

// refresh brings the open segment up to date, and returns it.
func (p *period) refresh() table.Batch {
	open := &p.segments[len(p.segments)-1]
	*open, _ = p.open.Batch() // cannot fail: its rows are whole, and its text is limited
	return *open
}

// remove deletes an entry, and returns where its columns still are.
func (p *period) remove(t int64, source string) (address, bool) {
	id, ok := p.sourceID[source]
	if !ok {
		return address{}, false
	}
	b, at, r := p.seek(t, id)
	if r == nil {
		return address{}, false
	}
	stored := r.address
	b.remove(at)
	p.live--
	return stored, true
}

// dropThrough deletes the entries up to a time, and returns how many there were.
func (p *period) dropThrough(last int64) (dropped int) {
	for _, b := range p.buckets {
		dropped += b.dropBefore(b.seek(func(r *ref) bool { return r.time <= last }))
	}
	p.live -= dropped
	return dropped
}

func (p *period) compact() {
	const slack = 64
	p.refresh()
	if p.rows <= 2*p.live+slack {
		return
	}
	fresh := newPeriod(p.layout, p.number)
	// A segment at a time, since each has dictionaries of its own.
	alive := make([]column.Bitmap, len(p.segments))
	for i, segment := range p.segments {
		alive[i] = make(column.Bitmap, segment.Len()/8+1)
	}
	for _, b := range p.buckets {
		for _, refs := range b.leaves {
			for _, r := range refs {
				alive[r.segment].Set(int(r.row), true)
			}
		}
	}
	for i, segment := range p.segments {
		for row := range segment.Len() {
			if alive[i].Get(row) {
				fresh.put(segment.Columns(), row)
			}
		}
	}
	fresh.refresh()
	*p = *fresh
}
