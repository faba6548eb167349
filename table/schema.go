package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/state/rowstate"
	"github.com/weir/weir/internal/suggest"
)

// MaxColumns is the most columns that a schema can have.
const MaxColumns = 10_000

// The values of a status column.
const (
	StatusNew    = "NEW"    // adds a row
	StatusUpdate = "UPDATE" // replaces the row with the same row key
	StatusDelete = "DELETE" // removes it
)

// Field is a column's name and type.
type Field struct {
	Name string
	Type column.Type
}

// Revision says how the rows of a stream correct earlier ones. The zero value
// describes an append-only stream. Operators set it on their output, so only a
// feed that brings its own flags needs to declare it.
type Revision struct {
	// StatusColumn names the Symbol column that holds NEW, UPDATE or DELETE.
	// Without it the stream is append-only, whatever its columns are called.
	StatusColumn string `json:"statusColumn,omitempty"`
	// RowKey names the columns that say which earlier row is meant.
	RowKey []string `json:"rowKey,omitempty"`
	// Single says that the row key has no columns, because the stream is the
	// versions of one row, such as a live aggregate over everything.
	Single bool `json:"single,omitempty"`
	// Group applies when there is no row key: an UPDATE then replaces the most
	// recently arrived row that agrees with it on these columns.
	Group []string `json:"group,omitempty"`
	// Time names the Timestamp column that puts the rows in order, where an
	// operator knows one, such as a window's start.
	Time string `json:"time,omitempty"`
	// Windowed says that the rows are windows: each stays open to revision until
	// an operator.Final signal names it, which for an endless window is never.
	Windowed bool `json:"windowed,omitempty"`
	// Changelog says that StatusColumn holds +I, -U, +U and -D instead.
	Changelog bool `json:"changelog,omitempty"`
}

// Keyed reports whether there is a row key, even one of no columns.
func (r Revision) Keyed() bool { return r.Single || len(r.RowKey) > 0 }

func (r Revision) clone() Revision {
	r.RowKey, r.Group = slices.Clone(r.RowKey), slices.Clone(r.Group)
	return r
}

// Schema is an ordered list of named, typed columns, and their Revision. It
// never changes.
type Schema struct {
	fields       []Field
	byName       map[string]int
	revision     Revision
	status       int
	streamHolder //nolint:unused // rowstate reads it through an unexported method

	arrowOnce sync.Once
	arrow     *arrow.Schema
}

// streamHolder carries what weir's own steps know of the stream.
type streamHolder = rowstate.Holder //nolint:unused // likewise

// NewSchema returns an append-only schema of one or more distinctly named fields.
func NewSchema(fields ...Field) (*Schema, error) {
	if len(fields) == 0 {
		return nil, errors.New("a schema needs at least one column")
	}
	if len(fields) > MaxColumns {
		return nil, fmt.Errorf("%d columns are more than the limit of %d", len(fields), MaxColumns)
	}
	s := &Schema{fields: slices.Clone(fields), byName: make(map[string]int, len(fields)), status: -1}
	for i, f := range fields {
		if f.Name == "" {
			return nil, fmt.Errorf("column %d has no name", i+1)
		}
		if _, err := column.ParseType(f.Type.String()); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		if _, taken := s.byName[f.Name]; taken {
			return nil, fmt.Errorf("two columns are called %q", f.Name)
		}
		s.byName[f.Name] = i
	}
	*rowstate.Of(s) = rowstate.Stream{Names: s.Names(), Types: s.Types(), Status: -1}
	return s, nil
}

// ParseSchema reads an append-only schema such as "sym SYMBOL, price DOUBLE".
// A name may contain spaces; one with a comma needs [NewSchema].
func ParseSchema(text string) (*Schema, error) {
	var fields []Field
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		space := strings.LastIndexAny(part, " \t")
		if space < 0 {
			return nil, fmt.Errorf("schema: want a name and a type, such as \"price DOUBLE\", but got %q", part)
		}
		name := strings.TrimSuffix(strings.TrimSpace(part[:space]), ":") // as a pipeline file spells it
		t, err := column.ParseType(part[space+1:])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		fields = append(fields, Field{name, t})
	}
	return NewSchema(fields...)
}

// MustSchema is [ParseSchema] for a constant. It panics if text is wrong.
func MustSchema(text string) *Schema {
	s, err := ParseSchema(text)
	if err != nil {
		panic(err)
	}
	return s
}

