package tableio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
	sampleBytes   = 8 << 20

	// How long a pipe may keep the sample, and then each batch, waiting for more.
	samplePatience = 200 * time.Millisecond
	batchPatience  = 2 * time.Millisecond
)

var errRowTooLong = fmt.Errorf("the row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)

// syntax is what differs between CSV and JSON once the columns are known.
type syntax interface {
	// plainRows commits as many rows as it can read fast from the front of b,
	// each on one line, until the batch has limit. It returns their length.
	plainRows(b []byte, limit int) int
	// row takes a row, or something to skip, from the front of b, and commits it
	// if it is good. A *RowError spoils that row only.
	row(b []byte, atEOF bool) (n int, err error)
}

// textReader is the source for CSV and JSON.
type textReader struct {
	*rowBuilder
	settings *settings
	syntax   syntax
	in       *feed.Buffer
	line     int  // that the buffer starts on
	afterCR  bool // so an LF that comes next is the same line end
}

func openText(s *settings, in io.Reader, mayPause bool, stop <-chan struct{}) (source, error) {
	decoded := transform.NewReader(bufio.NewReaderSize(in, 64<<10), unicode.BOMOverride(s.encoding.NewDecoder()))
	t := &textReader{settings: s, in: feed.New(decoded, mayPause, stop), line: 1}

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
		if s.Format == JSONLines || s.Format == "" && looksLikeJSON(sample.text) {
			err = t.openJSON(sample)
		} else {
			err = t.openCSV(sample)
		}
		if !errors.Is(err, textscan.ErrIncomplete) {
			return t, err
		}
		if len(sample.text) > maxRowBytes {
			return nil, errRowTooLong
		}
		if size = 2 * maxRowBytes; len(sample.text) == len(t.in.Bytes()) {
			if patience := feed.Forever; !t.in.Fill(&patience) {
				return nil, t.inputError()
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
	for taken := 0; t.count < limit && taken < maxBatchBytes; {
		b := t.in.Bytes()
		if t.afterCR && len(b) > 0 && b[0] == '\n' {
			t.consume(1, 0)
			continue
		}
		before := t.count
		if n := t.syntax.plainRows(b[:min(len(b), maxRowBytes)], limit); n > 0 {
			t.consume(n, t.count-before)
			taken += n
			continue
		}

		n, err := t.syntax.row(b, t.in.AtEOF())
		incomplete := errors.Is(err, textscan.ErrIncomplete)
		if n > maxRowBytes || incomplete && len(b) > maxRowBytes {
			return t.batch(fmt.Errorf("line %d: %w", t.line, errRowTooLong))
		}
		if incomplete {
			if t.count == 0 {
				patience = feed.Forever
			}
			if !t.in.Fill(&patience) {
				return t.batch(t.inputError())
			}
			patience = min(patience, batchPatience)
			continue
		}
		if bad, ok := errors.AsType[*RowError](err); ok {
			bad.Line, bad.Text = t.line, string(bytes.TrimRight(b[:n], "\r\n"))
			err = t.settings.reject(bad)
		} else if err != nil && !errors.Is(err, io.EOF) {
			err = fmt.Errorf("line %d: %w", t.line, err)
		}
		if err != nil {
			return t.batch(err)
		}
		t.consume(n, textscan.CountLines(b[:n]))
		taken += n
	}
	return t.batch(nil)
}

func (t *textReader) consume(n, lines int) {
	t.afterCR = n > 0 && t.in.Bytes()[n-1] == '\r'
	t.in.Consume(n)
	t.line += lines
}

// inputError says why no more bytes will come, or is nil if the input only paused.
func (t *textReader) inputError() error {
	switch err := t.in.Err(); {
	case err == nil:
		return nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is cut short: %w", err)
	case t.in.AtEOF():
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
