package tableio

import (
	"io"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// blockBytes is how much of a file one goroutine decodes at a time.
const blockBytes = 512 << 10

// ahead decodes a file's lines on other goroutines, before the reader gets to them.
//
// It does not know where rows start, since a line may be inside a quoted cell. So it
// guesses that each line is a whole row, and keeps the values of those for which that
// works and which teach nothing. The reader still goes through the file in order. Where
// its next row starts just where such a line does, it copies the values; everything else,
// errors included, it reads itself. So no result depends on the number of goroutines.
type ahead struct {
	inOrder, idle chan *block
	knowledge     atomic.Pointer[knowledge]
	stop          <-chan struct{}
	running       sync.WaitGroup

	passed []*block // whose bytes the reader has been given, and whose rows it may want
	unread []byte   // of the last of them
	err    error    // after those
}

// block is a stretch of the file, and the rows that were found in it.
type block struct {
	offset int64
	text   []byte
	err    error // that reading it ended with

	decoded      sync.WaitGroup
	syntax       syntax
	rows         *rowBuilder
	starts, ends []int32 // of each row in text
	next         int     // the first row that the reader has not passed
	recoded      []recoding
}

// recoding has the reader's code, plus 1, for each of a block's symbols that has one.
type recoding struct {
	from, to *column.Interner
	codes    []int32
}

// startAhead reads in as size bytes at a time. It keeps no hold on model.
func startAhead(in io.Reader, model syntax, workers, size int, stop <-chan struct{}) *ahead {
	a := &ahead{inOrder: make(chan *block, 2*workers), idle: make(chan *block, 2*workers+4), stop: stop}
	model = model.fork()
	a.knowledge.Store(model.builder().knowledge())
	undecoded := make(chan *block, workers)
	for range workers {
		a.running.Go(func() {
			for b := range undecoded {
				b.decode(a.knowledge.Load())
				b.decoded.Done()
			}
		})
	}
	a.running.Go(func() {
		defer close(undecoded)
		var err error
		for offset := int64(0); err == nil; offset += int64(size) {
			var b *block
			select {
			case b = <-a.idle:
			default:
				b = &block{syntax: model.fork()}
				b.rows = b.syntax.builder()
				b.recoded = make([]recoding, len(b.rows.fields))
			}
			b.text, err = feed.ReadUpTo(in, b.text[:0], size)
			b.offset, b.err = offset, err
			b.decoded.Add(1)
			undecoded <- b
			select {
			case a.inOrder <- b:
			case <-stop:
				return
			}
		}
	})
	return a
}

// Close waits for the goroutines, once stop is closed.
func (a *ahead) Close() error {
	a.running.Wait()
	return nil
}

// Read gives the file's bytes.
func (a *ahead) Read(p []byte) (int, error) {
	for len(a.unread) == 0 {
		if a.err != nil {
			return 0, a.err
		}
		select {
		case b := <-a.inOrder:
			a.passed, a.unread, a.err = append(a.passed, b), b.text, b.err
		case <-a.stop:
			return 0, fs.ErrClosed
		}
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (b *block) decode(k *knowledge) {
	b.rows.reset()
	b.rows.recall(k)
	b.starts, b.ends, b.next = b.starts[:0], b.ends[:0], 0
	for at := 0; at < len(b.text); {
		before := b.rows.count
		n := b.syntax.plainRow(b.text[at:])
		if n == 0 {
			var err error
			if n, err = textscan.LineEnd(b.text[at:], 0, false); err != nil {
				return
			}
			if !b.syntax.lineRow(b.text[at:at+n]) || b.rows.learned {
				b.rows.count = before
				b.rows.recall(k)
			}
		}
		if b.rows.count > before {
			b.starts, b.ends = append(b.starts, int32(at)), append(b.ends, int32(at+n))
		}
		at += n
	}
}

// take copies into a batch up to limit rows that follow one another from offset on.
// They start within startBefore bytes of there, and end within endBy. It returns their length.
func (a *ahead) take(into *rowBuilder, offset int64, limit, startBefore, endBy int) int {
	if into.learned {
		into.learned = false
		a.knowledge.Store(into.knowledge())
	}
	for len(a.passed) > 1 && a.passed[1].offset <= offset {
		a.passed[0].decoded.Wait()
		select {
		case a.idle <- a.passed[0]:
		default:
		}
		a.passed = a.passed[1:]
	}
	if len(a.passed) == 0 {
		return 0
	}
	b := a.passed[0]
	b.decoded.Wait()
	start := int(offset - b.offset)
	for b.next < len(b.starts) && int(b.starts[b.next]) < start {
		b.next++
	}
	from, at := b.next, start
	for last := min(from+limit, len(b.starts)); b.next < last; b.next++ {
		if int(b.starts[b.next]) != at || at-start >= startBefore || int(b.ends[b.next])-start > endBy {
			break
		}
		at = int(b.ends[b.next])
	}
	if b.next > from {
		into.makeRoom(b.next - from + 1)
		for i := range into.fields {
			into.fields[i].copyRows(into.count, &b.rows.fields[i], from, b.next, &b.recoded[i])
		}
		into.count += b.next - from
	}
	return at - start
}

// copyRows sets the rows from row on to rows [from, to) of other.
func (f *field) copyRows(row int, other *field, from, to int, r *recoding) {
	copy(f.null[row:], other.null[from:to])
	f.anyNull = f.anyNull || other.anyNull
	switch f.typ {
	case column.Symbol:
		if r.from != other.symbols || r.to != f.symbols {
			*r = recoding{other.symbols, f.symbols, nil}
		}
		texts := other.symbols.Dictionary()
		r.codes = append(r.codes, make([]int32, texts.Len()-len(r.codes))...)
		for i, code := range other.codes[from:to] {
			if other.null[from+i] {
				f.codes[row+i] = 0
				continue
			}
			if r.codes[code] == 0 {
				r.codes[code] = f.symbols.Code(texts.Value(code)) + 1
			}
			f.codes[row+i] = r.codes[code] - 1
		}
	case column.String:
		shift := f.codes[row] - other.codes[from]
		f.text = append(f.text[:f.codes[row]], other.text[other.codes[from]:other.codes[to]]...)
		for i, end := range other.codes[from+1 : to+1] {
			f.codes[row+1+i] = end + shift
		}
	case column.Double:
		copy(f.doubles[row:], other.doubles[from:to])
	default:
		copy(f.longs[row:], other.longs[from:to])
	}
}
