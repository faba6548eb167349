// Package safeipc reads Arrow IPC that may be damaged. Arrow's own reader
// allocates by whatever lengths the bytes claim, which can kill the process, and
// takes some truncations for a clean end. Here every length is checked against
// the bytes that are really there before that reader sees it.
package safeipc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// The bytes that a stream and a file start with.
const (
	StreamMagic = "\xff\xff\xff\xff"
	FileMagic   = "ARROW1\x00\x00"
)

const (
	maxMetadata = 64 << 20
	maxRatio    = 1 << 15 // what zstd reaches on constant bytes
)

var errCutShort = errors.New("it is cut short")

// Reader reads records one at a time.
type Reader struct {
	schema *arrow.Schema
	next   func() (arrow.Record, error)
}

// Schema returns the schema of the records.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Read returns the next record, valid until the next call, or io.EOF.
func (r *Reader) Read() (record arrow.Record, err error) {
	defer describe(&err)
	if record, err = r.next(); err != nil {
		return nil, err
	}
	for _, c := range record.Columns() {
		if int64(c.Len()) != record.NumRows() {
			return nil, errors.New("the columns of a record differ from it in length")
		}
	}
	return record, nil
}

// describe is deferred, to word an error or a panic.
func describe(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v", p)
	}
	if *err != nil && *err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		*err = Damaged("damaged or unsupported Arrow data", *err)
	}
}

// Recover is deferred, to turn a panic on damaged data into an error.
func Recover(what string, err *error) {
	if p := recover(); p != nil {
		*err = Damaged(what, p)
	}
}

// Damaged words the cause of damage, without the text of a Go panic, which Arrow also
// passes on in its errors. It wraps nothing, so that no EOF passes for a clean end.
func Damaged(what string, cause any) error {
	text := fmt.Sprint(cause)
	for _, sign := range []string{"runtime error", "interface conversion", "unknown error", "index out of range", "reflect"} {
		if strings.Contains(text, sign) {
			text = "its lengths and offsets do not fit together"
		}
	}
	return fmt.Errorf("%s: %s", what, text)
}

