package snapshot

import (
	"slices"
	"strings"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
)

// Table is some columns of one length. Each is held encoded, so that saving takes
// little more memory than its result.
//
// Methods that start with Put write, and those with Get read. The others do either,
// as the snapshot is being written or read, so that one list of columns serves both.
type Table struct {
	*Snapshot
	name, parent string
	scope        scope
	rows         int
	columns      []encoded
}

type encoded struct {
	name string
	typ  column.Type
	data []byte
}

// Len returns the number of rows.
func (t *Table) Len() int { return t.rows }

// Reading reports whether the table is being read.
func (t *Table) Reading() bool { return t.reading }

// Has reports whether there is a column of that name.
func (t *Table) Has(name string) bool { return t.column(name) != nil }

// Wants reports whether what Fields or Opaque knows by a name is to be written, or is there to be read.
func (t *Table) Wants(name string) bool {
	return !t.reading || slices.ContainsFunc(t.columns, func(c encoded) bool { return c.name == name || strings.HasPrefix(c.name, name+".") })
}

func (t *Table) column(name string) *encoded {
	if i := slices.IndexFunc(t.columns, func(c encoded) bool { return c.name == name }); i >= 0 {
		return &t.columns[i]
	}
	return nil
}

// Put adds a column, unless there is one of that name.
func (t *Table) Put(name string, v *column.Vector) {
	if !t.Has(name) {
		t.encoder.Reset()
		t.encoder.Vector(v)
		t.columns = append(t.columns, encoded{name, v.Type(), slices.Clone(t.encoder.Data())})
	}
}

// PutAll adds columns, with a prefix to their names.
func (t *Table) PutAll(prefix string, names []string, columns []*column.Vector) {
	for i, v := range columns {
		t.Put(prefix+names[i], v)
	}
}

// PutLongs adds a LONG column.
func (t *Table) PutLongs(name string, value func(row int) int64) {
	b := t.Builder(column.Long)
	longs := b.FillLongs(t.rows)
	for row := range longs {
		longs[row] = value(row)
	}
	t.Put(name, b.Vector())
}

// Get returns a column, which must be there. After an error it is all nulls.
func (t *Table) Get(name string, typ column.Type) *column.Vector {
	c := t.column(name)
	if c != nil && t.err == nil && (c.typ == typ || c.typ.IsText() && typ.IsText()) {
		r := wire.Continue(c.data)
		if v := r.Vector(typ); r.Close() == nil && v.Len() == t.rows {
			return v
		}
	}
	t.Failf("has no whole %v column %q in %s", typ, name, t.name)
	return t.nulls(typ)
}

// GetOrNull is Get for a column that may be missing, and is then all nulls.
func (t *Table) GetOrNull(name string, typ column.Type) *column.Vector {
	if t.Has(name) {
		return t.Get(name, typ)
	}
	return t.nulls(typ)
}

func (t *Table) nulls(typ column.Type) *column.Vector {
	b := column.NewBuilder(typ)
	for range t.rows {
		b.AppendNull()
	}
	return b.Vector()
}

// GetAll returns the columns that PutAll added.
func (t *Table) GetAll(prefix string, names []string, types []column.Type) []*column.Vector {
	columns := make([]*column.Vector, len(names))
	for i, name := range names {
		columns[i] = t.Get(prefix+name, types[i])
	}
	return columns
}

// GetLongs returns the values of a LONG column.
func (t *Table) GetLongs(name string) []int64 { return t.Get(name, column.Long).Longs() }

// Long writes or reads a LONG of a table of one row.
func (t *Table) Long(name string, value *int64) { t.Longs(name, func(int) *int64 { return value }) }

// Longs writes or reads a LONG column.
func (t *Table) Longs(name string, value func(row int) *int64) {
	if !t.reading {
		t.PutLongs(name, func(row int) int64 { return *value(row) })
		return
	}
	for row, x := range t.GetLongs(name) {
		*value(row) = x
	}
}

// Bools writes or reads a BOOL column.
func (t *Table) Bools(name string, value func(row int) *bool) {
	if t.reading {
		for row, bits := 0, t.Get(name, column.Bool).Bools(); row < t.rows; row++ {
			*value(row) = bits.Get(row)
		}
		return
	}
	b := column.NewBuilder(column.Bool)
	for row := range t.rows {
		b.AppendBool(*value(row))
	}
	t.Put(name, b.Vector())
}
