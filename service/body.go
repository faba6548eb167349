package service

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

var formatsByType = map[string]tableio.Format{
	"application/json":                    tableio.JSONLines,
	"application/jsonl":                   tableio.JSONLines,
	"application/x-jsonlines":             tableio.JSONLines,
	"application/x-ndjson":                tableio.JSONLines,
	"text/csv":                            tableio.CSV,
	"text/tab-separated-values":           tableio.TSV,
	"application/vnd.apache.arrow.stream": tableio.ArrowStream,
	"application/vnd.apache.arrow.file":   tableio.ArrowFile,
}

// applyContentType sets the format and the encoding that a request names.
func applyContentType(options *tableio.Options, header http.Header) error {
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")) // a damaged one is not found
	format, known := formatsByType[mediaType]
	if !known {
		return refusef(http.StatusUnsupportedMediaType,
			"the Content-Type must be application/json, application/x-ndjson, text/csv, text/tab-separated-values, application/vnd.apache.arrow.stream or application/vnd.apache.arrow.file")
	}
	// A format of the source's that is no file type, such as a change feed's, says what the JSON holds.
	if own := options.Format; format != tableio.JSONLines || own == "" || tableio.FormatOf("."+string(own)) != "" {
		options.Format = format
	}
	if charset := parameters["charset"]; charset != "" {
		options.Encoding = charset
	}
	if err := options.Validate(); err != nil {
		return statusError{http.StatusUnsupportedMediaType, err}
	}
	return nil
}

var bodies = sync.Pool{New: func() any { return new([]byte) }}

// readBody returns a request's body, unzipped. It takes the memory for it as the bytes come,
// so that a client cannot hold any by only announcing them. Call release in any case.
func readBody(r *http.Request, limit int64, memory *semaphore.Weighted) (body []byte, release func(), err error) {
	var held int64
	buffer := bodies.Get().(*[]byte)
	body = (*buffer)[:0]
	release = func() {
		bodies.Put(buffer)
		memory.Release(held)
	}
	tooLarge := refusef(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
	if r.ContentLength > limit {
		return nil, release, tooLarge
	}
	in, most := io.LimitReader(r.Body, limit+1), limit+1
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); {
	case encoding == "gzip":
		in, err = gzip.NewReader(in)
	case encoding != "" && encoding != "identity":
		return nil, release, refusef(http.StatusUnsupportedMediaType, "the Content-Encoding must be gzip, or be left out")
	case r.ContentLength >= 0:
		most = r.ContentLength + 1
	}
	for err == nil {
		if int64(len(body)) == held {
			more := min(max(7*held, 32<<10), most-held)
			if more == 0 {
				return nil, release, tooLarge
			}
			if !memory.TryAcquire(more) {
				return nil, release, refusef(http.StatusTooManyRequests, "too many bodies are on their way; send it again later")
			}
			body, held = slices.Grow(body, int(more)), held+more
			*buffer = body
		}
		var n int
		n, err = in.Read(body[len(body):held])
		body = body[:len(body)+n]
	}
	switch {
	case int64(len(body)) > limit:
		return nil, release, tooLarge
	case !errors.Is(err, io.EOF):
		return nil, release, refusef(http.StatusBadRequest, "reading the body: %w", err)
	}
	return body, release, nil
}

// decodedLimit bounds the rows of a body, since a few bytes of text can stand for many nulls.
func decodedLimit(maxBody int64) int { return int(max(4*maxBody, 16<<20)) }

// bodyDecoder reads the bodies of one source, one at a time. It is kept for its memory.
type bodyDecoder struct {
	options  tableio.Options  // for the current body
	messages *tableio.Decoder // nil until there is one
	reasons  []string         // for the current body's bad rows
}

// prepare readies the decoder for a request's body.
func (d *bodyDecoder) prepare(source pipeline.Source, header http.Header) error {
	d.reasons, d.options = nil, readingOptions(source, &d.reasons)
	return applyContentType(&d.options, header)
}

// decode returns rows that are valid until the next call.
func (d *bodyDecoder) decode(body []byte, limit int) (b table.Batch, err error) {
	if isMessage(body, d.options) {
		b, err = d.decodeMessage(body)
	} else {
		b, err = readFile(body, d.options, limit)
	}
	if _, hasStatus := errors.AsType[statusError](err); err != nil && !hasStatus {
		err = statusError{http.StatusBadRequest, err}
	}
	return b, err
}

func (d *bodyDecoder) decodeMessage(body []byte) (b table.Batch, err error) {
	if d.messages == nil {
		d.messages, err = tableio.NewDecoder(d.options)
		if err != nil {
			return b, err
		}
	}
	return d.messages.Decode(body)
}

// isMessage reports whether a body is to be read as a message, and not as a file. In a
// message every object may lack a key, and no length that an Arrow stream claims is trusted.
func isMessage(body []byte, options tableio.Options) bool {
	text := bytes.TrimLeft(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
	isJSON := len(text) > 0 && (text[0] == '{' || text[0] == '[') && options.Format != tableio.CSV && options.Format != tableio.TSV
	return bytes.HasPrefix(body, []byte(safeipc.StreamMagic)) || isJSON && (options.Encoding == "" || strings.EqualFold(options.Encoding, "utf-8"))
}

func readFile(body []byte, options tableio.Options, limit int) (table.Batch, error) {
	size := 0
	tooLarge := refusef(http.StatusRequestEntityTooLarge, "its rows take more than %d bytes; send fewer at a time", limit)
	if reject := options.OnBadRow; reject != nil {
		options.OnBadRow = func(bad *tableio.RowError) error {
			size += len(bad.Text) + len(bad.Reason) + 100
			if size > limit {
				return tooLarge
			}
			return reject(bad)
		}
	}
	reader, err := tableio.NewReader(bytes.NewReader(body), options)
	if err != nil {
		return table.Batch{}, err
	}
	defer reader.Close() //nolint:errcheck // it only reads
	rows := table.NewBuilder(reader.Schema())
	for size <= limit {
		b, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows.Batch()
		}
		if err != nil {
			return table.Batch{}, err
		}
		size += b.Size()
		rows.AppendRange(b, 0, b.Len())
	}
	return table.Batch{}, tooLarge
}
