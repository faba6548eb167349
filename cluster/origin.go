package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// originID names a sequence of records: a publisher's calls, a split of a feed, or the
// one request that has an idempotency key.
type originID [16]byte

func hashOf(parts ...string) originID {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return originID(sum[:])
}

func (id originID) String() string { return hex.EncodeToString(id[:]) }

// place is a point in an origin: after so many rows of the record at an offset. Only
// the rows that belong in one partition count.
type place struct{ offset, rows int64 }

func (p place) before(other place) bool {
	return p.offset < other.offset || p.offset == other.offset && p.rows < other.rows
}

// after returns the place after one more row, of the record at offset.
func (p place) after(offset int64) place {
	if offset != p.offset {
		return place{offset, 1}
	}
	return place{offset, p.rows + 1}
}

// origin says where a message's rows stand, so that those which come again can be dropped.
//
// Every sender goes through an origin in order, starting at or before the first row that
// is not stored. So a partition has all rows up to some place and none after, however
// many senders there are and wherever they cut their messages. Say that it has the rows
// of offsets 7, 7 and 9, and a sender that restarted at 9 sends 9, 9 and 12: the place
// is one row into 9, so the first is dropped and the other two are applied.
//
// The header is "ID KEYED OFFSET ROWS_BEFORE ROWS TRAILER". Unless all rows are of one
// record, the body's last TRAILER bytes are the steps from one row's offset to the next's.
type origin struct {
	id      originID
	keyed   bool  // the id is of an idempotency key, and the offset is a digest of the request
	start   place // before the first row
	rows    int
	offsets []int64 // by row, or nil if all are that of start
}

// maxTrailerPerRow is the longest step.
const maxTrailerPerRow = binary.MaxVarintLen64

// encode returns the header, and body with its trailer.
func (o origin) encode(body []byte) (string, []byte) {
	length, previous := len(body), o.start.offset
	for _, offset := range o.offsets {
		body = binary.AppendUvarint(body, uint64(offset-previous))
		previous = offset
	}
	return fmt.Sprint(o.id, o.keyed, o.start.offset, o.start.rows, o.rows, len(body)-length), body
}

var errBadOrigin = errors.New("the header " + originHeader + " is damaged")

// decodeOrigin also returns the body without its trailer.
func decodeOrigin(header string, body []byte) (o origin, _ []byte, _ error) {
	var id []byte
	var length int
	_, err := fmt.Sscanf(header, "%x %t %d %d %d %d", &id, &o.keyed, &o.start.offset, &o.start.rows, &o.rows, &length)
	if err != nil || len(id) != len(o.id) || o.rows < 1 || o.start.rows < 0 || length < 0 || length > len(body) {
		return o, nil, errBadOrigin
	}
	o.id = originID(id)
	body, trailer := body[:len(body)-length], body[len(body)-length:]
	for offset := o.start.offset; len(trailer) > 0; {
		step, n := binary.Uvarint(trailer)
		if n <= 0 {
			return o, nil, errBadOrigin
		}
		offset, trailer = offset+int64(step), trailer[n:]
		o.offsets = append(o.offsets, offset)
	}
	if length > 0 && len(o.offsets) != o.rows {
		return o, nil, errBadOrigin
	}
	return o, body, nil
}

// end returns the place after the last row.
func (o origin) end() place {
	if o.offsets == nil {
		return place{o.start.offset, o.start.rows + int64(o.rows)}
	}
	at := o.start
	for _, offset := range o.offsets {
		at = at.after(offset)
	}
	return at
}

// rowsUpTo returns how many of the first rows lie at or before a place.
func (o origin) rowsUpTo(reached place) int {
	at := o.start
	for row := range o.rows {
		offset := o.start.offset
		if o.offsets != nil {
			offset = o.offsets[row]
		}
		at = at.after(offset)
		if reached.before(at) {
			return row
		}
	}
	return o.rows
}
