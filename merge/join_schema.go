package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/term"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A layout is some columns, and where each comes from.
type layout struct {
	fields  []table.Field
	origins []origin
}

// origin is a column of one input, or one of those below.
type origin struct{ side, at int }

const (
	atNumber    = -1 - iota // the row's number by arrival
	atStatus                // the output's flag
	atRightOnly             // whether there is no left row
)

// add appends a column, with "_" after its name for as long as that is taken, and returns the name.
func (l *layout) add(name string, t column.Type, from origin) string {
	for slices.ContainsFunc(l.fields, func(f table.Field) bool { return f.Name == name }) {
		name += "_"
	}
	l.fields, l.origins = append(l.fields, table.Field{Name: name, Type: t}), append(l.origins, from)
	return name
}

func (l *layout) nameOf(from origin) string { return l.fields[slices.Index(l.origins, from)].Name }

// pairLayout returns the columns of a left row and a right one side by side.
func (j *join) pairLayout(inputs []operator.Input) (layout, error) {
	fields, added := joinedFields(inputs, j.config.RightKey)
	pair := layout{fields: fields}
	for c := range inputs[left].Schema.Len() {
		pair.origins = append(pair.origins, origin{left, c})
	}
	if status := j.sides[left].stream.Status; status >= 0 {
		pair.origins[status].at = atStatus
	}
	for _, c := range added {
		pair.origins = append(pair.origins, origin{right, c})
	}
	if !j.hasPairs && j.config.Where == "" {
		return pair, nil
	}
	_, err := newJoinedSchema(fields)
	return pair, err
}

func (j *join) compileWhere(pair layout) error {
	if j.config.Where == "" {
		return nil
	}
	g := term.NewGraph(term.Scope{Columns: pair.fields})
	where, err := g.Condition(j.config.Where)
	if err != nil {
		return fmt.Errorf("where: %w", err)
	}
	j.Spell("Where", where)
	j.where = &joinCondition{program: j.Watch(term.NewProgram(g.Columns(), []*term.Term{where})), gatherer: newGatherer(j.sides, pair)}
	for c, f := range pair.fields {
		if !slices.Contains(where.Reads(), f.Name) {
			continue
		}
		if pair.origins[c].at == atStatus {
			return fmt.Errorf("where reads the status column %q, which says what happens to a row and is not part of it", f.Name)
		}
		j.where.reads = append(j.where.reads, c)
	}
	return nil
}

func (j *join) buildOutput(inputs []operator.Input, columns layout) error {
	n, from := len(columns.fields), inputs[left].Schema.Revision()
	if !j.hasPairs {
		n = inputs[left].Schema.Len()
	}
	columns = layout{slices.Clone(columns.fields[:n]), slices.Clone(columns.origins[:n])}
	var r table.Revision
	if j.config.Kind != Full {
		r.Time = from.Time
	}
	if j.revised {
		r.RowKey = j.rowKey(&columns)
		r.Single, r.StatusColumn = len(r.RowKey) == 0, from.StatusColumn
	}
	if j.revised && r.StatusColumn == "" {
		r.StatusColumn = columns.add(cmp.Or(inputs[right].Schema.Revision().StatusColumn, "status"), column.Symbol, origin{left, atStatus})
	}
	schema, err := newJoinedSchema(columns.fields)
	if err != nil {
		return err
	}
	if schema, err = schema.WithRevision(r); err != nil {
		return err
	}
	if j.revised && !j.timed {
		rowstate.Of(schema).Horizon = rowstate.Horizon{Reach: rowstate.Forever, Source: "a join without between can change any row"}
	}
	j.sides[left].placed = j.revised && (!j.hasPairs || j.uniqueRight && j.config.Kind != Full)
	j.out, err = newJoinOutput(&j.Link, schema, newGatherer(j.sides, columns))
	j.out.tied = j.timed && !j.revised && j.sides[left].showsUnmatched
	return err
}

// rowKey returns the names of the output's row key, and adds the columns that only it needs.
func (j *join) rowKey(columns *layout) (names []string) {
	include := func(from origin) {
		if name := columns.nameOf(from); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	l, r, isFull := j.sides[left], j.sides[right], j.config.Kind == Full
	for i, s := range j.sides {
		if s.numbered {
			names = append(names, columns.add(s.name+"_row", column.Long, origin{i, atNumber}))
		}
		for _, c := range s.stream.Key {
			// A right column of the join key follows from the left row, if there is one.
			if s.identified && (i == left || !slices.Contains(r.keyAt, c)) {
				include(origin{i, c})
			}
		}
	}
	j.uniqueRight = r.identified && step.Among(r.stream.KeyNames(), j.config.RightKey)
	// The join key tells apart the numbers of different partitions, and right rows without a left one.
	j.keyInRowKey = l.numbered || isFull
	for _, c := range l.keyAt {
		if j.keyInRowKey {
			include(origin{left, c})
		}
	}
	// A row key can be null, so the nulls of a missing row are not enough to tell two unmatched rows apart.
	if isFull && !l.numbered && !r.numbered {
		names = append(names, columns.add("right_only", column.Bool, origin{left, atRightOnly}))
	}
	return names
}
