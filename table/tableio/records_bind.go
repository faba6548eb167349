package tableio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/internal/encoding/arrowvec"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/table"
)

// leaf is a field of an Arrow schema or of a struct in it, named by its path.
type leaf struct {
	arrow.Field
	path []int
}

// binding says which fields of an Arrow schema make the columns.
type binding struct {
	schema *table.Schema
	leaves []leaf
	parts  [][]int // by column, its leaves
}

// leavesOf returns fields, with those inside a struct in its place if flatten is set.
func leavesOf(fields []arrow.Field, outer leaf, flatten bool) (leaves []leaf) {
	for i, f := range fields {
		if outer.path != nil {
			f.Name = outer.Name + "." + f.Name
		}
		l := leaf{f, append(slices.Clip(outer.path), i)}
		if inner, ok := f.Type.(*arrow.StructType); ok && flatten {
			leaves = append(leaves, leavesOf(inner.Fields(), l, flatten)...)
		} else {
			leaves = append(leaves, l)
		}
	}
	return leaves
}

func namesOf(leaves []leaf) []string {
	names := make([]string, len(leaves))
	for i, l := range leaves {
		names[i] = l.Name
	}
	return names
}

func bindArrow(s *settings, in *arrow.Schema) (b binding, err error) {
	switch {
	case s.Rows != "":
		return b, errRowsNeedJSON
	case s.Format == Debezium:
		return b, errors.New("the format debezium is JSON, and this is not")
	}
	stored, unusable, storedErr := inferArrow(in, s.Flatten)
	if s.Schema == nil {
		if len(stored.leaves) == 0 && len(unusable) > 0 {
			return b, errors.New(unusable[0])
		}
		for _, why := range unusable {
			s.note("%s, so it is left out", why)
		}
		return stored, storedErr
	}

	if b, err = bindDeclared(s, in); err != nil {
		return b, fmt.Errorf("it has %w", err)
	}
	if storedErr == nil && stored.schema.StatusIndex() >= 0 && s.Schema.StatusIndex() < 0 {
		if revised, err := s.Schema.WithRevision(stored.schema.Revision()); err == nil {
			b.schema = revised
		} else {
			s.note("its rows correct one another, but are all read as new, since the declared columns do not fit: %v", err)
		}
	}
	return b, nil
}

// inferArrow binds every field that a column can hold, and says why not the others.
func inferArrow(in *arrow.Schema, flatten bool) (b binding, unusable []string, err error) {
	var usable []arrow.Field
	leaves := leavesOf(in.Fields(), leaf{}, flatten)
	for i, name := range colname.Distinct(namesOf(leaves)) {
		l := leaves[i]
		if _, ok := arrowvec.TypeOf(l.Type); ok {
			b.parts, b.leaves = append(b.parts, []int{len(b.leaves)}), append(b.leaves, l)
			usable = append(usable, arrow.Field{Name: name, Type: l.Type})
		} else if l.Type.ID() == arrow.STRUCT {
			unusable = append(unusable, fmt.Sprintf("column %s is a struct, and flatten is not set", quote(name)))
		} else {
			unusable = append(unusable, fmt.Sprintf("column %s has the type %s, which no column type holds", quote(name), l.Type))
		}
	}
	metadata := in.Metadata()
	b.schema, err = table.SchemaFromArrow(arrow.NewSchema(usable, &metadata))
	return b, unusable, err
}

func bindDeclared(s *settings, in *arrow.Schema) (binding, error) {
	leaves := leavesOf(in.Fields(), leaf{}, false)
	taken := map[string]bool{}
	for _, l := range leaves {
		taken[l.Name] = true
	}
	// Shallower fields come first, so that a name which itself holds the dots wins.
	for i := 0; i < len(leaves); i++ {
		if inner, ok := leaves[i].Type.(*arrow.StructType); ok {
			for _, l := range leavesOf(inner.Fields(), leaves[i], false) {
				if !taken[l.Name] {
					taken[l.Name], leaves = true, append(leaves, l)
				}
			}
		}
	}
	p := s.plan(s.Schema.Names())
	b := binding{schema: s.Schema, parts: p.parts}
	positions, err := colname.Bind(p.cells, namesOf(leaves))
	for _, at := range positions {
		b.leaves = append(b.leaves, leaves[at])
	}
	return b, err
}
