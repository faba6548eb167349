package tableio

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// What one message may come to when it is decoded.
const (
	maxMessageBytes   = 128 << 20
	maxMessageCells   = 1 << 24
	maxMessageBadRows = 1 << 16
)

var errMessageTooLarge = fmt.Errorf("it decodes to more than the limit of %d cells or %d MiB", maxMessageCells, maxMessageBytes>>20)

// Encode returns b as a whole Arrow IPC stream, whose dictionaries hold only the
// texts that b uses.
func Encode(b table.Batch) ([]byte, error) {
	if b.Schema() == nil {
		return nil, errors.New("the batch has no schema")
	}
	message := bytes.NewBuffer(make([]byte, 0, b.Size()+b.Size()/8+1024)) // with room for dictionaries
	e := newStreamEncoder(message, b.Schema())
	if err := errors.Join(e.Encode(b), e.Finish()); err != nil {
		return nil, err
	}
	return message.Bytes(), nil
}

// Decoder reads messages, such as those of a queue, into batches of one schema.
// A message is an Arrow IPC stream, a JSON object, an array of objects or JSON
// Lines, and need not be trusted. How one is read never depends on those before it.
type Decoder struct {
	settings *settings
	onBadRow func(*RowError) error
	own      settings    // for Arrow, which holds the columns as they are read
	bad      []*RowError // of the current message
	judged   bool        // the unit of times has been checked

	json   *jsonSyntax
	arrow  *records
	joined *table.Builder // the records of an Arrow message
}

// NewDecoder returns a decoder to options.Schema, under the settings for JSON and
// Arrow. A message is read whole or not at all, except that with OnBadRow a bad
// row costs only that row. OnBadRow hears only of messages that are otherwise good.
func NewDecoder(options Options) (*Decoder, error) {
	if options.Schema == nil {
		return nil, errors.New("a decoder needs a schema")
	}
	d := &Decoder{onBadRow: options.OnBadRow}
	if d.onBadRow != nil {
		options.OnBadRow = func(bad *RowError) error {
			d.bad = append(d.bad, bad)
			if len(d.bad) > maxMessageBadRows {
				return fmt.Errorf("it has more than %d bad rows, and the first is at %v", maxMessageBadRows, d.bad[0]) //nolint:errorlint // it is not one row's fault
			}
			return nil
		}
	}
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	s.noteSettings()
	schema, err := s.withStatus(options.Schema)
	if err != nil {
		return nil, err
	}
	rows := newRowBuilder(s, schema)
	d.settings, d.json, d.arrow, d.joined = s, newJSONSyntax(rows, nil), &records{rowBuilder: rows}, table.NewBuilder(schema)
	d.own = *s
	d.own.Schema = schema
	return d, nil
}

// Decode returns a message's rows, which may be none, borrowed until the next call.
func (d *Decoder) Decode(message []byte) (b table.Batch, err error) {
	d.json.forgetConventions()
	d.bad = d.bad[:0]
	text := bytes.TrimPrefix(message, []byte("\ufeff"))
	switch start := text[textscan.JSONSpaces(text):]; {
	case len(message) > maxMessageBytes:
		err = errMessageTooLarge
	case bytes.HasPrefix(message, []byte(safeipc.StreamMagic)):
		b, err = d.decodeArrow(message)
	case len(start) > 0 && (start[0] == '{' || start[0] == '[') || d.settings.Format == Debezium || d.settings.dialect.IsComment(start):
		b, err = d.decodeJSON(text)
	default:
		err = errors.New("the message is neither an Arrow IPC stream nor JSON objects")
	}
	for i := 0; i < len(d.bad) && err == nil; i++ {
		err = d.onBadRow(d.bad[i])
	}
	if err != nil {
		return table.Batch{}, d.settings.describe(err)
	}
	d.judged = d.judged || d.settings.checkEpoch(b)
	return b, nil
}

func (d *Decoder) decodeJSON(text []byte) (table.Batch, error) {
	d.json.reset()
	d.json.frame.inList, d.json.frame.rows.open = false, false
	line, counted := 1, 0 // up to text[counted]
	for at := 0; d.json.count*len(d.json.fields) <= maxMessageCells && d.json.textSize() <= maxMessageBytes; {
		n, err := d.json.row(text[at:], true)
		if n > maxRowBytes {
			err = errRowTooLong
		}
		if errors.Is(err, io.EOF) {
			return d.json.batch(nil)
		}
		if err != nil {
			line, counted = line+textscan.CountLines(text[counted:at]), at
			if err := d.settings.rejectAt(err, line, text[at:at+n]); err != nil {
				return table.Batch{}, err
			}
		}
		at += n
	}
	return table.Batch{}, errMessageTooLarge
}

func (d *Decoder) decodeArrow(message []byte) (table.Batch, error) {
	stream, err := safeipc.NewStream(bytes.NewReader(message), maxMessageBytes)
	if err != nil {
		return table.Batch{}, err
	}
	schema := d.arrow.target
	binding, err := bindDeclared(&d.own, stream.Schema())
	if err != nil {
		return table.Batch{}, fmt.Errorf("the message has %w", err)
	}
	room := int64(maxMessageCells / schema.Len())
	err = d.arrow.start(binding, func() (arrow.Record, error) {
		record, err := stream.Read()
		if err == nil && record.NumRows() > room-int64(d.joined.Len()) {
			return nil, errMessageTooLarge
		}
		return record, err
	})
	d.joined.Reset()
	for size := 0; err == nil; {
		var b table.Batch
		if b, err = d.arrow.read(); err == nil {
			d.joined.AppendRange(b, 0, b.Len())
		}
		size += b.Size()
		if size > maxMessageBytes {
			err = errMessageTooLarge
		}
	}
	if !errors.Is(err, io.EOF) {
		return table.Batch{}, err
	}
	return d.joined.Batch()
}
