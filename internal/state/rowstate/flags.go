package rowstate

import (
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/codemap"
	"github.com/weir/weir/internal/state/grow"
)

// Op is a row's flag, or the operation that it is resolved to.
type Op = int32

// The operations. New, Update and Delete are also their codes in a status column.
const (
	New Op = iota
	Update
	Delete
	Rejected // as a flag: null, or any other text
)

// The codes of a changelog's op column.
const (
	Insert       int32 = iota // +I
	UpdateAfter               // +U
	Remove                    // -D
	UpdateBefore              // -U
	UnknownChange
)

var (
	statuses = column.NewDictionary(column.Strings([]string{"NEW", "UPDATE", "DELETE"}))
	changes  = column.NewDictionary(column.Strings([]string{"+I", "+U", "-D", "-U"}))
)

// FillStatus resets a Symbol builder to a status column.
func FillStatus(b *column.Builder, ops []Op) { copy(b.FillCodes(len(ops), statuses), ops) }

// OneUpdate is the status column of one row that is an UPDATE. It is read-only.
var OneUpdate, _ = column.FromCodes([]int32{Update}, statuses)

// FillChanges resets a Symbol builder to a changelog's op column.
func FillChanges(b *column.Builder, codes []int32) { copy(b.FillCodes(len(codes), changes), codes) }

// A FlagReader decodes a stream's status column.
type FlagReader struct {
	at     int
	names  *column.Dictionary
	keyed  bool
	codes  []int32
	flags  []Op
	byCode codemap.Cache[*column.Dictionary]
	// Retraction is what a changelog's -U counts as. It is Delete unless it is changed,
	// since a filter may have dropped the +U after it.
	Retraction Op
}

// NewFlagReader returns a reader for the stream.
func NewFlagReader(s *Stream) FlagReader {
	r := FlagReader{at: s.Status, names: statuses, keyed: s.Keyed, Retraction: Delete}
	if s.Changelog {
		r.names = changes
	}
	return r
}

// Read returns the flag of each row: all New for an append-only stream. The result is
// read-only, and valid until the next call. It costs nothing for a column that weir made.
func (r *FlagReader) Read(columns []*column.Vector) []Op {
	if r.at < 0 {
		r.flags = grow.To(r.flags, columns[0].Len(), New)
		return r.flags[:columns[0].Len()]
	}
	codes := r.Codes(columns)
	if r.names == statuses {
		return codes
	}
	r.flags = grow.Scratch(r.flags, len(codes))
	for row, code := range codes {
		r.flags[row] = [...]Op{New, Update, Delete, r.Retraction, Rejected}[code]
	}
	return r.flags
}

// Codes is like Read, but gives the codes of a changelog as they are.
func (r *FlagReader) Codes(columns []*column.Vector) []int32 {
	v := columns[r.at]
	if v.Dictionary() == r.names && v.Validity() == nil {
		return v.Codes()
	}
	r.codes = grow.Scratch(r.codes, v.Len())
	var known []int32
	if v.Type() == column.Symbol {
		known = r.byCode.Bind(v.Dictionary())
	}
	for row := range r.codes {
		switch {
		case v.IsNull(row):
			r.codes[row] = int32(r.names.Len())
		case known == nil:
			r.codes[row] = r.decode(v.Bytes(row))
		default:
			code := v.Codes()[row]
			if known[code] == codemap.Unknown {
				r.byCode.Set(code, r.decode(v.Bytes(row)))
			}
			r.codes[row] = known[code]
		}
	}
	return r.codes
}

func (r *FlagReader) decode(text []byte) (code int32) {
	for int(code) < r.names.Len() && r.names.Value(code) != string(text) {
		code++
	}
	return code
}

// Allows reports whether a flag can mean anything in the stream.
func (r *FlagReader) Allows(flag Op) bool { return flag < Delete || flag == Delete && r.keyed }

// AllowsAll is Allows for each of flags.
func (r *FlagReader) AllowsAll(flags []Op) bool {
	return len(flags) == 0 || r.Allows(slices.Max(flags))
}

// Reason says why a row with the given flag is resolved to Rejected.
func (r *FlagReader) Reason(columns []*column.Vector, row int, flag Op) string {
	switch {
	case flag == Delete && r.keyed:
		return "there is no row to DELETE: its key is unknown, deleted or final"
	case flag == Delete:
		return "a DELETE needs a row key, and the stream has none: set rowKey"
	case r.names == changes:
		return fmt.Sprintf("unknown op %q (want +I, -U, +U or -D)", columns[r.at].Text(row))
	case columns[r.at].IsNull(row):
		return "the status is null (want NEW, UPDATE or DELETE)"
	}
	return fmt.Sprintf("unknown status %q (want NEW, UPDATE or DELETE)", columns[r.at].Text(row))
}

// resolve is the table in the package's doc.
func resolve(flag Op, held, keyed bool) Op {
	switch {
	case flag == Update && held, flag == New && held && keyed:
		return Update
	case flag < Delete:
		return New
	case flag == Delete && held && keyed:
		return Delete
	}
	return Rejected
}
