package feed

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// Spool is a temporary file that leaves nothing behind.
type Spool struct {
	*os.File
	unlinked bool
}

// NewSpool creates an empty spool.
func NewSpool() (*Spool, error) {
	f, err := os.CreateTemp("", "weir-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be unlinked, not even a crash leaves it.
	return &Spool{f, os.Remove(f.Name()) == nil}, nil
}

// Close removes the spool.
func (s *Spool) Close() error {
	if s.unlinked {
		return s.File.Close()
	}
	return errors.Join(s.File.Close(), os.Remove(s.Name()))
}

// Section returns the rest of r for random access, for formats that keep their
// index at the end. A pipe is first copied to a spool, which the closer frees.
func Section(r io.Reader) (*io.SectionReader, io.Closer, error) {
	if b, ok := r.(*bytes.Buffer); ok {
		r = bytes.NewReader(b.Bytes())
	}
	if file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	}); ok && !MayPause(r) {
		start, startErr := file.Seek(0, io.SeekCurrent)
		end, endErr := file.Seek(0, io.SeekEnd)
		return io.NewSectionReader(file, start, end-start), io.NopCloser(r), errors.Join(startErr, endErr)
	}
	spool, err := NewSpool()
	if err != nil {
		return nil, nil, err
	}
	size, err := io.Copy(spool, r)
	if err != nil {
		return nil, nil, errors.Join(err, spool.Close())
	}
	return io.NewSectionReader(spool, 0, size), spool, nil
}
