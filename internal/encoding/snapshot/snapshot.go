// Package snapshot is an operator's saved state in checkpoint format 2: named tables
// of named, typed columns. docs/checkpoints.md has the layout.
//
// Nothing in it depends on ids or on how memory was laid out. Each table says how it
// relates to the operator's keys, so that state can be split and joined by key, and
// columns are found by name, so that some can be missing or left unread.
package snapshot

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/wire"
)

// Version is the first byte of an encoded snapshot.
const Version = 2

// A scope says how a table relates to the keys. The values are stored.
type scope int

const (
	shared scope = iota // the same for any share of the keys, like a clock
	summed              // one row of counts, which add up over the keys
	keyed               // a row for each key, in the order of the key columns
	child               // each row belongs to a row of another table, in that order
)

// KeyPrefix starts the name of each key column of a keyed table.
const KeyPrefix = "key."

const parentColumn = "parent"

// Snapshot is either being written or being read. After the first error every read
// gives zeros, so callers check once, with Err.
type Snapshot struct {
	tables  []*Table
	reading bool
	err     error

	// Columns are made and encoded in this memory, one after the other.
	encoder  wire.Writer
	builders map[column.Type]*column.Builder
}

// Builder returns an empty builder for the next column, which is valid until that is put.
func (s *Snapshot) Builder(t column.Type) *column.Builder {
	if s.builders == nil {
		s.builders = map[column.Type]*column.Builder{}
	}
	if s.builders[t] == nil {
		s.builders[t] = column.NewBuilder(t)
	}
	s.builders[t].Reset()
	return s.builders[t]
}

// New returns an empty snapshot to write.
func New() *Snapshot { return new(Snapshot) }

// Failf records an error, unless there is one already.
func (s *Snapshot) Failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("saved state "+format, args...)
	}
}

// Err returns the first error.
func (s *Snapshot) Err() error { return s.err }

// Clocks returns the table of one row for what is the same for every key.
func (s *Snapshot) Clocks() *Table { return s.single("clocks", shared) }

// Counts returns the table of one row for counts that add up over the keys.
func (s *Snapshot) Counts() *Table { return s.single("counts", summed) }

func (s *Snapshot) single(name string, of scope) *Table {
	if t := s.find(name); t != nil && t.rows == 1 {
		return t
	}
	if s.reading {
		s.Failf("has no row of %s", name)
	}
	return s.add(&Table{name: name, scope: of, rows: 1})
}

// AddShared adds a table that does not depend on the keys.
func (s *Snapshot) AddShared(name string, rows int) *Table {
	return s.add(&Table{name: name, scope: shared, rows: rows})
}

// AddKeyed adds a table with a row for each key. The keys are in order.
func (s *Snapshot) AddKeyed(name string, rows int, keyNames []string, keys []*column.Vector) *Table {
	t := s.add(&Table{name: name, scope: keyed, rows: rows})
	t.PutAll(KeyPrefix, keyNames, keys)
	return t
}

// AddChild adds a table whose row i belongs to row parents[i] of t. They do not fall.
func (t *Table) AddChild(name string, parents []int32) *Table {
	c := t.add(&Table{name: name, scope: child, parent: t.name, rows: len(parents)})
	c.PutLongs(parentColumn, func(i int) int64 { return int64(parents[i]) })
	return c
}

func (s *Snapshot) add(t *Table) *Table {
	t.Snapshot, s.tables = s, append(s.tables, t)
	return t
}

func (s *Snapshot) find(name string) *Table {
	if i := slices.IndexFunc(s.tables, func(t *Table) bool { return t.name == name }); i >= 0 {
		return s.tables[i]
	}
	return nil
}

// HasTable reports whether there is a table of that name.
func (s *Snapshot) HasTable(name string) bool { return s.find(name) != nil }

// Digest returns a text that is the same for tables that hold the same; "" if there is none.
func (s *Snapshot) Digest(name string) string {
	t, sum := s.find(name), sha256.New()
	if t == nil {
		return ""
	}
	for _, c := range t.columns {
		sum.Write(c.data)
	}
	return string(sum.Sum(nil))
}

// Table returns the named table. If there is none, that is an error, and it is empty.
func (s *Snapshot) Table(name string) *Table {
	if t := s.find(name); t != nil && s.err == nil {
		return t
	}
	s.Failf("has no table %q", name)
	return &Table{Snapshot: s, name: name}
}

// Child returns the named child of t, and the row of t that each of its rows belongs to.
func (t *Table) Child(name string) (c *Table, parents []int32) {
	c = t.Table(name)
	for i, parent := range c.GetLongs(parentColumn) {
		if parent < 0 || parent >= int64(t.rows) || i > 0 && parent < int64(parents[i-1]) {
			t.Failf("has a row of %s that belongs to none of %s", name, t.name)
		}
		parents = append(parents, int32(parent))
	}
	if t.err != nil {
		return &Table{Snapshot: t.Snapshot, name: name}, nil
	}
	return c, parents
}

// Chunks returns the encoded snapshot in pieces, which share the columns' memory.
func (s *Snapshot) Chunks() [][]byte {
	var chunks [][]byte
	w := wire.NewWriter(Version)
	w.Int(len(s.tables))
	for _, t := range s.tables {
		w.Text(t.name)
		w.Int(int(t.scope))
		w.Text(t.parent)
		w.Int(t.rows)
		w.Int(len(t.columns))
		for _, c := range t.columns {
			w.Text(c.name)
			w.Text(c.typ.String())
			w.Int(len(c.data))
			chunks, w = append(chunks, w.Data(), c.data), new(wire.Writer)
		}
	}
	return append(chunks, w.Data())
}

// Bytes returns the encoded snapshot, for an operator's Save.
func (s *Snapshot) Bytes() ([]byte, error) { return slices.Concat(s.Chunks()...), s.err }

// Parse returns the snapshot to read that data holds. It shares data's memory.
func Parse(data []byte) *Snapshot {
	s, r := &Snapshot{reading: true}, wire.NewReader(data, Version)
	for n := r.Len(); n > 0 && r.Err() == nil; n-- {
		t := s.add(&Table{name: r.Text(), scope: scope(r.Below(int(child) + 1)), parent: r.Text(), rows: r.Below(len(data))})
		for m := r.Len(); m > 0 && r.Err() == nil; m-- {
			name := r.Text()
			typ, _ := column.ParseType(r.Text()) // a type from a later release matches none that is asked for
			t.columns = append(t.columns, encoded{name, typ, r.Bytes()})
		}
	}
	s.err = r.Close()
	return s
}

// Reopen returns a snapshot that has been written, for reading.
func (s *Snapshot) Reopen() *Snapshot {
	s.reading = true
	return s
}

// ByName marks the checkpoint of a keyed table whose key a graph has matched already, and
// whose other columns may have come or gone since.
type ByName struct{ io.Reader }

// Restore hands an operator's saved state to the reader of its format.
func Restore(state []byte, format1 func(*wire.Reader), format2 func(*Snapshot)) error {
	if len(state) > 0 && state[0] == 1 {
		r := wire.NewReader(state, 1)
		format1(r)
		return r.Close()
	}
	s := Parse(state)
	if s.err == nil {
		format2(s)
	}
	return s.err
}
