package parquetio

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weir/weir/internal/encoding/feed"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

// Open opens a Parquet file. Only the columns that are wanted are read, a page of
// each at a time.
func Open(path string, options tableio.Options) (*tableio.Reader, error) {
	if options.Name == "" {
		options.Name = path
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return open(file, options, file)
}

// ReadFile reads a whole Parquet file.
func ReadFile(path string, options tableio.Options) (*table.Table, error) {
	r, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	t, err := table.ReadAll(r)
	return t, errors.Join(err, r.Close())
}

// NewReader reads from in, which it does not close. Parquet keeps its index at
// the end, so a pipe is first copied to a temporary file.
func NewReader(in io.Reader, options tableio.Options) (*tableio.Reader, error) {
	if feed.IsNil(in) {
		return nil, errors.New("the reader is nil")
	}
	return open(in, options)
}

func open(in io.Reader, options tableio.Options, closers ...io.Closer) (*tableio.Reader, error) {
	s := &source{closers: closers, workers: options.Workers, stop: make(chan struct{})}
	section, closer, err := feed.Section(in)
	if err == nil {
		s.closers = append(s.closers, closer)
		err = s.start(section)
	}
	prefix := options.Name
	if prefix != "" {
		prefix += ": "
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s%w", prefix, err), s.Close())
	}
	if s.storedErr != nil && options.OnNote != nil {
		options.OnNote(prefix + "the Arrow schema stored in it cannot be read, so a status column, if it has one, is plain data")
	}
	return tableio.NewRecordReader(s, options)
}
