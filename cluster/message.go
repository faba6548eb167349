package cluster

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const (
	signalHeader   = "Weir-Signal"   // on input: what the message is, if not rows
	originHeader   = "Weir-Origin"   // on input: where its rows stand in their feed; see origin
	rowHeader      = "Weir-Row"      // on results: the id of the first row
	partHeader     = "Weir-Part"     // on results: "2/3" for the second part of a row larger than a message
	progressHeader = "Weir-Progress" // on results: how far all of the partition's are stored
	revisionHeader = "Weir-Revision" // on results: how many upgrades came before, if any did

	// headerRoom is enough for every header but the counts in progressHeader.
	headerRoom = 512
	// largestMessage is as much as is worth sending at once, whatever the server allows.
	largestMessage = 512 << 10
)

// The values of signalHeader.
const (
	signalAdvance = "advance" // the body is a watermark
	signalIdle    = "idle"
	signalEnd     = "end"
	signalReject  = "reject"  // the body is the reason why a row could not be read
	signalRejects = "rejects" // the body is rows of such reasons
	signalMark    = "mark"    // asks the owner to say when it has got this far
	signalTick    = "tick"    // the body is a time that the owner's wall clock has reached
)

// noSource stands for the source in the subject of a mark or a tick.
const noSource = "_"

var reasonSchema = table.MustSchema("reason STRING")

type watermark struct {
	Column string    `json:"column"`
	Time   time.Time `json:"time"`
}

// sourceName is the rule for node names, which also keeps dots and wildcards out of subjects.
var sourceName = regexp.MustCompile(`^\pL[\pL\d_]{0,255}$`)

func checkSourceName(name string) error {
	if !sourceName.MatchString(name) {
		return fmt.Errorf("%q is not a valid source name: use a letter, then letters, digits or _", name)
	}
	return nil
}

// room returns how many bytes of data fit in a message with this many of headers.
func (j *Job) room(headers int) int { return int(j.client.Conn().MaxPayload()) - headers }

// roomToGet is room for a message that will be asked for by its sequence. The answer
// then has it in base64, and a leaf node closes the connection if that is too large.
func (j *Job) roomToGet(headers int) int { return j.room(0)/4*3 - headers }

// encodedRows is some rows as an Arrow IPC stream.
type encodedRows struct {
	rows int
	data []byte
}

// encodeInParts appends b to parts, in as many as it takes for each to fit in room with
// so many more bytes for each row. A single row is not split, whatever its size.
func encodeInParts(parts []encodedRows, b table.Batch, room, perRow int) ([]encodedRows, error) {
	limit := min(room, largestMessage) - perRow*b.Len()
	if b.Len() == 1 || b.Size() <= limit {
		data, err := tableio.Encode(b)
		if err != nil || b.Len() == 1 || len(data) <= limit {
			return append(parts, encodedRows{b.Len(), data}), err
		}
	}
	parts, err := encodeInParts(parts, b.Slice(0, b.Len()/2), room, perRow)
	if err != nil {
		return nil, err
	}
	return encodeInParts(parts, b.Slice(b.Len()/2, b.Len()), room, perRow)
}

// schemaOf returns the columns of an Arrow message.
func schemaOf(message []byte) (*table.Schema, error) {
	r, err := tableio.NewReader(bytes.NewReader(message), tableio.Options{Format: tableio.ArrowStream})
	if err != nil {
		return nil, err
	}
	return r.Schema(), r.Close()
}

// conform fits rows from before an upgrade to a schema. A column that they lack is
// null, or NEW if it is the status column.
func conform(b table.Batch, schema *table.Schema) (table.Batch, error) {
	fields, columns := b.Schema().Fields(), slices.Clone(b.Columns())
	for i, field := range schema.Fields() {
		if b.Schema().Index(field.Name) >= 0 {
			continue
		}
		filler := column.NewBuilder(field.Type)
		for range b.Len() {
			if i == schema.StatusIndex() {
				filler.AppendText(table.StatusNew)
			} else {
				filler.AppendNull()
			}
		}
		fields, columns = append(fields, field), append(columns, filler.Vector())
	}
	widened, err := table.NewSchema(fields...)
	if err != nil {
		return table.Batch{}, err
	}
	b, err = table.NewBatch(widened, columns...)
	if err != nil {
		return table.Batch{}, err
	}
	return table.NewBinder(schema).Bind(b)
}
