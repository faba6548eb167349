package cluster

import (
	"fmt"
	"regexp"
	"time"

	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const (
	signalHeader   = "Weir-Signal"   // on input: what the message is, if not rows
	rowHeader      = "Weir-Row"      // on results: the id of the first row
	partHeader     = "Weir-Part"     // on results: "2/3" for the second part of a row larger than a message
	progressHeader = "Weir-Progress" // on results: how far all of the partition's are stored

	// headerRoom is enough for every header but the counts in progressHeader.
	headerRoom = 512
	// largestMessage is as much as is worth sending at once, whatever the server allows.
	largestMessage = 1 << 20
)

// The values of signalHeader.
const (
	signalAdvance = "advance" // the body is a watermark
	signalIdle    = "idle"
	signalEnd     = "end"
	signalReject  = "reject" // the body is the reason why a row could not be read
	signalMark    = "mark"   // asks the owner to say when it has got this far
)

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

// piece is some rows as an Arrow IPC stream.
type piece struct {
	rows int
	data []byte
}

// appendPieces encodes b in pieces that fit in room, unless they have a single row.
func appendPieces(pieces []piece, b table.Batch, room int) ([]piece, error) {
	limit := min(room, largestMessage)
	if b.Len() == 1 || b.Size() <= limit {
		data, err := tableio.Encode(b)
		if err != nil || b.Len() == 1 || len(data) <= limit {
			return append(pieces, piece{b.Len(), data}), err
		}
	}
	pieces, err := appendPieces(pieces, b.Slice(0, b.Len()/2), room)
	if err != nil {
		return nil, err
	}
	return appendPieces(pieces, b.Slice(b.Len()/2, b.Len()), room)
}
