package tableio

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// relearnEvery is how many rows of another shape it takes to learn that one, so that a
// feed of mixed shapes does not pay for learning at every row.
const relearnEvery = 16

// jsonShape is the fast path. A program writes its objects alike, so that only their values
// differ. Where the text around those is that of an earlier row, nothing else is looked at,
// and a number's end is found by parsing it.
type jsonShape struct {
	off     bool
	fieldOf []*field // by cell of the plan
	members []shapeMember
	end     string // after the last value; empty if there is no shape
	others  []int  // the fields that no member sets
	misses  int
}

type shapeMember struct {
	before string // such as `,"price":`
	*field        // nil if it is ignored
}

func (j *jsonSyntax) prepareShape() {
	p := j.frame.plan
	j.shape.off = j.frame.changes != nil || j.settings.ClockChange == ClockInOrder || len(j.settings.Nulls) > 0 || len(p.cells) != len(p.parts)
	j.shape.fieldOf = make([]*field, len(p.cells))
	for i, parts := range p.parts {
		j.shape.off = j.shape.off || len(parts) > 1
		j.shape.fieldOf[parts[0]] = &j.fields[i]
	}
}

// learnShape may take the shape of the good row that the frame holds, whose text is row.
func (j *jsonSyntax) learnShape(row []byte) {
	s, frame := &j.shape, j.frame
	s.misses++
	if s.misses%relearnEvery != 1 || frame.isArray {
		return
	}
	s.members, s.end, s.others = s.members[:0], "", s.others[:0]
	at, set := 0, make([]bool, len(s.fieldOf))
	for i, m := range frame.row.Members {
		member := shapeMember{before: string(row[at:m.Start])}
		if b := frame.object.recent[i].branch; b != nil {
			if b.goOn != nil || len(b.ends) > 1 || set[b.ends[0].cell] {
				return
			}
			member.field, set[b.ends[0].cell] = s.fieldOf[b.ends[0].cell], true
		}
		s.members, at = append(s.members, member), m.End
	}
	for i, parts := range frame.plan.parts {
		if !set[parts[0]] {
			s.others = append(s.others, i)
		}
	}
	if slices.Contains(set, true) {
		s.end = string(row[at:])
	}
}

// shapedRow sets the fields from the object at the front of b and returns its length,
// if it has the known shape, is good and teaches nothing. Otherwise it returns 0.
func (j *jsonSyntax) shapedRow(b []byte) int {
	s, row, rest := &j.shape, j.count, b
	if s.end == "" {
		return 0
	}
	for i := range s.members {
		m := &s.members[i]
		if len(rest) <= len(m.before) || string(rest[:len(m.before)]) != m.before {
			return 0
		}
		rest = rest[len(m.before):]
		n := 0
		if f := m.field; f != nil && rest[0] != '"' {
			switch f.typ {
			case column.Double:
				f.doubles[row], n = cell.ScanFloat(rest, '.')
				if cell.NeedsScientific(rest, n) {
					f.doubles[row], n = cell.ScanScientific(rest)
				}
			case column.Long:
				f.longs[row], n = cell.ScanInt(rest)
			case column.Timestamp:
				f.longs[row], n = f.times.ScanEpoch(rest)
			}
			f.null[row] = false
		}
		if n == 0 || n == len(rest) || rest[n] != ',' && rest[n] != '}' {
			if n = j.shapedValue(m.field, rest); n == 0 {
				return 0
			}
		}
		rest = rest[n:]
	}
	if len(rest) < len(s.end) || string(rest[:len(s.end)]) != s.end {
		return 0
	}
	for _, i := range s.others {
		f, at := &j.fields[i], j.frame.plan.parts[i][0]
		if !j.frame.isContext(at) {
			f.setNull(row)
		} else if !j.setWithoutLearning(f, j.frame.cells[at]) {
			return 0
		}
	}
	return len(b) - len(rest) + len(s.end)
}

// shapedValue sets f, unless it is nil, from the value at the front of b. It returns its length, or 0.
func (j *jsonSyntax) shapedValue(f *field, b []byte) int {
	var value textscan.Cell
	n, err := textscan.Value(b, &value)
	switch {
	case err != nil:
		return 0
	case f == nil:
	case f.typ.IsText() && value.Kind != textscan.Null && isASCII(value.Text):
		f.setText(j.count, value.Text)
	case !j.setWithoutLearning(f, value):
		return 0
	}
	return n
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < 0x80
}
