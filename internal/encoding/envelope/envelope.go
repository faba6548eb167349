// Package envelope frames everything that weir saves, so that a file of
// another kind, from a newer release, cut short or damaged is refused with the
// reason. The layout is in docs/checkpoints.md.
package envelope

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/weir/weir/internal/encoding/atomicfile"
)

// Kind says what was saved.
type Kind byte

// The kinds. Their values are stored.
const (
	Graph      Kind = 'G'
	KeyedTable Kind = 'K'
	Store      Kind = 'S'
)

func (k Kind) String() string {
	switch k {
	case Graph:
		return "graph"
	case KeyedTable:
		return "keyed table"
	case Store:
		return "stream store"
	}
	return "thing unknown to this build"
}

const (
	magic      = "WEIRCKPT"
	version    = 2
	headerSize = len(magic) + 1 + 1 + 8 + 4 + 4
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// Write writes a payload, given in pieces, in an envelope.
func Write(w io.Writer, kind Kind, payload ...[]byte) error {
	if w == nil {
		return errors.New("the writer is nil")
	}
	size, sum := 0, crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, piece := range payload {
		n, _ := sum.Write(piece) // which cannot fail
		size += n
	}
	header := append([]byte(magic), version, byte(kind))
	header = binary.LittleEndian.AppendUint64(header, uint64(size))
	header = binary.LittleEndian.AppendUint32(header, sum.Sum32())
	out := bufio.NewWriter(w)
	for _, piece := range append([][]byte{binary.LittleEndian.AppendUint32(header, checksum(header))}, payload...) {
		_, _ = out.Write(piece) // Flush reports it
	}
	return out.Flush()
}

// Read returns the payload of the envelope that r starts with.
func Read(r io.Reader, kind Kind) ([]byte, error) {
	if r == nil {
		return nil, errors.New("the reader is nil")
	}
	header := make([]byte, headerSize)
	n, err := io.ReadFull(r, header)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	if seen := min(n, len(magic)); string(header[:seen]) != magic[:seen] {
		return nil, errors.New("not a weir checkpoint")
	}
	if n < headerSize {
		return nil, fmt.Errorf("checkpoint is truncated: it has only %d bytes", n)
	}
	fields := header[len(magic):]
	switch {
	case binary.LittleEndian.Uint32(fields[14:]) != checksum(header[:headerSize-4]):
		return nil, errors.New("checkpoint is damaged: the checksum of its header does not match")
	case fields[0] == 0 || fields[0] > version:
		return nil, fmt.Errorf("checkpoint has format version %d, but this build of weir reads up to %d", fields[0], version)
	case Kind(fields[1]) != kind:
		return nil, fmt.Errorf("checkpoint is of a %v, not of a %v", Kind(fields[1]), kind)
	}
	size := int64(min(binary.LittleEndian.Uint64(fields[2:]), math.MaxInt64))
	var payload bytes.Buffer // grows with what is really there, whatever size claims
	if got, err := io.CopyN(&payload, r, size); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("checkpoint is truncated: it has %d of its %d bytes of state", got, size)
	} else if err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint32(fields[10:]) != checksum(payload.Bytes()) {
		return nil, errors.New("checkpoint is damaged: its checksum does not match")
	}
	return payload.Bytes(), nil
}

// SaveFile replaces path with what save writes: whole and synced, or not at all.
func SaveFile(path string, save func(io.Writer) error) error {
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	if err := save(file); err != nil {
		return errors.Join(err, file.Close())
	}
	return file.Commit()
}

// LoadFile hands the file at path to load, and names it in errors.
func LoadFile(path string, load func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	if err := errors.Join(load(file), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