// WithRevision returns a schema with the same columns and the given Revision.
// A status column of type String becomes a Symbol.
func (s *Schema) WithRevision(r Revision) (*Schema, error) {
	out := &Schema{fields: s.fields, byName: s.byName, revision: r.clone(), status: -1}
	out.revision.Single = r.Single && len(r.RowKey) == 0
	if r.StatusColumn != "" {
		i, err := s.Find(r.StatusColumn, column.Symbol, column.String)
		if err != nil {
			return nil, fmt.Errorf("statusColumn: %w", err)
		}
		if slices.Contains(r.RowKey, r.StatusColumn) {
			return nil, fmt.Errorf("rowKey includes the status column %q", r.StatusColumn)
		}
		out.fields, out.status = s.Fields(), i
		out.fields[i].Type = column.Symbol
	} else if r.Changelog {
		return nil, errors.New("a changelog needs a statusColumn")
	}
	key, _, err := s.FindAll(r.RowKey)
	if err != nil {
		return nil, fmt.Errorf("rowKey: %w", err)
	}
	group, _, err := s.FindAll(r.Group)
	if err != nil {
		return nil, fmt.Errorf("group: %w", err)
	}
	if !r.Keyed() {
		key = group
	}
	*rowstate.Of(out) = rowstate.Stream{
		Names: s.Names(), Types: out.Types(), Status: out.status, Key: key, Keyed: r.Keyed(), Changelog: r.Changelog,
	}
	if r.Time != "" {
		if _, err := s.Find(r.Time, column.Timestamp); err != nil {
			return nil, fmt.Errorf("time: %w", err)
		}
	}
	return out, nil
}

// Revision returns how the rows correct earlier ones.
func (s *Schema) Revision() Revision { return s.revision.clone() }

// StatusIndex returns the position of the status column, or -1 if there is none.
func (s *Schema) StatusIndex() int { return s.status }

// Len returns the number of columns.
func (s *Schema) Len() int { return len(s.fields) }

// Field returns column i.
func (s *Schema) Field(i int) Field { return s.fields[i] }

// Fields returns a copy of the columns.
func (s *Schema) Fields() []Field { return slices.Clone(s.fields) }

// Names returns the columns' names.
func (s *Schema) Names() []string {
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.Name
	}
	return names
}

// Types returns the columns' types.
func (s *Schema) Types() []column.Type {
	types := make([]column.Type, len(s.fields))
	for i, f := range s.fields {
		types[i] = f.Type
	}
	return types
}

// Index returns the position of a column, or -1 if there is none of that name.
func (s *Schema) Index(name string) int {
	if i, ok := s.byName[name]; ok {
		return i
	}
	return -1
}

// Find is Index with an error that suggests the nearest name. If types are
// given, the column must have one of them.
func (s *Schema) Find(name string, types ...column.Type) (int, error) {
	i := s.Index(name)
	if i < 0 {
		return -1, suggest.Missing("column", name, s.Names())
	}
	if len(types) > 0 && !slices.Contains(types, s.fields[i].Type) {
		want := types[0].String()
		for _, t := range types[1:] {
			want += " or " + t.String()
		}
		return -1, fmt.Errorf("column %q is %v, but must be %s", name, s.fields[i].Type, want)
	}
	return i, nil
}

// FindAll returns the positions and types of distinct columns, such as a key's.
func (s *Schema) FindAll(names []string) ([]int, []column.Type, error) {
	at, types := make([]int, len(names)), make([]column.Type, len(names))
	for k, name := range names {
		i, err := s.Find(name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(at[:k], i) {
			return nil, nil, fmt.Errorf("column %q is listed twice", name)
		}
		at[k], types[k] = i, s.fields[i].Type
	}
	return at, types, nil
}

// Select returns an append-only schema of the named columns.
func (s *Schema) Select(names ...string) (*Schema, error) {
	_, types, err := s.FindAll(names)
	if err != nil {
		return nil, err
	}
	fields := make([]Field, len(names))
	for k, name := range names {
		fields[k] = Field{name, types[k]}
	}
	return NewSchema(fields...)
}

// Equal reports whether both have the same columns in the same order. It
// ignores their revisions.
func (s *Schema) Equal(other *Schema) bool {
	return s == other || s != nil && other != nil && slices.Equal(s.fields, other.fields)
}

// String returns the columns as [ParseSchema] reads them.
func (s *Schema) String() string {
	parts := make([]string, len(s.fields))
	for i, f := range s.fields {
		parts[i] = f.Name + " " + f.Type.String()
	}
	return strings.Join(parts, ", ")
}
