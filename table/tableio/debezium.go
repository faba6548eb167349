package tableio

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/weir/weir/column"
	"github.com/weir/weir/internal/encoding/cell"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio/internal/textscan"
)

// The cells of a change event, after those of the plan.
const (
	eventOp = iota
	eventBefore
	eventAfter
	eventPayload
	eventSchema
	eventCells
)

// changeEvents reads Debezium's messages.
type changeEvents struct {
	first  int // of its cells
	types  []column.Type
	status int // the column, or -1
	flag   []byte

	schema    []byte         // of the last message
	encodings []connectField // by cell of the plan, from that schema
	text      []byte
}

// connectField is a field of a Kafka Connect schema.
type connectField struct {
	Field, Name string
	Parameters  struct{ Scale json.Number }
	Fields      []connectField
}

// withStatus gives a change feed's columns a status column.
func (s *settings) withStatus(schema *table.Schema) (*table.Schema, error) {
	if s.Format != Debezium {
		return schema, nil
	}
	return feed.WithStatus(schema, "")
}

// routes adds those to the parts of an event, and lets them all lead through the envelope too.
func (c *changeEvents) routes(routes []route) []route {
	routes = append(routes, route{path: "op", cell: c.first + eventOp},
		route{path: "before", cell: c.first + eventBefore}, route{path: "after", cell: c.first + eventAfter})
	for _, r := range routes {
		routes = append(routes, route{path: "payload." + r.path, cell: r.cell})
	}
	return append(routes, route{path: "payload", cell: c.first + eventPayload}, route{path: "schema", cell: c.first + eventSchema})
}

func (c *changeEvents) bind(types []column.Type, status int) { c.types, c.status = types, status }

func isTombstone(b []byte, atEOF bool) bool {
	rest, found := bytes.CutPrefix(b, []byte("null"))
	return found && (len(rest) == 0 && atEOF || len(rest) > 0 && (rest[0] <= ' ' || rest[0] == ',' || rest[0] == ']'))
}

// changeEvent sets the cells from the row of the event whose own cells have been found.
func (j *jsonFrame) changeEvent() (item, error) {
	c := j.changes
	event, image, flag := j.cells[c.first:], "after", table.StatusNew
	row := event[eventAfter]
	switch op := event[eventOp]; string(op.Text) {
	case "r", "c":
	case "u":
		flag = table.StatusUpdate
	case "d":
		image, row, flag = "before", event[eventBefore], table.StatusDelete
	case "m": // a message to the log, which changes no row
		return itemEmpty, nil
	case "t":
		return itemNothing, &RowError{Reason: "the table was truncated, which does not say which rows to delete"}
	default:
		if op.Kind != textscan.Null {
			return itemNothing, &RowError{Reason: fmt.Sprintf("op is %s; it must be r, c, u or d", quote(op.Text))}
		}
		if j.costs[c.first+eventPayload] != absent && event[eventPayload].Kind == textscan.Null {
			return itemEmpty, nil // a tombstone in an envelope
		}
		return itemNothing, &RowError{Reason: "it has no op, so it is not a change event"}
	}
	if row.Kind != textscan.Nested {
		return itemNothing, &RowError{Reason: fmt.Sprintf("op is %s, but %s is not an object", event[eventOp].Text, image)}
	}
	c.flag = append(c.flag[:0], flag...)
	if err := c.readSchema(event[eventSchema].Text, j.plan.cells); err != nil {
		return itemNothing, &RowError{Reason: "its schema cannot be read: " + err.Error()}
	}
	return itemRow, j.scanCells(row.Text)
}

func (c *changeEvents) readSchema(text []byte, names []string) error {
	if bytes.Equal(text, c.schema) {
		return nil
	}
	var envelope connectField
	if len(text) > 0 {
		if err := json.Unmarshal(text, &envelope); err != nil {
			return err
		}
	}
	byName := map[string]connectField{}
	for _, image := range envelope.Fields {
		for _, f := range image.Fields {
			if image.Field == "before" || image.Field == "after" {
				byName["folded "+colname.Fold(f.Field)], byName[f.Field] = f, f
			}
		}
	}
	c.schema, c.encodings = slices.Clone(text), make([]connectField, len(names))
	for i, name := range names {
		var exact bool
		if c.encodings[i], exact = byName[name]; !exact {
			c.encodings[i] = byName["folded "+colname.Fold(name)]
		}
	}
	return nil
}

// value returns the cell of a column, which may be joined from several or need decoding.
func (j *jsonFrame) value(i int, buffer *[]byte) *textscan.Cell {
	c, parts := j.changes, j.plan.parts[i]
	j.made = j.settings.join(buffer, j.cells, parts)
	switch {
	case c == nil:
	case i == c.status:
		j.made = textscan.Cell{Text: c.flag, Kind: textscan.Quoted}
	case len(parts) == 1 && c.encodings != nil && j.made.Kind != textscan.Null:
		j.made = c.decode(j.made, &c.encodings[parts[0]], c.types[i])
	}
	return &j.made
}

// decode spells out a time or a decimal. One that is not as its schema says stays as it is.
func (c *changeEvents) decode(value textscan.Cell, encoding *connectField, to column.Type) textscan.Cell {
	var at func(int64) time.Time
	switch encoding.Name {
	case "org.apache.kafka.connect.data.Decimal":
		if scale, err := encoding.Parameters.Scale.Int64(); err == nil && value.Kind == textscan.Quoted {
			return c.decimal(value, value.Text, int(scale))
		}
	case "io.debezium.data.VariableScaleDecimal":
		var parts struct {
			Scale int32
			Value string
		}
		if value.Kind == textscan.Nested && json.Unmarshal(value.Text, &parts) == nil {
			return c.decimal(value, []byte(parts.Value), int(parts.Scale))
		}
	case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date":
		at = func(days int64) time.Time { return time.Unix(min(max(days, -1<<31), 1<<31)*24*3600, 0) }
	case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp":
		at = time.UnixMilli
	case "io.debezium.time.MicroTimestamp":
		at = time.UnixMicro
	case "io.debezium.time.NanoTimestamp":
		at = func(nanos int64) time.Time { return time.Unix(0, nanos) }
	}
	count, n := cell.ScanInt(value.Text)
	if at == nil || n == 0 || n < len(value.Text) || to == column.Long || to == column.Double {
		return value
	}
	// These times have no zone, so the setting applies.
	c.text = at(count).UTC().AppendFormat(c.text[:0], "2006-01-02T15:04:05.999999999")
	return textscan.Cell{Text: c.text, Kind: textscan.Quoted}
}

// decimal reads digits that are big-endian two's complement, in base64.
func (c *changeEvents) decimal(value textscan.Cell, encoded []byte, scale int) textscan.Cell {
	const longest = 1 << 10
	raw, err := base64.StdEncoding.AppendDecode(c.text[:0], encoded)
	if err != nil || len(raw) == 0 || len(raw) > longest {
		return value
	}
	digits := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	c.text = cell.AppendDecimal(raw[:0], digits.Append(nil, 10), scale)
	return textscan.Cell{Text: c.text, Kind: textscan.Bare}
}

func isBase64(text []byte) bool {
	_, err := base64.StdEncoding.AppendDecode(nil, text)
	return err == nil
}
