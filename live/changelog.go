package live

import "github.com/weir/weir/table"

const (
	chunkRows = 1024
	// listenerBytes is how much the log keeps while a client listens, so that a burst leaves no gap.
	listenerBytes = 16 << 20
)

// changeLog holds the newest rows of a stream as they came, numbered from 0.
type changeLog struct {
	schema     *table.Schema
	keep       int     // the least number of rows
	first, end int64   // the numbers of the oldest row and of the next
	chunks     []chunk // each but the last has chunkRows
	bytes      int
	spare      *table.Builder
}

type chunk struct {
	*table.Builder
	bytes int
}

func (l *changeLog) append(b table.Batch, listened bool) {
	room, from := 0, 0
	if listened {
		room = listenerBytes
	}
	if b.Len() > l.keep && !listened { // the batch's start would be dropped at once
		for len(l.chunks) > 0 {
			l.dropOldest()
		}
		from = b.Len() - l.keep
		l.end += int64(from)
		l.first = l.end
	}
	for rowBytes := b.Size()/b.Len() + 1; from < b.Len(); {
		last := l.open()
		n := min(b.Len()-from, chunkRows-last.Len())
		last.AppendRange(b, from, from+n)
		last.bytes += n * rowBytes
		l.bytes += n * rowBytes
		l.end += int64(n)
		from += n
		for l.end-l.first-chunkRows >= int64(l.keep) && l.bytes > room {
			l.dropOldest()
		}
	}
}

// open returns the last chunk, which has room for a row.
func (l *changeLog) open() *chunk {
	if len(l.chunks) == 0 || l.chunks[len(l.chunks)-1].Len() == chunkRows {
		if l.spare == nil {
			l.spare = table.NewBuilder(l.schema)
		}
		l.chunks, l.spare = append(l.chunks, chunk{Builder: l.spare}), nil
	}
	return &l.chunks[len(l.chunks)-1]
}

func (l *changeLog) dropOldest() {
	oldest := l.chunks[0]
	l.first += int64(oldest.Len())
	l.bytes -= oldest.bytes
	oldest.Reset()
	l.chunks[0] = chunk{}
	l.chunks, l.spare = l.chunks[1:], oldest.Builder
}

// read returns a copy of the rows [from, to), which the log holds.
func (l *changeLog) read(from, to int64) (table.Batch, error) {
	out := table.NewBuilder(l.schema)
	for at, end := int(from-l.first), int(to-l.first); at < end; {
		rows, err := l.chunks[at/chunkRows].Batch()
		if err != nil {
			return rows, err
		}
		start := at % chunkRows
		n := min(rows.Len()-start, end-at)
		out.AppendRange(rows, start, start+n)
		at += n
	}
	return out.Batch()
}
