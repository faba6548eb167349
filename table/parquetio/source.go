package parquetio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/encoding/safeipc"
)

const (
	damaged    = "damaged Parquet data"
	recordRows = 4096
)

// source is an array.RecordReader over some columns of a file.
//
// It reads pages itself, with parquet-go's metadata and encodings, so that it can check
// each length before memory is allocated for it, and keep a dictionary's codes.
type source struct {
	in        *io.SectionReader
	closers   []io.Closer
	groups    []format.RowGroup
	root      node
	schema    *arrow.Schema
	storedErr error // why the stored Arrow schema is not used

	workers int
	stop    chan struct{}
	running sync.WaitGroup

	columns []*columnReader
	group   int   // the next row group
	left    int64 // rows in the current one
	record  arrow.Record
	err     error
}

func (s *source) start(in *io.SectionReader) (err error) {
	defer safeipc.Recover(damaged, &err)
	footer, err := readFooter(in)
	if err != nil {
		return fmt.Errorf("it is not Parquet, or is cut short or damaged: %s", err.Error())
	}
	s.in, s.groups = in, footer.RowGroups
	tree := schemaTree{elements: footer.Schema}
	if s.root, err = tree.next(0, 0); err != nil {
		return err
	}
	var rows int64
	for _, group := range s.groups {
		if group.NumRows < 0 || len(group.Columns) != tree.leaves {
			return errors.New(damaged + ": a row group does not fit the schema")
		}
		rows += group.NumRows
	}
	if rows < footer.NumRows {
		return fmt.Errorf("%s: its row groups have %d of its %d rows", damaged, rows, footer.NumRows)
	}
	var stored *arrow.Schema
	stored, s.storedErr = storedSchema(footer.KeyValueMetadata)
	s.schema = s.root.schema(stored)
	return nil
}

func readFooter(in *io.SectionReader) (*format.FileMetaData, error) {
	var tail [8]byte
	if _, err := in.ReadAt(tail[:], in.Size()-int64(len(tail))); err != nil {
		return nil, errors.New("it is too short")
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errors.New("it is encrypted")
	case magic != "PAR1" || size > in.Size()-int64(len(tail)):
		return nil, errors.New("it does not end with a footer")
	}
	data := make([]byte, size)
	if _, err := in.ReadAt(data, in.Size()-int64(len(tail))-size); err != nil {
		return nil, err
	}
	footer, _, err := new(format.FooterDecoder).Decode(data)
	return footer, err
}

// SelectPaths is called by tableio, with the fields that it wants as the records' columns.
func (s *source) SelectPaths(paths [][]int) {
	for _, path := range paths {
		n := &s.root
		for _, at := range path {
			n = &n.children[at]
		}
		s.columns = append(s.columns, &columnReader{node: n})
	}
}

func (s *source) Retain()               {}
func (s *source) Release()              {}
func (s *source) Schema() *arrow.Schema { return s.schema }
func (s *source) Record() arrow.Record  { return s.record }
func (s *source) Err() error            { return s.err }

func (s *source) Close() (err error) {
	close(s.stop)
	s.running.Wait()
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (s *source) Next() bool {
	s.record, s.err = s.next()
	return s.record != nil
}

func (s *source) next() (arrow.Record, error) {
	if s.group == 0 {
		s.openColumns()
	}
	for ; s.left == 0; s.group++ {
		if s.group == len(s.groups) {
			return nil, nil
		}
		s.left = s.groups[s.group].NumRows
	}
	rows := min(s.left, recordRows)
	s.left -= rows
	arrays := make([]arrow.Array, len(s.columns))
	for i, c := range s.columns {
		data, err := c.read(int(rows))
		if err != nil {
			return nil, fmt.Errorf("column %q: %s", c.field.Name, err.Error()) // an EOF must not pass for the end of the file
		}
		arrays[i] = array.MakeFromData(data)
	}
	return columnsOnly{columns: arrays, rows: rows}, nil
}

// columnsOnly is as much of a record as tableio reads. It has no schema, since a
// column's type changes as it does or does not use a dictionary.
type columnsOnly struct {
	arrow.Record
	columns []arrow.Array
	rows    int64
}

func (r columnsOnly) NumRows() int64           { return r.rows }
func (r columnsOnly) Column(i int) arrow.Array { return r.columns[i] }

// openColumns has each column's pages read as they are needed or, with several
// workers, ahead of that.
func (s *source) openColumns() {
	turns := make(chan struct{}, max(s.workers, 1))
	for _, c := range s.columns {
		pages := &pageReader{in: s.in, groups: s.groups, node: c.node}
		if s.workers > 1 && len(s.groups) > 0 {
			c.nextPage = pages.readAhead(&s.running, turns, s.stop)
			continue
		}
		p := new(page)
		c.nextPage = func() (*page, error) { return p, pages.read(p) }
	}
}