// NewStream reads the stream format, in which no record may take more than
// limit bytes. The stream must have its end marker, and nothing after it.
func NewStream(r io.Reader, limit int64) (_ *Reader, err error) {
	defer describe(&err)
	messages := &messages{r: r, budget: &budget{limit: limit}}
	stream, err := ipc.NewReaderFromMessageReader(messages, ipc.WithAllocator(messages.budget))
	if err != nil {
		return nil, err
	}
	return newReader(stream.Schema(), messages.standIns, func() (arrow.Record, error) {
		messages.budget.left = 0
		if stream.Next() {
			return stream.Record(), nil
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}), nil
}

// messages is an ipc.MessageReader whose buffers grow only as bytes arrive.
type messages struct {
	r          io.Reader
	budget     *budget
	meta, body bytes.Buffer
	standIns   []standIn
}

func (m *messages) Retain()  {}
func (m *messages) Release() {}

func (m *messages) Message() (*ipc.Message, error) {
	if err := m.read(&m.meta, 8); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(m.meta.Bytes(), []byte(StreamMagic)) {
		return nil, errors.New("a message does not start with the marker of an IPC stream")
	}
	size := int64(binary.LittleEndian.Uint32(m.meta.Bytes()[4:]))
	if size == 0 {
		if m.read(&m.meta, 1) == nil {
			return nil, errors.New("there are more bytes after the end of the stream")
		}
		return nil, io.EOF
	}
	if size > maxMetadata {
		return nil, errMetadata
	}
	if err := m.read(&m.meta, size); err != nil {
		return nil, err
	}
	bodyLen, compressed := checkMessage(m.meta.Bytes())
	if schema := schemaOf(m.meta.Bytes()); schema.pos != 0 {
		m.standIns = replaceUnknown(schema, schemaFields)
	}
	m.budget.allow(bodyLen, compressed)
	if err := m.read(&m.body, bodyLen); err != nil {
		return nil, err
	}
	return ipc.NewMessage(memory.NewBufferBytes(m.meta.Bytes()), memory.NewBufferBytes(m.body.Bytes())), nil
}

func (m *messages) read(into *bytes.Buffer, n int64) error {
	into.Reset()
	if held, ok := m.r.(*bytes.Reader); ok && 0 <= n && n <= int64(held.Len()) { // the length is no lie
		into.Grow(int(n) + bytes.MinRead)
	}
	_, err := io.CopyN(into, m.r, n)
	if errors.Is(err, io.EOF) {
		return errCutShort
	}
	return err
}

// NewFile reads the file format, in which no record may take more than limit bytes.
func NewFile(r *io.SectionReader, limit int64) (_ *Reader, err error) {
	defer describe(&err)
	const endMagic = "ARROW1"
	tailAt := r.Size() - int64(4+len(endMagic))
	tail := readAt(r, tailAt, int64(4+len(endMagic)))
	if string(tail[4:]) != endMagic {
		return nil, errCutShort
	}
	footerLen := int64(binary.LittleEndian.Uint32(tail))
	footer := root(readAt(r, tailAt-footerLen, footerLen))
	checkSchema(footer.table(footerSchema))
	standIns := replaceUnknown(footer.table(footerSchema), schemaFields)

	budget := &budget{limit: limit}
	const blockSize = 24
	admit := func(block int) {
		offset, metaLen, bodyLen := footer.int64At(block), int64(footer.uint32At(block+8)), footer.int64At(block+16)
		meta := readAt(r, offset, metaLen)
		if bodyLen < 0 || bodyLen > r.Size()-offset-metaLen || binary.LittleEndian.Uint32(meta) == 0 {
			panic(errMetadata)
		}
		_, compressed := checkMessage(bytes.TrimPrefix(meta, []byte(StreamMagic))[4:])
		budget.allow(metaLen+bodyLen, compressed)
	}
	start, count := footer.vector(footerDictionaries, blockSize)
	for i := range count {
		admit(start + i*blockSize)
	}
	file, err := ipc.NewFileReader(io.NewSectionReader(withFooter{r, footer.buf, tailAt - footerLen}, 0, r.Size()), ipc.WithAllocator(budget))
	if err != nil {
		return nil, err
	}
	start, count = footer.vector(footerBatch, blockSize)
	done := 0
	return newReader(file.Schema(), standIns, func() (arrow.Record, error) {
		if done == count {
			return nil, io.EOF
		}
		budget.left = 0
		admit(start + done*blockSize)
		done++
		return file.Read()
	}), nil
}

// withFooter is a file whose footer has been changed.
type withFooter struct {
	file   io.ReaderAt
	footer []byte
	at     int64
}

func (f withFooter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if offset >= f.at && offset < f.at+int64(len(f.footer)) {
		copy(p[:n], f.footer[offset-f.at:])
	}
	return n, err
}

func readAt(r *io.SectionReader, offset, n int64) []byte {
	if offset < 0 || n > maxMetadata || n > r.Size()-offset {
		panic(errCutShort)
	}
	b := make([]byte, n)
	if got, err := r.ReadAt(b, offset); got < len(b) {
		panic(err)
	}
	return b
}

// budget is an allocator that gives a record no more than its bytes can justify.
type budget struct {
	limit int64 // for one record
	left  int64
	seen  int64 // in all messages so far, which joining dictionary deltas may copy again
}

func (b *budget) allow(size int64, compressed bool) {
	if size > b.limit {
		panic(fmt.Errorf("a record of %d bytes is over the limit of %d", size, b.limit))
	}
	if compressed {
		size = min(size*maxRatio, b.limit)
	}
	// The file reader holds a body and copies of its buffers, each padded to 64 bytes.
	const slack = 4 << 20
	b.seen = min(b.seen+size, b.limit)
	b.left = min(b.left+size+b.seen+slack, 2*b.limit+slack)
}

func (b *budget) Allocate(size int) []byte {
	b.left -= int64(size)
	if size < 0 || b.left < 0 {
		panic(fmt.Errorf("a buffer claims %d bytes, more than its record can hold", size))
	}
	return memory.NewGoAllocator().Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	grown := b.Allocate(size)
	copy(grown, old)
	return grown
}

func (b *budget) Free([]byte) {}
