package snapshot

import (
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/order"
)

// Split divides a snapshot into n by key. ownersOf is given the named columns of each
// keyed table, and returns the part that each row goes to.
func (s *Snapshot) Split(n int, key []string, ownersOf func(key []*column.Vector) []uint8) []*Snapshot {
	parts := make([]*Snapshot, n)
	for p := range parts {
		parts[p] = New()
	}
	owners, positions := map[string][]uint8{}, map[string][]int64{} // by table: each row's part, and its row there
	for _, t := range s.tables {
		var parents []int64
		switch t.scopeOfRows() {
		case shared, summed:
			t.copyTo(parts)
			continue
		case keyed:
			columns := make([]*column.Vector, len(key))
			for k, name := range key {
				columns[k] = t.decode(KeyPrefix + name)
			}
			owners[t.name] = slices.Clone(ownersOf(columns))
		case child:
			parents = t.GetLongs(parentColumn)
			for row, parent := range parents {
				owners[t.name], parents[row] = append(owners[t.name], owners[t.parent][parent]), positions[t.parent][parent]
			}
		}
		rows, position := make([][]int32, n), make([]int64, t.rows)
		for row, p := range owners[t.name] {
			rows[p], position[row] = append(rows[p], int32(row)), int64(len(rows[p]))
		}
		positions[t.name] = position
		t.dealTo(parts, rows, parents)
	}
	return parts
}

// scopeOfRows is the table's scope, except that the children of a shared table are shared.
func (t *Table) scopeOfRows() scope {
	if t.scope == child && t.find(t.parent).scopeOfRows() == shared {
		return shared
	}
	return t.scope
}

// copyTo adds a table that has no keys to each part. The first gets all of the counts.
func (t *Table) copyTo(parts []*Snapshot) {
	for p, part := range parts {
		copied := part.addLike(t, t.rows)
		if p == 0 || t.scope != summed {
			copied.columns = t.columns
			continue
		}
		for _, c := range t.columns {
			copied.Long(c.name, new(int64))
		}
	}
}

// dealTo adds a table of the listed rows to each part.
func (t *Table) dealTo(parts []*Snapshot, rows [][]int32, parents []int64) {
	for p, part := range parts {
		part.addLike(t, len(rows[p]))
	}
	for _, c := range t.columns {
		v := column.Longs(parents)
		if t.scope != child || c.name != parentColumn {
			v = t.decode(c.name)
		}
		for p, part := range parts {
			part.find(t.name).putRows(c, v, rows[p])
		}
	}
}

// Join undoes Split.
func Join(parts []*Snapshot) *Snapshot {
	whole := New()
	positions := map[string][][]int64{} // by table and part: where each row has gone
	for _, first := range parts[0].tables {
		tables := make([]*Table, len(parts))
		for p, part := range parts {
			tables[p] = part.Table(first.name)
		}
		switch first.scopeOfRows() {
		case shared:
			first.copyTo([]*Snapshot{whole})
		case summed:
			sums := whole.addLike(first, 1)
			for _, c := range first.columns {
				var sum int64
				for _, t := range tables {
					sum += t.GetLongs(c.name)[0]
				}
				sums.Long(c.name, &sum)
			}
		default:
			positions[first.name] = whole.interleave(tables, positions[first.parent])
		}
	}
	for _, part := range parts {
		if whole.err == nil {
			whole.err = part.err
		}
	}
	return whole
}

// interleave adds a table with the rows of several, in order of their keys or else of
// where their parents have gone. It returns where the rows of each have gone.
func (s *Snapshot) interleave(tables []*Table, parentsAt [][]int64) [][]int64 {
	model := slices.MaxFunc(tables, func(a, b *Table) int { return a.rows - b.rows }) // an empty one may lack columns
	var by []*column.Vector
	for _, c := range model.columns {
		if model.scope == keyed && strings.HasPrefix(c.name, KeyPrefix) {
			by = append(by, concat(tables, c))
		}
	}
	if model.scope == child {
		var parents []int64
		for p, t := range tables {
			for _, parent := range t.GetLongs(parentColumn) {
				parents = append(parents, parentsAt[p][parent])
			}
		}
		by = append(by, column.Longs(parents))
	}
	rows, position := make([]int32, by[0].Len()), make([]int64, by[0].Len())
	for row := range rows {
		rows[row] = int32(row)
	}
	order.Permute(rows, by)
	joined := s.addLike(model, len(rows))
	for _, c := range model.columns {
		if model.scope == child && c.name == parentColumn {
			joined.putRows(c, by[0], rows)
		} else {
			joined.putRows(c, concat(tables, c), rows)
		}
	}
	for to, from := range rows {
		position[from] = int64(to)
	}
	positions := make([][]int64, len(tables))
	for p, t := range tables {
		positions[p], position = position[:t.rows], position[t.rows:]
	}
	return positions
}

func concat(tables []*Table, c encoded) *column.Vector {
	b := column.NewBuilder(plainType(c.typ))
	for _, t := range tables {
		if t.rows > 0 {
			b.AppendRange(t.Get(c.name, b.Type()), 0, t.rows)
		}
	}
	return b.Vector()
}

// plainType spares text that is only moved the making of a dictionary.
func plainType(t column.Type) column.Type {
	if t.IsText() {
		return column.String
	}
	return t
}

func (s *Snapshot) addLike(t *Table, rows int) *Table {
	return s.add(&Table{name: t.name, parent: t.parent, scope: t.scope, rows: rows})
}

// decode returns a column whatever its type.
func (t *Table) decode(name string) *column.Vector {
	if c := t.column(name); c != nil {
		return t.Get(name, plainType(c.typ))
	}
	return t.Get(name, column.Long)
}

// putRows adds the listed rows of v, under the name and the type of another column.
func (t *Table) putRows(like encoded, v *column.Vector, rows []int32) {
	b := column.NewBuilder(v.Type())
	b.AppendRows(v, rows)
	t.Put(like.name, b.Vector())
	t.column(like.name).typ = like.typ
}
