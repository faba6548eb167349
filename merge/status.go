package merge

import (
	"fmt"

	"github.com/weir/weir/internal/state/flags"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// statusReader reads what the rows of one input do.
type statusReader struct {
	changelog bool
	deletes   bool  // a DELETE can say which row it means
	retract   int32 // what a changelog's -U counts as
	reader    flags.Reader
	ops       []int32
}

func newStatusReader(schema *table.Schema) statusReader {
	r := schema.Revision()
	return statusReader{changelog: r.Changelog, deletes: r.Keyed(), retract: flags.Update}
}

// read returns each row's flag, or nil for an append-only batch.
func (s *statusReader) read(b table.Batch) []int32 {
	at := b.Schema().StatusIndex()
	if at < 0 {
		return nil
	}
	if !s.changelog {
		return s.reader.Read(b.Columns()[at])
	}
	s.ops = grow.Scratch(s.ops, b.Len())
	for row := range s.ops {
		switch b.Columns()[at].Text(row) {
		case "+I":
			s.ops[row] = flags.New
		case "-U":
			s.ops[row] = s.retract
		case "+U":
			s.ops[row] = flags.Update
		case "-D":
			s.ops[row] = flags.Delete
		default:
			s.ops[row] = flags.Unknown
		}
	}
	return s.ops
}

func (s *statusReader) allows(op int32) bool {
	return op < flags.Delete || op == flags.Delete && s.deletes
}

// reason says why a row's flag is not allowed.
func (s *statusReader) reason(b table.Batch, row int, op int32) string {
	switch v := b.Columns()[b.Schema().StatusIndex()]; {
	case op == flags.Delete:
		return "it is a DELETE, but the stream has no row key to say of which row"
	case s.changelog:
		return fmt.Sprintf("unknown op %q (want +I, -U, +U or -D)", v.Text(row))
	default:
		return flags.Reason(v, row)
	}
}

// sift rejects the rows of a join's left input whose flag is not allowed, and
// hands the stretches between them to apply, all in order.
func (s *statusReader) sift(b table.Batch, out operator.Output, apply func(table.Batch, operator.Output) error) error {
	from := 0
	for row, op := range s.read(b) {
		if s.allows(op) {
			continue
		}
		if from < row {
			if err := apply(b.Slice(from, row), out); err != nil {
				return err
			}
		}
		out.Reject(left, b, row, s.reason(b, row, op))
		from = row + 1
	}
	if from == b.Len() {
		return nil
	}
	return apply(b.Slice(from, b.Len()), out)
}
