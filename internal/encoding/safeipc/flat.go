package safeipc

import (
	"encoding/binary"
	"errors"
)

// The slots of the flatbuffer tables in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageKind, messageHeader, messageBodyLength = 1, 2, 3
	schemaFields, schemaMetadata                  = 1, 2
	fieldName, fieldTypeKind, fieldType           = 0, 2, 3
	fieldChildren, fieldMetadata                  = 5, 6
	batchBuffers, batchCompression, batchVariadic = 2, 3, 4
	dictionaryData                                = 1
	footerSchema, footerDictionaries, footerBatch = 1, 2, 3

	kindSchema, kindDictionary, kindBatch = 1, 2, 3
)

const maxDepth = 64

var errMetadata = errors.New("its metadata is not well formed")

// flat is a table in a flatbuffer. Its methods panic on an offset that is out
// of range, which the package's entry points turn into an error.
type flat struct {
	buf []byte
	pos int // 0 if the table is absent
}

func root(buf []byte) flat { return flat{buf: buf}.follow(0) }

func (t flat) uint32At(pos int) int { return int(binary.LittleEndian.Uint32(t.buf[pos:])) }

func (t flat) int64At(pos int) int64 { return int64(binary.LittleEndian.Uint64(t.buf[pos:])) }

// follow wraps at 32 bits, as Arrow's reader does.
func (t flat) follow(pos int) flat { return flat{t.buf, int(uint32(pos + t.uint32At(pos)))} }

// slot returns the position of a field, or 0 if it is absent.
func (t flat) slot(n int) int {
	if t.pos == 0 {
		return 0
	}
	vtable := t.buf[uint32(t.pos-t.uint32At(t.pos)):]
	if entry := 4 + 2*n; entry < int(binary.LittleEndian.Uint16(vtable)) {
		if offset := binary.LittleEndian.Uint16(vtable[entry:]); offset != 0 {
			return t.pos + int(offset)
		}
	}
	return 0
}

func (t flat) table(n int) flat {
	if pos := t.slot(n); pos != 0 {
		if target := t.follow(pos); target.pos != 0 {
			return target
		}
		panic(errMetadata)
	}
	return flat{buf: t.buf}
}

// vector returns where the items of a vector start and how many there are.
func (t flat) vector(n, itemSize int) (start, count int) {
	v := t.table(n)
	if v.pos == 0 {
		return 0, 0
	}
	start, count = v.pos+4, t.uint32At(v.pos)
	if count > (len(t.buf)-start)/itemSize {
		panic(errMetadata)
	}
	return start, count
}

// schemaWalk visits all that Arrow's reader will allocate for in a schema.
// Tables may be shared or form a cycle, so the total is held to a multiple of
// the buffer's size.
type schemaWalk struct{ budget int }

func checkSchema(schema flat) {
	w := schemaWalk{budget: 16 * len(schema.buf)}
	w.metadata(schema, schemaMetadata)
	w.fields(schema, schemaFields, 0)
}

func (w *schemaWalk) fields(parent flat, slot, depth int) {
	start, count := w.vector(parent, slot, 4)
	for i := range count {
		field := parent.follow(start + 4*i)
		if depth == maxDepth || field.pos == 0 {
			panic(errMetadata)
		}
		w.vector(field, fieldName, 1)
		w.metadata(field, fieldMetadata)
		w.fields(field, fieldChildren, depth+1)
		// Two types hold a vector: a timestamp its zone, and a union its ids.
		const kindTimestamp, kindUnion = 10, 14
		if pos := field.slot(fieldTypeKind); pos != 0 && (field.buf[pos] == kindTimestamp || field.buf[pos] == kindUnion) {
			w.vector(field.table(fieldType), 1, 1)
		}
	}
}

func (w *schemaWalk) metadata(parent flat, slot int) {
	start, count := w.vector(parent, slot, 4)
	for i := range count {
		pair := parent.follow(start + 4*i)
		w.vector(pair, 0, 1)
		w.vector(pair, 1, 1)
	}
}

func (w *schemaWalk) vector(t flat, slot, itemSize int) (start, count int) {
	start, count = t.vector(slot, itemSize)
	w.budget -= count * itemSize * itemSize
	if w.budget < 0 {
		panic(errMetadata)
	}
	return start, count
}

// checkMessage checks the counts that Arrow's reader allocates by. It returns
// the length of the body, and whether that is compressed.
func checkMessage(meta []byte) (bodyLen int64, compressed bool) {
	message := root(meta)
	if pos := message.slot(messageBodyLength); pos != 0 {
		bodyLen = message.int64At(pos)
	}
	header, kind := message.table(messageHeader), message.slot(messageKind)
	if kind == 0 || header.pos == 0 || bodyLen < 0 {
		panic(errMetadata)
	}
	switch meta[kind] {
	case kindSchema:
		checkSchema(header)
		return bodyLen, false
	case kindDictionary:
		header = header.table(dictionaryData)
	case kindBatch:
	default:
		panic(errMetadata)
	}
	_, buffers := header.vector(batchBuffers, 16)
	start, count := header.vector(batchVariadic, 8)
	for i := range count {
		n := header.int64At(start + 8*i)
		if n < 0 || n > int64(buffers) {
			panic(errMetadata)
		}
		buffers -= int(n)
	}
	return bodyLen, header.slot(batchCompression) != 0
}

// schemaOf returns the schema of a message that has been checked, which is absent if that is of another kind.
func schemaOf(meta []byte) flat {
	if message := root(meta); meta[message.slot(messageKind)] == kindSchema {
		return message.table(messageHeader)
	}
	return flat{}
}
