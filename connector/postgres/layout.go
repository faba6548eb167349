package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/column"
	"github.com/weir/weir/connector/internal/setting"
	"github.com/weir/weir/table"
)

const (
	// longestName is where PostgreSQL cuts names off.
	longestName = 63
	// singleColumn is the key of an output that is one row, and is always true.
	singleColumn = "_single"
)

var sqlTypes = map[column.Type]string{
	column.Symbol: "text", column.String: "text", column.Timestamp: "timestamptz",
	column.Double: "double precision", column.Long: "bigint", column.Bool: "boolean",
}

// layout is how an output maps to a table.
type layout struct {
	name   pgx.Identifier
	fields []field // the key's come first
	keys   int
	status int // the status column's place in a batch, or -1
	insert string
}

// field is a column of the table.
type field struct {
	table.Field
	at     int    // its place in a batch, or -1 for singleColumn
	stored string // its type in the table, which may be the user's choice
}

func (f field) quoted() string { return pgx.Identifier{f.Name}.Sanitize() }

// inNanos reports whether a time is stored as a number.
func (f field) inNanos() bool { return f.Type == column.Timestamp && f.stored == "bigint" }

func newLayout(s Sink, schema *table.Schema) (*layout, error) {
	l := &layout{name: strings.Split(s.Table, "."), status: schema.StatusIndex()}
	if len(l.name) > 2 || slices.Contains(l.name, "") {
		return nil, errors.New("it needs a table, as NAME or SCHEMA.NAME")
	}
	key, keyed, err := setting.Key(schema, s.Key)
	switch {
	case err != nil:
		return nil, err
	case !keyed && l.status >= 0:
		return nil, errors.New("the output has corrections but no row key; name the columns that identify a row with key")
	case keyed && len(key) == 0:
		l.fields = []field{{Field: table.Field{Name: singleColumn, Type: column.Bool}, at: -1}}
	}
	for _, name := range key {
		l.fields = append(l.fields, field{Field: schema.Field(schema.Index(name)), at: schema.Index(name)})
	}
	l.keys = len(l.fields)
	for at, f := range schema.Fields() {
		if at != l.status && !slices.Contains(key, f.Name) {
			l.fields = append(l.fields, field{Field: f, at: at})
		}
	}
	for _, name := range slices.Concat(l.name, schema.Names()) {
		if len(name) > longestName || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("the name %q has a NUL or more than PostgreSQL's %d bytes", name, longestName)
		}
	}
	return l, nil
}

// createIfMissing looks first, since IF NOT EXISTS needs the right to create.
func createIfMissing(ctx context.Context, tx pgx.Tx, name, definition string) error {
	var exists bool
	if err := tx.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, name).Scan(&exists); err != nil || exists {
		return err
	}
	_, err := tx.Exec(ctx, `CREATE TABLE `+name+` (`+definition+`)`)
	return err
}

// create makes the table or adds the columns that it lacks, and composes the insert for it.
func (l *layout) create(ctx context.Context, tx pgx.Tx) error {
	name := l.name.Sanitize()
	definition := join(l.fields, ", ", func(_ int, f field) string { return f.quoted() + " " + sqlTypes[f.Type] })
	if l.keys > 0 { // not a primary key, which would refuse nulls
		definition += ", UNIQUE (" + names(l.fields[:l.keys]) + ")"
	}
	if err := createIfMissing(ctx, tx, name, definition); err != nil {
		return err
	}
	// The types are without their lengths, since a cast to varchar(n) would cut text off in silence.
	rows, err := tx.Query(ctx, `SELECT attname, format_type(atttypid, -1) FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`, name)
	if err != nil {
		return err
	}
	stored := map[string]string{}
	var columnName, columnType string
	if _, err := pgx.ForEachRow(rows, []any{&columnName, &columnType}, func() error {
		stored[columnName] = columnType
		return nil
	}); err != nil {
		return err
	}
	for i, f := range l.fields {
		if stored[f.Name] == "" {
			stored[f.Name] = sqlTypes[f.Type]
			if _, err := tx.Exec(ctx, `ALTER TABLE `+name+` ADD COLUMN `+f.quoted()+` `+stored[f.Name]); err != nil {
				return err
			}
		}
		l.fields[i].stored = stored[f.Name]
	}
	l.insert = l.composeInsert()
	return nil
}

func join(fields []field, separator string, text func(i int, f field) string) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		texts[i] = text(i, f)
	}
	return strings.Join(texts, separator)
}

func names(fields []field) string {
	return join(fields, ", ", func(_ int, f field) string { return f.quoted() })
}

// arrays returns the parameters that hold some fields, one array each.
func arrays(fields []field) string {
	return join(fields, ", ", func(i int, f field) string {
		if f.inNanos() {
			return fmt.Sprintf("$%d::bigint[]", i+1)
		}
		return fmt.Sprintf("$%d::%s[]", i+1, sqlTypes[f.Type])
	})
}

func alias(i int, _ field) string { return fmt.Sprint("c", i) }

// cast returns a field as the table stores it. A time without a zone is UTC, whatever the session's is.
func cast(i int, f field) string {
	if f.Type == column.Timestamp && (f.stored == "timestamp without time zone" || f.stored == "date") {
		return fmt.Sprintf("(s.c%d AT TIME ZONE 'UTC')::%s", i, f.stored)
	}
	return fmt.Sprintf("s.c%d::%s", i, f.stored)
}

// composeInsert returns a statement that takes the fields. With a key it also takes whether
// each row stands, and upserts the last version of each key unless that is a DELETE.
func (l *layout) composeInsert() string {
	into := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM ", l.name.Sanitize(), names(l.fields), join(l.fields, ", ", cast))
	if l.keys == 0 {
		return into + fmt.Sprintf("unnest(%s) s(%s)", arrays(l.fields), join(l.fields, ", ", alias))
	}
	key, action := join(l.fields[:l.keys], ", ", cast), "NOTHING"
	if len(l.fields) > l.keys {
		action = "UPDATE SET " + join(l.fields[l.keys:], ", ", func(_ int, f field) string { return f.quoted() + " = excluded." + f.quoted() })
	}
	return into + fmt.Sprintf(`(SELECT DISTINCT ON (%s) * FROM unnest(%s, $%d::boolean[]) WITH ORDINALITY s(%s, stands, n) ORDER BY %[1]s, n DESC) s
		WHERE stands ON CONFLICT (%[5]s) DO %[6]s`,
		key, arrays(l.fields), len(l.fields)+1, join(l.fields, ", ", alias), names(l.fields[:l.keys]), action)
}

// composeDelete returns a statement that takes the key's fields, for rows whose nulls are
// where nulls has a 1. A comparison that allowed for null either way could not use the index.
func (l *layout) composeDelete(nulls string) string {
	key := l.fields[:l.keys]
	same := join(key, " AND ", func(i int, f field) string {
		if nulls[i] == 1 {
			return "t." + f.quoted() + " IS NULL"
		}
		return "t." + f.quoted() + " = " + cast(i, f)
	})
	return fmt.Sprintf("DELETE FROM %s t USING unnest(%s) s(%s) WHERE %s", l.name.Sanitize(), arrays(key), join(key, ", ", alias), same)
}
