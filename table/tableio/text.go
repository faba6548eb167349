package tableio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

const (
	maxRowBytes   = 16 << 20
	maxBatchBytes = 32 << 20 // of input, after which a batch ends early
	maxBatchText  = 1 << 30
	sampleBytes   = 8 << 20

	// How long a pipe may keep the sample, and then each batch, waiting for more.
	samplePatience = 200 * time.Millisecond
	batchPatience  = 2 * time.Millisecond
)

var errRowTooLong = fmt.Errorf("the row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)

// syntax is what differs between CSV and JSON once the columns are known.
type syntax interface {
	builder() *rowBuilder
	// row takes a row, or something to skip, from the front of b, and commits it
	// if it is good. A *RowError spoils that row only.
	row(b []byte, atEOF bool) (n int, err error)
	// plainRow commits the line at the front of b if it is a row that can be read fast,
	// and teaches nothing. It returns the line's length, or else 0.
	plainRow(b []byte) int
	// lineRow commits a line that is one good row whatever comes before it, and reports whether it did.
	lineRow(line []byte) bool
	// fork returns a syntax with a builder of its own.
	fork() syntax
}

// textReader is the source for CSV and JSON.
type textReader struct {
	*rowBuilder
	syntax  syntax
	in      *feed.Buffer
	ahead   *ahead // or nil
	offset  int64  // of the buffer, in what ahead reads
	line    int    // that the buffer starts on
	afterCR bool   // so an LF that comes next is the same line end
}

func (r *Reader) openText(in io.Reader, mayPause bool) (source, error) {
	s := r.settings
	decoded := transform.NewReader(bufio.NewReaderSize(in, 64<<10), unicode.BOMOverride(s.encoding.NewDecoder()))
	t := &textReader{in: feed.New(decoded, mayPause, r.closed), line: 1}
	r.closers = append(r.closers, t.in)
	if err := t.open(s); err != nil {
		return nil, err
	}
	// Under these two settings, what a line means depends on those before it.
	independent := s.Rows == "" && s.ClockChange != ClockInOrder
	if s.Workers > 1 && independent && !mayPause && len(t.in.Bytes()) > blockBytes && (t.in.Err() == nil || t.in.AtEOF()) {
		r.readAhead(t, decoded, blockBytes)
	}
	return t, nil
}

// readAhead has the rest of t's buffer, and then of its input, decoded on other goroutines.
func (r *Reader) readAhead(t *textReader, rest io.Reader, size int) {
	workers := min(r.settings.Workers, max(2, runtime.GOMAXPROCS(0)))
	t.ahead = startAhead(io.MultiReader(bytes.NewReader(t.in.Bytes()), rest), t.syntax, workers, size, r.closed)
	t.in, t.offset = feed.New(t.ahead, false, r.closed), 0
	r.closers = append(r.closers, t.ahead)
}

func (t *textReader) open(s *settings) error {
	// The sample is what a file has in its first sampleBytes, and what a pipe
	// gives promptly, or else as much as it takes to know the columns.
	for patience := feed.Forever; t.in.Fill(&patience) && len(t.in.Bytes()) < sampleBytes; {
		patience = min(patience, samplePatience)
	}
	size := sampleBytes
	for {
		sample := sample{t.in.Bytes(), t.in.AtEOF()}
		if len(sample.text) > size {
			sample.text, sample.whole = sample.text[:size], false
		}
		var err error
		if s.Format == JSONLines || s.Format == Debezium || s.Format == "" && (s.Rows != "" || looksLikeJSON(sample.text)) {
			err = t.openJSON(s, sample)
		} else {
			err = t.openCSV(s, sample)
		}
		if !errors.Is(err, textscan.ErrIncomplete) {
			return err
		}
		if len(sample.text) > maxRowBytes {
			return errRowTooLong
		}
		if size = 2 * maxRowBytes; len(sample.text) == len(t.in.Bytes()) {
			if patience := feed.Forever; !t.in.Fill(&patience) {
				return inputError(t.in)
			}
		}
	}
}

// sample is the start of an input, from which its layout and types are found.
type sample struct {
	text  []byte
	whole bool
}

func (t *textReader) read() (table.Batch, error) {
	t.reset()
	limit, patience := t.settings.batchRows(len(t.fields)), batchPatience
	for taken := 0; t.count < limit && taken < maxBatchBytes && t.textSize() < maxBatchText; {
		b := t.in.Bytes()
		if t.afterCR && len(b) > 0 && b[0] == '\n' {
			t.consume(1, 0)
			continue
		}
		before := t.count
		if n := t.quickRows(b[:min(len(b), maxRowBytes)], limit, maxBatchBytes-taken); n > 0 {
			t.consume(n, t.count-before)
			taken += n
			continue
		}

		n, err := t.syntax.row(b, t.in.AtEOF())
		incomplete := err != nil && errors.Is(err, textscan.ErrIncomplete)
		if n > maxRowBytes || incomplete && len(b) > maxRowBytes {
			return t.batch(fmt.Errorf("line %d: %w", t.line, errRowTooLong))
		}
		if incomplete {
			if t.count == 0 {
				patience = feed.Forever
			}
			if !t.in.Fill(&patience) {
				return t.batch(inputError(t.in))
			}
			patience = min(patience, batchPatience)
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			err = t.settings.rejectAt(err, t.line, b[:n])
		}
		if err != nil {
			return t.batch(err)
		}
		t.consume(n, textscan.CountLines(b[:n]))
		taken += n
	}
	return t.batch(nil)
}

// quickRows commits rows of one line each from the front of b, until the batch has
// limit or they have taken budget bytes. It returns their length.
func (t *textReader) quickRows(b []byte, limit, budget int) (taken int) {
	if t.ahead != nil {
		if n := t.ahead.take(t.rowBuilder, t.offset, limit-t.count, budget, len(b)); n > 0 {
			return n
		}
		limit = t.count + 1
	}
	for t.count < limit && taken < budget {
		n := t.syntax.plainRow(b[taken:])
		if n == 0 {
			break
		}
		taken += n
	}
	return taken
}

func (t *textReader) consume(n, lines int) {
	t.afterCR = n > 0 && t.in.Bytes()[n-1] == '\r'
	t.in.Consume(n)
	t.line, t.offset = t.line+lines, t.offset+int64(n)
}

// inputError says why no more bytes will come, or is nil if the input only paused.
func inputError(in *feed.Buffer) error {
	switch err := in.Err(); {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is cut short: %w", err)
	case in.AtEOF():
		return errEmpty
	default:
		return err
	}
}

// nothingLeft is a syntax's error for an empty buffer.
func nothingLeft(atEOF bool) error {
	if atEOF {
		return io.EOF
	}
	return textscan.ErrIncomplete
}
