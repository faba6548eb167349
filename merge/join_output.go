package merge

import (
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// A selection is some rows of one input of a join, any of which may be none.
type selection struct {
	*joinSide
	rows     []int32 // with 0 for none
	missing  []int32 // the positions of those
	adjacent bool    // the rows lie side by side in the batch
	clamped  []int32
}

func (s *selection) set(rows []int32) {
	s.rows, s.missing, s.adjacent = rows, s.missing[:0], false
	if simd.InRange32(rows, 1<<31-1) {
		s.adjacent = s.batch != nil && isRun(rows)
		return
	}
	s.clamped = grow.Scratch(s.clamped, len(rows))
	for i, row := range rows {
		s.clamped[i] = max(row, 0)
		if row == none {
			s.missing = append(s.missing, int32(i))
		}
	}
	s.rows = s.clamped
}

// isRun reports whether each of rows is one more than the one before.
func isRun(rows []int32) bool {
	first := rows[0]
	for i, row := range rows {
		if row != first+int32(i) {
			return false
		}
	}
	return true
}

// column returns one of the input's columns, or the rows' numbers. It may use b's memory.
func (s *selection) column(b *column.Builder, at int) *column.Vector {
	b.Reset()
	switch from, n := int(s.rows[0]), len(s.rows); {
	case at == atNumber && s.batch != nil:
		numbers := b.FillLongs(n)
		for i, row := range s.rows {
			numbers[i] = s.arrivals.Of(int(row))
		}
	case at == atNumber:
		simd.Gather64(b.FillLongs(n), s.numbers, s.rows)
	case s.adjacent && n == s.batch[at].Len():
		return s.batch[at]
	case s.adjacent:
		b.AppendRange(s.batch[at], from, from+n)
	case s.batch != nil:
		b.AppendRows(s.batch[at], s.rows)
	default:
		s.store.AppendColumn(b, slices.Index(s.dataAt, at), s.rows)
	}
	for _, i := range s.missing {
		b.SetNull(int(i))
	}
	return b.Vector()
}

// A gatherer makes the columns of a layout for a selection of each input.
type gatherer struct {
	selections [2]selection
	origins    []origin
	builders   []*column.Builder
	columns    []*column.Vector
	keyParts   [][2]*column.Builder // by column of the join key
}

func newGatherer(sides [2]*joinSide, l layout) *gatherer {
	g := &gatherer{origins: l.origins, columns: make([]*column.Vector, len(l.fields))}
	g.selections[left].joinSide, g.selections[right].joinSide = sides[left], sides[right]
	for _, f := range l.fields {
		g.builders = append(g.builders, column.NewBuilder(f.Type))
	}
	for k, c := range sides[left].keyAt {
		types := [2]column.Type{sides[left].stream.Types[c], sides[right].stream.Types[sides[right].keyAt[k]]}
		g.keyParts = append(g.keyParts, [2]*column.Builder{column.NewBuilder(types[left]), column.NewBuilder(types[right])})
	}
	return g
}

// gather sets one of the columns, other than the status.
func (g *gatherer) gather(c int) {
	from, b := g.origins[c], g.builders[c]
	s := &g.selections[from.side]
	switch k := slices.Index(s.keyAt, from.at); {
	case from.at == atRightOnly:
		bits := b.FillBools(len(s.rows))
		clear(bits)
		for _, i := range s.missing {
			bits.Set(int(i), true)
		}
		g.columns[c] = b.Vector()
	case from.side == left && k >= 0 && len(s.missing) > 0:
		g.columns[c] = g.eitherKey(b, k)
	default:
		g.columns[c] = s.column(b, from.at)
	}
}

// eitherKey returns a column of the join key, from the right row where there is no left one.
func (g *gatherer) eitherKey(b *column.Builder, k int) *column.Vector {
	var parts [2]*column.Vector
	for i := range parts {
		parts[i] = g.selections[i].column(g.keyParts[k][i], g.selections[i].keyAt[k])
	}
	b.Reset()
	from := 0
	for _, missing := range g.selections[left].missing {
		row := int(missing)
		b.AppendRange(parts[left], from, row)
		if v := parts[right]; v.Type() == b.Type() || v.IsNull(row) {
			b.AppendRow(v, row)
		} else {
			b.AppendBytes(v.Bytes(row))
		}
		from = row + 1
	}
	b.AppendRange(parts[left], from, parts[left].Len())
	return b.Vector()
}

// joinOutput collects the rows that a join is to send.
type joinOutput struct {
	*gatherer
	link   *step.Link
	places *column.Builder
	tags   rowstate.Tags
	schema *table.Schema
	flags  []rowstate.Op
	rows   [2][]int32
	// order says what caused the rows, while the join is one of several copies.
	order step.Order
	tied  bool // rows of different keys can have one cause

	keySchema *table.Schema // nil unless the row key has columns
	key       []*column.Vector
}

func newJoinOutput(link *step.Link, schema *table.Schema, g *gatherer) (o *joinOutput, err error) {
	o = &joinOutput{gatherer: g, link: link, places: column.NewBuilder(column.Long), schema: schema}
	if rowKey := schema.Revision().RowKey; len(rowKey) > 0 {
		o.keySchema, err = schema.Select(rowKey...)
	}
	return o, err
}

// add appends a row made of one of an input and one of the other. Either may be none.
func (o *joinOutput) add(flag rowstate.Op, input int, own, other int32) {
	o.flags, o.rows[input], o.rows[1-input] = append(o.flags, flag), append(o.rows[input], own), append(o.rows[1-input], other)
}

// addNew is add for many rows that are NEW.
func (o *joinOutput) addNew(input int, own, other []int32) {
	o.flags = grow.To(o.flags, len(o.flags)+len(own), rowstate.New)
	o.rows[input], o.rows[1-input] = append(o.rows[input], own...), append(o.rows[1-input], other...)
	if share := o.link.Share; share != nil {
		for _, row := range own {
			o.order.Causes = append(o.order.Causes, step.ByRow.At(int(share.Rows[row])))
		}
	}
}

// causedBy says that a row of the batch caused the rows that have no cause yet.
func (o *joinOutput) causedBy(row int) {
	if share := o.link.Share; share != nil {
		o.order.Causes = grow.To(o.order.Causes, len(o.flags), step.ByRow.At(int(share.Rows[row])))
	}
}

// fuse turns each DELETE from a position on, and a NEW right after it, into an UPDATE if
// sameKey says so for their left rows.
func (o *joinOutput) fuse(from int, sameKey func(deleted, added int32) bool) {
	l, r, n := o.rows[left], o.rows[right], from
	for i := from; i < len(o.flags); i++ {
		flag := o.flags[i]
		if flag == rowstate.Delete && i+1 < len(o.flags) && o.flags[i+1] == rowstate.New && l[i] != none && l[i+1] != none && sameKey(l[i], l[i+1]) {
			flag = rowstate.Update
			i++
		}
		o.flags[n], l[n], r[n] = flag, l[i], r[i]
		n++
	}
	o.truncate(n)
}

func (o *joinOutput) truncate(n int) {
	o.flags, o.rows[left], o.rows[right] = o.flags[:n], o.rows[left][:n], o.rows[right][:n]
}

// What flush does with the rows.
const (
	sendRows = 1 << iota
	sendFinal
)

// flush sends the rows, or a Final for them, or both, and forgets them.
func (o *joinOutput) flush(what int, out operator.Output) error {
	if o.keySchema == nil {
		what &^= sendFinal
	}
	for from := 0; from < len(o.flags) && what != 0; from += chunkRows {
		to := min(from+chunkRows, len(o.flags))
		o.selections[left].set(o.rows[left][from:to])
		o.selections[right].set(o.rows[right][from:to])
		if o.link.Share != nil && what&sendRows != 0 {
			o.tellOrder(from, to)
		}
		if err := o.send(o.flags[from:to], what, out); err != nil {
			return err
		}
	}
	o.truncate(0)
	o.order = step.Order{Causes: o.order.Causes[:0], Ties: o.order.Ties[:0]}
	return nil
}

func (o *joinOutput) tellOrder(from, to int) {
	told := &o.link.Order
	told.Causes = append(told.Causes, o.order.Causes[from:to]...)
	if o.tied {
		o.order.Ties = grow.To(o.order.Ties, to, [2]int64{})
		told.Ties = append(told.Ties, o.order.Ties[from:to]...)
	}
}

func (o *joinOutput) send(flags []rowstate.Op, what int, out operator.Output) error {
	stream := rowstate.Of(o.schema)
	for c, b := range o.builders {
		switch {
		case c == stream.Status:
			rowstate.FillStatus(b, flags)
			o.columns[c] = b.Vector()
		case what&sendRows != 0 || slices.Contains(stream.Key, c):
			o.gather(c)
		}
	}
	if what&sendRows != 0 {
		var tags *rowstate.Tags
		if l := &o.selections[left]; l.placed && o.link.TagsWanted {
			o.tags.Places, tags = l.column(o.places, atNumber).Longs(), &o.tags
		}
		if err := o.link.SendColumns(out, o.schema, o.columns, tags); err != nil || what&sendFinal == 0 {
			return err
		}
	}
	o.key = rowstate.PickInto(o.key, o.columns, stream.Key)
	keys, err := table.NewBatch(o.keySchema, o.key...)
	if err != nil {
		return err
	}
	return out.Signal(operator.Final{Keys: keys})
}
