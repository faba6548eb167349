package shard

import (
	"github.com/weir/weir/column"
)

// handles makes those of several copies distinct: handle h of copy i is h*width + i.
type handles struct{ copies []*replica }

// appendShared appends the handles that stand for some of a copy's. None stays none.
func (h *handles) appendShared(dst, own []int32, number int) []int32 {
	for _, handle := range own {
		dst = append(dst, (handle*int32(len(h.copies))+int32(number))|handle>>31)
	}
	return dst
}

// AppendKeys implements [rowstate.KeySource].
func (h *handles) AppendKeys(dst []*column.Builder, shared []int32) {
	byCopy, position := make([]*column.Builder, len(dst)), make([]int32, len(shared))
	for k, b := range dst {
		byCopy[k] = column.NewBuilder(b.Type())
	}
	width, gathered := int32(len(h.copies)), int32(0)
	for i, r := range h.copies {
		var own []int32
		for row, handle := range shared {
			if handle%width == int32(i) {
				own, position[row] = append(own, handle/width), gathered
				gathered++
			}
		}
		if len(own) > 0 {
			r.outputs[0].tags.Keys.AppendKeys(byCopy, own)
		}
	}
	for k, b := range dst {
		b.AppendRows(byCopy[k].Vector(), position)
	}
}
