package tableio

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/encoding/safeipc"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// What one message may come to when it is decoded.
const (
	maxMessageBytes = 128 << 20
	maxMessageCells = 1 << 24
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
	json     *jsonSyntax
	arrow    *records
	joined   *table.Builder // the records of an Arrow message
}

// NewDecoder returns a decoder to options.Schema. It honours the settings for
// numbers and times, but not OnBadRow: a message is read whole or not at all.
func NewDecoder(options Options) (*Decoder, error) {
	if options.Schema == nil {
		return nil, errors.New("a decoder needs a schema")
	}
	options.OnBadRow = nil
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	rows := newRowBuilder(s, options.Schema)
	return &Decoder{
		settings: s, json: newJSONSyntax(s, rows),
		arrow: &records{rowBuilder: rows, settings: s}, joined: table.NewBuilder(options.Schema),
	}, nil
}

// Decode returns a message's rows, borrowed until the next call.
func (d *Decoder) Decode(message []byte) (b table.Batch, err error) {
	d.json.forgetConventions(d.settings)
	switch text := bytes.TrimPrefix(message, []byte("\ufeff")); {
	case len(message) > maxMessageBytes:
		err = errMessageTooLarge
	case bytes.HasPrefix(message, []byte(safeipc.StreamMagic)):
		b, err = d.decodeArrow(message)
	case looksLikeJSON(text):
		b, err = d.decodeJSON(text)
	default:
		err = errors.New("the message is neither an Arrow IPC stream nor JSON objects")
	}
	if err != nil {
		return table.Batch{}, d.settings.describe(err)
	}
	return b, nil
}

func (d *Decoder) decodeJSON(text []byte) (table.Batch, error) {
	d.json.reset()
	d.json.inArray = false
	for at := 0; d.json.count*len(d.json.fields) <= maxMessageCells; {
		n, err := d.json.row(text[at:], true)
		if n > maxRowBytes {
			err = errRowTooLong
		}
		if err == nil {
			at += n
			continue
		}
		if errors.Is(err, io.EOF) {
			return d.json.batch(nil)
		}
		line := 1 + textscan.CountLines(text[:at])
		if bad, ok := errors.AsType[*RowError](err); ok {
			bad.Line, bad.Text = line, string(text[at:at+n])
			return table.Batch{}, d.settings.reject(bad)
		}
		return table.Batch{}, fmt.Errorf("line %d: %w", line, err)
	}
	return table.Batch{}, errMessageTooLarge
}

func (d *Decoder) decodeArrow(message []byte) (table.Batch, error) {
	stream, err := safeipc.NewStream(bytes.NewReader(message), maxMessageBytes)
	if err != nil {
		return table.Batch{}, err
	}
	schema := d.settings.Schema
	positions, err := colname.Bind(schema.Names(), fieldNames(stream.Schema()))
	if err != nil {
		return table.Batch{}, fmt.Errorf("the message has %w", err)
	}
	room := int64(maxMessageCells / schema.Len())
	err = d.arrow.start(stream.Schema(), positions, func() (arrow.Record, error) {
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
		if size += b.Size(); size > maxMessageBytes {
			err = errMessageTooLarge
		}
	}
	if !errors.Is(err, io.EOF) {
		return table.Batch{}, err
	}
	return d.joined.Batch()
}
