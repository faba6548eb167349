package operator

import (
	"slices"

	"github.com/weir/weir/internal/encoding/wire"
	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/table"
)

// stateless makes a [Saver] of an operator that has nothing to save.
type stateless struct{}

const statelessVersion = 1

func (stateless) Save() ([]byte, error) { return wire.NewWriter(statelessVersion).Data(), nil }

func (stateless) Restore(state []byte) error { return wire.NewReader(state, statelessVersion).Close() }

// A screen rejects the rows whose flags are wrong on their face, for an operator
// that passes flags on as they are. A nil screen admits everything.
type screen struct {
	firstBad int32 // the flags from this one up are rejected
	flags    flags.Reader
	admitted []int32
	rows     *table.Builder
}

func newScreen(schema *table.Schema) *screen {
	revision := schema.Revision()
	if revision.StatusColumn == "" || revision.Changelog {
		return nil
	}
	s := &screen{firstBad: flags.Unknown, rows: table.NewBuilder(schema)}
	if !revision.Keyed() {
		s.firstBad = flags.Delete
	}
	return s
}

// admit returns the rest of the rows, borrowed until the next call.
func (s *screen) admit(b table.Batch, out Output) (table.Batch, error) {
	if s == nil {
		return b, nil
	}
	status := b.Columns()[b.Schema().StatusIndex()]
	read := s.flags.Read(status)
	if slices.Max(read) < s.firstBad {
		return b, nil
	}
	s.admitted = s.admitted[:0]
	for row, flag := range read {
		switch {
		case flag < s.firstBad:
			s.admitted = append(s.admitted, int32(row))
		case flag == flags.Delete:
			out.Reject(0, b, row, "a DELETE needs a row key, and the stream has none")
		default:
			out.Reject(0, b, row, flags.Reason(status, row))
		}
	}
	s.rows.Reset()
	s.rows.AppendRows(b, s.admitted)
	return s.rows.Batch()
}
