package shard

import (
	"cmp"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/compute/simd"
	"github.com/weir/weir/internal/state/grow"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/state/symbols"
	"github.com/weir/weir/internal/step"
	"github.com/weir/weir/operator"
	"github.com/weir/weir/table"
)

// An interleaver puts the copies' recordings of one output in the order of a single
// operator. It numbers their rows as if one copy's followed the other's.
type interleaver struct {
	output int
	schema *table.Schema

	starts []int // by copy: the number of its first row; then that of all rows
	// order has the numbers in their order, and position is its inverse.
	order, position, spare []int32
	// asArrived says that the rows are those of the whole batch.
	asArrived bool
	all       step.Order

	joined, ordered []*column.Builder
	unifiers        []*symbols.Unifier // by column, once the copies have had different dictionaries
	columns         []*column.Vector
	toGather        []int
	tags, unordered rowstate.Tags
}

func newInterleaver(output int, schema *table.Schema) *interleaver {
	return &interleaver{
		output: output, schema: schema, columns: make([]*column.Vector, schema.Len()), unifiers: make([]*symbols.Unifier, schema.Len()),
		joined: table.NewBuilder(schema).Columns(), ordered: table.NewBuilder(schema).Columns(),
	}
}

// sort works out the order.
func (v *interleaver) sort(copies []*replica) {
	v.starts, v.asArrived = append(v.starts[:0], 0), true
	for i, r := range copies {
		o := r.outputs[v.output]
		v.starts = append(v.starts, v.starts[i]+o.rows)
		v.asArrived = v.asArrived && (o.asShared || o.rows+len(r.share.Rows) == 0)
	}
	n := v.starts[len(copies)]
	v.order, v.position, v.spare = grow.Scratch(v.order, n), grow.Scratch(v.position, n), grow.Scratch(v.spare, n)
	v.all = step.Order{Causes: v.all.Causes[:0], Ties: v.all.Ties[:0]}
	for i, r := range copies {
		switch o := r.outputs[v.output]; {
		case v.asArrived:
			copy(v.position[v.starts[i]:], r.share.Rows)
		case o.asShared:
			for _, row := range r.share.Rows {
				v.all.Causes = append(v.all.Causes, step.ByRow.At(int(row)))
			}
		default:
			v.all.Causes, v.all.Ties = append(v.all.Causes, o.order.Causes...), append(v.all.Ties, o.order.Ties...)
		}
	}
	if v.asArrived {
		invert(v.order, v.position)
		return
	}
	for number := range v.order {
		v.order[number] = int32(number)
	}
	for run, last := 1, len(copies); run < last; run *= 2 {
		for i := 0; i < last; i += 2 * run {
			from, middle, to := v.starts[i], v.starts[min(i+run, last)], v.starts[min(i+2*run, last)]
			v.merge(v.spare[from:to], v.order[from:middle], v.order[middle:to])
		}
		v.order, v.spare = v.spare, v.order
	}
	invert(v.position, v.order)
}

func invert(inverse, permutation []int32) {
	for i, at := range permutation {
		inverse[at] = int32(i)
	}
}

func (v *interleaver) merge(dst, left, right []int32) {
	causes, ties := v.all.Causes, v.all.Ties
	i, j := 0, 0
	for i < len(left) && j < len(right) {
		a, b := left[i], right[j]
		x, y := int64(causes[a]), int64(causes[b])
		if x == y {
			x, y = ties[a][0], ties[b][0]
			if x == y {
				x, y = ties[a][1], ties[b][1]
			}
		}
		second := 0
		if y < x {
			a, second = b, 1
		}
		dst[i+j] = a
		i, j = i+1-second, j+second
	}
	copy(dst[i+j+copy(dst[i+j:], left[i:]):], right[j:])
}

// before returns how many rows have an earlier cause.
func (v *interleaver) before(cause step.Cause) int {
	if v.asArrived {
		return len(v.order)
	}
	n, _ := slices.BinarySearchFunc(v.order, cause, func(number int32, cause step.Cause) int { return int(v.all.Causes[number]) - int(cause) })
	return n
}

// gather returns the rows in their order. Columns that every copy passed on are those of the whole batch.
func (v *interleaver) gather(copies []*replica, whole table.Batch, out operator.Output) (table.Batch, error) {
	v.toGather = v.toGather[:0]
	for c := range v.columns {
		if at := v.passed(copies, c); at >= 0 {
			v.columns[c] = whole.Columns()[at]
		} else {
			v.toGather = append(v.toGather, c)
		}
	}
	inParallel(out, len(v.order), len(v.toGather), func(task int) {
		c := v.toGather[task]
		v.ordered[c].Reset()
		v.ordered[c].AppendRows(v.join(copies, c), v.order)
		v.columns[c] = v.ordered[c].Vector()
	})
	return table.NewBatch(v.schema, v.columns...)
}

// join returns a column of one copy's rows after another's.
func (v *interleaver) join(copies []*replica, c int) *column.Vector {
	if v.unifiers[c] == nil && !v.shareCodes(copies, c) {
		v.unifiers[c] = symbols.NewUnifier(len(copies))
	}
	joined, unifier := v.joined[c], v.unifiers[c]
	joined.Reset()
	if unifier != nil {
		unifier.Trim(nil)
	}
	for i, r := range copies {
		o := r.outputs[v.output]
		part := r.column(o, c)
		if unifier != nil && o.rows > 0 {
			part = unifier.Unify(i, part)
		}
		joined.AppendRange(part, 0, o.rows)
	}
	return joined.Vector()
}

// shareCodes reports whether the copies' rows have one dictionary in a column, or none.
func (v *interleaver) shareCodes(copies []*replica, c int) bool {
	var first *column.Dictionary
	for _, r := range copies {
		if o := r.outputs[v.output]; o.rows > 0 {
			dict := r.column(o, c).Dictionary()
			first = cmp.Or(first, dict)
			if dict != nil && !dict.SharesCodes(first) {
				return false
			}
		}
	}
	return true
}

// passed returns the column of the whole batch that column c is, or -1.
func (v *interleaver) passed(copies []*replica, c int) int {
	at := -1
	for _, r := range copies {
		switch o := r.outputs[v.output]; {
		case !v.asArrived:
			return -1
		case o.rows == 0:
		case o.passed[c] < 0 || at >= 0 && o.passed[c] != at:
			return -1
		default:
			at = o.passed[c]
		}
	}
	return at
}

// gatherTags returns the rows' tags, with handles only if source is not nil.
func (v *interleaver) gatherTags(copies []*replica, source *handles) *rowstate.Tags {
	all := &v.unordered
	all.Handles, all.Places = all.Handles[:0], all.Places[:0]
	for i, r := range copies {
		o := r.outputs[v.output]
		all.Places = append(all.Places, o.tags.Places...)
		if source != nil {
			all.Handles = source.appendShared(all.Handles, o.tags.Handles, i)
		}
	}
	if len(all.Places) > 0 {
		v.tags.Places = grow.Scratch(v.tags.Places, len(v.order))
		simd.Gather64(v.tags.Places, all.Places, v.order)
	}
	if len(all.Handles) > 0 {
		v.tags.Handles, v.tags.Keys = grow.Scratch(v.tags.Handles, len(v.order)), source
		simd.Gather32(v.tags.Handles, all.Handles, v.order)
	}
	if len(all.Places)+len(all.Handles) == 0 {
		return nil
	}
	return &v.tags
}
